// The frequencies in a stretch of one channel. All are in cycles a sample.
#pragma once

#include <complex>
#include <span>
#include <vector>

namespace smidge {

// The discrete-time Fourier transform at any frequencies, with time counted from the middle of the samples.
std::vector<std::complex<double>> fourier_sums(std::span<const double> samples, std::span<const double> frequencies);

// Where the parabola through three evenly spaced values peaks, in steps from the middle one, which is the largest.
double peak_offset(double before, double peak, double after);

// The highest peak of the zero-padded transform, less the mean, from `low` to `high`.
double strongest_frequency(std::span<const float> samples, double low, double high);

// mean + the sum over k of amplitudes[k - 1] cos(2 pi k frequency t + a phase)
struct HarmonicFit {
  double frequency = 0;
  double mean = 0;
  std::vector<double> amplitudes;  // empty if the samples are all equal
  double explained = 0;            // the share of the variance
};

constexpr int kUsualHarmonics = 6;
constexpr int kMostHarmonics = 16;

// The least-squares Fourier series whose fundamental lies from `low` to `high`. The Bayesian information criterion
// picks how many harmonics it has. A series at half the frequency always fits as well, so the fundamental must itself
// be a peak of the spectrum, with at least half the amplitude of the highest.
HarmonicFit fit_harmonics(std::span<const float> samples, double low, double high, int most_harmonics);

}  // namespace smidge
