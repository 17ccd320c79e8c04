#include <fmt/format.h>

#include <utility>

#include "graph/shapes.h"
#include "passes/passes.h"

namespace smidge::passes {
namespace {

TensorId add_part(Graph& graph, TensorId id, size_t group, size_t groups) {
  Tensor part = graph.tensors[id];
  const auto cut = [&](auto& items) {
    items = {items.begin() + group * items.size() / groups, items.begin() + (group + 1) * items.size() / groups};
  };
  cut(part.data);
  if (part.scales.size() > 1) cut(part.scales);
  part.shape[0] /= static_cast<int>(groups);
  return graph.add_tensor(std::move(part));
}

void split(Graph& graph, const Node& node, Conv op) {
  const int groups = std::exchange(op.groups, 1);
  const Tensor output = graph.result(node);
  Rearrange slice{graph.operand(node, 0).shape, strides_of(graph.operand(node, 0).shape)};
  slice.shape.back() /= groups;
  std::vector<TensorId> parts;
  for (int group = 0; group < groups; ++group, slice.offset += slice.shape.back()) {
    const std::string name = fmt::format("{}_group_{}", node.name, group);
    Tensor& made = graph.tensors[parts.emplace_back(
        graph.add_node(name, op,
                       {graph.add_node(name, slice, {node.inputs[0]}), add_part(graph, node.inputs[1], group, groups),
                        add_part(graph, node.inputs[2], group, groups)}))];
    made.encode_like(output);
  }
  graph.add_concat(node.name, parts, static_cast<int>(output.shape.size()) - 1);
  graph.nodes.back().output = node.output;
}

}  // namespace

void split_groups(Graph& graph) {
  constexpr int kMostGroups = 32;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const Conv* conv = as<Conv>(node.op);
    if (conv != nullptr && conv->groups > 1 && conv->groups <= kMostGroups &&
        conv->groups < graph.operand(node, 0).channels()) {
      split(graph, node, *conv);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace smidge::passes
