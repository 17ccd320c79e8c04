#include <algorithm>

#include "passes/moves.h"
#include "passes/passes.h"

namespace smidge::passes {
namespace {

// Where each output comes from, if it takes every input once.
std::vector<int> permutation_of(const Rearrange& op, int count) {
  if (element_count(op.shape) != count) return {};
  std::vector<int> sources(count, op.offset);
  std::vector<bool> taken(count);
  for (int i = 0; i < count; ++i) {
    sources[i] += strided_index(op.shape, op.strides, i);
    if (taken[sources[i]]) return {};
    taken[sources[i]] = true;
  }
  return sources;
}

}  // namespace

void fold_transposes(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<int> producers = graph.producers();
  for (Node& node : graph.nodes) {
    if (!is<Dense>(node.op) || graph.operand(node, 0).count() != graph.operand(node, 0).channels()) continue;
    TensorId id = node.inputs[0];
    const auto is_private = [&] { return uses[id] == 1 && producers[id] >= 0; };
    while (is_private() && is<Reshape, Convert>(graph.nodes[producers[id]].op))
      id = graph.nodes[producers[id]].inputs[0];
    if (!is_private() || !is<Rearrange>(graph.nodes[producers[id]].op)) continue;
    Node& mover = graph.nodes[producers[id]];
    const std::vector<int> sources = permutation_of(*as<Rearrange>(mover.op), graph.operand(mover, 0).count());
    if (sources.empty()) continue;
    const Tensor& old = graph.operand(node, 1);
    Tensor weights = old;
    const size_t size = size_of(weights.type);
    for (size_t i = 0; i < weights.data.size() / size; ++i) {
      std::copy_n(&old.data[i * size], size,
                  &weights.data[(i - i % sources.size() + sources[i % sources.size()]) * size]);
    }
    node.inputs[1] = graph.add_tensor(std::move(weights));
    mover.op = Reshape{graph.result(mover).shape};
  }
}

}  // namespace smidge::passes
