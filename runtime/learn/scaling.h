// Inputs that scale themselves as readings come, with no division.
//
// The learner is a template over its `Word`. On a device that is int32_t. The host also runs it on real numbers, whose
// shifts lose nothing, and the tests on integers that notice an overflow.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::learn {

constexpr int32_t kMissing = INT16_MIN;  // in place of a reading or a forecast
constexpr int32_t kUnit = 256;           // scaled values are in Q8, and their mean size is 1
constexpr int32_t kScaledBits = 12;      // so they stop at +-8
constexpr int32_t kMostGain = INT16_MAX << 15;
constexpr int32_t kLeastGain = 4 << 15;
constexpr int32_t kLongestShift = 12;  // a running mean looks back about 2^shift samples

// Held to what a signed number of so many bits can be.
template <int32_t kBits, class Word>
SMIDGE_INLINE Word saturated(Word value) {
#ifdef __ARM_FEATURE_SAT
  return static_cast<int32_t>(__builtin_arm_ssat(value, kBits));
#elif defined(__arm__)
  // One test for both ends, and no constants to keep in the few registers.
  const Word top = value >> (kBits - 1);
  return __builtin_expect(static_cast<uint32_t>(top + 1) > 1, 0) ? (value >> 31) ^ ((1 << (kBits - 1)) - 1) : value;
#else
  return nn::clamp<Word>(value, -(1 << (kBits - 1)), (1 << (kBits - 1)) - 1);
#endif
}

// value / 2^bits, to the nearest.
SMIDGE_INLINE int32_t rounded(int32_t value, int32_t bits) { return (value + (1 << (bits - 1))) >> bits; }

template <class Word>
SMIDGE_INLINE Word size_of(Word value) {
  return value < 0 ? -value : value;
}

// A difference of two readings, in units of its usual size. The gain is in Q24.
template <class Word>
SMIDGE_INLINE Word scaled(Word difference, Word gain) {
  return saturated<kScaledBits>((difference * (gain >> 15)) >> 9);
}

// Moves a gain towards the one at which values have a mean size of 1. The shift is at least 3. A value of 0 says
// nothing: a stuck sensor would otherwise wind the gain up.
template <class Word>
SMIDGE_INLINE void adapt_gain(Word& gain, Word value, int32_t shift) {
  if (size_of(value) < 1) return;
  gain = nn::clamp<Word>(gain + (((gain >> 11) * (kUnit - size_of(value))) >> (shift - 3)), kLeastGain, kMostGain);
}

// The shift of running means, which grows so that they look back over about half of what they have seen.
template <class Word>
struct Age {
  Word samples;
  Word shift;

  SMIDGE_INLINE int32_t grow(int32_t longest) {
    const auto now = static_cast<int32_t>(shift);
    if (now < longest) {
      samples = samples + 1;
      if ((static_cast<int32_t>(samples) >> (now + 2)) != 0) shift = now + 1;
    }
    return now;
  }
};

// A reading, less its running mean. With a short mean that is its recent change, and with a long one its level.
struct Input {
  uint8_t channel;
  uint8_t shift;  // kLongestShift for a level
};

template <class Word>
struct Scaler {
  Word mean;   // Q14
  Word gain;   // 0 until it has started
  Word value;  // the latest, scaled
};

// A missing reading is as if the last had come again.
template <class Word>
SMIDGE_INLINE void take_reading(Scaler<Word>& scaler, int32_t reading, int32_t shift) {
  const Word gain = scaler.gain;
  const Word mean = scaler.mean;
  if (__builtin_expect(reading == kMissing, 0)) {
    scaler.value = scaler.value - (scaler.value >> shift);
    return;
  }
  const Word difference = reading * (1 << 14) - mean;
  scaler.mean = mean + (difference >> shift);
  scaler.value = scaled(difference >> 14, gain);
}

// An input's first turn with a reading starts it. Until then its value is 0.
template <class Word>
SMIDGE_INLINE void take_turn(Scaler<Word>& scaler, int32_t reading, int32_t shift) {
  if (reading == kMissing) return;
  if (__builtin_expect(scaler.gain == 0, 0)) {
    scaler.mean = reading * (1 << 14);
    scaler.gain = kMostGain;
  }
  adapt_gain(scaler.gain, scaler.value, shift < 6 ? 3 : shift - 3);
}

// Close to twice the sine, in Q8, of a phase whose whole turn is 2^32.
SMIDGE_INLINE int32_t wave_at(uint32_t phase) {
  const int32_t half_turns = static_cast<int32_t>(phase) >> 16;
  return (half_turns * (32768 - size_of(half_turns))) >> 19;
}

}  // namespace smidge::learn
