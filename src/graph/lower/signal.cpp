// Rules for the operators on sampled signals.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "graph/signal_results.h"
#include "graph/spectral_tables.h"
#include "signal/covariance.h"
#include "signal/filters.h"
#include "signal/statistics.h"

namespace smidge::lowering {
namespace {

// Calls make(T{}) with the type of the samples.
template <class Make>
Kernel for_samples(const Layer& layer, Make make) {
  if (!layer.output.is_encoded_like(signal_result(layer.graph, layer.node)))
    fail("its output has another type or scale than the operator gives");
  return for_type<int16_t, int32_t>(layer.input.type, make);
}

// The most fractional bits with which a row of weights suits signal::weighted_sum.
int weight_bits(std::span<const double> weights) {
  double total = 0;
  double largest = 0;
  for (const double weight : weights) {
    total += std::abs(weight);
    largest = std::max(largest, std::abs(weight));
  }
  const double room = 65535 - 0.5 * static_cast<double>(weights.size());  // rounding may raise each by a half
  return total == 0 ? 15 : std::min(std::ilogb(std::min(room / total, 32767 / largest)), 30);
}

std::vector<int16_t> to_weights(std::span<const double> real, int bits) {
  std::vector<int16_t> weights;
  for (const double weight : real) weights.push_back(static_cast<int16_t>(std::lround(std::ldexp(weight, bits))));
  return weights;
}

signal::Section to_section(std::span<const double> real) {
  const double a1 = real[3];
  const double a2 = real[4];
  if (std::abs(a2) >= 1 || std::abs(a1) >= 1 + a2) fail("a section is unstable; check the signs of a1 and a2");
  const double steady_gain = (real[0] + real[1] + real[2]) / (1 + a1 + a2);
  double total = 0;
  for (const double value : real) total += std::abs(value);
  if (total > 7.9 || std::max({std::abs(real[0]), std::abs(real[1]), std::abs(real[2]), std::abs(steady_gain)}) > 3.9)
    fail("a section's gain is too high; scale b0, b1 and b2 down");
  const auto fixed = [](double value) { return std::llround(std::ldexp(value, signal::kSectionBits)); };
  // At a low corner both sides of the steady gain are tiny, so b1 takes up what rounding would change in it.
  const auto feedback = static_cast<double>(fixed(1) + fixed(a1) + fixed(a2));
  const int64_t b1 = std::llround(steady_gain * feedback) - fixed(real[0]) - fixed(real[2]);
  return {static_cast<int32_t>(fixed(real[0])), signal::narrow<int32_t>(b1),
          static_cast<int32_t>(fixed(real[2])), static_cast<int32_t>(fixed(-a1)),
          static_cast<int32_t>(fixed(-a2)),     static_cast<int32_t>(fixed(steady_gain))};
}

signal::MovingMeansShape shape_of_means(const Layer& layer, const MovingMeans& op) {
  layer.expect_same_encoding();
  const int rows = layer.input.shape[0];
  return {rows, rows - layer.output.shape[0], layer.input.channels(), static_cast<int>(op.lengths.size()),
          std::ranges::max(op.lengths)};
}

}  // namespace

Kernel rule(const Layer& layer, const Fir& op) {
  const std::span<const double> taps = layer.graph.operand(layer.node, 1).values<double>();
  const int bits = weight_bits(taps);
  if (bits < 1) fail("its taps are too large; scale them down");
  std::vector<int16_t> weights = to_weights(taps, bits);
  std::reverse(weights.begin(), weights.end());
  const signal::FirShape shape{layer.output.shape[0], layer.input.channels(), static_cast<int>(taps.size()), op.stride,
                               bits};
  return for_samples(layer,
                     [&]<class T>(T) { return SMIDGE_SIGNAL("filters.h", fir, shape, In<T>{}, weights, Out<T>{}); });
}

Kernel rule(const Layer& layer, const Biquads& /*op*/) {
  std::vector<signal::Section> sections;
  for (auto rest = layer.graph.operand(layer.node, 1).values<double>(); !rest.empty(); rest = rest.subspan(5))
    sections.push_back(to_section(rest.first(5)));
  const auto count = static_cast<int>(sections.size());
  const int channels = layer.input.channels();
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("filters.h", biquads, layer.input.shape[0], channels, In<T>{}, count, sections,
                         Call::State{signal::biquad_state_bytes(channels, count)}, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const MovingMeans& op) {
  const signal::MovingMeansShape shape = shape_of_means(layer, op);
  std::vector<signal::MeanLength> lengths;
  for (const int length : op.lengths) lengths.push_back({length, divisor_of(length, 8 * size_of(layer.input.type))});
  return for_type<int16_t, int32_t>(layer.input.type, [&]<class T>(T) {
    return SMIDGE_SIGNAL("filters.h", moving_means, shape, In<T>{}, lengths,
                         Call::State{signal::moving_means_state_bytes<T>(shape)}, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const MeanBank& op) {
  const signal::MovingMeansShape shape = shape_of_means(layer, op);
  std::vector<int32_t> bits;
  for (const int length : op.lengths) {
    if (length < 2 || 1 << bits.emplace_back(std::ilogb(length)) != length)
      fail("{} is not one of 2, 4, 8 and so on", length);
  }
  return for_type<int16_t, int32_t>(layer.input.type, [&]<class T>(T) {
    return SMIDGE_SIGNAL("filters.h", mean_bank, shape, In<T>{}, bits,
                         Call::State{signal::mean_bank_state_bytes<T>(shape)}, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const Levels& op) {
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("statistics.h", levels, frames_of(layer.graph, layer.node), In<T>{}, divisor_of(op.frame, 32),
                         Out<int32_t>{});
  });
}

Kernel rule(const Layer& layer, const Ratios& op) {
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("statistics.h", ratios, frames_of(layer.graph, layer.node), In<T>{}, divisor_of(op.frame, 32),
                         Out<int32_t>{});
  });
}

Kernel rule(const Layer& layer, const Covariance& /*op*/) {
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("covariance.h", covariance, frames_of(layer.graph, layer.node), In<T>{}, Out<int16_t>{});
  });
}

Kernel rule(const Layer& layer, const Fourier& /*op*/) {
  const FftTables fft = fft_tables(layer.graph, layer.node);
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("spectrum.h", fourier, fft.shape, In<T>{}, fft.taper, fft.factors,
                         Call::Scratch{signal::spectrum_scratch_bytes(fft.shape.size)}, Out<int32_t>{});
  });
}

