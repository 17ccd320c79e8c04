// GRU and LSTM in floats, as nn/recurrent.h defines them. The weights are [1 + inputs + 1 + units, gates, units]: the
// input's biases and weights, and then the state's.
#pragma once

#include "nn/float_math.h"
#include "nn/recurrent.h"

namespace smidge::nn {

// sums = biases + values * weights. Returns what follows those weights.
SMIDGE_INLINE const float* project(int32_t count, const float* values, const float* weights, int32_t width,
                                   float* __restrict sums) {
  // Four sums at a time stay in registers, and on a host in one vector.
  int32_t first = 0;
  for (; first + 4 <= width; first += 4) {
    const float* row = weights + first;
    float four[4] = {row[0], row[1], row[2], row[3]};
    for (int32_t i = 0; i < count; ++i) {
      row += width;
#pragma GCC unroll 4
      for (int32_t lane = 0; lane < 4; ++lane) four[lane] += values[i] * row[lane];
    }
#pragma GCC unroll 4
    for (int32_t lane = 0; lane < 4; ++lane) sums[first + lane] = four[lane];
  }
  for (; first < width; ++first) {
    sums[first] = weights[first];
    for (int32_t i = 0; i < count; ++i) sums[first] += values[i] * weights[(i + 1) * width + first];
  }
  return weights + (count + 1) * width;
}

constexpr int32_t recurrent_float_scratch_bytes(int32_t gates, int32_t units) { return 2 * gates * units * 4; }

// Calls advance(unit, the input's sums, the state's sums), which gives the unit's new state.
template <class Advance>
SMIDGE_INLINE void run_float_steps(const RecurrentShape& shape, int32_t gates, const float* input, const float* weights,
                                   void* scratch, float* hidden, float* output, const Advance& advance) {
  const int32_t width = gates * shape.units;
  auto* const sums = static_cast<float*>(scratch);
  for (int32_t step = 0; step < shape.steps; ++step, input += shape.inputs) {
    project(shape.units, hidden, project(shape.inputs, input, weights, width, sums), width, sums + width);
    for (int32_t unit = 0; unit < shape.units; ++unit) {
      hidden[unit] = advance(unit, sums + unit, sums + width + unit);
      if (step >= shape.delay) *output++ = hidden[unit];
    }
  }
}

SMIDGE_INLINE void gru_float(const RecurrentShape& shape, const float* input, const float* weights, void* scratch,
                             void* state, float* output) {
  auto* const hidden = static_cast<float*>(state);
  const int32_t gate = shape.units;
  run_float_steps(shape, 3, input, weights, scratch, hidden, output, [&](int32_t unit, const float* x, const float* h) {
    const float candidate = hyperbolic_tangent(x[2 * gate] + sigmoid(x[gate] + h[gate]) * h[2 * gate]);
    return candidate + sigmoid(*x + *h) * (hidden[unit] - candidate);
  });
}

SMIDGE_INLINE void lstm_float(const RecurrentShape& shape, const float* input, const float* weights,
                              const Bounds& cell_bounds, void* scratch, void* state, float* output) {
  auto* const hidden = static_cast<float*>(state);
  float* const cells = hidden + shape.units;
  run_float_steps(shape, 4, input, weights, scratch, hidden, output, [&](int32_t unit, const float* x, const float* h) {
    const auto sum = [&](int32_t gate) { return x[gate * shape.units] + h[gate * shape.units]; };
    cells[unit] = limit(sigmoid(sum(1)) * cells[unit] + sigmoid(sum(0)) * hyperbolic_tangent(sum(2)), cell_bounds);
    return sigmoid(sum(3)) * hyperbolic_tangent(cells[unit]);
  });
}

}  // namespace smidge::nn
