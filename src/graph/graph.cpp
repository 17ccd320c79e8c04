#include "graph/graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "graph/shapes.h"
#include "graph/signal_results.h"

namespace smidge {
namespace {

void check_tensor(const Tensor& tensor) {
  check_size(tensor.shape);
  if (tensor.is_constant() && std::ssize(tensor.data) != tensor.bytes()) {
    fail("a constant of shape {} holds {} bytes, not {}", to_string(tensor.shape), tensor.data.size(), tensor.bytes());
  }
  const bool per_channel =
      tensor.is_constant() && !tensor.shape.empty() && std::ssize(tensor.scales) == tensor.shape[0];
  if (tensor.scales.size() > 1 && !per_channel) fail("a tensor has {} scales", tensor.scales.size());
  if (!std::ranges::all_of(tensor.scales, [](float scale) { return scale > 0 && std::isfinite(scale); })) {
    fail("a tensor's scale is not a positive number");
  }
  const bool may_be_offset = size_of(tensor.type) == 1;
  if (tensor.zero_point != 0 &&
      (!may_be_offset || tensor.zero_point < lowest_of(tensor.type) || tensor.zero_point > highest_of(tensor.type))) {
    fail("an {} tensor cannot have the zero point {}", name_of(tensor.type), tensor.zero_point);
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if ((tensor.type == Type::kFloat32 && !std::ranges::all_of(tensor.values<float>(), is_finite)) ||
      (tensor.type == Type::kFloat64 && !std::ranges::all_of(tensor.values<double>(), is_finite))) {
    fail("a constant holds a value that is not finite");
  }
}

}  // namespace

void Tensor::encode(std::span<const float> real, std::span<std::byte> stored) const {
  const double low = lowest_of(type);
  const double high = highest_of(type);
  const double step = scale();
  with_type(type, [&]<class T>(T) {
    std::ranges::transform(real, edit_as<T>(stored).begin(), [&](float value) {
      if constexpr (std::is_floating_point_v<T>) return static_cast<T>(value);
      const double steps = value / step;
      return static_cast<T>(std::clamp(std::trunc(steps + std::copysign(0.5, steps)) + zero_point, low, high));
    });
  });
}

std::vector<float> Tensor::decode(std::span<const std::byte> stored) const {
  std::vector<float> real(stored.size() / size_of(type));
  const double step = scale();
  with_type(type, [&]<class T>(T) {
    std::ranges::transform(view_as<T>(stored), real.begin(), [&](T value) {
      return static_cast<float>((static_cast<double>(value) - zero_point) * step);
    });
  });
  return real;
}

Tensor float_constant(Shape shape, std::span<const float> values) {
  return {.shape = std::move(shape), .data = to_bytes(values)};
}

TensorId Graph::add_tensor(Tensor tensor) {
  check_tensor(tensor);
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size()) - 1;
}

TensorId Graph::add_input(Tensor tensor) { return inputs.emplace_back(add_tensor(std::move(tensor))); }

TensorId Graph::add_node(std::string name, Operator op, std::vector<TensorId> operands) {
  Node node{std::move(name), std::move(op), std::move(operands)};
  Tensor made{.shape = infer_shape(*this, node)};
  if (is<Argmax>(node.op)) {
    made.type = Type::kInt32;
  } else if (is<SignalOperator>(node.op)) {
    made = signal_result(*this, node);
  } else {
    made.encode_like(operand(node, 0));
  }
  node.output = add_tensor(std::move(made));
  return nodes.emplace_back(std::move(node)).output;
}

Tensor& Graph::own_operand(Node& node, size_t index) {
  node.inputs[index] = add_tensor(operand(node, index));
  return tensors.back();
}

TensorId Graph::add_concat(const std::string& name, std::span<const TensorId> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  return add_node(
      name, Concat{axis},
      {add_concat(name, parts.first(parts.size() / 2), axis), add_concat(name, parts.subspan(parts.size() / 2), axis)});
}

bool Graph::has_only_constants(const Node& node) const {
  return std::ranges::all_of(node.inputs, [&](TensorId id) { return tensors[id].is_constant(); });
}

std::vector<TensorId> Graph::activations() const {
  std::vector<TensorId> ids = inputs;
  for (const Node& node : nodes) ids.push_back(node.output);
  return ids;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> uses(tensors.size());
  for (const Node& node : nodes) {
    for (const TensorId id : node.inputs) ++uses[id];
  }
  for (const TensorId id : outputs) ++uses[id];
  return uses;
}

std::vector<int> Graph::producers() const {
  std::vector<int> producer(tensors.size(), -1);
  for (int i = 0; i < std::ssize(nodes); ++i) producer[nodes[i].output] = i;
  return producer;
}

void check_graph(const Graph& graph) {
  if (graph.inputs.empty() || graph.outputs.empty()) fail("the graph needs an input and an output");
  if (graph.nodes.size() > kMostNodes)
    fail("the graph has {} nodes; the limit is {}", with_commas(graph.nodes.size()), with_commas(kMostNodes));
  std::vector<bool> ready;
  for (const Tensor& tensor : graph.tensors) {
    check_tensor(tensor);
    ready.push_back(tensor.is_constant());
  }
  const auto exists = [&](TensorId id) { return id >= 0 && id < std::ssize(ready); };
  const auto read = [&](TensorId id) {
    if (!exists(id) || !ready[id]) fail("tensor {} is used before anything makes it", id);
  };
  const auto write = [&](TensorId id) {
    if (!exists(id) || ready[id]) fail("tensor {} is missing or is made twice", id);
    ready[id] = true;
  };
  std::ranges::for_each(graph.inputs, write);
  int64_t work = 0;
  for (const Node& node : graph.nodes) {
    within("layer " + node.name, [&] {
      std::ranges::for_each(node.inputs, read);
      write(node.output);
      const Shape shape = infer_shape(graph, node);
      if (shape != graph.result(node).shape) {
        fail("it makes {}, but its output is {}", to_string(shape), to_string(graph.result(node).shape));
      }
      work += work_in(graph, node);
      if (work > kMostWork)
        fail("by here a run takes more than {} operations, which is the limit", with_commas(kMostWork));
    });
  }
  std::ranges::for_each(graph.outputs, read);
  check_activation_bytes(graph);
}

void check_activation_bytes(const Graph& graph) {
  constexpr int64_t kMostBytes = int64_t{1} << 30;
  int64_t bytes = 0;
  for (const TensorId id : graph.activations()) bytes += graph.tensors[id].bytes();
  if (bytes > kMostBytes)
    fail("the model's tensors take {}; the limit is {}", format_bytes(bytes), format_bytes(kMostBytes));
}

int64_t multiplies_in(const Graph& graph, const Node& node) {
  if (is<Recurrent>(node.op))
    return int64_t{graph.operand(node, 0).shape[0]} * (graph.operand(node, 1).count() + graph.operand(node, 3).count());
  if (!is<Dense, Conv>(node.op)) return 0;
  const Tensor& weights = graph.operand(node, 1);
  return int64_t{graph.result(node).count()} * (weights.count() / weights.shape[0]);
}

int64_t work_in(const Graph& graph, const Node& node) {
  if (is<Dense, Conv, Recurrent>(node.op)) return multiplies_in(graph, node);
  const int64_t results = graph.result(node).count();
  if (is<Fir, Biquads>(node.op)) return results * graph.operand(node, 1).count();
  if (const CosineTransform* op = as<CosineTransform>(node.op)) return results * op->length;
  if (const Framed* op = as<Framed>(node.op)) {
    int passes = is<Covariance>(node.op) ? graph.operand(node, 0).channels() / 2 : 4;
    if (is<Spectral>(node.op)) passes = 2 * static_cast<int>(std::bit_width<uint32_t>(op->frame));
    return element_count({graph.result(node).shape[0], graph.operand(node, 0).channels(), op->frame, passes});
  }
  const Windowed* pool = as<Windowed>(node.op);
  return element_count({std::max(graph.result(node).count(), pool != nullptr ? 1 : graph.operand(node, 0).count()),
                        pool != nullptr ? pool->y.kernel : 1, pool != nullptr ? pool->x.kernel : 1});
}

int64_t weights_in(const Graph& graph) {
  int64_t count = 0;
  for (const Tensor& tensor : graph.tensors) count += tensor.is_constant() ? tensor.count() : 0;
  return count;
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    const Tensor& made = graph.result(node);
    text += fmt::format("{}: %{} {}{} = {}(%{})", node.name, node.output, name_of(made.type), to_string(made.shape),
                        name_of(node.op), fmt::join(node.inputs, ", %"));
    for (const Setting& setting : settings_of(node.op)) {
      text += fmt::format(" {}={:g}", setting.name, fmt::join(setting.values, ","));
    }
    text += '\n';
  }
  return text;
}

}  // namespace smidge
