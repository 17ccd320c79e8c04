// The one form of a model, from training to code generation: tensors, and nodes in the order that they run.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/array.h"
#include "graph/operators.h"

namespace smidge {

using TensorId = int;

constexpr int64_t kMostElements = int64_t{1} << 26;  // in one tensor
constexpr size_t kMostAxes = 8;
constexpr size_t kMostNodes = 20'000;
constexpr int64_t kMostWork = int64_t{1} << 34;  // in one run

// An integer q stands for the real number scale * (q - zero_point).
struct Tensor {
  Type type = Type::kFloat32;
  Shape shape;
  std::vector<float> scales;  // none for floats and plain indices; for weights, one or one for each output channel
  int zero_point = 0;
  Bytes data;  // only constants have any

  [[nodiscard]] bool is_constant() const { return !data.empty(); }
  [[nodiscard]] int count() const { return static_cast<int>(element_count(shape)); }
  [[nodiscard]] int bytes() const { return count() * size_of(type); }
  [[nodiscard]] int channels() const { return shape.empty() ? 1 : shape.back(); }
  [[nodiscard]] float scale(size_t channel = 0) const {
    return scales.empty() ? 1 : scales[scales.size() == 1 ? 0 : channel];
  }
  [[nodiscard]] bool is_encoded_like(const Tensor& other) const {
    return type == other.type && scales == other.scales && zero_point == other.zero_point;
  }
  void encode_like(const Tensor& other) { *this = {other.type, shape, other.scales, other.zero_point}; }

  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return view_as<T>(data);
  }

  // Between real numbers and this tensor's own encoding, for a tensor with one scale.
  void encode(std::span<const float> real, std::span<std::byte> stored) const;
  [[nodiscard]] std::vector<float> decode(std::span<const std::byte> stored) const;
};

// Layers of the other types always run their reference.
inline bool has_tuned_kernels(Type type) { return size_of(type) <= 2 || type == Type::kFloat32; }

Tensor float_constant(Shape shape, std::span<const float> values);

struct Node {
  std::string name;
  Operator op;
  std::vector<TensorId> inputs;
  TensorId output = -1;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  TensorId add_tensor(Tensor tensor);
  TensorId add_input(Tensor tensor);

  // Appends a node and returns its output, which is encoded like its first input until the caller says otherwise.
  TensorId add_node(std::string name, Operator op, std::vector<TensorId> operands);

  // Gives a node a copy of its constant operand to change, since another node may share the original.
  Tensor& own_operand(Node& node, size_t index);

  // Joins them in halves, so that each value is copied only a few times.
  TensorId add_concat(const std::string& name, std::span<const TensorId> parts, int axis);

  [[nodiscard]] const Tensor& operand(const Node& node, size_t index) const { return tensors[node.inputs[index]]; }
  [[nodiscard]] const Tensor& result(const Node& node) const { return tensors[node.output]; }
  [[nodiscard]] const Tensor& input() const { return tensors[inputs.front()]; }
  [[nodiscard]] const Tensor& output() const { return tensors[outputs.front()]; }

  [[nodiscard]] bool has_only_constants(const Node& node) const;

  // The inputs, then each node's output.
  [[nodiscard]] std::vector<TensorId> activations() const;

  // For each tensor: how many operands and graph outputs name it, and the index of the node that makes it, or -1.
  [[nodiscard]] std::vector<int> use_counts() const;
  [[nodiscard]] std::vector<int> producers() const;
};

// Fails unless every index, shape and size in the graph is consistent and within the limits above.
void check_graph(const Graph& graph);
// The part of that which bounds the host's memory, since it keeps every activation.
void check_activation_bytes(const Graph& graph);

int64_t multiplies_in(const Graph& graph, const Node& node);
// Its multiplies, or the values that it visits.
int64_t work_in(const Graph& graph, const Node& node);
int64_t weights_in(const Graph& graph);

// One line for each node.
std::string to_string(const Graph& graph);

}  // namespace smidge
