// Prepares a tiny network of dense layers for straight-line code, in which every layer around them would cost as much
// as they do.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace smidge {

constexpr size_t kMostUnrolledWeights = 512;

// The same float function, with each gain and offset folded into the dense layer that follows it. Nothing, unless that
// leaves only dense layers, and those are tiny. `input` is how the samples will be encoded.
std::optional<Graph> fold_for_unrolling(Graph graph, const Tensor& input);

}  // namespace smidge
