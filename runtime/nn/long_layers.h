// Layers whose activations and weights are int32, with no zero points. Shapes are as for the narrower layers.
#pragma once

#include "nn/convolution.h"
#include "nn/long_math.h"
#include "nn/loops.h"
#include "nn/pooling.h"
#include "nn/recurrent.h"
#include "nn/reduce.h"

namespace smidge::nn {

// The magnitudes of a filter's weights add up to at most 2^31, and its bias is within 2^61, so its sum fits.
template <class In>
SMIDGE_INLINE void convolve_long(const Window& window, const In* input, const int32_t* weights, const int64_t* bias,
                                 const Multiplier* multipliers, const Encoding& encoding, int32_t* output) {
  sum_products<int64_t>(window, input, int64_t{0}, weights, [&](int64_t sum, int32_t channel) {
    *output++ = encode_long(rescale_long(sum + bias[channel], multipliers[channel]), encoding);
  });
}

SMIDGE_INLINE void average_pool_long(const Window& window, const int32_t* input, const Encoding& encoding,
                                     int32_t* output) {
  pool(
      window, input, int64_t{0}, [](int64_t sum, int64_t value) { return sum + value; },
      [&](int64_t sum, int32_t count) { return encode_long(sum / count, encoding); }, output);
}

SMIDGE_INLINE void mean_long(const Reduction& shape, const int32_t* input, const Multiplier& multiplier,
                             const Encoding& encoding, int32_t* output) {
  sum_columns<int64_t>(shape, input,
                       [&](int64_t sum) { *output++ = encode_long(rescale_long(sum, multiplier), encoding); });
}

SMIDGE_INLINE void root_mean_square_long(int32_t count, const int32_t* input, const Multiplier& multiplier,
                                         const Encoding& encoding, int32_t* output) {
  uint64_t mean = 0;
  for (int32_t i = 0; i < count; ++i) mean += int64_t{input[i]} * input[i] / count;
  uint64_t root = 0;
  for (uint64_t bit = 1U << 31; bit != 0; bit >>= 1) root |= (root | bit) * (root | bit) <= mean ? bit : 0;
  *output = encode_long(rescale_long(static_cast<int64_t>(root), multiplier), encoding);
}

// A ReLU, leaky or not, or a plain change of scale.
template <class In>
SMIDGE_INLINE void requantize_long(int32_t count, const In* input, const Multiplier& above, const Multiplier& below,
                                   const Encoding& encoding, int32_t* output) {
  for (int32_t i = 0; i < count; ++i)
    output[i] = encode_long(rescale_long(input[i], input[i] >= 0 ? above : below), encoding);
}

// To subtract, b's mantissa is negative.
SMIDGE_INLINE void add_long(const Loops& shape, const int32_t* a, const Multiplier& of_a, const int32_t* b,
                            const Multiplier& of_b, const Encoding& encoding, int32_t* output) {
  for_each_pair(shape, a, b, [&](int32_t first, int32_t second) {
    *output++ = encode_long(rescale_long(first, of_a) + rescale_long(second, of_b), encoding);
  });
}

SMIDGE_INLINE void multiply_long(const Loops& shape, const int32_t* a, const int32_t* b, const Multiplier& multiplier,
                                 const Encoding& encoding, int32_t* output) {
  for_each_pair(shape, a, b, [&](int64_t first, int64_t second) {
    *output++ = encode_long(rescale_long(first * second, multiplier), encoding);
  });
}

SMIDGE_INLINE void prelu_long(const Loops& shape, const int32_t* a, const int32_t* slopes, const Multiplier& above,
                              const Multiplier& below, const Encoding& encoding, int32_t* output) {
  for_each_pair(shape, a, slopes, [&](int64_t value, int64_t slope) {
    *output++ = encode_long(value >= 0 ? rescale_long(value, above) : rescale_long(value * slope, below), encoding);
  });
}

// Into Q30 and out of it.
struct LongScales {
  Multiplier of_input;
  Multiplier of_output;
  Encoding encoding;

