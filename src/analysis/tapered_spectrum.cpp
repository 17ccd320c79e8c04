#include "analysis/tapered_spectrum.h"

#include <cmath>
#include <numbers>

#include "analysis/fourier.h"

namespace smidge {

TaperedSpectrum::TaperedSpectrum(size_t length, double middle) : amplitudes_(length / 2 + 1) {
  for (size_t n = 0; n < length; ++n)
    taper_.push_back(middle - (1 - middle) * std::cos(2 * std::numbers::pi * n / static_cast<double>(length - 1)));
}

std::span<const double> TaperedSpectrum::amplitudes_of(std::span<const float> frame) {
  fourier_amplitudes(frame, taper_, amplitudes_);
  return amplitudes_;
}

}  // namespace smidge
