#include "graph/encoding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"

namespace smidge {

nn::Multiplier to_multiplier(double factor, int max_shift) {
  if (!(factor >= 0 && factor < std::ldexp(1.0, max_shift))) {
    fail("its scales are too far apart: they call for a factor of {:g}", factor);
  }
  int shift = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++shift;
  }
  if (shift < -31) return {0, 0};
  return {static_cast<int32_t>(mantissa), shift};
}

signal::Divisor divisor_of(int count, int value_bits) {
  const int bits = value_bits > 16 ? static_cast<int>(std::bit_width<uint32_t>(count - 1)) : 0;
  return {bits, static_cast<int32_t>(std::lround(std::ldexp(1.0, 30 + bits) / count))};
}

Tensor fixed_encoding(const Operator& op, Type type) {
  if (type != Type::kInt8) return {type, {}, {type == Type::kInt32 ? 0x1p-30F : 0x1p-15F}};
  return is<Tanh>(op) ? Tensor{type, {}, {0x1p-7F}} : Tensor{type, {}, {0x1p-8F}, INT8_MIN};
}

nn::Encoding encoding_of(const Tensor& tensor, const Limits& limits) {
  if (limits.low > limits.high) fail("its lower limit is above its upper one");
  const auto encode = [&](float real) {
    const double stored = static_cast<double>(std::round(real / tensor.scale())) + tensor.zero_point;
    return static_cast<int32_t>(
        std::clamp(stored, std::max(lowest_of(tensor.type), -0x1p31), std::min(highest_of(tensor.type), 0x1p31 - 1)));
  };
  return {tensor.zero_point, encode(limits.low), encode(limits.high)};
}

SumRange sum_range(std::span<const int8_t> weights, int low, int high) {
  int64_t positive = 0;
  int64_t negative = 0;
  for (const int8_t weight : weights) {
    positive += std::max<int>(weight, 0);
    negative += std::min<int>(weight, 0);
  }
  return {positive * low + negative * high, positive * high + negative * low};
}

SumRange IntegerConv::products(size_t channel) const {
  return sum_range(filter(channel), static_cast<int>(lowest_of(input_type)) - zero_point,
                   static_cast<int>(highest_of(input_type)) - zero_point);
}

int64_t IntegerConv::folded_bias(size_t channel) const {
  return nn::add_wrapping(bias[channel], -sum_range(filter(channel), zero_point, zero_point).low);
}

std::optional<Response> response_of(const IntegerConv& conv, size_t channel, const SumRange& products) {
  const int64_t bias = conv.bias[channel];
  if (bias < INT32_MIN || bias > INT32_MAX) return std::nullopt;
  const SumRange sums{products.low + bias, products.high + bias};
  if (sums.magnitude() > INT32_MAX >> std::max(conv.multipliers[channel].shift, 0)) return std::nullopt;
  return Response{conv.multipliers[channel], conv.encoding, sums, conv.folded_bias(channel),
                  conv.sum_type == Type::kInt64};
}

IntegerConv integer_conv(const Graph& graph, const Node& node) {
  const Tensor& input = graph.operand(node, 0);
  const Tensor& weights = graph.operand(node, 1);
  const Tensor& bias = graph.operand(node, 2);
  const Tensor& output = graph.result(node);
  const auto is_activation = [](Type type) { return type == Type::kInt8 || type == Type::kInt16; };
  const bool wide = bias.type == Type::kInt64 && input.type == Type::kInt16;
  if (!is_activation(input.type) || !is_activation(output.type) || weights.type != Type::kInt8 ||
      weights.zero_point != 0 || (bias.type != Type::kInt32 && !wide)) {
    fail("it needs int8 or int16 activations, symmetric int8 weights and an integer bias");
  }
  const Dense* dense = as<Dense>(node.op);
  IntegerConv conv{.window = window_of(graph, node),
                   .input_type = input.type,
                   .sum_type = bias.type,
                   .output_type = output.type,
                   .zero_point = input.zero_point,
                   .weights = weights.values<int8_t>(),
                   .encoding = encoding_of(output, dense != nullptr ? dense->limits : as<Conv>(node.op)->limits)};
  for (int channel = 0; channel < bias.count(); ++channel) {
    conv.bias.push_back(wide ? bias.values<int64_t>()[channel] : bias.values<int32_t>()[channel]);
    // TensorFlow Lite takes this product in float32 for a dense layer with one scale, and otherwise in double.
    const double sum_scale = dense != nullptr && weights.scales.size() == 1
                                 ? static_cast<double>(input.scale() * weights.scale())
                                 : static_cast<double>(input.scale()) * weights.scale(channel);
    conv.multipliers.push_back(to_multiplier(sum_scale / output.scale(), wide ? 13 : 30));
  }
  for (size_t channel = 0; channel < conv.bias.size() && !wide; ++channel) {
    if (conv.products(channel).magnitude() > INT32_MAX) {
      fail("the sum for output {} can overflow 32 bits; give the layer fewer inputs", channel);
    }
  }
  return conv;
}

void LongFilters::add(std::span<const float> real_weights, std::span<const float> real_bias, double input_scale) {
  const size_t depth = real_weights.size() / real_bias.size();
  for (size_t filter = 0; filter < real_bias.size(); ++filter) {
    const std::span<const float> real = real_weights.subspan(filter * depth, depth);
    const double steps = real_bias[filter] / input_scale;
    double total = 0;
    for (const float weight : real) total += std::abs(weight);
    const double scale = scales.emplace_back(std::max({total * 0x1p-30, std::abs(steps) * 0x1p-60, 1e-30}));
    for (const float weight : real) weights.push_back(static_cast<int32_t>(std::lround(weight / scale)));
    bias.push_back(std::llround(steps / scale));
  }
}

nn::Addition addition_of(const Graph& graph, const Node& node) {
  const Tensor& a = graph.operand(node, 0);
  const Tensor& b = graph.operand(node, 1);
  const Tensor& output = graph.result(node);
  const int headroom = a.type == Type::kInt8 && b.type == Type::kInt8 ? 1 << 20 : 1 << 15;
  const double shared_scale = 2.0 * std::max(a.scale(), b.scale());
  return {{a.zero_point, headroom, to_multiplier(a.scale() / shared_scale)},
          {b.zero_point, is<Subtract>(node.op) ? -headroom : headroom, to_multiplier(b.scale() / shared_scale)},
          to_multiplier(shared_scale / (headroom * static_cast<double>(output.scale())), 0),
          encoding_of(output, as<Limited>(node.op)->limits)};
}

Affine affine_of(const Graph& graph, const Node& batch_norm) {
  const auto value = [&](size_t operand, int channel) -> double {
    return graph.operand(batch_norm, operand).values<float>()[channel];
  };
  Affine affine;
  for (int channel = 0; channel < graph.result(batch_norm).channels(); ++channel) {
    const double gain = value(1, channel) / std::sqrt(value(4, channel) + as<BatchNorm>(batch_norm.op)->epsilon);
    if (!std::isfinite(static_cast<float>(gain))) fail("the variance of channel {} is not positive", channel);
    affine.gains.push_back(static_cast<float>(gain));
    affine.offsets.push_back(static_cast<float>(value(2, channel) - gain * value(3, channel)));
  }
  return affine;
}

}  // namespace smidge
