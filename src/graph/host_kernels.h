// Vectorised kernels for the host. Integer ones equal the reference bit for bit.
#pragma once

#include "graph/kernel.h"

namespace smidge {

// Buffers that these kernels read must have this many spare bytes at their end.
constexpr size_t kHostSlack = 64;

// Empty if the node has none. The node must already have been lowered, which checks it.
HostFunction tuned_for_host(const Graph& graph, const Node& node);

// The same as tensor.encode.
void encode_on_host(const Tensor& tensor, std::span<const float> real, std::span<std::byte> stored);

}  // namespace smidge
