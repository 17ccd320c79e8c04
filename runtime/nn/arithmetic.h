// Arithmetic between two tensors, with broadcasting.
#pragma once

#include "nn/loops.h"

namespace smidge::nn {

// Brings an operand to the finer scale in which the two are added.
struct Addend {
  int32_t zero_point;
  int32_t headroom;  // 2^20 for int8, 2^15 for int16; negative to subtract
  Multiplier multiplier;

  [[nodiscard]] SMIDGE_INLINE int32_t operator()(int32_t value) const {
    const int32_t scaled = rescale((value - zero_point) * (headroom < 0 ? -headroom : headroom), multiplier);
    return headroom < 0 ? -scaled : scaled;
  }
};

struct Addition {
  Addend a;
  Addend b;
  Multiplier multiplier;
  Encoding encoding;

  [[nodiscard]] SMIDGE_INLINE int32_t operator()(int32_t first, int32_t second) const {
    return encode(rescale(a(first) + b(second), multiplier), encoding);
  }
};

template <class A, class B, class Out>
SMIDGE_INLINE void add(const Loops& shape, const A* a, const B* b, const Addition& addition, Out* output) {
  for_each_pair(shape, a, b, [&](A first, B second) { *output++ = static_cast<Out>(addition(first, second)); });
}

// (a * gain_a + b * gain_b + offset) >> shift is never below the exact output, and equals it unless the bits
// shifted out come to less than the margin. That is rare, and only then is the exact arithmetic done.
struct AdditionEstimate {
  int32_t gain_a;
  int32_t gain_b;
  int32_t offset;
  int32_t shift;
  int32_t margin;
};

SMIDGE_INLINE int32_t weigh(int8_t value, int32_t gain) { return value * gain; }
// The gain of an int16 has 16 more fractional bits.
SMIDGE_INLINE int32_t weigh(int16_t value, int32_t gain) {
#ifdef __ARM_FEATURE_DSP
  int32_t product = 0;
  __asm__("smulwb %0, %1, %2" : "=r"(product) : "r"(gain), "r"(int32_t{value}));
  return product;
#else
  return value * (gain >> 16) + ((value * (gain & 0xffff)) >> 16);
#endif
}

template <class T>
SMIDGE_INLINE void add_estimated(const Loops& shape, const T* a, const T* b, const Addition& addition,
                                 const AdditionEstimate& estimate, T* output) {
  for_each_pair(shape, a, b, [&](T first, T second) {
    const int32_t sum = weigh(first, estimate.gain_a) + weigh(second, estimate.gain_b) + estimate.offset;
    const int32_t rest = 32 - estimate.shift;
    const bool in_doubt = static_cast<uint32_t>(sum) << rest < static_cast<uint32_t>(estimate.margin) << rest;
    *output++ = static_cast<T>(__builtin_expect(in_doubt, false) ? addition(first, second)
                                                                 : saturate(sum >> estimate.shift, addition.encoding));
  });
}

struct Multiplication {
  int32_t zero_point_a;
  int32_t zero_point_b;
  Multiplier multiplier;
  Encoding encoding;
};

template <class A, class B, class Out>
SMIDGE_INLINE void multiply(const Loops& shape, const A* a, const B* b, const Multiplication& by, Out* output) {
  for_each_pair(shape, a, b, [&](int32_t first, int32_t second) {
    *output++ = static_cast<Out>(
        encode(rescale((first - by.zero_point_a) * (second - by.zero_point_b), by.multiplier), by.encoding));
  });
}

template <class A, class B, class Out>
SMIDGE_INLINE void prelu(const Loops& shape, const A* a, const B* slopes, const Multiplier& above,
                         const Multiplication& below, Out* output) {
  for_each_pair(shape, a, slopes, [&](int32_t stored, int32_t slope) {
    const int32_t value = stored - below.zero_point_a;
    *output++ = static_cast<Out>(
        encode(value >= 0 ? rescale(value, above) : rescale(value * (slope - below.zero_point_b), below.multiplier),
               below.encoding));
  });
}

template <class Real>
SMIDGE_INLINE void prelu_float(const Loops& shape, const Real* a, const Real* slopes, const Bounds& bounds,
                               Real* output) {
  for_each_pair(shape, a, slopes,
                [&](Real value, Real slope) { *output++ = limit(value >= 0 ? value : value * slope, bounds); });
}

template <class Real>
SMIDGE_INLINE void multiply_float(const Loops& shape, const Real* a, const Real* b, const Bounds& bounds,
                                  Real* output) {
  for_each_pair(shape, a, b, [&](Real first, Real second) { *output++ = limit(first * second, bounds); });
}

template <class Real>
SMIDGE_INLINE void add_float(const Loops& shape, const Real* a, const Real* b, float sign_of_b, const Bounds& bounds,
                             Real* output) {
  for_each_pair(shape, a, b, [&](Real first, Real second) { *output++ = limit(first + sign_of_b * second, bounds); });
}

}  // namespace smidge::nn
