#include "analysis/tapered_spectrum.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace smidge {

struct TaperedSpectrum::Fourier : Eigen::FFT<double> {};

TaperedSpectrum::TaperedSpectrum(size_t length, double middle)
    : transform_(std::make_unique<Fourier>()), tapered_(length), bins_(length / 2 + 1), amplitudes_(bins_.size()) {
  for (size_t n = 0; n < length; ++n)
    taper_.push_back(middle - (1 - middle) * std::cos(2 * std::numbers::pi * n / static_cast<double>(length - 1)));
  transform_->SetFlag(Fourier::HalfSpectrum);
}

TaperedSpectrum::~TaperedSpectrum() = default;

std::span<const double> TaperedSpectrum::amplitudes_of(std::span<const float> frame) {
  std::ranges::transform(frame, taper_, tapered_.begin(), std::multiplies());
  transform_->fwd(bins_.data(), tapered_.data(), std::ssize(tapered_));
  std::ranges::transform(bins_, amplitudes_.begin(), [](std::complex<double> bin) {
    return std::sqrt(bin.real() * bin.real() + bin.imag() * bin.imag());
  });
  return amplitudes_;
}

}  // namespace smidge
