// The integer constants that follow from tensors' scales, derived as TensorFlow Lite derives them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "nn/arithmetic.h"
#include "nn/window.h"
#include "signal/arithmetic.h"

namespace smidge {

// Fails if the factor is 2^max_shift or more.
nn::Multiplier to_multiplier(double factor, int max_shift = 30);

// For a sum of `count` values of this many bits.
signal::Divisor divisor_of(int count, int value_bits);

// Of the output of an operator that `has_fixed_range`, for inputs of an integer type.
Tensor fixed_encoding(const Operator& op, Type type);

nn::Encoding encoding_of(const Tensor& tensor, const Limits& limits = {});
inline nn::Bounds bounds_of(const Limits& limits) { return {limits.low, limits.high}; }

struct SumRange {
  int64_t low = 0;
  int64_t high = 0;
  [[nodiscard]] int64_t magnitude() const { return high > -low ? high : -low; }
};

// Every value that the sum of weight * x can take for x in [low, high].
SumRange sum_range(std::span<const int8_t> weights, int low, int high);

// An integer convolution or dense layer, as every back end sees it.
struct IntegerConv {
  nn::Window window;
  Type input_type;
  Type sum_type;  // int32, or int64 for int16 inputs whose sums need it
  Type output_type;
  int zero_point;  // of the input
  std::span<const int8_t> weights;
  std::vector<int64_t> bias;
  std::vector<nn::Multiplier> multipliers;
  nn::Encoding encoding;

  [[nodiscard]] int depth() const { return static_cast<int>(weights.size() / bias.size()); }
  [[nodiscard]] std::span<const int8_t> filter(size_t channel) const {
    return weights.subspan(channel * depth(), depth());
  }
  // Of the products of a filter and any input, less its zero point, without the bias.
  [[nodiscard]] SumRange products(size_t channel) const;
  // The bias for a kernel that sums the stored inputs, with no zero point taken off.
  [[nodiscard]] int64_t folded_bias(size_t channel) const;
};

// One channel's output as a function of its biased sum. It never falls as the sum rises.
struct Response {
  nn::Multiplier multiplier;
  nn::Encoding encoding;
  SumRange sums;  // all that can occur
  int64_t bias;   // folded
  bool rounds_once = false;

  [[nodiscard]] int operator()(int64_t sum) const {
    return nn::encode(rounds_once ? nn::rescale(sum, multiplier) : nn::rescale(static_cast<int32_t>(sum), multiplier),
                      encoding);
  }
  [[nodiscard]] bool is_constant() const { return (*this)(sums.low) == (*this)(sums.high); }
};

// Nothing if a sum of these products could leave 32 bits on its way to the output.
std::optional<Response> response_of(const IntegerConv& conv, size_t channel, const SumRange& products);

// Fails unless the weights prove that no sum of products can overflow.
IntegerConv integer_conv(const Graph& graph, const Node& node);

// Filters of int32 weights, each as fine as a 64-bit sum of any int32 inputs allows.
struct LongFilters {
  std::vector<int32_t> weights;
  std::vector<int64_t> bias;
  std::vector<float> scales;

  void add(std::span<const float> real_weights, std::span<const float> real_bias, double input_scale);
};

nn::Addition addition_of(const Graph& graph, const Node& node);

// The gain and offset that a batch norm comes to once training has ended.
struct Affine {
  std::vector<float> gains;
  std::vector<float> offsets;
};
Affine affine_of(const Graph& graph, const Node& batch_norm);

}  // namespace smidge
