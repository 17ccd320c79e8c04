#include "train/effects.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace smidge::effects {
namespace {

std::vector<float> column_means(const Window& window) {
  std::vector<float> means(window.width);
  for (int r = 0; r < window.rows; ++r) {
    const std::span<float> row = window.row(r);
    for (size_t i = 0; i < row.size(); ++i) means[i] += row[i];
  }
  for (float& mean : means) mean /= static_cast<float>(window.rows);
  return means;
}

template <class Visit>
void for_each_spectrum(const Window& window, Visit visit) {
  for (std::span<float> rest = window.all(); !rest.empty(); rest = rest.subspan(window.bands))
    visit(rest.first(window.bands));
}

}  // namespace

void mask_rows(const Window& window, int first, int count) {
  const std::vector<float> means = column_means(window);
  for (int r = first; r < first + count; ++r) std::ranges::copy(means, window.row(r).begin());
}

void mask_bands(const Window& window, int first, int count) {
  const std::vector<float> means = column_means(window);
  for (int r = 0; r < window.rows; ++r) {
    for (int at = first; at < window.width; at += window.bands) std::copy_n(&means[at], count, &window.row(r)[at]);
  }
}

float peak_of(const Window& window) {
  float peak = window.all().back();
  for_each_spectrum(window, [&](std::span<float> spectrum) {
    peak = std::max(peak, std::ranges::max(spectrum.subspan(spectrum.size() / 8)));
  });
  return peak;
}

void add_power(const Window& window, const Window& other, float gain) {
  const std::span<float> values = window.all();
  for (size_t i = 0; i < values.size(); ++i) {
    // A fourth power stands in for 10 log10(1 + 10^(-apart / 10)). Without branches, which noise would defeat.
    const float added = other.values[i] + gain;
    const float apart = std::abs(values[i] - added);
    const float left = 1 - apart * (1.0F / 26);
    const float nearness = (left + std::abs(left)) / 2;
    values[i] = (values[i] + added + apart) / 2 + 3.0F * (nearness * nearness) * (nearness * nearness);
  }
}

void equalize(const Window& window, std::span<const float> curve) {
  for_each_spectrum(window, [&](std::span<float> spectrum) {
    for (size_t i = 0; i < spectrum.size(); ++i) spectrum[i] += curve[i];
  });
}

void shift_bands(const Window& window, int count) {
  const int distance = std::min(std::abs(count), window.bands - 1);
  if (distance == 0) return;
  for_each_spectrum(window, [&](std::span<float> spectrum) {
    if (count > 0) {
      std::shift_right(spectrum.begin(), spectrum.end(), distance);
      std::ranges::fill(spectrum.first(distance), spectrum[distance]);
    } else {
      std::shift_left(spectrum.begin(), spectrum.end(), distance);
      std::ranges::fill(spectrum.last(distance), spectrum[window.bands - 1 - distance]);
    }
  });
}

void compress_levels(const Window& window, float share) {
  std::vector<float> levels(window.rows);
  for (int r = 0; r < window.rows; ++r) levels[r] = peak_of({window.row(r).data(), 1, window.width, window.bands});
  const float loudest = std::ranges::max(levels);
  for (int r = 0; r < window.rows; ++r) {
    const float gain = share * (loudest - levels[r]);
    for (float& value : window.row(r)) value += gain;
  }
}

void add_echo(const Window& window, float decay) {
  const std::span<float> values = window.all();
  for (size_t i = window.width; i < values.size(); ++i)
    values[i] = std::max(values[i], values[i - window.width] - decay);
}

void displace_changes(const Window& window, int count) {
  std::vector<float> means = column_means(window);
  const std::vector<float> wanted = means;
  const auto turn = [&](std::span<float> spectrum) {
    std::rotate(spectrum.begin(), spectrum.end() - count, spectrum.end());
  };
  for_each_spectrum({means.data(), 1, window.width, window.bands}, turn);
  for_each_spectrum(window, turn);
  for (int r = 0; r < window.rows; ++r) {
    const std::span<float> row = window.row(r);
    for (size_t i = 0; i < row.size(); ++i) row[i] += wanted[i] - means[i];
  }
}

}  // namespace smidge::effects
