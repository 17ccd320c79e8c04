// Eigen's own transform is not vectorised, and took nine tenths of the time of a soundscape.
#include "analysis/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "analysis/fourier_math.h"

namespace smidge {
namespace {

// Grows to the longest transform so far.
struct FourierTables {
  std::vector<uint32_t> mirrored;  // the bits of each index, in reverse
  std::vector<double> cosines;
  std::vector<double> sines;
  std::vector<double> values;
  std::vector<double> shuffled;

  fourier::Workspace workspace(size_t size) {
    for (auto index = static_cast<uint32_t>(mirrored.size()); index < size; ++index) {
      const uint32_t bits = mirrored.emplace_back(index == 0 ? 0 : mirrored[index / 2] / 2 | index << 31);
      cosines.push_back(std::cos(-std::numbers::pi * 0x1p-32 * bits));
      sines.push_back(std::sin(-std::numbers::pi * 0x1p-32 * bits));
    }
    constexpr size_t kApart = 72;  // so that the two halves do not compete for the same lines of the cache
    constexpr size_t kLine = 8;    // each starts at the start of one
    if (values.size() < 2 * size + kApart + kLine) values.resize(2 * size + kApart + kLine);
    double* real = &values[-reinterpret_cast<uintptr_t>(values.data()) / sizeof(double) % kLine];
    return {size, real, real + size + kApart, cosines.data(), sines.data()};
  }
};

FourierTables& fourier_tables() {
  thread_local FourierTables tables;
  return tables;
}

}  // namespace

void fourier_amplitudes(std::span<const float> frame, std::span<const double> taper, std::span<double> amplitudes) {
  FourierTables& tables = fourier_tables();
  const size_t size = frame.size() / 2;
  if (tables.shuffled.size() <= size) tables.shuffled.resize(size + 1);
  fourier::fastest_math().amplitudes(frame.data(), taper.data(), tables.workspace(size), tables.shuffled.data());
  const int unused_bits = 32 - std::countr_zero(size);
  for (size_t k = 0; k < size; ++k) amplitudes[k] = tables.shuffled[tables.mirrored[k] >> unused_bits];
  amplitudes[size] = tables.shuffled[size];
}

void hilbert_envelope(std::span<const float> block, std::span<double> envelope) {
  fourier::fastest_math().envelope(block.data(), fourier_tables().workspace(block.size() / 2), envelope.data());
}

double sum_of_weighted_logs(std::span<const double> values) {
  return fourier::fastest_math().weighted_logs(values.size(), values.data());
}

}  // namespace smidge
