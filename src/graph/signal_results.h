#pragma once

#include "graph/graph.h"

namespace smidge {

// The shape, type and scale that a signal operator gives, all of which follow from its input.
// Fails if its operands or settings do not suit it.
Tensor signal_result(const Graph& graph, const Node& node);

}  // namespace smidge
