#include "graph/host_kernels.h"

#include <oneapi/tbb/cache_aligned_allocator.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include "graph/addition_estimate.h"
#include "graph/encoding.h"
#include "graph/host_math.h"
#include "graph/host_spectrum.h"
#include "graph/padded_input.h"
#include "graph/shapes.h"
#include "nn/pooling.h"

namespace smidge {
namespace {

using host::kHostLanes;
using Operands = std::span<const std::byte* const>;

// How the inner loops hold their input.
enum class Held : uint8_t { kBytes, kUnsignedBytes, kHalves, kFloats };

int size_of(Held held) { return held == Held::kFloats ? 4 : (held == Held::kHalves ? 2 : 1); }

// A layer's input, padded and converted in this thread's own memory if it needs either.
class Staging {
 public:
  Staging(const nn::Window& window, Type type, Held held, int padding)
      : window_(window),
        layout_(window, size_of(held)),
        held_(held),
        padding_(held == Held::kUnsignedBytes ? padding + 128 : padding),
        input_size_(size_of(type)),
        row_values_(static_cast<size_t>(window.x.input) * window.input_channels) {}

  [[nodiscard]] const PaddedInput& layout() const { return layout_; }

  [[nodiscard]] host::Layer layer(const std::byte* input, const std::vector<int>& offsets, const int32_t* weights,
                                  std::byte* output) const {
    return {stage(input),
            layout_.starts.data(),
            static_cast<int>(layout_.starts.size()),
            offsets.data(),
            static_cast<int>(offsets.size()),
            weights,
            window_.output_channels,
            output};
  }

 private:
  [[nodiscard]] const std::byte* stage(const std::byte* input) const {
    const size_t values = row_values_ * window_.y.input;
    const bool is_padded = static_cast<size_t>(layout_.size) != values * size_of(held_);
    const bool is_converted = held_ == Held::kUnsignedBytes || input_size_ != size_of(held_);
    if (!is_padded && !is_converted) return input;
    thread_local Bytes staged;
    staged.resize(std::max(staged.size(), layout_.size + kHostSlack));
    if (is_padded && held_ == Held::kHalves) {
      math_.fill_halves(layout_.size / 2, static_cast<int16_t>(padding_), edit_as<int16_t>(staged).data());
    } else if (is_padded) {
      std::memset(staged.data(), padding_, layout_.size);
    }
    const size_t run = static_cast<size_t>(layout_.row_size) == row_values_ * size_of(held_) ? values : row_values_;
    std::byte* to = &staged[layout_.corner];
    for (size_t done = 0; done < values; done += run, to += layout_.row_size) {
      const auto* from = reinterpret_cast<const int8_t*>(input + done * input_size_);
      if (!is_converted) {
        std::memcpy(to, from, run * input_size_);
      } else if (held_ == Held::kHalves) {
        math_.to_halves(run, from, reinterpret_cast<int16_t*>(to));
      } else {
        math_.to_unsigned(run, from, reinterpret_cast<uint8_t*>(to));
      }
    }
    return staged.data();
  }

