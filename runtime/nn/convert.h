// Between real numbers and the integers that stand for them.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::nn {

template <class Out>
SMIDGE_INLINE void quantize(int32_t count, const float* input, float scale, int32_t halves_to_even,
                            const Encoding& encoding, Out* output) {
  for (int32_t i = 0; i < count; ++i) {
    const float ratio = input[i] / scale;
    const float steps = ratio > -1e5F ? (ratio < 1e5F ? ratio : 1e5F) : -1e5F;  // NaN too becomes a number
    auto whole = static_cast<int32_t>(steps);
    const float rest = __builtin_fabsf(steps - static_cast<float>(whole));
    if (rest > 0.5F || (rest == 0.5F && (halves_to_even == 0 || whole % 2 != 0))) whole += steps < 0 ? -1 : 1;
    output[i] = static_cast<Out>(encode(whole, encoding));
  }
}

template <class Real, class In>
SMIDGE_INLINE void dequantize(int32_t count, const In* input, int32_t zero_point, float scale, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = scale * static_cast<Real>(input[i] - zero_point);
}

// For indices.
SMIDGE_INLINE void widen(int32_t count, const int32_t* input, int64_t* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = input[i];
}

}  // namespace smidge::nn
