// Functions of one value, applied to each element.
#pragma once

#include "nn/float_math.h"

namespace smidge::nn {

// Any function of an int8 value: table [256] holds the result for -128 first.
template <class Out>
SMIDGE_INLINE void look_up(int32_t count, const int8_t* input, const Out* table, Out* output) {
#pragma GCC unroll 4
  for (int32_t i = 0; i < count; ++i) output[i] = (table + 128)[input[i]];
}

// table [513] samples a function evenly over all int16 values.
SMIDGE_INLINE int32_t interpolate(const int16_t* table, int32_t value) {
  value = clamp<int32_t>(value, INT16_MIN, INT16_MAX);
  const int16_t* entry = table + 256 + (value >> 7);
  return entry[0] + (((entry[1] - entry[0]) * (value & 127) + 64) >> 7);
}

SMIDGE_INLINE void look_up_int16(int32_t count, const int16_t* input, const int16_t* table, int16_t* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = static_cast<int16_t>(interpolate(table, input[i]));
}

template <class Out>
SMIDGE_INLINE void leaky_relu_int16(int32_t count, const int16_t* input, const Multiplier& above,
                                    const Multiplier& below, const Encoding& encoding, Out* output) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t value = input[i];
    output[i] = static_cast<Out>(encode(value >= 0 ? rescale(value, above) : rescale(value, below), encoding));
  }
}

// ReLU and its bounded forms, or a plain change of scale.
template <class In, class Out>
SMIDGE_INLINE void requantize(int32_t count, const In* input, int32_t zero_point, const Multiplier& multiplier,
                              const Encoding& encoding, Out* output) {
  for (int32_t i = 0; i < count; ++i) {
    output[i] = static_cast<Out>(encode(rescale(input[i] - zero_point, multiplier), encoding));
  }
}

// Brings an int16 input to steps of 1 / 12288, which is 512 steps to an entry of the sigmoid table.
struct SigmoidInput {
  int32_t multiplier;
  int32_t shift;

  [[nodiscard]] SMIDGE_INLINE int32_t operator()(int32_t value) const {
    return (value * multiplier + ((1 << shift) >> 1)) >> shift;
  }
};

// table [256] holds 65536 * sigmoid(i / 24). The result has `bits` more fractional bits.
SMIDGE_INLINE int32_t interpolate_sigmoid(const uint16_t* table, int32_t position, int32_t bits, int32_t saturated) {
  const int32_t magnitude = position < 0 ? -position : position;
  const int32_t entry = magnitude >> bits;
  if (entry >= 255) return saturated;
  return (table[entry] << bits) + (magnitude & ((1 << bits) - 1)) * (table[entry + 1] - table[entry]);
}

// The outputs of both are in Q15.
SMIDGE_INLINE void sigmoid_int16(int32_t count, const int16_t* input, const SigmoidInput& position_of,
                                 const uint16_t* table, int16_t* output) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t position = position_of(input[i]);
    const int32_t upper = interpolate_sigmoid(table, position, 9, 0x7fff << 10);
    output[i] = static_cast<int16_t>((position >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10);
  }
}

// tanh(x) = 2 sigmoid(2x) - 1.
SMIDGE_INLINE void tanh_int16(int32_t count, const int16_t* input, const SigmoidInput& position_of,
                              const uint16_t* table, int16_t* output) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t position = position_of(input[i]);
    const int32_t upper = interpolate_sigmoid(table, position, 8, 0xffff << 8) - (1 << 23);
    output[i] = static_cast<int16_t>((position >= 0 ? upper + 128 : 127 - upper) >> 8);
  }
}

template <class Real>
SMIDGE_INLINE void clamp_float(int32_t count, const Real* input, const Bounds& bounds, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = limit(input[i], bounds);
}

template <class Real>
SMIDGE_INLINE void leaky_relu_float(int32_t count, const Real* input, float slope, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = input[i] > 0 ? input[i] : input[i] * slope;
}

template <class Real>
SMIDGE_INLINE void sigmoid_float(int32_t count, const Real* input, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = sigmoid(input[i]);
}

template <class Real>
SMIDGE_INLINE void tanh_float(int32_t count, const Real* input, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = hyperbolic_tangent(input[i]);
}

}  // namespace smidge::nn
