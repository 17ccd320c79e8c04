// Rules for GRU and LSTM.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "nn/recurrent_float.h"

namespace smidge::lowering {
namespace {

// What the input, or the state, adds to the gates. `reach` is the real value of 2^15 steps of it.
struct Projection {
  std::span<const float> weights;
  std::span<const float> biases;
  double reach = 1;

  [[nodiscard]] int count() const { return static_cast<int>(weights.size() / biases.size()); }
  [[nodiscard]] std::span<const float> row(size_t index) const { return weights.subspan(index * count(), count()); }
};

struct Cell {
  explicit Cell(const Layer& layer)
      : shape(recurrent_shape_of(layer)),
        input{operand(layer, 1), operand(layer, 2)},
        state{operand(layer, 3), operand(layer, 4)},
        gates(static_cast<int>(input.biases.size()) / shape.units) {}

  static std::span<const float> operand(const Layer& layer, size_t index) {
    return layer.graph.operand(layer.node, index).values<float>();
  }

  nn::RecurrentShape shape;
  Projection input;
  Projection state;
  int gates;
};

template <class Real>
std::vector<Real> float_weights(const Cell& cell) {
  std::vector<Real> packed;
  for (const Projection& part : {cell.input, cell.state}) {
    packed.insert(packed.end(), part.biases.begin(), part.biases.end());
    for (int i = 0; i < part.count(); ++i) {
      for (size_t row = 0; row < part.biases.size(); ++row) packed.push_back(part.row(row)[i]);
    }
  }
  return packed;
}

// The most fractional bits with which every weight fits 16 bits, and no input can take a gate's sum out of 32.
int gate_weight_bits(const Cell& cell) {
  double largest = 1e-9;
  double largest_sum = 1e-9;
  for (size_t row = 0; row < cell.input.biases.size(); ++row) {
    double sum = 0;
    for (const Projection& part : {cell.input, cell.state}) {
      sum += std::abs(part.biases[row]);
      for (const float weight : part.row(row)) {
        largest = std::max(largest, std::abs(weight) * part.reach);
        sum += std::abs(weight) * part.reach;
      }
    }
    largest_sum = std::max(largest_sum, sum);
  }
  const double room = 65'000 - 0.5 * (cell.shape.inputs + cell.shape.units);  // rounding may raise each by a half
  const int bits = std::min(std::ilogb(std::min(INT16_MAX / largest, room / largest_sum)), 16);
  if (bits < 0)
    fail("its weights are too large for the range of its input; standardise the input, or keep it in floats");
  return bits;
}

std::vector<int32_t> integer_weights(const Cell& cell, int bits) {
  const auto fixed = [](double value, int fraction) {
    return static_cast<int32_t>(std::lround(std::ldexp(value, fraction)));
  };
  const bool is_gru = cell.gates == 3;
  std::vector<int32_t> packed;
  for (int unit = 0; unit < cell.shape.units; ++unit) {
    for (int gate = 0; gate < cell.gates; ++gate) {
      const int row = gate * cell.shape.units + unit;
      const bool is_candidate = gate == 2;
      const bool stays_apart = is_gru && is_candidate;
      // The bias holds the half step that makes the gate's shift round.
      const double half_step = is_candidate ? 0x1p-13 : 0x1p-12;
      packed.push_back(
          fixed(cell.input.biases[row] + (stays_apart ? 0 : cell.state.biases[row]) + half_step, 15 + bits));
      if (stays_apart) packed.push_back(fixed(cell.state.biases[row], 15 + bits));
    }
    for (const Projection& part : {cell.input, cell.state}) {
      for (int i = 0; i < part.count(); i += 2) {
        for (int gate = 0; gate < cell.gates; ++gate) {
          const std::span<const float> row = part.row(gate * cell.shape.units + unit);
          const int32_t second = i + 1 < part.count() ? fixed(row[i + 1] * part.reach, bits) : 0;
          packed.push_back(second * 65536 + static_cast<uint16_t>(fixed(row[i] * part.reach, bits)));
        }
      }
    }
  }
  return packed;
}

// A line between two points of the curve lies all on one side of it, and a cell adds that error up over its steps.
// So each entry is moved by the lines' mean error, which is a twelfth of the second difference.
std::vector<uint16_t> gate_table() {
  const auto exact = [](int i) { return 32768 / (1 + std::exp(-i / 8.0)); };
  std::vector<uint16_t> table;
  for (int i = -nn::kSigmoidIntervals / 2; i <= nn::kSigmoidIntervals / 2; ++i) {
    const double entry = exact(i) - (exact(i - 1) - 2 * exact(i) + exact(i + 1)) / 12;
    table.push_back(static_cast<uint16_t>(std::min(std::round(entry), 32767.0)));
  }
  return table;
}

double reach_of(const Tensor& tensor) {
  return std::ldexp(tensor.scale(), tensor.type == Type::kInt8 ? 15 - nn::kWideningBits : 15);
}

// Calls make(In{}, Out{}, shape, weights, scales).
template <class Make>
Kernel integer_cell(const Layer& layer, const Lstm& settings, Make make) {
  if (settings.feeds_output != 0 && layer.output.type != Type::kInt8) fail("only an int8 output can be fed back");
  Cell cell(layer);
  cell.input.reach = reach_of(layer.input);
  if (settings.feeds_output != 0) cell.state.reach = reach_of(layer.output);
  const int bits = gate_weight_bits(cell);
  const double gain = 0x1p-15 / layer.output.scale();
  const int output_shift = std::min(std::ilogb(INT16_MAX / gain), 30);
  if (output_shift < 0) fail("its output's scale is too fine");
  const double cell_limit = std::min<double>(settings.cell_limit, 1024);
  // TensorFlow Lite's cell has 16 bits, and rounding as it does keeps the outputs that are fed back closer to its own.
  const int cell_shift = settings.feeds_output != 0 ? std::max(std::ilogb(cell_limit) + nn::kCellBits - 14, 0) : 0;
  const nn::RecurrentScales scales{layer.input.zero_point,
                                   15 + bits - 11,
                                   static_cast<int32_t>(std::lround(std::ldexp(gain, output_shift))),
                                   output_shift,
                                   encoding_of(layer.output),
                                   static_cast<int32_t>(std::ldexp(cell_limit, nn::kCellBits)),
                                   settings.feeds_output,
                                   1 << cell_shift};
  return for_activation(layer.input.type, [&](auto value) {
    return for_activation(layer.output.type, [&](auto result) {
      return make(value, result, cell.shape, integer_weights(cell, bits), scales);
    });
  });
}

bool in_floats(const Layer& layer) { return is_float(layer.output.type) && layer.input.type == layer.output.type; }

template <class Real>
Call::Scratch float_scratch(const Cell& cell) {
  return {nn::recurrent_float_scratch_count(cell.gates, cell.shape.units) * int{sizeof(Real)}};
}

}  // namespace

nn::RecurrentShape recurrent_shape_of(const Layer& layer) {
  return {layer.input.shape[0], layer.input.shape[0] - layer.output.shape[0], layer.input.channels(),
          layer.output.channels()};
}

Kernel rule(const Layer& layer, const Gru& /*op*/) {
  if (in_floats(layer)) {
    const Cell cell(layer);
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/recurrent_float.h", gru_float, cell.shape, In<T>{}, float_weights<T>(cell),
                           float_scratch<T>(cell), Call::State{cell.shape.units * int{sizeof(T)}}, Out<T>{});
    });
  }
  return integer_cell(
      layer, {},
      []<class Value, class Result>(Value, Result, const auto& shape, const auto& weights, const auto& scales) {
        return SMIDGE_KERNEL("nn/recurrent.h", gru, shape, In<Value>{}, weights, scales, gate_table(),
                             Call::Scratch{nn::recurrent_scratch_bytes(shape)}, Call::State{nn::gru_state_bytes(shape)},
                             Out<Result>{});
      });
}

Kernel rule(const Layer& layer, const Lstm& op) {
  if (!(op.cell_limit > 0)) fail("the limit of its cells must be above 0");
  if (in_floats(layer)) {
    const Cell cell(layer);
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/recurrent_float.h", lstm_float, cell.shape, In<T>{}, float_weights<T>(cell),
                           bounds_of({-op.cell_limit, op.cell_limit}), float_scratch<T>(cell),
                           Call::State{2 * cell.shape.units * int{sizeof(T)}}, Out<T>{});
    });
  }
  return integer_cell(
      layer, op,
      []<class Value, class Result>(Value, Result, const auto& shape, const auto& weights, const auto& scales) {
        return SMIDGE_KERNEL("nn/recurrent.h", lstm, shape, In<Value>{}, weights, scales, gate_table(),
                             Call::Scratch{nn::recurrent_scratch_bytes(shape)},
                             Call::State{nn::lstm_state_bytes(shape)}, Out<Result>{});
      });
}

}  // namespace smidge::lowering
