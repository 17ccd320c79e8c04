// GRU and LSTM in floats, as nn/recurrent.h defines them. The weights are [1 + inputs + 1 + units, gates, units]: the
// input's biases and weights, and then the state's.
#pragma once

#include "nn/float_math.h"
#include "nn/recurrent.h"

namespace smidge::nn {

// sums = biases + values * weights. Returns what follows those weights.
template <class Real>
SMIDGE_INLINE const Real* project(int32_t count, const Real* values, const Real* weights, int32_t width,
                                  Real* __restrict sums) {
  // Four sums at a time stay in registers, and on a host in one vector.
  int32_t first = 0;
  for (; first + 4 <= width; first += 4) {
    const Real* row = weights + first;
    Real four[4] = {row[0], row[1], row[2], row[3]};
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

constexpr int32_t recurrent_float_scratch_count(int32_t gates, int32_t units) { return 2 * gates * units; }

// Calls advance(unit, the input's sums, the state's sums), which gives the unit's new state.
template <class Real, class Advance>
SMIDGE_INLINE void run_float_steps(const RecurrentShape& shape, int32_t gates, const Real* input, const Real* weights,
                                   void* scratch, Real* hidden, Real* output, const Advance& advance) {
  const int32_t width = gates * shape.units;
  auto* const sums = static_cast<Real*>(scratch);
  for (int32_t step = 0; step < shape.steps; ++step, input += shape.inputs) {
    project(shape.units, hidden, project(shape.inputs, input, weights, width, sums), width, sums + width);
    for (int32_t unit = 0; unit < shape.units; ++unit) {
      hidden[unit] = advance(unit, sums + unit, sums + width + unit);
      if (step >= shape.delay) *output++ = hidden[unit];
    }
  }
}

template <class Real>
SMIDGE_INLINE void gru_float(const RecurrentShape& shape, const Real* input, const Real* weights, void* scratch,
                             void* state, Real* output) {
  auto* const hidden = static_cast<Real*>(state);
  const int32_t gate = shape.units;
  run_float_steps(shape, 3, input, weights, scratch, hidden, output, [&](int32_t unit, const Real* x, const Real* h) {
    const Real candidate = hyperbolic_tangent(x[2 * gate] + sigmoid(x[gate] + h[gate]) * h[2 * gate]);
    return candidate + sigmoid(*x + *h) * (hidden[unit] - candidate);
  });
}

template <class Real>
SMIDGE_INLINE void lstm_float(const RecurrentShape& shape, const Real* input, const Real* weights,
                              const Bounds& cell_bounds, void* scratch, void* state, Real* output) {
  auto* const hidden = static_cast<Real*>(state);
  Real* const cells = hidden + shape.units;
  run_float_steps(shape, 4, input, weights, scratch, hidden, output, [&](int32_t unit, const Real* x, const Real* h) {
    const auto sum = [&](int32_t gate) { return x[gate * shape.units] + h[gate * shape.units]; };
    cells[unit] = limit(sigmoid(sum(1)) * cells[unit] + sigmoid(sum(0)) * hyperbolic_tangent(sum(2)), cell_bounds);
    return sigmoid(sum(3)) * hyperbolic_tangent(cells[unit]);
  });
}

}  // namespace smidge::nn
