// The statistics that describe a sea, for each half hour of a log (docs/waves.md).
#pragma once

#include <span>
#include <vector>

#include "analysis/harmonics.h"
#include "data/recording.h"

namespace smidge {

constexpr double kSpectrumSeconds = 200;  // in each transform, as wave buoys have it
constexpr double kSpectrumStep = 1 / kSpectrumSeconds;

struct SeaSettings {
  double interval = 1800;  // seconds
  double low = 0.025;      // hertz
  double high = 2;         // or less, if the rate allows no more
  double span = 40.96;     // seconds in each fit of the fundamental
  double scale = 1;        // from the samples to the unit of heights
  bool is_acceleration = false;
};

struct TimedFit {
  double start = 0;  // seconds from the start of the recording
  HarmonicFit fit;   // in hertz, and in the samples' own units
};

struct SeaState {
  double start = 0;    // seconds from the start of the recording
  double seconds = 0;  // of samples
  int transforms = 0;
  int disturbed = 0;  // further transforms, which were left out

  int first_bin = 0;             // the spectrum starts at this many steps of kSpectrumStep
  std::vector<double> spectrum;  // of heights, squared, for each hertz
  double height = 0;             // Hm0
  double peak_period = 0;        // Tp. The periods are NaN if nothing moves
  double mean_period = 0;        // Tm01
  double crossing_period = 0;    // Tm02
  double mean = 0;               // of the samples
  std::vector<TimedFit> fits;
};

// For each interval that has kSpectrumSeconds of samples without a gap. The first interval began `lead` seconds before
// the recording, which has one channel and a rate.
std::vector<SeaState> sea_states(const Recording& recording, double lead, const SeaSettings& settings);

// Between neighbours in a straight line. NaNs are passed over, and no values give NaN.
double quantile(std::vector<double> values, double share);

}  // namespace smidge
