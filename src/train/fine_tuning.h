// Quantization-aware fine-tuning, for an integer model that calibration alone leaves short of its float one.
#pragma once

#include <optional>
#include <span>

#include "data/dataset.h"
#include "graph/graph.h"

namespace smidge {

// Trains the integer graph's weights, through its own rounding and clipping, to give the outputs of `real` on these
// windows. Every scale stays. Nothing, if it has a layer that cannot be trained, or a sum could then overflow.
std::optional<Graph> fine_tune(const Graph& integer, const Graph& real, const std::vector<Example>& examples,
                               uint64_t seed);

}  // namespace smidge
