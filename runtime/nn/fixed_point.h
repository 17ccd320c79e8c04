// Integer arithmetic that every kernel shares. It rounds as TensorFlow Lite's reference kernels do.
#pragma once

#include <stdint.h>

// Inlining lets a layer's constant shape reach its loops, at -Os too. Unoptimised builds only grow from it.
#ifdef __OPTIMIZE__
#define SMIDGE_INLINE inline __attribute__((always_inline))
#else
#define SMIDGE_INLINE inline
#endif

namespace smidge::nn {

template <class T>
SMIDGE_INLINE T clamp(T value, T low, T high) {
  return value < low ? low : (value > high ? high : value);
}

// The real factor mantissa * 2^(shift - 31), with the mantissa in [2^30, 2^31) or 0.
struct Multiplier {
  int32_t mantissa;
  int32_t shift;
};

// How a result is stored: its zero point is added, then it is held to [low, high].
struct Encoding {
  int32_t zero_point;
  int32_t low;
  int32_t high;
};

// The bounds of a float result.
struct Bounds {
  float low;
  float high;
};

// The widest bounds are no bounds, and cost nothing.
template <class Real>
SMIDGE_INLINE Real limit(Real value, const Bounds& bounds) {
  if (bounds.low > -__FLT_MAX__ && value < bounds.low) value = bounds.low;
  return bounds.high < __FLT_MAX__ && value > bounds.high ? bounds.high : value;
}

// a * b / 2^31, with halves rounded up. If either is -2^31, b must not be negative.
SMIDGE_INLINE int32_t multiply_q31(int32_t a, int32_t b) {
#ifdef __ARM_ARCH_6M__
  // This core has no long multiply, and the compiler's 64-bit routine takes twice as long as four partial products.
  const int32_t a_high = a >> 16;
  const int32_t b_high = b >> 16;
  const int32_t a_low = static_cast<uint16_t>(a);
  const int32_t b_low = static_cast<uint16_t>(b);
  const int32_t first = a_high * b_low + static_cast<int32_t>((static_cast<uint32_t>(a_low) * b_low) >> 16);
  const int32_t second = b_high * a_low + (1 << 14) + (first & 0x7fff);
  return static_cast<int32_t>(2 * static_cast<uint32_t>(a_high * b_high) + (first >> 15) + (second >> 15));
#elif defined(__ARM_FEATURE_DSP)
  // SMMLAR rounds at bit 32, so it is given twice b. What doubling carries out of the word is added back.
  const int32_t carried = b >= (1 << 30) ? a : (b < -(1 << 30) ? -a : 0);
  int32_t product = 0;
  __asm__("smmlar %0, %1, %2, %3" : "=r"(product) : "r"(a), "r"(static_cast<uint32_t>(b) << 1), "r"(carried));
  return product;
#else
  return static_cast<int32_t>((static_cast<int64_t>(a) * b + (1 << 30)) >> 31);
#endif
}

// value / 2^bits for bits in [0, 31], with halves rounded away from zero.
SMIDGE_INLINE int32_t shift_rounding(int32_t value, int32_t bits) {
  if (bits == 0) return value;
  const int32_t halves = (value + (value >> 31)) >> (bits - 1);
  return (halves >> 1) + (halves & 1);
}

// A 32-bit sum is rounded twice: after the multiplication and after the shift.
SMIDGE_INLINE int32_t rescale(int32_t sum, const Multiplier& by) {
  if (by.shift >= 0) return multiply_q31(static_cast<int32_t>(static_cast<uint32_t>(sum) << by.shift), by.mantissa);
  return shift_rounding(multiply_q31(sum, by.mantissa), -by.shift);
}

SMIDGE_INLINE int32_t short_mantissa(const Multiplier& by) {
  return by.mantissa < 0x7fff0000 ? (by.mantissa + (1 << 15)) >> 16 : 0x7fff;
}

// A 48-bit sum, from int16 activations, meets a 15-bit mantissa and is rounded once. The shift must be below 15.
SMIDGE_INLINE int32_t rescale(int64_t sum, const Multiplier& by) {
  const int32_t mantissa = short_mantissa(by);
  const int64_t halves = static_cast<int64_t>(static_cast<uint64_t>(sum) * mantissa) >> (14 - by.shift);
  return static_cast<int32_t>((halves >> 1) + (halves & 1));
}

// The same for a sum that is known to fit 32 bits, and a shift to the right, with no 64-bit arithmetic.
struct ShortMultiplier {
  int32_t mantissa;  // 15 bits
  int32_t bits;      // to shift by, less one
};

SMIDGE_INLINE int32_t rescale(int32_t sum, const ShortMultiplier& by) {
  const int32_t halves = ((sum >> 15) * by.mantissa + (((sum & 0x7fff) * by.mantissa) >> 15)) >> by.bits;
  return (halves >> 1) + (halves & 1);
}

// Addition that wraps as the hardware does, so that a model with absurd constants still has one defined result.
SMIDGE_INLINE int32_t add_wrapping(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}
SMIDGE_INLINE int64_t add_wrapping(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

SMIDGE_INLINE int32_t saturate(int32_t value, const Encoding& encoding) {
#ifdef __ARM_FEATURE_SAT
  if (encoding.low == INT8_MIN && encoding.high == INT8_MAX) return static_cast<int32_t>(__builtin_arm_ssat(value, 8));
  if (encoding.low == INT16_MIN && encoding.high == INT16_MAX)
    return static_cast<int32_t>(__builtin_arm_ssat(value, 16));
  if (encoding.low == 0 && encoding.high == INT16_MAX) return static_cast<int32_t>(__builtin_arm_usat(value, 15));
#endif
  return clamp(value, encoding.low, encoding.high);
}

SMIDGE_INLINE int32_t encode(int32_t value, const Encoding& encoding) {
  return clamp(value, encoding.low - encoding.zero_point, encoding.high - encoding.zero_point) + encoding.zero_point;
}

}  // namespace smidge::nn
