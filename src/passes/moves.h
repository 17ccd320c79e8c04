// Following single values back through the operators that only move them.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace smidge::passes {

// One value of a tensor, counted in row-major order.
struct Place {
  TensorId tensor;
  int index;
};

inline bool only_moves(const Operator& op) { return is<Reshape, Rearrange, Concat>(op); }

// How far these strides lead for value `index` of this shape.
int strided_index(const Shape& shape, const std::vector<int>& strides, int index);

// Where value `index` of such an operator's result comes from.
Place source_of(const Graph& graph, const Node& node, int index);

}  // namespace smidge::passes
