#include "train/fine_tuning.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "graph/kernel.h"
#include "train/adam.h"
#include "train/metrics.h"
#include "train/network.h"

namespace smidge {
namespace {

// What one stored step of each of a constant's values is worth.
std::vector<double> steps_in(const Graph& graph, const Node& node, size_t operand) {
  const Tensor& weights = graph.operand(node, 1);
  std::vector<double> steps(graph.operand(node, operand).count());
  const size_t each = steps.size() / weights.shape[0];
  for (size_t i = 0; i < steps.size(); ++i)
    steps[i] = weights.scale(i / each) * (operand == 2 ? static_cast<double>(graph.operand(node, 0).scale()) : 1);
  return steps;
}

template <class Visit>
void for_each_learnt(const Graph& graph, Visit visit) {
  for (const Node& node : graph.nodes) {
    for (size_t operand = 1; is<Dense, Conv>(node.op) && operand <= 2; ++operand)
      visit(node, node.inputs[operand], steps_in(graph, node, operand));
  }
}

// The same numbers, as floats.
Graph in_floats(const Graph& integer) {
  Graph graph = integer;
  for (Tensor& tensor : graph.tensors) {
    if (!tensor.is_constant()) tensor = {.shape = tensor.shape};
  }
  for_each_learnt(integer, [&](const Node&, TensorId id, const std::vector<double>& steps) {
    const Tensor& stored = integer.tensors[id];
    std::vector<double> values = to_doubles(stored.type, stored.data);
    for (size_t i = 0; i < values.size(); ++i) values[i] *= steps[i];
    graph.tensors[id] = float_constant(stored.shape, std::vector<float>(values.begin(), values.end()));
  });
  if (std::ranges::any_of(graph.tensors, [](const Tensor& tensor) { return tensor.type != Type::kFloat32; }))
    fail("a constant has no float twin");
  return graph;
}

// With every weight and bias at the unit in which it learns, and every other constant at 0. Once batch norm is folded
// in, weights differ too much in size for one learning rate, so each learns in steps of its own integer.
Graph units_of(const Graph& integer, Graph graph) {
  for (Tensor& tensor : graph.tensors) std::ranges::fill(tensor.data, std::byte{0});
  for_each_learnt(integer, [&](const Node& node, TensorId id, const std::vector<double>& steps) {
    constexpr double kBiasUnit = 64;  // as a weight on an input of a quarter of int8's range
    const std::span<float> units = edit_as<float>(graph.tensors[id].data);
    for (size_t i = 0; i < units.size(); ++i)
      units[i] = static_cast<float>(steps[i] * (id == node.inputs[2] ? kBiasUnit : 1));
  });
  return graph;
}

Graph with_weights_of(Graph integer, const Graph& tuned) {
  for_each_learnt(integer, [&](const Node&, TensorId id, const std::vector<double>& steps) {
    Tensor& stored = integer.tensors[id];
    std::vector<double> values = to_doubles(Type::kFloat32, tuned.tensors[id].data);
    for (size_t i = 0; i < values.size(); ++i) values[i] /= steps[i];
    stored.data = from_doubles(stored.type, values);
  });
  for (const Node& node : integer.nodes) lower(integer, node);  // which checks the sums
  return integer;
}

class FineTuner {
 public:
  FineTuner(const Graph& integer, const Graph& graph, uint64_t seed)
      : random_(seed),
        network_(graph, kBatch, random_),
        units_(training::Network(units_of(integer, graph), 1, random_).parameters().span()) {
    network_.round_like(integer);
    for (size_t i = 0; i < units_.size(); ++i) exact_[i] = units_[i] > 0 ? network_.parameters()[i] / units_[i] : 0;
  }

  Graph run(const std::vector<Example>& examples, std::span<const float> targets) {
    constexpr int kSteps = 600;
    constexpr double kRate = 0.1;
    const training::Port& input = network_.input();
    const training::Port& output = network_.output();
    // Gradients are those of the error as a share of the outputs' size, whatever their units.
    double power = 1e-30;
    for (const float target : targets) power += target * target / static_cast<double>(targets.size());
    std::vector<size_t> chosen(kBatch);
    for (int step = 0; step < kSteps; ++step) {
      for (size_t i = 0; i < chosen.size(); ++i) {
        chosen[i] = random_.below(examples.size());
        std::copy_n(examples[chosen[i]].samples, input.size, input.values + i * input.size);
      }
      network_.forward(kBatch, false);
      for (size_t i = 0; i < output.count(kBatch); ++i) {
        const float target = targets[chosen[i / output.size] * output.size + i % output.size];
        output.gradients[i] = static_cast<float>((output.values[i] - target) / power);
      }
      network_.backward(kBatch);
      update(kRate * (1 + std::cos(std::numbers::pi * step / kSteps)) / 2);
    }
    return network_.to_graph();
  }

 private:
  static constexpr int kBatch = 32;

  // The gradient passes straight through the rounding, to weights that are kept unrounded.
  void update(double rate) {
    const training::Floats& gradients = network_.gradients();
    for (size_t i = 0; i < units_.size(); ++i) gradients[i] *= units_[i];
    adam_.update(rate, 0, gradients, network_.decayed(), exact_);
    for (size_t i = 0; i < units_.size(); ++i) {
      if (units_[i] == 0) continue;
      const bool is_weight = network_.decayed()[i] > 0;
      if (is_weight) exact_[i] = std::clamp(exact_[i], -127.0F, 127.0F);
      network_.parameters()[i] = units_[i] * (is_weight ? std::round(exact_[i]) : exact_[i]);
    }
  }

  Random random_;
  training::Network network_;
  training::Floats units_;
  training::Floats exact_{units_.size()};  // in those units
  training::Adam adam_{units_.size()};
};

}  // namespace

std::optional<Graph> fine_tune(const Graph& integer, const Graph& real, const std::vector<Example>& examples,
                               uint64_t seed) {
  const auto has_int8_weights = [&](const Node& node) {
    return !is<Dense, Conv>(node.op) || integer.operand(node, 1).type == Type::kInt8;
  };
  if (!std::ranges::all_of(integer.nodes, has_int8_weights)) return std::nullopt;
  try {
    return with_weights_of(integer,
                           FineTuner(integer, in_floats(integer), seed).run(examples, predict(real, examples)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace smidge
