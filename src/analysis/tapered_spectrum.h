// The amplitudes of one frame, in floating point, for measuring and showing sound.
#pragma once

#include <span>
#include <vector>

namespace smidge {

// R's tapers are symmetric, unlike those of Smidge's features.
class TaperedSpectrum {
 public:
  static constexpr double kHann = 0.5;
  static constexpr double kHamming = 0.54;

  // The length is a power of two.
  TaperedSpectrum(size_t length, double middle);

  // From 0 to half the rate.
  std::span<const double> amplitudes_of(std::span<const float> frame);

 private:
  std::vector<double> taper_;
  std::vector<double> amplitudes_;
};

}  // namespace smidge
