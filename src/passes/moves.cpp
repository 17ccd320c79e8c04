#include "passes/moves.h"

namespace smidge::passes {

int strided_index(const Shape& shape, const std::vector<int>& strides, int index) {
  int distance = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) distance += index % shape[axis] * strides[axis];
  return distance;
}

Place source_of(const Graph& graph, const Node& node, int index) {
  if (const Rearrange* op = as<Rearrange>(node.op))
    return {node.inputs[0], op->offset + strided_index(op->shape, op->strides, index)};
  const Concat* op = as<Concat>(node.op);
  if (op == nullptr) return {node.inputs[0], index};
  const Shape& shape = graph.result(node).shape;
  int both = 1;
  for (size_t axis = op->axis; axis < shape.size(); ++axis) both *= shape[axis];
  const int first = both / shape[op->axis] * graph.operand(node, 0).shape[op->axis];
  if (index % both < first) return {node.inputs[0], index / both * first + index % both};
  return {node.inputs[1], index / both * (both - first) + index % both - first};
}

}  // namespace smidge::passes
