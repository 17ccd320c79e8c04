#include "analysis/harmonics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace smidge {
namespace {

struct Centred {
  explicit Centred(std::span<const float> samples)
      : values(samples.begin(), samples.end()),
        length(static_cast<double>(samples.size())),
        mean(std::accumulate(values.begin(), values.end(), 0.0) / length) {
    for (double& value : values) {
      value -= mean;
      energy += value * value;
    }
  }

  std::vector<double> values;
  double length;
  double mean;
  double energy = 0;
};

struct SpectralPeak {
  double frequency = 0;
  double power = 0;
};

// Highest first, and never none. The grid reaches past both ends, so that a slope there is not taken for a peak.
std::vector<SpectralPeak> spectral_peaks(const Centred& signal, double low, double high) {
  constexpr int kMargin = 2;
  const double steps = std::max(std::ceil((high - low) * 4 * signal.length), 32.0);
  const double step = (high - low) / steps;
  std::vector<double> grid;
  for (int i = -kMargin; i <= steps + kMargin; ++i) grid.push_back(low + i * step);
  std::vector<double> powers;
  for (const std::complex<double>& sum : fourier_sums(signal.values, grid)) powers.push_back(std::norm(sum));
  std::vector<SpectralPeak> peaks;
  for (size_t i = 1; i + 1 < grid.size(); ++i) {
    if (powers[i] <= powers[i - 1] || powers[i] < powers[i + 1]) continue;
    const double frequency = grid[i] + step * peak_offset(powers[i - 1], powers[i], powers[i + 1]);
    peaks.push_back({std::clamp(frequency, low, high), powers[i]});
  }
  if (peaks.empty()) peaks.push_back({powers.front() >= powers.back() ? low : high});
  std::ranges::stable_sort(peaks, std::greater(), &SpectralPeak::power);
  return peaks;
}

// Normal equations by Cholesky's method, a term at a time, so that every shorter series is solved on the way.
class NestedEquations {
 public:
  // `products` are those of the new term with each earlier one, and with itself. Returns the energy that it explains.
  double add(const std::array<double, kMostHarmonics + 1>& products, double with_signal) {
    auto& row = lower_[count_];
    for (int i = 0; i <= count_; ++i) {
      const double rest = products[i] - std::inner_product(row.begin(), row.begin() + i, lower_[i].begin(), 0.0);
      // A term that the earlier ones already span gets a pivot so large that it takes no part.
      row[i] = i < count_ ? rest / lower_[i][i] : (rest > 1e-9 * products[i] ? std::sqrt(rest) : 1e100);
    }
    const double known = std::inner_product(row.begin(), row.begin() + count_, parts_.begin(), 0.0);
    const double part = parts_[count_] = (with_signal - known) / row[count_];
    ++count_;
    return part * part;
  }

  [[nodiscard]] std::vector<double> solve(int terms) const {
    std::vector<double> weights(parts_.begin(), parts_.begin() + terms);
    for (int i = terms - 1; i >= 0; --i) {
      for (int later = i + 1; later < terms; ++later) weights[i] -= lower_[later][i] * weights[later];
      weights[i] /= lower_[i][i];
    }
    return weights;
  }

