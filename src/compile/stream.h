#pragma once

#include "compile/variant.h"
#include "graph/model.h"

namespace smidge {

// What turns the steps of an output into octaves, for its confidence.
nn::Multiplier octaves_per_step(const Tensor& output, Task task);

// Writes the functions that take one sample at a time. The first layers keep only the rows that their kernels span;
// the rest run at each decision, on a history of the last streamed layer's rows.
// Returns the bytes that the stream's state needs.
int64_t write_stream(const Graph& graph, const Signal& signal, const Target& target, Source& source);

}  // namespace smidge
