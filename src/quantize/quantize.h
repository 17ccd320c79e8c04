// Gives a float graph its word length. By default that is int8 weights with a scale for each filter, and int8
// activations except where they lose accuracy.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "quantize/errors.h"

namespace smidge {

enum class Precision : uint8_t { kAutomatic, kInt8, kInt16, kInt32, kFloat32, kFloat64 };
constexpr Precision kLastPrecision = Precision::kFloat64;
const char* name_of(Precision precision);
inline bool is_float(Precision precision) { return precision >= Precision::kFloat32; }

struct QuantizeSettings {
  Precision precision = Precision::kAutomatic;
  std::optional<Tensor> input;  // fixes the encoding of the first input
  bool wide_outputs = false;    // outputs of at least 16 bits, whatever the precision
  // How far an integer graph falls short of the float one, where 1 is the most that is acceptable.
  // Automatic precision widens activations until it is met, or until more would not help.
  std::function<double(const Graph&)> shortfall;
  // A tiny network of dense layers then gets int16 activations and steps that are powers of two, unless the precision
  // says otherwise.
  bool for_unrolling = false;
};

struct Quantized {
  Graph graph;
  std::vector<LayerError> errors;  // none for floats

  [[nodiscard]] const LayerError& worst_layer() const;
};

Quantized quantize(const Graph& graph, const Cases& cases, const QuantizeSettings& settings);

// The input of a model for these channels: their own counts if they are whole numbers, and otherwise steps of a power
// of two. It is int16, or int32 if 16 bits cannot both hold the largest channel and resolve the smallest.
Tensor sample_encoding(const std::vector<ChannelSummary>& channels, int window);

}  // namespace smidge
