#include "graph/spectral_tables.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace smidge {
namespace {

int16_t to_q15(double value) { return signal::narrow<int16_t>(std::lround(value * 32768)); }
int32_t to_steps(double decibels) { return static_cast<int32_t>(std::lround(decibels * signal::kStepsInDecibel)); }

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and then takes 27 mels for each factor of 6.4.
double to_mels(double hertz, BandSpacing scale) {
  if (scale == BandSpacing::kHtkMel) return 2595 * std::log10(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double to_hertz(double mels, BandSpacing scale) {
  if (scale == BandSpacing::kHtkMel) return 700 * (std::pow(10, mels / 2595) - 1);
  return mels < 15 ? mels * 1000 / 15 : 1000 * std::pow(6.4, (mels - 15) / 27);
}

struct Band {
  int first = 0;
  std::vector<double> weights;
};

// Triangles from one neighbour's centre to the other's. Slaney's have equal areas, and HTK's equal heights.
std::vector<Band> mel_bands(const LogBands& op) {
  const double low = to_mels(static_cast<double>(op.low) * op.rate, op.spacing);
  const double high = to_mels(static_cast<double>(op.high) * op.rate, op.spacing);
  const double bin_width = static_cast<double>(op.rate) / fft_size(op);
  const auto edge = [&](int i) { return to_hertz(low + (high - low) * i / (op.count + 1), op.spacing) / bin_width; };
  std::vector<Band> bands;
  for (int i = 0; i < op.count; ++i) {
    const double left = edge(i);
    const double centre = edge(i + 1);
    const double right = edge(i + 2);
    const double height = op.spacing == BandSpacing::kMel ? 2 / ((right - left) * bin_width) : 1;
    constexpr double kHair = 1e-4;  // a bin that lies on an edge has no weight
    Band& band = bands.emplace_back(Band{static_cast<int>(left + kHair) + 1});
    for (int bin = band.first; bin < right - kHair; ++bin)
      band.weights.push_back(height * std::min((bin - left) / (centre - left), (right - bin) / (right - centre)));
  }
  return bands;
}

// Each bin from `low` to `high` counts whole in one band. The mean's bin is left out. Where equal ratios would make a
// band narrower than a bin, it gets one, and the rest share what is left.
std::vector<Band> flat_bands(const LogBands& op) {
  const double size = fft_size(op);
  const int end = static_cast<int>(op.high * size + 1e-3) + 1;
  int first = std::max(static_cast<int>(std::ceil(op.low * size - 1e-3)), 1);
  std::vector<Band> bands;
  for (int left = op.count; left > 0; --left) {
    const double width = op.spacing == BandSpacing::kLog ? first * (std::pow(1.0 * end / first, 1.0 / left) - 1)
                                                         : 1.0 * (end - first) / left;
    const int bins = first < end ? std::max(static_cast<int>(std::lround(width)), 1) : 0;
    bands.push_back({first, std::vector(bins, 1.0)});
    first += bins;
  }
  return bands;
}

std::vector<Band> bands_of(const LogBands& op) {
  if (op.spacing == BandSpacing::kMel || op.spacing == BandSpacing::kHtkMel) return mel_bands(op);
  if (op.spacing != BandSpacing::kBins) return flat_bands(op);
  std::vector<Band> bands(band_count(op), {0, {1}});
  for (int bin = 0; bin < std::ssize(bands); ++bin) bands[bin].first = bin;
  return bands;
}

}  // namespace

signal::Frames frames_of(const Graph& graph, const Node& node) {
  const Framed& op = *as<Framed>(node.op);
  return {graph.result(node).shape[0], op.frame, op.hop, graph.operand(node, 0).channels()};
}

int fft_size(const Spectral& op) {
  return std::max<int>(static_cast<int>(std::bit_ceil<uint32_t>(op.frame)), signal::kSmallestFft);
}

int band_count(const LogBands& op) { return op.spacing == BandSpacing::kBins ? fft_size(op) / 2 + 1 : op.count; }

FftTables fft_tables(const Graph& graph, const Node& node) {
  const Spectral& op = *as<Spectral>(node.op);
  FftTables tables{{frames_of(graph, node), fft_size(op)}};
  const double swing = op.taper == Taper::kHann ? 0.5 : (op.taper == Taper::kHamming ? 0.46 : 0);
  for (int n = 0; n < op.frame; ++n)
    tables.taper.push_back(to_q15(1 - swing - swing * std::cos(2 * std::numbers::pi * n / op.frame)));
  for (int k = 0; k < tables.shape.size * 3 / 4; ++k) {
    const double angle = -2 * std::numbers::pi * k / tables.shape.size;
    tables.factors.push_back(to_q15(std::sin(angle)) * 65536 + static_cast<uint16_t>(to_q15(std::cos(angle))));
  }
  return tables;
}

BandTables band_tables(const LogBands& op, double input_scale) {
  // The transform divides by twice its size, and weighing halves once more.
  const double amplitude_of_one = 4 * fft_size(op) * input_scale;
  BandTables tables{.levels = {band_count(op), to_steps(20 * std::log10(amplitude_of_one)), to_steps(op.floor)}};
  for (const Band& band : bands_of(op)) {
    if (band.weights.empty() || band.first + std::ssize(band.weights) > fft_size(op) / 2 + 1) {
      fail(
          "{} bands are too many for a frame of {} samples, as some would hold no frequency; use fewer, a longer "
          "frame or a wider range",
          op.count, op.frame);
    }
    const double largest = std::ranges::max(band.weights);
    tables.bands.insert(tables.bands.end(),
                        {static_cast<int16_t>(band.first), static_cast<int16_t>(band.weights.size()),
                         signal::narrow<int16_t>(to_steps(10 * std::log10(largest)))});
    for (const double weight : band.weights) tables.bands.push_back(to_q15(std::sqrt(weight / largest)));
  }
  return tables;
}

}  // namespace smidge
