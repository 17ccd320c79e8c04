// TensorFlow Lite's fused LSTM.
#include <algorithm>

#include "import/recurrent.h"
#include "import/tflite_node.h"

namespace smidge::importing {
namespace {

// Where each group of its operands starts. Gates run input, forget, candidate, output.
enum Operand : uint8_t {
  kInputWeights = 1,
  kStateWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kProjection = 16,
  kHidden = 18,
  kCell = 19,
  kNormalization = 20
};

constexpr int kTanhActivation = 4;

// Without an input gate, that is 1 - sigmoid(x) of the forget gate's x, which is sigmoid(-x).
template <class Read>
std::vector<Value> gates_of(const TfliteNode& node, int count, Read read) {
  std::vector<Value> gates(count);
  for (int gate = 1; gate < count; ++gate) gates[gate] = read(gate);
  gates[0] = node.optional(kInputWeights) ? read(0) : node.builder.linear(gates[1], -1, 0);
  return gates;
}

// An integer bias counts in steps of the input's scale times that of the gate's weights.
Value real_bias(const TfliteNode& node, int gate) {
  Value bias = node[kBiases + gate];
  const Value weights = node[kInputWeights + gate];
  bias.steps = weights.steps.empty() ? std::vector{node.builder.tensor(weights).scale()} : weights.steps;
  for (float& step : bias.steps) step *= node.builder.tensor(node[0]).scale();
  return node.builder.real_constant(bias);
}

Lstm settings_of(const TfliteNode& node, const tflite::SequenceLstm& options) {
  Lstm op;
  if (options.cell_limit() > 0) op.cell_limit = std::min(op.cell_limit, options.cell_limit());
  const Tensor& output = node.results[0];
  if (is_float(output.type)) return op;
  if (!node.builder.tensor(node[kHidden]).is_encoded_like(output))
    fail("its state and its output are quantized differently; import the float model, with --calibrate");
  op.cell_limit = std::min(op.cell_limit, INT16_MAX * node.builder.tensor(node[kCell]).scale());
  op.feeds_output = output.type == Type::kInt8 ? 1 : 0;
  return op;
}

}  // namespace

std::vector<Value> tflite_lstm(const TfliteNode& node) {
  Builder& builder = node.builder;
  const tflite::SequenceLstm& options = required(node.op.options_as_SequenceLstm());
  if (node.optional(kProjection) || node.optional(kNormalization + 1))
    fail("a projection or layer normalization inside an LSTM is not supported; train it without");
  RecurrentLayer layer{settings_of(node, options)};
  // Its constants are worked out in real numbers, whatever the result's encoding.
  builder.begin(builder.name());
  const auto real_gates = [&](int first, int count) {
    return gates_of(node, count, [&](int gate) { return builder.real_constant(node[first + gate]); });
  };
  const Value biases = builder.concat(gates_of(node, Lstm::kGates, [&](int gate) { return real_bias(node, gate); }), 0);
  layer.weights = {builder.concat(real_gates(kInputWeights, Lstm::kGates), 0), biases,
                   builder.concat(real_gates(kStateWeights, Lstm::kGates), 0), builder.linear(biases, 0, 0)};
  if (node.optional(kPeepholes + 1)) layer.peepholes = real_gates(kPeepholes, 3);
  layer.hidden = node[kHidden];
  layer.cell = node[kCell];
  if (options.activation() != kTanhActivation) {
    const Activation other = [&, limits = limits_for(options.activation())](const Value& value) {
      return builder.elementwise(Clamp{{limits}}, value);
    };
    layer.activations = {[&](const Value& value) { return builder.elementwise(Sigmoid{}, value); }, other, other};
  }
  builder.begin(builder.name(), node.results[0]);
  const std::vector<int> axes = options.is_time_major() ? in_order(3) : std::vector{1, 0, 2};
  return {Builder::transpose(add_recurrent(builder, layer, Builder::transpose(node[0], axes)).steps, axes)};
}

}  // namespace smidge::importing
