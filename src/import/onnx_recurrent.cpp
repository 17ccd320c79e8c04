// ONNX's RNN, GRU and LSTM. Their operands are the input, its weights, the state's weights, both biases, the sequences'
// lengths, the first hidden and cell states, and the peepholes. Each weight and state has an axis of directions.
#include <algorithm>
#include <deque>

#include "base/text.h"
#include "import/onnx_node.h"
#include "import/recurrent.h"

namespace smidge::importing {
namespace {

using Source = const OnnxNode&;

// Those that have parameters take them from two lists, in turn.
class Activations {
 public:
  explicit Activations(Source node)
      : builder_(node.builder), alphas_(queue(node, "activation_alpha")), betas_(queue(node, "activation_beta")) {}

  Activation named(const std::string& name) {
    Builder& builder = builder_;
    const auto plain = [&builder](const Operator& op) -> Activation {
      return [&builder, op](const Value& value) { return builder.elementwise(op, value); };
    };
    const auto linear = [&builder](double gain, double offset, Limits limits) -> Activation {
      return [=, &builder](const Value& value) { return builder.linear(value, gain, offset, limits); };
    };
    if (name == "sigmoid") return plain(Sigmoid{});
    if (name == "tanh") return plain(Tanh{});
    if (name == "relu") return plain(Clamp{{{.low = 0}}});
    if (name == "leakyrelu") return plain(LeakyRelu{static_cast<float>(next(alphas_, 0.01))});
    if (name == "hardsigmoid") return linear(next(alphas_, 0.2), next(betas_, 0.5), {0, 1});
    if (name == "affine") return linear(next(alphas_, 1), next(betas_, 0), {});
    fail("its activation '{}' is not supported; use Sigmoid, Tanh, Relu, LeakyRelu, HardSigmoid or Affine", name);
  }

 private:
  static std::deque<double> queue(Source node, const std::string& name) {
    if (!node.has(name)) return {};
    const std::vector<double>& numbers = node.attributes.at(name).numbers;
    return {numbers.begin(), numbers.end()};
  }

  static double next(std::deque<double>& parameters, double otherwise) {
    if (parameters.empty()) return otherwise;
    const double first = parameters.front();
    parameters.pop_front();
    return first;
  }

  Builder& builder_;
  std::deque<double> alphas_;
  std::deque<double> betas_;
};

// For each direction, as RecurrentLayer holds them.
std::vector<std::vector<Activation>> activations_of(Source node, int directions,
                                                    const std::vector<std::string>& usual) {
  std::vector<std::vector<Activation>> all(directions);
  if (!node.has("activations")) return all;
  std::vector<std::string> names = node.attributes.at("activations").texts;
  if (names.size() < directions * usual.size()) fail("it needs {} activations for each direction", usual.size());
  for (std::string& name : names) name = lower_case(name);
  Activations activations(node);
  for (int direction = 0; direction < directions; ++direction) {
    const auto own = std::span(names).subspan(direction * usual.size(), usual.size());
    if (std::ranges::equal(own, usual)) continue;
    for (const std::string& name : own) all[direction].push_back(activations.named(name));
    if (usual.size() == 1) all[direction].push_back(all[direction][0]);  // it has a candidate, and no gates
  }
  return all;
}

class Direction {
 public:
  Direction(Source node, int index, int count) : node_(node), builder_(node.builder), index_(index), count_(count) {}

  RecurrentLayer layer(const Operator& op) {
    const Value weights = own(node_[1], 3);
    const int rows = weights.shape[0];
    const Value biases =
        node_.optional(3) ? own(node_[3], 2) : builder_.expand(builder_.constant(Type::kFloat32, {}, {0}), {2 * rows});
    const std::vector<Value> halves = builder_.split(biases, 0, {rows, rows});
    RecurrentLayer layer{op, {weights, halves[0], own(node_[2], 3), halves[1]}};
    layer.hidden = state(5);
    if (node_.has("clip")) layer.sum_limit = static_cast<float>(node_.number("clip", 0));
    layer.resets_first = is<Gru>(op) && node_.integer("linear_before_reset", 0) == 0;
    if (!is<Lstm>(op)) return layer;
    layer.cell = state(6);
    layer.gives_cell = node_.is_read.size() > 2 && node_.is_read[2];
    const bool is_coupled = node_.integer("input_forget", 0) != 0;
    if (is_coupled && node_.has("activations")) fail("input_forget is supported only with the default activations");
    for (Value& part : layer.weights) {
      const std::vector<Value> gates = gates_of(part, Lstm::kGates, is_coupled);
      part = builder_.concat({gates[0], gates[2], gates[3], gates[1]}, 0);
    }
    if (node_.optional(7)) {
      const std::vector<Value> gates = gates_of(own(node_[7], 2), 3, is_coupled);
      layer.peepholes = {gates[0], gates[2], gates[1]};
    }
    return layer;
  }

