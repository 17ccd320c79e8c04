// A curve as line segments. The high bits of a position address a segment, and the low bits say how far along it is.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::learn {

struct Segment {
  int32_t offset;
  int32_t slope;
};

// A stretch of positions whose segments are equally long.
struct Zone {
  uint8_t signal_bits;
  int16_t first;  // the address of its first segment, less the address bits of its first position
};

struct Table {
  const Segment* segments;
  int32_t signal_bits;  // the low bits, of a segment or, if there are zones, of a zone
  const Zone* zones;    // null if all segments are equally long
};

SMIDGE_INLINE int32_t look_up(const Table& table, uint32_t position) {
  const Zone* zone = table.zones != nullptr ? &table.zones[position >> table.signal_bits] : nullptr;
  const int32_t bits = zone != nullptr ? zone->signal_bits : table.signal_bits;
  const Segment& segment = table.segments[(zone != nullptr ? zone->first : 0) + static_cast<int32_t>(position >> bits)];
  return segment.offset + segment.slope * static_cast<int32_t>(position & ((1U << bits) - 1));
}

// A symmetric curve needs half a table. A count s stands for s + 1/2, so that its mirror image is its complement.
SMIDGE_INLINE uint32_t folded(int32_t signal) { return static_cast<uint32_t>(signal ^ (signal >> 31)); }

// The neurons' table has 2^11 positions for sums from 0 to 8, and holds two curves, so that one multiplication gives
// both: 2f - 1 in Q15 in its upper half, where f is the sigmoid, and a multiple of f(1 - f) in Q14 in its lower half.
constexpr int32_t kPositionBits = 11;
constexpr int32_t kPositionShift = 10;

// Both curves at a sum in Q18.
SMIDGE_INLINE int32_t activation_of(const Table& table, int32_t sum) {
  const int32_t position = static_cast<int32_t>(folded(sum)) >> kPositionShift;
#ifdef __ARM_FEATURE_SAT
  const uint32_t held = __builtin_arm_usat(position, kPositionBits);
#else
  const uint32_t held = (position >> kPositionBits) != 0 ? (1 << kPositionBits) - 1 : position;
#endif
  return look_up(table, held) ^ static_cast<int32_t>(static_cast<uint32_t>(sum >> 31) << 16);
}

SMIDGE_INLINE int32_t level_of(int32_t activation) { return activation >> 16; }
SMIDGE_INLINE int32_t slope_of(int32_t activation) { return static_cast<int16_t>(activation); }

}  // namespace smidge::learn
