// Makes the integer twin of a float graph: the same nodes, in the same order, with the same activation ids.
#pragma once

#include <optional>
#include <vector>

#include "quantize/calibration.h"

namespace smidge {

// A concatenation's operands must be encoded as its output is. This gives those that cannot simply take on that
// encoding a layer of their own that converts them.
Graph isolate_merged_operands(Graph graph);

// For each tensor, the first activation whose width it must share. Pooling and moving keep their input's encoding, and
// the tabulated functions its type.
std::vector<TensorId> width_leaders(const Graph& graph);

// For each tensor, the magnitude beyond which its values make next to no difference: only a sigmoid or tanh reads it.
std::vector<float> useful_reach(const Graph& graph);

// Gives a float tensor the integer type, scale and zero point that suit its range.
void choose_encoding(Tensor& tensor, const Observed& range, Type type);

// `wide` tells by leader which activations are of `wide_type`; the rest are int8. `input` fixes the first input's
// encoding. Every sum of the result is free of overflow for any input.
Graph convert_to_integers(const Graph& graph, const std::vector<Observed>& observed, const std::vector<bool>& wide,
                          Type wide_type, const std::optional<Tensor>& input);

// The same with int16 activations, and every step a power of two, so that each layer's multipliers are shifts.
Graph convert_to_shifts(const Graph& graph, const std::vector<Observed>& observed, const std::optional<Tensor>& input);

// A float32 graph in floats of this type. With `input`, it takes those integers.
Graph convert_to_floats(Graph graph, Type type, const std::optional<Tensor>& input);

}  // namespace smidge
