#include "graph/host_kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/addition_estimate.h"
#include "graph/encoding.h"
#include "graph/host_convolution.h"
#include "graph/host_spectrum.h"
#include "graph/host_staging.h"
#include "graph/shapes.h"
#include "nn/pooling.h"

namespace smidge {
namespace {

using host::Held;
using host::Operands;
using host::Staging;

HostFunction pooling(const Graph& graph, const Node& node) {
  const nn::Window window = window_of(graph, node);
  const nn::Encoding limits = encoding_of(graph.result(node), as<Windowed>(node.op)->limits);
  const host::HostMath& math = host::fastest_host_math();
  const Staging staging(window, Type::kInt8, Held::kBytes, is<MaxPool>(node.op) ? INT8_MIN : 0);
  if (is<MaxPool>(node.op)) {
    return [=, &math](Operands operands, std::byte* result) {
      math.max_bytes(staging.layer(operands[0], staging.layout().taps, nullptr, result),
                     static_cast<int8_t>(limits.low), static_cast<int8_t>(limits.high));
    };
  }
  return [=, &math](Operands operands, std::byte* result) {
    std::vector<int32_t> sums(staging.layout().starts.size() * window.output_channels);
    math.sum_bytes(staging.layer(operands[0], staging.layout().taps, nullptr, nullptr), sums.data());
    auto sum = sums.begin();
    nn::for_each_window(window, [&](const nn::Taps& rows, const nn::Taps& columns) {
      const int count = (rows.end - rows.begin) * (columns.end - columns.begin);
      for (int channel = 0; channel < window.output_channels; ++channel)
        *result++ = static_cast<std::byte>(nn::saturate(nn::average(*sum++, count), limits));
    });
  };
}

}  // namespace

void encode_on_host(const Tensor& tensor, std::span<const float> real, std::span<std::byte> stored) {
  const float gain = std::ldexp(1.0F, -std::ilogb(tensor.scale()));
  if (tensor.type != Type::kInt16 || tensor.zero_point != 0 || gain * tensor.scale() != 1)
    return tensor.encode(real, stored);
  host::fastest_host_math().round_to_halves(real.size(), real.data(), gain, edit_as<int16_t>(stored).data());
}

HostFunction tuned_for_host(const Graph& graph, const Node& node) {
  const Tensor& result = graph.result(node);
  if (graph.operand(node, 0).is_constant()) return {};  // it has no slack
  if (is<LogBands>(node.op)) return log_bands_for_host(graph, node);
  if (!has_tuned_kernels(result.type)) return {};
  if (is<Dense, Conv>(node.op)) {
    const nn::Window window = window_of(graph, node);
    if (window.groups > 1 && (window.groups != window.input_channels || window.groups != window.output_channels))
      return {};
    return is_float(result.type) ? float_convolution_for_host(graph, node, window)
                                 : integer_convolution_for_host(integer_conv(graph, node));
  }
  const auto is_like_result = [&](TensorId id) {
    return graph.tensors[id].type == result.type && !graph.tensors[id].is_constant() &&
           graph.tensors[id].count() == result.count();
  };
  if (is<Reshape>(node.op))
    return [bytes = result.bytes()](Operands operands, std::byte* output) { std::memcpy(output, operands[0], bytes); };
  if (is<MaxPool>(node.op) && is_float(result.type) && !window_of(graph, node).y.is_padded() &&
      !window_of(graph, node).x.is_padded()) {
    return [staging = Staging(window_of(graph, node), result.type, Held::kFloats, 0),
            bounds = bounds_of(as<MaxPool>(node.op)->limits)](Operands operands, std::byte* output) {
      host::fastest_host_math().max_floats(staging.layer(operands[0], staging.layout().taps, nullptr, output), bounds);
    };
  }
  if (is<Add>(node.op) && is_float(result.type) && std::ranges::all_of(node.inputs, is_like_result)) {
    return
        [count = result.count(), bounds = bounds_of(as<Add>(node.op)->limits)](Operands operands, std::byte* output) {
          host::fastest_host_math().add_floats(count, reinterpret_cast<const float*>(operands[0]),
                                               reinterpret_cast<const float*>(operands[1]), bounds,
                                               reinterpret_cast<float*>(output));
        };
  }
  if (result.type != Type::kInt8) return {};
  if (is<MaxPool, AveragePool>(node.op)) return pooling(graph, node);
  if (!is<Add, Subtract>(node.op) || !std::ranges::all_of(node.inputs, is_like_result)) return {};
  const nn::Addition addition = addition_of(graph, node);
  if (addition.multiplier.shift > 0) return {};
  constexpr nn::AdditionEstimate kAlwaysInDoubt = {.margin = 1};
  // A few values are not worth the search.
  const nn::AdditionEstimate estimate =
      result.count() < 256 ? kAlwaysInDoubt : estimate_addition(addition, result.type).value_or(kAlwaysInDoubt);
  return [addition, estimate, count = result.count()](Operands operands, std::byte* output) {
    host::fastest_host_math().add_bytes(count, reinterpret_cast<const int8_t*>(operands[0]),
                                        reinterpret_cast<const int8_t*>(operands[1]), addition, estimate,
                                        reinterpret_cast<int8_t*>(output));
  };
}

}  // namespace smidge
