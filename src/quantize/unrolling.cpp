#include "quantize/unrolling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace smidge {
namespace {

// A filter's weights share one step, so gains far apart would leave some of them few bits.
bool has_even_gains(std::span<const float> gains) {
  const auto [least, most] = std::ranges::minmax(gains, {}, [](float gain) { return std::abs(gain); });
  return std::abs(most) <= 2 * std::abs(least);
}

void fold_into(Graph& graph, const Node& scale, Node& dense) {
  Tensor weights = graph.operand(dense, 1);
  Tensor bias = graph.operand(dense, 2);
  const std::span<const float> gains = graph.operand(scale, 1).values<float>();
  const std::span<const float> offsets = graph.operand(scale, 2).values<float>();
  const std::span<float> values = edit_as<float>(weights.data);
  const size_t depth = weights.channels();
  for (size_t i = 0; i < values.size(); ++i) {
    edit_as<float>(bias.data)[i / depth] += values[i] * offsets[i % gains.size()];
    values[i] *= gains[i % gains.size()];
  }
  dense.inputs[1] = graph.add_tensor(std::move(weights));
  dense.inputs[2] = graph.add_tensor(std::move(bias));
}

}  // namespace

std::optional<Graph> fold_for_unrolling(Graph graph, const Tensor& input) {
  if (input.type != Type::kInt16 || input.zero_point != 0) return std::nullopt;
  size_t weights = 0;
  TensorId last = graph.inputs[0];
  std::vector<const Node*> waiting;
  for (Node& node : graph.nodes) {
    if (node.inputs[0] != std::exchange(last, node.output)) return std::nullopt;
    if (const Scale* scale = as<Scale>(node.op); scale != nullptr && scale->limits == Limits{}) {
      // Between layers, the equaliser evens the channels out again.
      if (weights == 0 && !has_even_gains(graph.operand(node, 1).values<float>())) return std::nullopt;
      waiting.insert(waiting.begin(), &node);
    } else if (is<Dense>(node.op) && graph.operand(node, 0).count() == graph.operand(node, 1).channels()) {
      for (const Node* earlier : std::exchange(waiting, {})) fold_into(graph, *earlier, node);
      weights += graph.operand(node, 1).count();
    } else if (!is<Reshape>(node.op)) {
      return std::nullopt;
    }
  }
  if (!waiting.empty() || weights > kMostUnrolledWeights) return std::nullopt;
  passes::bypass_nodes(graph, [](const Node& node) { return is<Scale>(node.op); });
  passes::remove_unused(graph);
  return graph;
}

}  // namespace smidge
