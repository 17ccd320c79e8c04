#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "graph/encoding.h"
#include "import/import.h"
#include "passes/passes.h"

namespace smidge::importing {
namespace {

class Fuser {
 public:
  explicit Fuser(Graph& graph)
      : graph_(graph),
        uses_(graph.use_counts()),
        integer_source_(graph.tensors.size(), -1),
        integer_result_(graph.tensors.size(), -1) {
    for (const Node& node : graph.nodes) {
      if (!is<Convert>(node.op)) continue;
      if (is_float(graph.result(node).type)) integer_source_[node.output] = node.inputs[0];
      if (is_float(graph.operand(node, 0).type) && uses_[node.inputs[0]] == 1)
        integer_result_[node.inputs[0]] = node.output;
    }
  }

  void run() {
    std::vector<bool> fused(graph_.tensors.size());
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (is<Convert>(node.op) && fused[node.inputs[0]]) continue;
      if (!is<Convert>(node.op) && integer_result_[node.output] >= 0 && fuse(node)) {
        fused[node.output] = true;
      } else {
        graph_.nodes.push_back(std::move(node));
      }
    }
    // The steps that constants were made from have served their purpose.
    for (Tensor& tensor : graph_.tensors) {
      if (is_float(tensor.type)) tensor.scales.clear();
    }
  }

 private:
  // The integers that a float constant was made from, if they fit int8 as they are or, with `may_shift`, once offset.
  std::optional<TensorId> recover(TensorId id, bool may_shift) {
    const Tensor real = graph_.tensors[id];
    if (real.scales.empty()) return std::nullopt;
    std::vector<double> steps = to_doubles(real.type, real.data);
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i] /= real.scale(i / (steps.size() / real.scales.size()));
      if (!(std::abs(steps[i] - std::round(steps[i])) < 0.01)) return std::nullopt;
    }
    const double zero_point = may_shift ? std::clamp(INT8_MIN - std::round(std::ranges::min(steps)), -128.0, 127.0) : 0;
    for (double& step : steps) step += zero_point;
    if (std::ranges::min(steps) < -128.5 || std::ranges::max(steps) > 127.5) return std::nullopt;
    return graph_.add_tensor(
        {Type::kInt8, real.shape, real.scales, static_cast<int>(zero_point), from_doubles(Type::kInt8, steps)});
  }

  TensorId integer_bias(const Node& real, const Node& integer) {
    const Tensor& input = graph_.operand(integer, 0);
    std::vector<double> bias = to_doubles(Type::kFloat32, graph_.operand(real, 2).data);
    for (size_t i = 0; i < bias.size(); ++i)
      bias[i] /= static_cast<double>(input.scale()) * graph_.operand(integer, 1).scale(i);
    const Type type = input.type == Type::kInt16 ? Type::kInt64 : Type::kInt32;
    return graph_.add_tensor({type, {static_cast<int>(bias.size())}, {}, 0, from_doubles(type, bias)});
  }

  TensorId append(const Node& like, Operator op, std::vector<TensorId> operands, const Tensor& encoding) {
    const TensorId id = graph_.add_node(like.name, std::move(op), std::move(operands));
    graph_.tensors[id].encode_like(encoding);
    return id;
  }

  bool fuse(const Node& real) {
    Node node{real.name, real.op, {}, integer_result_[real.output]};
    const bool has_weights = is<Dense, Conv>(real.op);
    for (size_t i = 0; i < (has_weights ? 2 : real.inputs.size()); ++i) {
      const TensorId id = real.inputs[i];
      const TensorId integer =
          graph_.tensors[id].is_constant() ? recover(id, !has_weights).value_or(-1) : integer_source_[id];
      if (integer < 0 || size_of(graph_.tensors[integer].type) > 2) return false;
      node.inputs.push_back(integer);
    }
    if (has_weights) node.inputs.push_back(integer_bias(real, node));
    const Tensor output = graph_.result(node);
    if (is<Concat>(node.op)) {
      for (TensorId& id : node.inputs)
        id = graph_.tensors[id].is_encoded_like(output) ? id : append(node, Convert{}, {id}, output);
    }
    // Some layers have no say in their output's encoding, and are followed by a conversion.
    const Tensor input = graph_.operand(node, 0);
    std::optional<Tensor> fixed;
    if (keeps_encoding(node.op)) fixed = input;
    if (is<Softmax>(node.op) || (has_fixed_range(node.op) && input.type == Type::kInt16))
      fixed = fixed_encoding(node.op, input.type);
    if (fixed && !fixed->is_encoded_like(output))
      node = {node.name, Convert{}, {append(node, node.op, node.inputs, *fixed)}, node.output};
    graph_.nodes.push_back(std::move(node));
    return true;
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<TensorId> integer_source_;  // by float tensor: what it was converted from
  std::vector<TensorId> integer_result_;  // by float tensor: what its only reader converts it to
};

}  // namespace

void fuse_quantization(Graph& graph) {
  passes::fuse_activations(graph);
  Fuser(graph).run();
}

}  // namespace smidge::importing
