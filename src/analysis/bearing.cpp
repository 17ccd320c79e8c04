#include "analysis/bearing.h"

#include <algorithm>
#include <cmath>

namespace smidge {
namespace {

constexpr double kGridDegrees = 0.5;

// Hermitian, as [size, size].
using Hermitian = std::vector<std::complex<double>>;

Hermitian covariance_of(std::span<const float> samples, size_t size) {
  Hermitian sums(size * size);
  for (; !samples.empty(); samples = samples.subspan(2 * size)) {
    const auto at = [&](size_t antenna) {
      return std::complex<double>(samples[2 * antenna], samples[2 * antenna + 1]);
    };
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += at(i / size) * std::conj(at(i % size));
  }
  return sums;
}

// A high power of the matrix leaves only its strongest eigenvector, as the projection on it. The noise's subspace is
// all the rest, so MUSIC's least part there is the greatest part here.
Hermitian signal_subspace(Hermitian matrix, size_t size) {
  for (int squarings = 0; squarings < 12; ++squarings) {
    double trace = 1e-100;
    for (size_t i = 0; i < size; ++i) trace += matrix[i * size + i].real();
    Hermitian square(matrix.size());
    for (size_t i = 0; i < square.size(); ++i) {
      for (size_t k = 0; k < size; ++k) square[i] += matrix[i / size * size + k] * matrix[k * size + i % size];
      square[i] /= trace * trace;
    }
    matrix = std::move(square);
  }
  return matrix;
}

double power_along(const Hermitian& matrix, std::span<const std::complex<double>> steering) {
  const size_t size = steering.size();
  double power = 0;
  for (size_t a = 0; a < size; ++a) {
    std::complex<double> row = matrix[a * size + a] * steering[a] / 2.0;
    for (size_t b = a + 1; b < size; ++b) row += matrix[a * size + b] * steering[b];
    power += 2 * (std::conj(steering[a]) * row).real();
  }
  return power;
}

}  // namespace

BearingFinder::BearingFinder(const AntennaArray& array, int antennas)
    : antennas_(antennas), first_angle_(array.heading - kGridDegrees / 2) {
  for (int point = 0; point < array.span(antennas) / kGridDegrees + 2; ++point) {
    auto& steering = steering_.emplace_back(array.steering(antennas, first_angle_ + point * kGridDegrees));
    double length = 0;
    for (const std::complex<double> value : steering) length = std::hypot(length, std::abs(value));
    for (std::complex<double>& value : steering) value /= length;
  }
}

std::vector<double> BearingFinder::powers_of(BearingMethod method, std::span<const float> samples) const {
  Hermitian matrix = covariance_of(samples, antennas_);
  if (method == BearingMethod::kMusic) matrix = signal_subspace(std::move(matrix), antennas_);
  std::vector<double> powers(steering_.size());
  std::ranges::transform(steering_, powers.begin(),
                         [&](const auto& steering) { return power_along(matrix, steering); });
  return powers;
}

std::vector<std::pair<double, double>> BearingFinder::music_spectrum(std::span<const float> samples) const {
  const std::vector<double> powers = powers_of(BearingMethod::kMusic, samples);
  const auto in_noise = [](double power) { return std::max(1 - power, 1e-9); };
  const double least = in_noise(std::ranges::max(powers));
  std::vector<std::pair<double, double>> spectrum(powers.size());
  for (int point = 0; point < std::ssize(powers); ++point)
    spectrum[point] = {first_angle_ + point * kGridDegrees, 10 * std::log10(least / in_noise(powers[point]))};
  return spectrum;
}

double BearingFinder::find(BearingMethod method, std::span<const float> samples) const {
  const std::vector<double> powers = powers_of(method, samples);
  const auto peak = std::max_element(powers.begin() + 1, powers.end() - 1);
  const double bend = 2 * *peak - peak[-1] - peak[1];
  const double offset = bend > 0 ? std::clamp((peak[1] - peak[-1]) / (2 * bend), -0.499, 0.499) : 0;
  return wrap_degrees(first_angle_ + (static_cast<double>(peak - powers.begin()) + offset) * kGridDegrees);
}

}  // namespace smidge
