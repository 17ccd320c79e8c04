// Softmax along the rows of a [rows, count] tensor.
#pragma once

#include "nn/activation.h"

namespace smidge::nn {

template <class T>
SMIDGE_INLINE T largest_of(const T* values, int32_t count) {
  T largest = values[0];
#pragma GCC unroll 8
  for (int32_t i = 1; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  return largest;
}

// 1 / (1 + x) for x in [0, 1), both in Q31, by three Newton steps in Q29 from the line 48/17 - 32/17 d.
SMIDGE_INLINE int32_t reciprocal_of_one_plus(int32_t x) {
  const int32_t half_denominator = ((x & INT32_MAX) >> 1) + (1 << 30);
  int32_t estimate = 1515870810 + multiply_q31(-1010580540, half_denominator);
#ifdef __ARM_ARCH_6M__  // where a multiply is long
#pragma GCC unroll 1
#else
#pragma GCC unroll 3
#endif
  for (int32_t step = 0; step < 3; ++step) {
    const int32_t error = (1 << 29) - multiply_q31(estimate, half_denominator);
    if (error < -(1 << 29) || error > (1 << 29)) __builtin_unreachable();  // knowing that saves a test of its size
    estimate += 4 * multiply_q31(estimate, error);
  }
  return estimate >= (1 << 30) ? INT32_MAX : 2 * estimate;
}

// exponentials [256] holds e^-d in Q31 for each difference d from the row's largest value, from 255 down to 0.
// The output is in steps of 1/256 from -128.
SMIDGE_INLINE void softmax_int8(int32_t rows, int32_t count, const int8_t* input, const int32_t* exponentials,
                                int8_t* output) {
  for (int32_t row = 0; row < rows; ++row, input += count, output += count) {
    const int32_t* table = exponentials + 255 - largest_of(input, count);
    uint32_t sum = 0;  // Q19
#pragma GCC unroll 8
    for (int32_t i = 0; i < count; ++i) sum += (static_cast<uint32_t>(table[input[i]]) + 2048) >> 12;
    const int32_t headroom = __builtin_clz(sum | 1);
    const int32_t reciprocal = reciprocal_of_one_plus(static_cast<int32_t>((sum << headroom) & INT32_MAX));
    const int32_t shift = clamp<int32_t>(34 - headroom, 0, 31);
#ifndef __ARM_ARCH_6M__  // where a multiply is long
#pragma GCC unroll 8
#endif
    for (int32_t i = 0; i < count; ++i) {
      const int32_t halves = multiply_q31(table[input[i]], reciprocal) >> shift;
      output[i] = static_cast<int8_t>(saturate((halves - 255) >> 1, {0, INT8_MIN, INT8_MAX}));
    }
  }
}

// exponentials covers [-10, 0] and reciprocals holds 1 / (1 + x) over [0, 1]. The output is in Q15.
SMIDGE_INLINE void softmax_int16(int32_t rows, int32_t count, const int16_t* input, const Multiplier& multiplier,
                                 const int16_t* exponentials, const int16_t* reciprocals, int16_t* output) {
  for (int32_t row = 0; row < rows; ++row, input += count, output += count) {
    const int32_t largest = largest_of(input, count);
    uint32_t sum = 0;
    for (int32_t i = 0; i < count; ++i) {
      const int32_t position = add_wrapping(rescale(input[i] - largest, multiplier), INT16_MAX);
      output[i] = static_cast<int16_t>(interpolate(exponentials, position));
      sum += output[i];
    }
    const int32_t headroom = __builtin_clz(sum | 2);
    const auto mantissa = static_cast<int32_t>((((sum << headroom) >> 1) + (1 << 13)) >> 14);
    const int32_t reciprocal = interpolate(reciprocals, mantissa - (3 << 15));
    for (int32_t i = 0; i < count; ++i) {
      const int32_t share = (((output[i] * reciprocal) >> (30 - headroom)) + 1) >> 1;
      output[i] = static_cast<int16_t>(clamp<int32_t>(share, 0, INT16_MAX));
    }
  }
}

template <class Real>
SMIDGE_INLINE void softmax_float(int32_t rows, int32_t count, const Real* input, float beta, Real* output) {
  for (int32_t row = 0; row < rows; ++row, input += count, output += count) {
    const Real largest = largest_of(input, count);
    Real sum = 0;
    for (int32_t i = 0; i < count; ++i) {
      output[i] = exponential((input[i] - largest) * beta);
      sum += output[i];
    }
    const Real reciprocal = 1.0F / sum;
    for (int32_t i = 0; i < count; ++i) output[i] *= reciprocal;
  }
}

}  // namespace smidge::nn
