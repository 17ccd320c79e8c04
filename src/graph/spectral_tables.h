// The constants of the spectral operators, in the forms that runtime/signal/spectrum.h describes.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "signal/spectrum.h"

namespace smidge {

signal::Frames frames_of(const Graph& graph, const Node& node);

// The least power of two that holds the frame.
int fft_size(const Spectral& op);
int band_count(const LogBands& op);

struct FftTables {
  signal::SpectrumShape shape;
  std::vector<int16_t> taper;
  std::vector<int32_t> factors;
};
FftTables fft_tables(const Graph& graph, const Node& node);

struct BandTables {
  std::vector<int16_t> bands;
  signal::BandLevels levels;
};
// Fails if a band would hold no bin.
BandTables band_tables(const LogBands& op, double input_scale);

}  // namespace smidge
