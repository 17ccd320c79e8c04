// The few float functions that models need, so that firmware links no maths library.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::nn {

// e^x to about 2e-7 of its value. Arguments beyond +-87 saturate.
SMIDGE_INLINE float exponential(float x) {
  x = x > -87.0F ? (x < 87.0F ? x : 87.0F) : -87.0F;
  const int32_t biased_exponent = static_cast<int32_t>(x * 1.44269504F + 127.5F);  // NOLINT: always positive
  const auto octaves = static_cast<float>(biased_exponent - 127);
  // ln 2 is taken off in two parts, of which the first multiplies exactly.
  const float r = x - octaves * 0.693359375F + octaves * 2.12194440e-4F;
  const float series =
      1.0F + r * (1.0F + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  return series * __builtin_bit_cast(float, biased_exponent << 23);
}

// The same to about 1e-15, for arguments within +-700.
SMIDGE_INLINE double exponential(double x) {
  x = x > -700.0 ? (x < 700.0 ? x : 700.0) : -700.0;
  const int32_t biased_exponent = static_cast<int32_t>(x * 1.4426950408889634 + 1023.5);  // NOLINT: always positive
  const auto octaves = static_cast<double>(biased_exponent - 1023);
  const double r = x - octaves * 0.693359375 + octaves * 2.1219444005469058e-4;
  double series = 1;
  for (int32_t term = 12; term > 0; --term) series = 1 + series * r / term;
  return series * __builtin_bit_cast(double, int64_t{biased_exponent} << 52);
}

// The chance that a standard normal value exceeds x, for x from 0 up, to about 1e-7. Abramowitz and Stegun, 26.2.17.
SMIDGE_INLINE float normal_tail(float x) {
  if (x > 8.5F) return 0;
  const float t = 1 / (1 + 0.2316419F * x);
  const float series = 0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
  return 0.39894228F * exponential(-x * x / 2) * t * series;
}

// The same to about 1e-15, by their series 26.2.11.
SMIDGE_INLINE double normal_tail(double x) {
  if (x > 8.5) return 0;
  double sum = 0;
  double term = x;
  for (int32_t odd = 3; term > 1e-17 * sum; odd += 2) {
    sum += term;
    term *= x * x / odd;
  }
  return 0.5 - 0.3989422804014327 * exponential(-x * x / 2) * sum;
}

// Real is float or double.
template <class Real>
SMIDGE_INLINE Real sigmoid(Real x) {
  return 1 / (1 + exponential(-x));
}

template <class Real>
SMIDGE_INLINE Real hyperbolic_tangent(Real x) {
  // Near zero the general form cancels away its own precision.
  constexpr Real kNear = sizeof(Real) == 4 ? 0.1F : 0.005F;
  if (x > -kNear && x < kNear) return x * (1 + x * x * (Real{-1} / 3 + x * x * (Real{2} / 15)));
  return 1 - 2 / (1 + exponential(2 * x));
}

}  // namespace smidge::nn
