// Convolution in one or two dimensions. A dense layer has a 1x1 kernel; a depthwise one has a group for each channel.
// input [y, x, input_channels], weights [output_channels, ky, kx, input_channels / groups], bias [output_channels].
#pragma once

#include "nn/window.h"

namespace smidge::nn {

// Calls finish(sum, channel) for each output in storage order.
template <class Sum, class In, class Weight, class Zero, class Finish>
SMIDGE_INLINE void sum_products(const Window& window, const In* input, Zero zero_point, const Weight* weights,
                                Finish finish) {
  const int32_t depth = window.input_channels / window.groups;
  const int32_t filters_in_group = window.output_channels / window.groups;
  for_each_window(window, [&](const Taps& rows, const Taps& columns) {
    for (int32_t channel = 0; channel < window.output_channels; ++channel) {
      const In* group = input + channel / filters_in_group * depth;
      Sum sum = 0;
      for_each_tap(rows, columns, [&](int32_t ky, int32_t kx) {
        const In* pixel = group + window.offset(rows, ky, columns, kx);
        const Weight* filter = weights + ((channel * window.y.kernel + ky) * window.x.kernel + kx) * depth;
        for (int32_t i = 0; i < depth; ++i) sum += static_cast<Zero>(pixel[i] - zero_point) * filter[i];
      });
      finish(sum, channel);
    }
  });
}

// Sum is int32_t for an int8 input and int64_t for an int16 one, whose zero point is 0.
template <class In, class Sum, class Out>
SMIDGE_INLINE void convolve(const Window& window, const In* input, int32_t zero_point, const int8_t* weights,
                            const Sum* bias, const Multiplier* multipliers, const Encoding& encoding, Out* output) {
  sum_products<Sum>(window, input, static_cast<int16_t>(zero_point), weights, [&](Sum sum, int32_t channel) {
    *output++ = static_cast<Out>(encode(rescale(add_wrapping(sum, bias[channel]), multipliers[channel]), encoding));
  });
}

template <class Real>
SMIDGE_INLINE void convolve_float(const Window& window, const Real* input, const Real* weights, const Real* bias,
                                  const Bounds& bounds, Real* output) {
  sum_products<Real>(window, input, Real{0}, weights,
                     [&](Real sum, int32_t channel) { *output++ = limit(sum + bias[channel], bounds); });
}

}  // namespace smidge::nn
