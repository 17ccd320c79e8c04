// The classical estimates of one source's direction from an antenna array's samples.
#pragma once

#include <span>

#include "data/angles.h"

namespace smidge {

enum class BearingMethod : uint8_t {
  kBeamformer,  // Bartlett's: the direction of most power. For an array as described, nothing does better
  kMusic,       // the direction with the least part in the noise's subspace
};

class BearingFinder {
 public:
  BearingFinder(const AntennaArray& array, int antennas);

  // In degrees, from [snapshots, antennas, 2] samples. It searches a grid of half degrees, and then between its points.
  [[nodiscard]] double find(BearingMethod method, std::span<const float> samples) const;

  // MUSIC's pseudo-spectrum, as degrees and decibels below its peak.
  [[nodiscard]] std::vector<std::pair<double, double>> music_spectrum(std::span<const float> samples) const;

 private:
  [[nodiscard]] std::vector<double> powers_of(BearingMethod method, std::span<const float> samples) const;

  size_t antennas_;
  double first_angle_;
  std::vector<std::vector<std::complex<double>>> steering_;  // of unit length, for each point and one beyond each end
};

}  // namespace smidge
