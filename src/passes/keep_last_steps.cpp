#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "passes/moves.h"
#include "passes/passes.h"

namespace smidge::passes {
namespace {

// The lowest and highest of a tensor's values that anything reads.
struct StepRange {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  void cover(StepRange other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

StepRange span_of(const Rearrange& op) {
  StepRange span{op.offset, op.offset};
  for (size_t axis = 0; axis < op.shape.size(); ++axis)
    (op.strides[axis] < 0 ? span.first : span.last) += op.strides[axis] * (op.shape[axis] - 1);
  return span;
}

// By tensor: the one that it is a reshaping of, or itself.
std::vector<TensorId> originals_in(const Graph& graph) {
  std::vector<TensorId> originals(graph.tensors.size());
  std::iota(originals.begin(), originals.end(), 0);
  for (const Node& node : graph.nodes) {
    if (is<Reshape>(node.op)) originals[node.output] = originals[node.inputs[0]];
  }
  return originals;
}

std::vector<StepRange> spans_read(const Graph& graph, const std::vector<TensorId>& originals) {
  std::vector<StepRange> spans(graph.tensors.size());
  const auto read_all = [&](TensorId id) { spans[originals[id]].cover({0, graph.tensors[id].count() - 1}); };
  std::ranges::for_each(graph.outputs, read_all);
  for (const Node& node : graph.nodes) {
    if (const Rearrange* op = as<Rearrange>(node.op)) {
      spans[originals[node.inputs[0]]].cover(span_of(*op));
    } else if (!is<Reshape>(node.op)) {
      std::ranges::for_each(node.inputs, read_all);
    }
  }
  return spans;
}

}  // namespace

void keep_last_steps(Graph& graph) {
  const std::vector<TensorId> originals = originals_in(graph);
  const std::vector<StepRange> spans = spans_read(graph, originals);
  std::vector<int> dropped(graph.tensors.size(), -1);  // by shortened tensor: how many values it lost at its start
  for (Node& node : std::exchange(graph.nodes, {})) {
    const TensorId source = originals[node.inputs[0]];
    if (dropped[source] >= 0) {
      if (is<Reshape>(node.op)) continue;
      Rearrange& op = *as<Rearrange>(node.op);
      op.offset -= dropped[source];
      node.inputs[0] = source;
      bool is_all = graph.result(node).count() == graph.tensors[source].count();
      for (int i = 0; is_all && i < graph.result(node).count(); ++i) is_all = source_of(graph, node, i).index == i;
      if (is_all) node.op = Reshape{graph.result(node).shape};
    }
    Recurrent* layer = as<Recurrent>(node.op);
    const int units = graph.result(node).channels();
    const int step = spans[node.output].last / units;
    if (layer != nullptr && graph.result(node).shape[0] > 1 && spans[node.output].first / units == step) {
      layer->every_step = 0;
      graph.tensors[node.output].shape[0] = 1;
      dropped[node.output] = step * units;
      if (const Shape input = graph.operand(node, 0).shape; step + 1 < input[0])
        node.inputs[0] = graph.add_node(node.name, Rearrange{{step + 1, input[1]}, {input[1], 1}}, {node.inputs[0]});
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace smidge::passes
