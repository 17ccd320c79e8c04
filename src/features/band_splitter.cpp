#include "features/band_splitter.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "features/filter_design.h"
#include "signal/fft.h"

namespace smidge {

bool BandSplitter::take(const int16_t* capture, int bands, int band, int16_t* window) const {
  std::vector<int16_t> scratch(scratch_count());
  return signal::take_band(shape, low_pass.data(), cosines.data(), capture, bands, band, scratch.data(), window);
}

std::optional<BandSplitter> band_splitter_for(const Graph& graph) {
  const Tensor& input = graph.input();
  const auto takes_an_array = [&](const Node& node) {
    return is<Covariance>(node.op) && graph.operand(node, 0).channels() == input.channels();
  };
  if (input.type != Type::kInt16 || std::ranges::none_of(graph.nodes, takes_an_array) ||
      input.shape[0] > signal::kLargestFft)
    return std::nullopt;

  // In noise alone, each pair's squared coherence times the independent samples is exponential, with a mean of 1.
  // Their sum passes this bound less than once in 10,000 windows. The filter leaves three samples in four independent.
  const double antennas = input.channels() / 2.0;
  const double pairs = antennas * (antennas - 1) / 2;
  const double bound = (pairs + 4 * std::sqrt(pairs) + 5) / (0.75 * input.shape[0]);
  const double threshold = std::min(bound, pairs / 2) / (antennas * antennas);
  BandSplitter splitter{
      {input.shape[0], input.channels(), static_cast<int32_t>(std::ldexp(threshold, 2 * signal::kCovarianceBits))}};

  // It is fully down where a neighbour that fills three quarters of its band begins.
  constexpr double kCorner = 0.41 / signal::kMostBands;
  for (const double tap : windowed_sinc(Passing::kLow, kCorner, signal::kBandFilterRows * signal::kMostBands))
    splitter.low_pass.push_back(static_cast<int16_t>(std::lround(tap * 65536)));
  for (int i = 0; i < 2 * signal::kMostBands; ++i) {
    splitter.cosines.push_back(
        static_cast<int16_t>(std::lround(16384 * std::cos(std::numbers::pi * i / signal::kMostBands))));
  }
  return splitter;
}

}  // namespace smidge
