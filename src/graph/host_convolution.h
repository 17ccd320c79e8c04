// The host's tuned convolutions and dense layers: their weights' layout, and the choice of inner loop.
#pragma once

#include "graph/encoding.h"
#include "graph/kernel.h"

namespace smidge {

// A window has one group, or one filter for each channel.
HostFunction float_convolution_for_host(const Graph& graph, const Node& node, nn::Window window);
// Empty if its sums leave no room for rounding.
HostFunction integer_convolution_for_host(IntegerConv conv);

}  // namespace smidge
