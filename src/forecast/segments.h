// Fits tables of line segments to the sigmoid and its slope (docs/verilog.md).
#pragma once

#include <vector>

#include "learn/table.h"

namespace smidge::forecast {

struct TableSettings {
  int bits = 14;      // of the signed signal
  double range = 10;  // which spans (-range, range)
  int segments = 64;  // the most that are stored, for one half of the range
  bool unequal = false;
  int slope_bits = 8;  // without the sign
  double gain = 1;     // the rate times beta, as a share of the most that the slopes have room for
};

struct FittedTable {
  int position_bits = 0;
  int signal_bits = 0;
  std::vector<learn::Segment> segments;
  std::vector<learn::Zone> zones;
  double peak = 0;   // what the peak of f(1 - f) is stored as
  double error = 0;  // the largest at any position, as a share of the peak, or of the sigmoid's span if that is more

  [[nodiscard]] learn::Table view() const {
    return {segments.data(), signal_bits, zones.empty() ? nullptr : zones.data()};
  }
};

// f(1 - f), where f is the sigmoid.
double sigmoid_slope(double signal);

// Of f(1 - f) alone. Each segment has the whole slope and offset whose largest error is least.
FittedTable fit_slope_table(const TableSettings& settings);

// The neurons' sigmoid is f(kBeta * sum). Their slope is stored times kSlopeGain, which holds beta and the ratio of
// their rate to the output's.
constexpr double kBeta = 1.125;
constexpr double kSlopeGain = 7 * kBeta;

// Of both curves, as learn::activation_of reads them.
FittedTable fit_neuron_table(int segments, bool unequal);

}  // namespace smidge::forecast
