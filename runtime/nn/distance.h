// The size of a vector of deviations.
#pragma once

#include "signal/arithmetic.h"

namespace smidge::nn {

constexpr int32_t kRootBits = 15;

// The multiplier takes the root, which has kRootBits fractional bits, to the output's steps.
template <class In, class Out>
SMIDGE_INLINE void root_mean_square(int32_t count, const In* input, int32_t zero_point, const signal::Divisor& divisor,
                                    const Multiplier& multiplier, const Encoding& encoding, Out* output) {
  int64_t sum = 0;
  for (int32_t i = 0; i < count; ++i) sum += (input[i] - zero_point) * (input[i] - zero_point);
  const auto mean = static_cast<uint32_t>(signal::divide(sum, divisor));
  const int32_t raise = __builtin_clz(mean | 1) / 2;  // so that a small root keeps its fraction
  const int32_t root = signal::square_root(mean << 2 * raise) << (kRootBits - raise);
  *output = static_cast<Out>(encode(rescale(root, multiplier), encoding));
}

template <class Real>
SMIDGE_INLINE void root_mean_square_float(int32_t count, const Real* input, float gain, Real* output) {
  Real sum = 0;
  for (int32_t i = 0; i < count; ++i) sum += input[i] * input[i];
  const Real mean = sum / static_cast<Real>(count);
  // Halving the exponent comes within 7 %, and each of Newton's steps doubles the digits.
  Real root = __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, static_cast<float>(mean)) + 0x3f800000U) / 2);
  for (int32_t step = 0; step < (sizeof(Real) == 4 ? 3 : 4); ++step) root = (root + mean / root) / 2;
  *output = gain * root;
}

}  // namespace smidge::nn
