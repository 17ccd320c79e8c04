#include "graph/host_convolution.h"

#include <oneapi/tbb/cache_aligned_allocator.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "graph/host_staging.h"
#include "graph/host_winograd.h"

namespace smidge {
namespace {

using host::Held;
using host::kHostLanes;
using host::kSquareInputs;
using host::kSquareOutputs;
using host::Operands;
using host::Staging;

// So that no load spans two cache lines.
template <class T>
#ifdef SMIDGE_THREAD_SANITIZER
using AlignedVector = std::vector<T>;  // the sanitizer cannot see TBB hand one thread's freed memory to another
#else
using AlignedVector = std::vector<T, tbb::cache_aligned_allocator<T> >;
#endif

struct PackedWeights {
  std::vector<int> offsets;
  AlignedVector<int32_t> words;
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

// A convolution by Winograd's method.
class InSquares {
 public:
  // With few channels the transforms cost more than they save, and with few squares the larger weights do.
  static bool suits(const nn::Window& window) {
    const auto is_plain = [](const nn::Axis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const nn::Window squares = squares_of(window);
    return window.groups == 1 && is_plain(window.y) && is_plain(window.x) && window.input_channels >= 16 &&
           window.output_channels >= 8 && squares.y.output > 1 && squares.x.output > 1;
  }

  InSquares(const nn::Window& window, std::span<const float> weights)
      : window_(window), staging_(squares_of(window), Type::kFloat32, Held::kFloats, 0) {
    transform<float>(weights, 1.0 / host::kSquareGain);
  }
  explicit InSquares(const IntegerConv& conv)
      : window_(conv.window), staging_(squares_of(window_), Type::kInt8, Held::kHalves, conv.zero_point) {
    transform<int16_t>(conv.weights, 1);
  }

  [[nodiscard]] host::Squares job(const std::byte* input, std::byte* output) const {
    const int groups = static_cast<int>(packed_.offsets.size());
    thread_local AlignedVector<std::byte> scratch;
    scratch.resize(std::max(scratch.size(), host::square_scratch_bytes(groups, window_.output_channels)));
    return {staging_.layer(input, staging_.layout().taps, packed_.words.data(), output),
            window_.y.output,
            window_.x.output,
            packed_.offsets.data(),
            groups,
            scratch.data()};
  }

 private:
  static nn::Window squares_of(nn::Window window) {
    for (nn::Axis* axis : {&window.y, &window.x})
      *axis = {axis->input, divide_up(axis->output, kSquareOutputs), kSquareInputs, kSquareOutputs, 1, axis->padding};
    return window;
  }

  template <class Weight, class Stored>
  void transform(std::span<const Stored> weights, double gain) {
    constexpr nn::Axis kPoint = {1, 1, 1, 1, 1, 0};
    constexpr size_t kTaps = 9;
    const nn::Window dense = {kPoint, kPoint, window_.input_channels, window_.output_channels, 1};
    const size_t channels = dense.input_channels;
    std::vector<Weight> own(weights.size() / kTaps);
    for (int place = 0; place < host::kSquarePlaces; ++place) {
      std::array<double, kTaps> factors{};
      double* factor = factors.data();
      for (const int down : host::kWeightTransform[place / kSquareInputs]) {
        for (const int across : host::kWeightTransform[place % kSquareInputs]) *factor++ = gain * down * across;
      }
      for (size_t first = 0; first < own.size(); first += channels) {
        for (size_t channel = 0; channel < channels; ++channel) {
          double sum = 0;
          for (size_t tap = 0; tap < kTaps; ++tap)
            sum += factors[tap] * weights[first * kTaps + tap * channels + channel];
          own[first + channel] = static_cast<Weight>(sum);
        }
      }
      const PackedWeights packed = pack<Weight, Weight>(dense, PaddedInput(dense, sizeof(Weight)), own);
      packed_.offsets = packed.offsets;
      packed_.words.insert(packed_.words.end(), packed.words.begin(), packed.words.end());
    }
  }

  nn::Window window_;
  Staging staging_;
  PackedWeights packed_;
};

bool goes_by_bytes(const IntegerConv& conv, const host::HostMath& math) {
  const nn::Window& window = conv.window;
  // A large layer that uses each weight once waits for memory, and bytes take half as much of it.
  const bool waits_for_weights = window.y.output * window.x.output == 1 && conv.weights.size() >= 8192;
  return conv.input_type == Type::kInt8 && window.groups == 1 && math.multiply_bytes != nullptr &&
         (math.has_byte_products || waits_for_weights);
}

bool is_exact_in_squares(const IntegerConv& conv) {
  for (size_t channel = 0; channel < conv.bias.size(); ++channel) {
    if (sum_range(conv.filter(channel), INT8_MIN, INT8_MAX).magnitude() > host::kLargestSquareSum) return false;
  }
  return conv.input_type == Type::kInt8;
}

}  // namespace

HostFunction float_convolution_for_host(const Graph& graph, const Node& node, nn::Window window) {
  std::span<const float> weights = graph.operand(node, 1).values<float>();
  const bool in_squares = InSquares::suits(window);
  const std::vector<float> paired = in_squares ? std::vector<float>() : pair_pixels(window, weights);
  if (!paired.empty()) weights = paired;
  const std::span<const float> given = graph.operand(node, 2).values<float>();
  std::vector<float> bias(round_up(window.output_channels, kHostLanes));
  for (size_t i = 0; i < bias.size(); ++i) bias[i] = given[i % given.size()];
  const nn::Bounds bounds = bounds_of(*limits_of(node.op));
  if (in_squares) {
    return [=, squares = InSquares(window, weights)](Operands operands, std::byte* result) {
      host::fastest_winograd_math().floats(squares.job(operands[0], result), bias.data(), bounds);
    };
  }
  const Staging staging(window, Type::kFloat32, Held::kFloats, 0);
  const host::HostMath& math = host::fastest_host_math();
  return
      [=, packed = pack<float>(window, staging.layout(), weights),
       run = window.groups > 1 ? math.depthwise_floats : math.multiply_floats](Operands operands, std::byte* result) {
        run(staging.layer(operands[0], packed.offsets, packed.words.data(), result), bias.data(), bounds);
      };
}

HostFunction integer_convolution_for_host(IntegerConv conv) {
  std::vector<int8_t> own_weights(conv.weights.begin(), conv.weights.end());
  conv.weights = own_weights;
  tame_constant_filters(conv, own_weights);
  const host::HostMath& math = host::fastest_host_math();
  const nn::Window& window = conv.window;
  const bool by_bytes = goes_by_bytes(conv, math);
  const bool in_squares = !by_bytes && InSquares::suits(window) && is_exact_in_squares(conv);
  const std::vector<int8_t> paired = in_squares ? std::vector<int8_t>() : pair_pixels(conv.window, conv.weights);
  if (!paired.empty()) {
    conv.weights = paired;
    for (size_t i = 0, count = conv.bias.size(); i < count; ++i) {
      conv.bias.push_back(conv.bias[i]);
      conv.multipliers.push_back(conv.multipliers[i]);
    }
  }
  const bool rounds_once = conv.sum_type == Type::kInt64;
  const size_t lanes = round_up(window.output_channels, kHostLanes);
  std::vector<int32_t> table(4 * lanes);
  bool is_plain = conv.output_type == Type::kInt8 && conv.encoding.low >= conv.encoding.zero_point;
  for (size_t channel = 0; channel < conv.bias.size(); ++channel) {
    const nn::Multiplier& by = conv.multipliers[channel];
    const std::optional<Response> response = response_of(conv, channel, conv.products(channel));
    if (!response ||
        (by.shift < 0 ? response->sums.magnitude() + (int64_t{1} << (-by.shift - 1)) > INT32_MAX : rounds_once))
      return {};
    const int64_t bias = conv.folded_bias(channel) - (by_bytes ? sum_range(conv.filter(channel), 128, 128).low : 0);
    is_plain = is_plain && by.shift < 0 && std::abs(bias) + response->sums.magnitude() <= INT32_MAX;
    table[channel] = static_cast<int32_t>(bias);
    table[lanes + channel] = std::max(by.shift, 0);
    table[2 * lanes + channel] = rounds_once ? nn::short_mantissa(by) << 16 : by.mantissa;
    table[3 * lanes + channel] = std::max(-by.shift, 0);
  }
  const auto finishing = [=, encoding = conv.encoding, size = size_of(conv.output_type)] {
    return host::Finishing{table.data(), &table[lanes], &table[2 * lanes], &table[3 * lanes],
                           encoding,     rounds_once,   is_plain,          size};
  };
  if (in_squares) {
    return [=, squares = InSquares(conv)](Operands operands, std::byte* result) {
      host::fastest_winograd_math().halves(squares.job(operands[0], result), finishing());
    };
  }
  const Staging staging(window, conv.input_type, by_bytes ? Held::kUnsignedBytes : Held::kHalves, conv.zero_point);
  const auto with = [&](PackedWeights weights, auto run) -> HostFunction {
    return [=, packed = std::move(weights)](Operands operands, std::byte* result) {
      run(staging.layer(operands[0], packed.offsets, packed.words.data(), result), finishing());
    };
  };
  const PaddedInput& layout = staging.layout();
  if (by_bytes) return with(pack<int8_t>(window, layout, conv.weights), math.multiply_bytes);
  return with(pack<int16_t>(window, layout, conv.weights),
              window.groups > 1 ? math.depthwise_halves : math.multiply_halves);
}

}  // namespace smidge
