#include "graph/signal_results.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"
#include "graph/spectral_tables.h"
#include "signal/covariance.h"
#include "signal/statistics.h"

namespace smidge {
namespace {

constexpr int kLongestSpan = 1 << 15;  // an int32 holds the sum of this many int16 samples

class ResultRules {
 public:
  ResultRules(const Graph& graph, const Node& node) : graph_(graph), node_(node), input_(graph.operand(node, 0)) {}

  Tensor operator()(const Fir& op) const {
    const Shape& taps = coefficients();
    if (taps.size() != 1) fail("its taps must be a list");
    return result(rows(taps[0], op.stride), 1, input_.type, input_.scale());
  }

  Tensor operator()(const Biquads& /*op*/) const {
    const Shape& sections = coefficients();
    constexpr int kMostSections = 32;
    if (sections.size() != 2 || sections[0] > kMostSections || sections[1] != 5)
      fail("it needs up to {} sections of five coefficients", kMostSections);
    return result(input_.shape[0], 1, input_.type, input_.scale());
  }

  Tensor operator()(const MovingMeans& op) const {
    if (op.lengths.empty() || op.lengths.size() > 64 || std::ranges::min(op.lengths) < 1)
      fail("it needs 1 to 64 lengths, each of at least one sample");
    return result(rows(std::ranges::max(op.lengths), 1), std::ssize(op.lengths), input_.type, input_.scale());
  }

  Tensor operator()(const Levels& op) const {
    const int bits = is_short() ? signal::kLevelBits<int16_t> : signal::kLevelBits<int32_t>;
    return result(frames(op), 3, Type::kInt32, std::ldexp(input_.scale(), -bits));
  }

  Tensor operator()(const Ratios& op) const {
    return result(frames(op), 3, Type::kInt32, std::ldexp(1.0F, -signal::kRatioBits));
  }

  Tensor operator()(const Covariance& op) const {
    const int count = input_.channels() / 2;
    if (input_.channels() % 2 != 0 || count < 2 || count > signal::kMostComplexChannels) {
      fail("it takes 2 to {} complex channels, each as its i and then its q, and is given {} columns",
           signal::kMostComplexChannels, input_.channels());
    }
    return {Type::kInt16, {frames(op), count * count}, {std::ldexp(1.0F, -signal::kCovarianceBits)}};
  }

  Tensor operator()(const Fourier& op) const {
    const int count = spectra(op);
    const auto divided_by = static_cast<float>(2 * fft_size(op));
    return result(count, fft_size(op) + 2, Type::kInt32, std::ldexp(input_.scale() * divided_by, is_short() ? -16 : 0));
  }

  Tensor operator()(const LogBands& op) const {
    const int count = spectra(op);
    if (!(op.low >= 0 && op.low < op.high && op.high <= 0.5))
      fail("its bands must run upwards, from 0 to at most half the sample rate");
    if (op.spacing > BandSpacing::kHtkMel || band_count(op) < 1 || band_count(op) > signal::kLargestFft ||
        !(op.rate > 1e-6 && op.rate < 1e12) || std::abs(op.floor) > 255) {
      fail("its spacing, number of bands, rate or floor is out of range");
    }
    return result(count, band_count(op), Type::kInt16, 1.0F / signal::kStepsInDecibel);
  }

  // A coefficient can be as large as the root of the length times the largest value.
  Tensor operator()(const CosineTransform& op) const {
    constexpr int kLongest = 512;
    if (!is_short() || op.length < 1 || op.length > kLongest || input_.channels() % op.length != 0)
      fail("it takes runs of up to {} int16 values", kLongest);
    if (op.kept < 1 || op.kept > op.length) fail("{} values give no more coefficients than that", op.length);
    const int growth = divide_up(static_cast<int>(std::bit_width<uint32_t>(op.length - 1)), 2);
    return {
        Type::kInt16, {input_.shape[0], input_.channels() / op.length * op.kept}, {std::ldexp(input_.scale(), growth)}};
  }

 private:
  [[nodiscard]] bool is_short() const { return input_.type == Type::kInt16; }

  [[nodiscard]] const Shape& coefficients() const {
    const Tensor& tensor = graph_.operand(node_, 1);
    if (!tensor.is_constant() || tensor.type != Type::kFloat64) fail("its coefficients must be float64 constants");
    return tensor.shape;
  }

  [[nodiscard]] int rows(int span, int stride, int longest = kLongestSpan) const {
    if (span < 1 || span > longest) fail("it spans {} samples, and the limit is {}", span, longest);
    if (stride < 1 || stride > kLongestSpan) fail("its step of {} samples is outside 1 to {}", stride, kLongestSpan);
    if (span > input_.shape[0])
      fail("it spans {} samples and is given only {}; shorten it, or use a longer window", span, input_.shape[0]);
    return (input_.shape[0] - span) / stride + 1;
  }

  [[nodiscard]] int frames(const Framed& op) const { return rows(op.frame, op.hop, signal::kLargestFft); }

  [[nodiscard]] int spectra(const Spectral& op) const {
    if (op.taper > Taper::kNone) fail("its taper is unknown; a newer Smidge may have it");
    return frames(op);
  }

  [[nodiscard]] Tensor result(int count, int64_t for_each_channel, Type type, float scale) const {
    check_size({count, input_.channels(), static_cast<int>(for_each_channel)});
    return {type, {count, static_cast<int>(input_.channels() * for_each_channel)}, {scale}};
  }

  const Graph& graph_;
  const Node& node_;
  const Tensor& input_;
};

}  // namespace

Tensor signal_result(const Graph& graph, const Node& node) {
  const size_t operands = is<Fir, Biquads>(node.op) ? 2 : 1;
  if (node.inputs.size() != operands) fail("it takes {} operands, not {}", operands, node.inputs.size());
  const Tensor& input = graph.operand(node, 0);
  if (input.shape.size() != 2 || (input.type != Type::kInt16 && input.type != Type::kInt32))
    fail("it takes int16 or int32 [time, channels], not {}{}", name_of(input.type), to_string(input.shape));
  return std::visit(
      [&]<class Op>(const Op& op) -> Tensor {
        if constexpr (std::is_base_of_v<SignalOperator, Op>) return ResultRules(graph, node)(op);
        return {};
      },
      node.op);
}

}  // namespace smidge
