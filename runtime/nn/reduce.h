// Reductions of an [outer, count, inner] tensor to [outer, inner].
#pragma once

#include "nn/fixed_point.h"

namespace smidge::nn {

struct Reduction {
  int32_t outer;
  int32_t count;
  int32_t inner;
};

template <class Sum, class In, class Finish>
SMIDGE_INLINE void sum_columns(const Reduction& shape, const In* input, Finish finish) {
  for (int32_t block = 0; block < shape.outer; ++block, input += shape.count * shape.inner) {
    for (int32_t column = 0; column < shape.inner; ++column) {
      Sum sum = 0;
      for (int32_t row = 0; row < shape.count; ++row) sum += input[row * shape.inner + column];
      finish(sum);
    }
  }
}

// The multiplier holds the division by the count.
template <class In, class Out>
SMIDGE_INLINE void mean(const Reduction& shape, const In* input, int32_t zero_point, const Multiplier& multiplier,
                        const Encoding& encoding, Out* output) {
  sum_columns<int32_t>(shape, input, [&](int32_t sum) {
    *output++ = static_cast<Out>(encode(rescale(sum - zero_point * shape.count, multiplier), encoding));
  });
}

template <class Real>
SMIDGE_INLINE void mean_float(const Reduction& shape, const Real* input, Real* output) {
  sum_columns<Real>(shape, input, [&](Real sum) { *output++ = sum / static_cast<Real>(shape.count); });
}

// The first of the largest values.
template <class T>
SMIDGE_INLINE int32_t index_of_largest(const T* values, int32_t count) {
  int32_t best = 0;
  for (int32_t i = 1; i < count; ++i) {
    if (values[i] > values[best]) best = i;
  }
  return best;
}

template <class T>
SMIDGE_INLINE void argmax(int32_t rows, int32_t count, const T* input, int32_t* output) {
  for (int32_t row = 0; row < rows; ++row) output[row] = index_of_largest(input + row * count, count);
}

}  // namespace smidge::nn
