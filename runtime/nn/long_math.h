// Arithmetic for layers of 32-bit integers. Real numbers on their way through a layer are 64-bit, in Q30.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::nn {

constexpr int32_t kLongBits = 30;
constexpr int64_t kLongOne = int64_t{1} << kLongBits;
constexpr int32_t kLargestLongShift = 24;

// The whole 96-bit product, rounded once. The shift runs from -62 to kLargestLongShift. It saturates near 2^61.
SMIDGE_INLINE int64_t rescale_long(int64_t value, const Multiplier& by) {
  const int64_t high = (value >> 32) * by.mantissa;
  const int64_t low = int64_t{static_cast<uint32_t>(value)} * by.mantissa;
  const int32_t bits = 31 - by.shift;
  if (bits > 32) return (((high + (low >> 32)) >> (bits - 33)) + 1) >> 1;
  const int64_t most = int64_t{1} << (bits + 29);
  return clamp(high, -most, most) * (int64_t{1} << (32 - bits)) + (((low >> (bits - 1)) + 1) >> 1);
}

template <class Out = int32_t>
SMIDGE_INLINE Out encode_long(int64_t value, const Encoding& encoding) {
  return static_cast<Out>(clamp<int64_t>(value + encoding.zero_point, encoding.low, encoding.high));
}

// The share lies within +-1.
SMIDGE_INLINE int64_t share_of(int64_t value, int64_t share) {
  return rescale_long(value, {static_cast<int32_t>(share), 31 - kLongBits});
}

// e^-x for x from 0 up.
inline int64_t decay_long(int64_t x) {
  constexpr int64_t kLn2 = 744'261'118;
  int32_t octaves = 0;
  for (; x >= kLn2 && octaves <= kLongBits; x -= kLn2) ++octaves;
  if (octaves > kLongBits) return 0;
  int64_t series = kLongOne;
  for (int32_t term = 10; term > 0; --term) series = kLongOne - static_cast<int32_t>(share_of(series, x)) / term;
  return series >> octaves;
}

inline int64_t sigmoid_long(int64_t x) {
  const int64_t upper = kLongOne * kLongOne / (kLongOne + decay_long(x < 0 ? -x : x));
  return x < 0 ? kLongOne - upper : upper;
}

SMIDGE_INLINE int64_t tanh_long(int64_t x) {
  return 2 * sigmoid_long(2 * clamp(x, -32 * kLongOne, 32 * kLongOne)) - kLongOne;
}

SMIDGE_INLINE int64_t hard_swish_long(int64_t x) {
  return share_of(x, clamp<int64_t>(x + 3 * kLongOne, 0, 6 * kLongOne) / 6);
}

}  // namespace smidge::nn