  const host::HostMath& math_ = host::fastest_host_math();
  nn::Window window_;
  PaddedInput layout_;
  Held held_;
  int padding_;
  int input_size_;
  size_t row_values_;
};

struct PackedWeights {
  std::vector<int> offsets;
  std::vector<int32_t, tbb::cache_aligned_allocator<int32_t>> words;  // so that no load spans two cache lines
};

// A group is as many neighbouring inputs as fill 32 bits, or for a depthwise layer one tap. Weight is as wide as an
// input.
template <class Weight, class Stored>
PackedWeights pack(const nn::Window& window, const PaddedInput& layout, std::span<const Stored> weights) {
  const size_t depth = weights.size() / window.output_channels;
  const size_t tap_size = depth / layout.taps.size();
  constexpr int kSize = sizeof(Weight);
  PackedWeights packed;
  std::vector<size_t> places(depth);  // in units of Weight, for a block's first channel
  for (size_t i = 0; i < depth; ++i) {
    const int offset = layout.taps[i / tap_size] + static_cast<int>(i % tap_size) * kSize;
    if (i == 0 || window.groups > 1 || offset < packed.offsets.back() || offset >= packed.offsets.back() + 4)
      packed.offsets.push_back(offset);
    places[i] = ((packed.offsets.size() - 1) * kHostLanes * 4 + offset - packed.offsets.back()) / kSize;
  }
  packed.words.resize(packed.offsets.size() * round_up(window.output_channels, kHostLanes));
  for (size_t channel = 0; channel < static_cast<size_t>(window.output_channels); ++channel) {
    auto* first = reinterpret_cast<char*>(
        &packed.words[channel / kHostLanes * kHostLanes * packed.offsets.size() + channel % kHostLanes]);
    for (size_t i = 0; i < depth; ++i) {
      const Weight weight = weights[channel * depth + i];
      std::memcpy(first + places[i] * kSize, &weight, kSize);
    }
  }
  return packed;
}

// A layer with few filters would leave most lanes idle, so pairs of neighbouring pixels count as one with twice the
// filters. Returns the weights for the wider kernel, or none if that does not suit the layer.
template <class T>
std::vector<T> pair_pixels(nn::Window& window, std::span<const T> weights) {
  nn::Axis& axis = window.x.input > 1 ? window.x : window.y;
  const bool is_innermost = &axis == &window.x || (window.x.output == 1 && window.x.kernel == 1);
  if (window.groups > 1 || 2 * window.output_channels > kHostLanes || !is_innermost || axis.output % 2 != 0 ||
      axis.dilation != 1)
    return {};
  const size_t row = static_cast<size_t>(axis.kernel) * window.input_channels;
  const size_t shift = static_cast<size_t>(axis.stride) * window.input_channels;
  const size_t rows = weights.size() / row;
  std::vector<T> paired(2 * rows * (row + shift));
  for (size_t i = 0; i < 2 * rows; ++i)
    std::copy_n(&weights[i % rows * row], row, &paired[i * (row + shift) + i / rows * shift]);
  axis = {axis.input, axis.output / 2, axis.kernel + axis.stride, 2 * axis.stride, 1, axis.padding};
  window.output_channels *= 2;
  return paired;
}

HostFunction float_convolution(const Graph& graph, const Node& node, nn::Window window) {
  std::span<const float> weights = graph.operand(node, 1).values<float>();
  const std::vector<float> paired = pair_pixels(window, weights);
  if (!paired.empty()) weights = paired;
  const Staging staging(window, Type::kFloat32, Held::kFloats, 0);
  const std::span<const float> given = graph.operand(node, 2).values<float>();
  std::vector<float> bias(round_up(window.output_channels, kHostLanes));
  for (size_t i = 0; i < bias.size(); ++i) bias[i] = given[i % given.size()];
  const host::HostMath& math = host::fastest_host_math();
  return
      [=, packed = pack<float>(window, staging.layout(), weights), bounds = bounds_of(*limits_of(node.op)),
       run = window.groups > 1 ? math.depthwise_floats : math.multiply_floats](Operands operands, std::byte* result) {
        run(staging.layer(operands[0], packed.offsets, packed.words.data(), result), bias.data(), bounds);
      };
}

// A dead filter's constants are often extreme. It gets no weights, and a bias that gives its one output.
void tame_constant_filters(IntegerConv& conv, std::span<int8_t> weights) {
  for (size_t channel = 0; channel < conv.bias.size(); ++channel) {
    const std::optional<Response> response = response_of(conv, channel, conv.products(channel));
    if (!response || !response->is_constant()) continue;
    const int output = (*response)(response->sums.low);
    std::ranges::fill(weights.subspan(channel * conv.depth(), conv.depth()), 0);
    conv.bias[channel] = 4 * (output - conv.encoding.zero_point);
    conv.multipliers[channel] = {1 << 30, -1};
  }
}

HostFunction integer_convolution(IntegerConv conv) {
  std::vector<int8_t> own_weights(conv.weights.begin(), conv.weights.end());
  conv.weights = own_weights;
  tame_constant_filters(conv, own_weights);
  const std::vector<int8_t> paired = pair_pixels(conv.window, conv.weights);
  if (!paired.empty()) {
    conv.weights = paired;
    for (size_t i = 0, count = conv.bias.size(); i < count; ++i) {
      conv.bias.push_back(conv.bias[i]);
      conv.multipliers.push_back(conv.multipliers[i]);
    }
  }
  const host::HostMath& math = host::fastest_host_math();
  const nn::Window& window = conv.window;
  const bool rounds_once = conv.sum_type == Type::kInt64;
  const bool by_bytes = math.has_byte_products && conv.input_type == Type::kInt8 && window.groups == 1;
  const size_t lanes = round_up(window.output_channels, kHostLanes);
  std::vector<int32_t> table(4 * lanes);
  bool is_plain = conv.output_type == Type::kInt8 && conv.encoding.low >= conv.encoding.zero_point;
  for (size_t channel = 0; channel < conv.bias.size(); ++channel) {
    const nn::Multiplier& by = conv.multipliers[channel];
    const std::optional<Response> response = response_of(conv, channel, conv.products(channel));
    if (!response ||
        (by.shift < 0 ? response->sums.magnitude() + (int64_t{1} << (-by.shift - 1)) > INT32_MAX : rounds_once))
      return {};
    is_plain = is_plain && by.shift <= 0;
    table[channel] = static_cast<int32_t>(conv.folded_bias(channel) -
                                          (by_bytes ? sum_range(conv.filter(channel), 128, 128).low : 0));
    table[lanes + channel] = std::max(by.shift, 0);
    table[2 * lanes + channel] = rounds_once ? nn::short_mantissa(by) << 16 : by.mantissa;
    table[3 * lanes + channel] = std::max(-by.shift, 0);
  }
  const Staging staging(window, conv.input_type, by_bytes ? Held::kUnsignedBytes : Held::kHalves, conv.zero_point);
  return [=,
          packed = by_bytes ? pack<int8_t>(window, staging.layout(), conv.weights)
                            : pack<int16_t>(window, staging.layout(), conv.weights),
          run = by_bytes ? math.multiply_bytes : (window.groups > 1 ? math.depthwise_halves : math.multiply_halves),
          encoding = conv.encoding, size = size_of(conv.output_type)](Operands operands, std::byte* result) {
    run(staging.layer(operands[0], packed.offsets, packed.words.data(), result),
        {table.data(), &table[lanes], &table[2 * lanes], &table[3 * lanes], encoding, rounds_once, is_plain, size});
  };
}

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
    return is_float(result.type) ? float_convolution(graph, node, window)
                                 : integer_convolution(integer_conv(graph, node));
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