Kernel rule(const Layer& layer, const LogBands& op) {
  const FftTables fft = fft_tables(layer.graph, layer.node);
  const BandTables tables = band_tables(op, layer.input.scale());
  return for_samples(layer, [&]<class T>(T) {
    return SMIDGE_SIGNAL("spectrum.h", log_bands, fft.shape, In<T>{}, fft.taper, fft.factors, tables.bands,
                         tables.levels, Call::Scratch{signal::spectrum_scratch_bytes(fft.shape.size)}, Out<int16_t>{});
  });
}

Kernel rule(const Layer& layer, const CosineTransform& op) {
  std::vector<double> cosines;
  int bits = 30;
  for (int k = 0; k < op.kept; ++k) {
    const double gain = std::sqrt((k == 0 ? 1.0 : 2.0) / op.length);
    for (int n = 0; n < op.length; ++n)
      cosines.push_back(gain * std::cos(std::numbers::pi * k * (n + 0.5) / op.length));
    bits = std::min(bits, weight_bits(std::span(cosines).last(op.length)));
  }
  return for_samples(layer, [&](auto /*sample*/) {
    const signal::CosineShape shape{layer.input.count() / op.length, op.length, op.kept,
                                    bits + std::ilogb(layer.output.scale() / layer.input.scale())};
    return SMIDGE_SIGNAL("spectrum.h", cosine_transform, shape, In<int16_t>{}, to_weights(cosines, bits),
                         Out<int16_t>{});
  });
}

}  // namespace smidge::lowering