 private:
  std::array<std::array<double, kMostHarmonics + 1>, kMostHarmonics + 1> lower_{};
  std::array<double, kMostHarmonics + 1> parts_{};
  int count_ = 0;
};

struct ScoredFit {
  HarmonicFit fit;
  double criterion = HUGE_VAL;
};

// About the middle of the samples, sines are orthogonal to cosines, and the products of each have a closed form.
ScoredFit fit_at(const Centred& signal, double frequency, int most_harmonics) {
  using std::numbers::pi;
  std::vector<double> multiples = {frequency};
  for (int k = 2; k <= most_harmonics && k * frequency < 0.5 - 1 / signal.length; ++k)
    multiples.push_back(k * frequency);
  const std::vector<std::complex<double>> sums = fourier_sums(signal.values, multiples);
  std::vector<double> cosine_sums = {signal.length};
  for (int k = 1; k <= 2 * std::ssize(sums); ++k)
    cosine_sums.push_back(std::sin(pi * k * frequency * signal.length) / std::sin(pi * k * frequency));

  NestedEquations cosines;
  NestedEquations sines;
  cosines.add({signal.length}, 0);
  ScoredFit best;
  int order = 1;
  double explained = 0;
  for (int k = 1; k <= std::ssize(sums); ++k) {
    std::array<double, kMostHarmonics + 1> products{};
    for (int j = 0; j <= k; ++j) products[j] = (cosine_sums[k - j] + cosine_sums[k + j]) / 2;
    explained += cosines.add(products, sums[k - 1].real());
    for (int j = 1; j <= k; ++j) products[j - 1] = (cosine_sums[k - j] - cosine_sums[k + j]) / 2;
    explained += sines.add(products, -sums[k - 1].imag());
    const double left = std::max(1 - explained / signal.energy, 0.0);
    constexpr double kRoundingNoise = 1e-6;
    const double criterion = signal.length * std::log(left + kRoundingNoise) + 2 * k * std::log(signal.length);
    if (criterion >= best.criterion) continue;
    best.criterion = criterion;
    best.fit.explained = 1 - left;
    order = k;
  }
  const std::vector<double> even = cosines.solve(order + 1);
  const std::vector<double> odd = sines.solve(order);
  best.fit.frequency = frequency;
  best.fit.mean = signal.mean + even[0];
  for (int k = 1; k <= order; ++k) best.fit.amplitudes.push_back(std::hypot(even[k], odd[k - 1]));
  return best;
}

// A golden-section search.
ScoredFit best_fit_between(const Centred& signal, double low, double high, int most_harmonics) {
  constexpr double kInner = 2 - std::numbers::phi;
  constexpr int kSteps = 12;
  ScoredFit best = fit_at(signal, std::lerp(low, high, kInner), most_harmonics);
  for (int step = 0; step < kSteps; ++step) {
    ScoredFit other = fit_at(signal, low + high - best.fit.frequency, most_harmonics);
    if (other.criterion < best.criterion) std::swap(best, other);
    (other.fit.frequency < best.fit.frequency ? low : high) = other.fit.frequency;
  }
  return best;
}

}  // namespace

// Goertzel's recurrence, for several frequencies side by side since each step waits for the one before.
std::vector<std::complex<double>> fourier_sums(std::span<const double> samples, std::span<const double> frequencies) {
  constexpr size_t kAtOnce = 8;
  const double middle = (static_cast<double>(samples.size()) - 1) / 2;
  std::vector<std::complex<double>> sums;
  for (size_t first = 0; first < frequencies.size(); first += kAtOnce) {
    const size_t count = std::min(kAtOnce, frequencies.size() - first);
    std::array<double, kAtOnce> angles{};
    std::array<double, kAtOnce> factors{};
    for (size_t i = 0; i < count; ++i) {
      angles[i] = 2 * std::numbers::pi * frequencies[first + i];
      factors[i] = 2 * std::cos(angles[i]);
    }
    std::array<double, kAtOnce> last{};
    std::array<double, kAtOnce> before{};
    for (const double sample : samples) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kAtOnce; ++i) {
        const double next = (sample - before[i]) + factors[i] * last[i];
        before[i] = last[i];
        last[i] = next;
      }
    }
    for (size_t i = 0; i < count; ++i)
      sums.push_back((last[i] - before[i] * std::polar(1.0, -angles[i])) * std::polar(1.0, -angles[i] * middle));
  }
  return sums;
}

double peak_offset(double before, double peak, double after) {
  const double bend = 2 * peak - before - after;
  return bend > 0 ? (after - before) / (2 * bend) : 0;
}

double strongest_frequency(std::span<const float> samples, double low, double high) {
  return spectral_peaks(Centred(samples), low, high)[0].frequency;
}

HarmonicFit fit_harmonics(std::span<const float> samples, double low, double high, int most_harmonics) {
  constexpr size_t kMostCandidates = 8;
  const Centred signal(samples);
  if (std::ranges::min(samples) == std::ranges::max(samples)) return {.mean = signal.mean};
  const std::vector<SpectralPeak> peaks = spectral_peaks(signal, low, high);
  const double reach = 0.25 / signal.length;  // by which its neighbours can move a peak
  ScoredFit best;
  for (size_t i = 0; i < std::min(peaks.size(), kMostCandidates) && 4 * peaks[i].power >= peaks[0].power; ++i) {
    ScoredFit one = best_fit_between(signal, std::max(peaks[i].frequency - reach, low),
                                     std::min(peaks[i].frequency + reach, high), most_harmonics);
    if (one.criterion < best.criterion) best = std::move(one);
  }
  return best.fit;
}

}  // namespace smidge
