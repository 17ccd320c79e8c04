// The tables with which signal/bands.h feeds a model that takes an antenna array.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "signal/bands.h"

namespace smidge {

struct BandSplitter {
  signal::BandTables shape;
  std::vector<int16_t> low_pass;
  std::vector<int16_t> cosines;

  [[nodiscard]] int scratch_count() const { return shape.channels * shape.channels / 4; }

  // Whether the band is occupied.
  bool take(const int16_t* capture, int bands, int band, int16_t* window) const;
};

// Nothing unless the graph finds the covariance of int16 samples.
std::optional<BandSplitter> band_splitter_for(const Graph& graph);

}  // namespace smidge