 private:
  Value own(const Value& all, int rank) {
    if (all.rank() != rank || all.shape[0] != count_ || !builder_.is_real(all))
      fail("an operand of {} does not suit {} directions", to_string(all.shape), count_);
    return builder_.squeeze(builder_.slice(all, 0, index_, index_ + 1), {0});
  }

  std::optional<Value> state(size_t operand) {
    if (!node_.optional(operand)) return std::nullopt;
    const Value all = node_[operand];
    return own(node_.integer("layout", 0) != 0 ? Builder::transpose(all, {1, 0, 2}) : all, 3);
  }

  // Input, output, forget, candidate. A coupled forget gate is 1 - sigmoid(x), which is sigmoid(-x).
  std::vector<Value> gates_of(const Value& all, int count, bool is_coupled) {
    std::vector<Value> gates = builder_.split(all, 0, std::vector(count, all.shape[0] / count));
    if (is_coupled) gates[2] = builder_.linear(gates[0], -1, 0);
    return gates;
  }

  Source node_;
  Builder& builder_;
  int index_;
  int count_;
};

std::vector<Value> recurrent(Source node, const Operator& op, const std::vector<std::string>& usual_activations) {
  Builder& builder = node.builder;
  const std::string way = node.text("direction", "forward");
  if (way != "forward" && way != "reverse" && way != "bidirectional") fail("it has the unknown direction '{}'", way);
  const int directions = way == "bidirectional" ? 2 : 1;
  const bool is_batch_first = node.integer("layout", 0) != 0;
  const Value input = Builder::transpose(node[0], is_batch_first ? std::vector{1, 0, 2} : in_order(3));
  if (!builder.is_real(input)) fail("its input must be real numbers");
  if (node.optional(4) &&
      (!builder.is_constant(node[4]) || std::ranges::count(node.integers(4), input.shape[0]) != input.shape[1])) {
    fail("its sequences must all have the input's length; export it without packed sequences or a mask");
  }
  const auto activations = activations_of(node, directions, usual_activations);
  std::vector<Value> steps;
  std::vector<Value> hidden;
  std::vector<Value> cells;
  for (int direction = 0; direction < directions; ++direction) {
    RecurrentLayer layer = Direction(node, direction, directions).layer(op);
    layer.is_backward = direction == 1 || way == "reverse";
    layer.activations = activations[direction];
    const RecurrentResult result = add_recurrent(builder, layer, input);
    steps.push_back(builder.unsqueeze(result.steps, {1}));
    hidden.push_back(builder.unsqueeze(result.hidden, {0}));
    // Nodes that no output needs may still name the cell state, so something of its shape stands in for it.
    cells.push_back(layer.gives_cell ? builder.unsqueeze(result.cell, {0}) : hidden.back());
  }
  std::vector<Value> made = {builder.concat(steps, 1), builder.concat(hidden, 0), builder.concat(cells, 0)};
  if (!is_batch_first) return made;
  return {Builder::transpose(made[0], {2, 0, 1, 3}), Builder::transpose(made[1], {1, 0, 2}),
          Builder::transpose(made[2], {1, 0, 2})};
}

}  // namespace

std::vector<Value> onnx_rnn(Source node) { return recurrent(node, Tanh{}, {"tanh"}); }
std::vector<Value> onnx_gru(Source node) { return recurrent(node, Gru{}, {"sigmoid", "tanh"}); }
std::vector<Value> onnx_lstm(Source node) { return recurrent(node, Lstm{}, {"sigmoid", "tanh", "tanh"}); }

}  // namespace smidge::importing