  [[nodiscard]] SMIDGE_INLINE int64_t real(int64_t stored) const { return rescale_long(stored, of_input); }
  [[nodiscard]] SMIDGE_INLINE int32_t stored(int64_t real) const {
    return encode_long(rescale_long(real, of_output), encoding);
  }
};

enum LongCurve : uint8_t { kLongSigmoid, kLongTanh, kLongHardSwish };

SMIDGE_INLINE void curve_long(int32_t count, const int32_t* input, int32_t curve, const LongScales& scales,
                              int32_t* output) {
  for (int32_t i = 0; i < count; ++i) {
    const int64_t x = scales.real(input[i]);
    output[i] = scales.stored(curve == kLongSigmoid ? sigmoid_long(x)
                                                    : (curve == kLongTanh ? tanh_long(x) : hard_swish_long(x)));
  }
}

SMIDGE_INLINE void softmax_long(int32_t rows, int32_t count, const int32_t* input, const LongScales& scales,
                                int32_t* output) {
  for (int32_t row = 0; row < rows; ++row, input += count, output += count) {
    const int64_t largest = input[index_of_largest(input, count)];
    int64_t sum = 0;
    for (int32_t i = 0; i < count; ++i)
      sum += output[i] = static_cast<int32_t>(decay_long(scales.real(largest - input[i])));
    for (int32_t i = 0; i < count; ++i) output[i] = scales.stored(output[i] * kLongOne / sum);
  }
}

constexpr int32_t kLongCellBits = 20;

// A GRU if there are three gates, and an LSTM if four, as nn/recurrent.h defines them. There is a filter for each gate
// of each unit, first for the input and then for the state. The multipliers take their sums to Q30.
// The state is [2, units] of int32: the hidden values in Q30, and the cells.
SMIDGE_INLINE void recurrent_long(const RecurrentShape& shape, int32_t gates, const int32_t* input,
                                  const int32_t* weights, const int64_t* bias, const Multiplier* multipliers,
                                  int32_t cell_limit, const LongScales& scales, void* scratch, void* state,
                                  int32_t* output) {
  auto* const hidden = static_cast<int32_t*>(state);
  auto* const next = static_cast<int32_t*>(scratch);
  const int32_t filters = gates * shape.units;
  const auto filter = [&](int32_t index, int32_t count, const int32_t* values, const int32_t* own) {
    int64_t sum = bias[index];
    for (int32_t i = 0; i < count; ++i) sum += int64_t{values[i]} * own[i];
    return rescale_long(sum, multipliers[index]) / 2;  // halved, so that two can be added
  };
  for (int32_t step = 0; step < shape.steps; ++step, input += shape.inputs) {
    for (int32_t unit = 0; unit < shape.units; ++unit) {
      const auto x = [&](int32_t gate) {
        const int32_t row = gate * shape.units + unit;
        return filter(row, shape.inputs, input, weights + row * shape.inputs);
      };
      const auto h = [&](int32_t gate) {
        const int32_t row = gate * shape.units + unit;
        return filter(filters + row, shape.units, hidden, weights + filters * shape.inputs + row * shape.units);
      };
      const auto open = [&](int32_t gate) { return sigmoid_long(2 * (x(gate) + h(gate))); };
      if (gates == 3) {
        const int64_t candidate = tanh_long(2 * (x(2) + share_of(h(2), open(1))));
        next[unit] = static_cast<int32_t>(candidate + share_of(hidden[unit] - candidate, open(0)));
        continue;
      }
      constexpr int64_t kCellStep = kLongOne >> kLongCellBits;
      int32_t& cell = hidden[shape.units + unit];
      const int64_t sum = share_of(cell * kCellStep, open(1)) + share_of(tanh_long(2 * (x(2) + h(2))), open(0));
      cell = encode_long((sum + kCellStep / 2) >> (kLongBits - kLongCellBits), {0, -cell_limit, cell_limit});
      next[unit] = static_cast<int32_t>(share_of(tanh_long(cell * kCellStep), open(3)));
    }
    for (int32_t unit = 0; unit < shape.units; ++unit) {
      hidden[unit] = next[unit];
      if (step >= shape.delay) *output++ = scales.stored(next[unit]);
    }
  }
}

}  // namespace smidge::nn
