// A gain and an offset for each channel of a [rows, channels] tensor: input standardisation, or a batch norm
// that has no layer to fold into.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::nn {

// Stores line(value, channel) for each input.
template <class In, class Out, class Line>
SMIDGE_INLINE void scale_rows(int32_t rows, int32_t channels, const In* input, Line line, Out* output) {
  for (int32_t row = 0; row < rows; ++row) {
#pragma GCC unroll 8  // a sensor's few channels then have their constants in the code
    for (int32_t channel = 0; channel < channels; ++channel) *output++ = static_cast<Out>(line(*input++, channel));
  }
}

// The same for each row after the first, followed by change_line(change since the row before, channels + channel).
template <class Wide, class In, class Out, class Line, class ChangeLine>
SMIDGE_INLINE void detail_rows(int32_t rows, int32_t channels, const In* input, Line line, ChangeLine change_line,
                               Out* output) {
  for (int32_t row = 1; row < rows; ++row, input += channels, output += 2 * channels) {
#pragma GCC unroll 8
    for (int32_t channel = 0; channel < channels; ++channel) {
      const Wide value = input[channels + channel];
      const Wide change = value - input[channel];
      output[channel] = static_cast<Out>(line(value, channel));
      output[channels + channel] = static_cast<Out>(change_line(change, channels + channel));
    }
  }
}

// (value * gain + offset) >> shift. The offset holds both zero points and the rounding.
// Wide is int32_t where that is proved to be enough, and otherwise int64_t.
template <class Wide>
SMIDGE_INLINE auto integer_line(const int32_t* gains, const Wide* offsets, const int8_t* shifts,
                                const Encoding& encoding) {
  return [gains, offsets, shifts, &encoding](Wide value, int32_t channel) {
    return clamp<Wide>((value * gains[channel] + offsets[channel]) >> shifts[channel], encoding.low, encoding.high);
  };
}

SMIDGE_INLINE auto float_line(const float* gains, const float* offsets, const Bounds& bounds) {
  return [gains, offsets, &bounds](auto value, int32_t channel) {
    return limit(value * gains[channel] + offsets[channel], bounds);
  };
}

template <class In, class Wide, class Out>
SMIDGE_INLINE void scale(int32_t rows, int32_t channels, const In* input, const int32_t* gains, const Wide* offsets,
                         const int8_t* shifts, const Encoding& encoding, Out* output) {
  scale_rows(rows, channels, input, integer_line(gains, offsets, shifts, encoding), output);
}

template <class Real>
SMIDGE_INLINE void scale_float(int32_t rows, int32_t channels, const Real* input, const float* gains,
                               const float* offsets, const Bounds& bounds, Real* output) {
  scale_rows(rows, channels, input, float_line(gains, offsets, bounds), output);
}

template <class In, class Wide, class Out>
SMIDGE_INLINE void detail(int32_t rows, int32_t channels, const In* input, const int32_t* gains, const Wide* offsets,
                          const int8_t* shifts, const Encoding& encoding, const Encoding& reach, Out* output) {
  detail_rows<Wide>(rows, channels, input, integer_line(gains, offsets, shifts, encoding),
                    integer_line(gains, offsets, shifts, reach), output);
}

template <class Real>
SMIDGE_INLINE void detail_float(int32_t rows, int32_t channels, const Real* input, const float* gains,
                                const float* offsets, const Bounds& bounds, const Bounds& reach, Real* output) {
  detail_rows<Real>(rows, channels, input, float_line(gains, offsets, bounds), float_line(gains, offsets, reach),
                    output);
}

}  // namespace smidge::nn
