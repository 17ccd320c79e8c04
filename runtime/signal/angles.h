// Directions, in hundredths of a degree from 0 to 35999.
#pragma once

#include "signal/arithmetic.h"

namespace smidge::signal {

constexpr int32_t kFullTurn = 36'000;
constexpr int32_t kFineTurn = kFullTurn * 256;  // in the steps that are used within this file

// From half a turn back to just under half a turn on, for an angle within a few turns.
SMIDGE_INLINE int32_t shorter_way(int32_t fine) {
  while (fine >= kFineTurn / 2) fine -= kFineTurn;
  while (fine < -kFineTurn / 2) fine += kFineTurn;
  return fine;
}

SMIDGE_INLINE int32_t to_hundredths(int32_t fine) {
  const int32_t rounded = (shorter_way(fine) + 128) >> 8;
  return rounded < 0 ? rounded + kFullTurn : rounded;
}

// Volder's method: the vector is turned onto the x axis by angles whose tangents are powers of two.
inline int32_t angle_of(int32_t x, int32_t y) {
  static constexpr int32_t kTurns[] = {1152000, 680065, 359328, 182400, 91554, 45822, 22916, 11459,
                                       5730,    2865,   1432,   716,    358,   179,   90,    45};
  if (x == 0 && y == 0) return 0;
  const int32_t room = __builtin_clz(static_cast<uint32_t>((x ^ x >> 31) | (y ^ y >> 31) | 1)) - 3;
  x = room < 0 ? x >> -room : shift_left(x, room);
  y = room < 0 ? y >> -room : shift_left(y, room);
  int32_t angle = 0;
  if (x < 0) {
    angle = kFineTurn / 2;
    x = -x;
    y = -y;
  }
  for (int32_t i = 0; i < 16; ++i) {
    const int32_t way = y > 0 ? 1 : -1;
    const int32_t was = x;
    x += way * (y >> i);
    y -= way * (was >> i);
    angle += way * kTurns[i];
  }
  return to_hundredths(angle);
}

// Of a model's two outputs, of any type.
template <class T>
SMIDGE_INLINE int32_t angle_of(const T* vector) {
  if constexpr (T{1} / 2 == 0) {
    return angle_of(vector[0], vector[1]);
  } else {
    const auto whole = [](T value) {
      return static_cast<int32_t>((value > -1000 ? (value < 1000 ? value : 1000) : -1000) * (1 << 20));
    };
    return angle_of(whole(vector[0]), whole(vector[1]));
  }
}

constexpr int32_t kLongestTrackMemory = 100;

// It follows an angle and its rate, so a steady turn has no lag. At first it gives the least-squares line through all
// the measurements so far, and once there are `memory` of them it keeps those gains.
struct Track {
  int32_t memory;
  int32_t count = 0;
  int32_t misses = 0;
  int32_t angle = 0;
  int32_t rate = 0;
};

// Takes a measurement, or -1 if there is none, and returns the track's angle, or -1 if it has none. One or two that are
// missing or far off are bridged; with the third, the track starts again. State has the fields of a Track.
template <class State>
SMIDGE_INLINE int32_t follow(State& track, int32_t measured) {
  constexpr int32_t kGate = kFineTurn / 12;
  const int32_t fine = measured % kFullTurn * 256;
  track.angle = shorter_way(track.angle + track.rate);
  const int32_t surprise = shorter_way(fine - track.angle);
  const bool is_miss = measured < 0 || (track.count > 1 && (surprise > kGate || surprise < -kGate));
  track.misses = is_miss && track.count > 0 ? track.misses + 1 : 0;
  if (track.misses == 3 || track.count == 0 || track.memory < 2) {
    track.count = measured < 0 ? 0 : 1;
    track.misses = track.rate = 0;
    track.angle = fine;
  } else if (!is_miss) {
    if (track.count < track.memory && track.count < kLongestTrackMemory) ++track.count;
    const int32_t pairs = track.count * (track.count + 1) / 2;
    track.angle += surprise * (2 * track.count - 1) / pairs;
    track.rate = shorter_way(track.rate + surprise * 3 / pairs);
  }
  return track.count == 0 ? -1 : to_hundredths(track.angle);
}

}  // namespace smidge::signal
