// Pooling over windows. Padding takes no part, and the output keeps the input's scale and zero point.
#pragma once

#include "nn/window.h"

namespace smidge::nn {

// Folds each window with combine(total, value), then stores finish(total, values in the window).
template <class T, class Total, class Combine, class Finish>
SMIDGE_INLINE void pool(const Window& window, const T* input, Total start, Combine combine, Finish finish, T* output) {
  for_each_window(window, [&](const Taps& rows, const Taps& columns) {
    const int32_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
    for (int32_t channel = 0; channel < window.input_channels; ++channel) {
      Total total = start;
      for_each_tap(rows, columns, [&](int32_t ky, int32_t kx) {
        total = combine(total, input[window.offset(rows, ky, columns, kx) + channel]);
      });
      *output++ = static_cast<T>(finish(total, count));
    }
  });
}

// Limits is an Encoding for integers and Bounds for floats.
template <class T, class Limits>
SMIDGE_INLINE void max_pool(const Window& window, const T* input, const Limits& limits, T* output) {
  using Total = decltype(limits.low + *input);
  pool(
      window, input, Total{limits.low}, [](Total largest, Total value) { return value > largest ? value : largest; },
      [&](Total largest, int32_t /*count*/) { return largest > limits.high ? limits.high : largest; }, output);
}

// Integer halves round away from zero.
SMIDGE_INLINE int32_t average(int32_t sum, int32_t count) { return (sum + (sum > 0 ? count : -count) / 2) / count; }
template <class Real>
SMIDGE_INLINE Real average(Real sum, int32_t count) {
  return sum / static_cast<Real>(count);
}

template <class T, class Limits>
SMIDGE_INLINE void average_pool(const Window& window, const T* input, const Limits& limits, T* output) {
  using Total = decltype(limits.low + *input);
  pool(
      window, input, Total{0}, [](Total sum, Total value) { return sum + value; },
      [&](Total sum, int32_t count) { return clamp<Total>(average(sum, count), limits.low, limits.high); }, output);
}

}  // namespace smidge::nn
