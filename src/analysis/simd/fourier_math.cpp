#include "analysis/fourier_math.h"

#include <Eigen/Core>
#include <cmath>

#include "base/lanes.h"

namespace smidge::fourier::SMIDGE_ISA {
namespace {

template <int kWidth>
struct Doubles {
  // NOLINTNEXTLINE(modernize-use-using): an alias would drop the attributes
  typedef double Vector __attribute__((vector_size(8 * kWidth), aligned(8), may_alias));
};

template <>
struct Doubles<1> {
  using Vector = double;
};

// Between the low and the high half of each block, which has one turn throughout. `half` is a multiple of the width. If
// that is 1, so is `half`, and the compiler puts several blocks in a vector.
template <bool kInverse, int kWidth>
void butterflies(size_t blocks, size_t half, double* __restrict real, double* __restrict imaginary,
                 const double* __restrict cosines, const double* __restrict sines) {
  using Vector = typename Doubles<kWidth>::Vector;
  auto* x = reinterpret_cast<Vector*>(real);
  auto* y = reinterpret_cast<Vector*>(imaginary);
  const size_t apart = kWidth == 1 ? 1 : half / kWidth;
  for (size_t block = 0; block < blocks; ++block) {
    const double cosine = cosines[block];
    const double sine = sines[block];
    for (size_t i = 0; i < apart; ++i) {
      const size_t low = 2 * apart * block + i;
      const size_t high = low + apart;
      const Vector a = x[low];
      const Vector b = y[low];
      const Vector c = kInverse ? x[high] : cosine * x[high] - sine * y[high];
      const Vector d = kInverse ? y[high] : cosine * y[high] + sine * x[high];
      x[low] = a + c;
      y[low] = b + d;
      x[high] = kInverse ? cosine * (a - c) + sine * (b - d) : a - c;
      y[high] = kInverse ? cosine * (b - d) - sine * (a - c) : b - d;
    }
  }
}

// Of the `length` values from `first` on, in blocks of twice `half`.
template <bool kInverse>
void stage(const Workspace& work, size_t first, size_t length, size_t half) {
  constexpr int kWidest = simd::SMIDGE_ISA::kWidest / 2;
  auto* loop = butterflies<kInverse, kWidest>;
  if (half == 1) loop = butterflies<kInverse, 1>;
  if (half == 2) loop = butterflies<kInverse, 2>;
  if (half == 4 && kWidest > 4) loop = butterflies<kInverse, 4>;
  const size_t block = first / (2 * half);
  loop(length / (2 * half), half, work.real + first, work.imaginary + first, work.cosines + block, work.sines + block);
}

// Depth first, so that most stages stay in the cache. The inverse is `size` times too large.
template <bool kInverse>
void transform(const Workspace& work, size_t first, size_t length) {
  constexpr size_t kFitsCache = 512;
  if (length <= kFitsCache) {
    for (size_t step = 1; step < length; step *= 2)
      stage<kInverse>(work, first, length, kInverse ? step : length / 2 / step);
    return;
  }
  if (!kInverse) stage<false>(work, first, length, length / 2);
  transform<kInverse>(work, first, length / 2);
  transform<kInverse>(work, first + length / 2, length / 2);
  if (kInverse) stage<true>(work, first, length, length / 2);
}

void amplitudes(const float* frame, const double* taper, const Workspace& work, double* __restrict amplitudes) {
  double* real = work.real;
  double* imaginary = work.imaginary;
  for (size_t i = 0; i < work.size; ++i) {
    real[i] = frame[2 * i] * taper[2 * i];
    imaginary[i] = frame[2 * i + 1] * taper[2 * i + 1];
  }
  transform<false>(work, 0, work.size);
  amplitudes[0] = std::fabs(real[0] + imaginary[0]);
  amplitudes[work.size] = std::fabs(real[0] - imaginary[0]);
  // Bins k and size - k, which tell the even samples from the odd, mirror each other within an octave of places.
  for (size_t octave = 1; octave < work.size; octave *= 2) {
    for (size_t p = octave; p < 2 * octave; ++p) {
      const size_t q = 3 * octave - 1 - p;
      const double odd_real = imaginary[p] + imaginary[q];
      const double odd_imaginary = real[q] - real[p];
      const double x = real[p] + real[q] + work.cosines[p] * odd_real - work.sines[p] * odd_imaginary;
      const double y = imaginary[p] - imaginary[q] + work.cosines[p] * odd_imaginary + work.sines[p] * odd_real;
      amplitudes[p] = std::sqrt(x * x + y * y) / 2;
    }
  }
}

// Hilbert's kernel is 0 at even lags, so one real filter turns the even samples into the odd results, and the odd
// samples into the next even ones. Its gain at a bin is -i over that bin's turn.
void envelope(const float* block, const Workspace& work, double* __restrict envelope) {
  double* real = work.real;
  double* imaginary = work.imaginary;
  for (size_t i = 0; i < work.size; ++i) {
    real[i] = block[2 * i];
    imaginary[i] = block[2 * i + 1];
  }
  transform<false>(work, 0, work.size);
  const double scale = 1 / static_cast<double>(work.size);
  for (size_t p = 0; p < work.size; ++p) {
    const double x = real[p] * scale;
    const double y = imaginary[p] * scale;
    real[p] = y * work.cosines[p] - x * work.sines[p];
    imaginary[p] = -x * work.cosines[p] - y * work.sines[p];
  }
  real[0] = imaginary[0] = 0;
  transform<true>(work, 0, work.size);
  imaginary[-1] = imaginary[work.size - 1];
  const auto size_of = [](double x, double y) { return std::sqrt(x * x + y * y); };
  for (size_t i = 0; i < work.size; ++i) {
    envelope[2 * i] = size_of(block[2 * i], (imaginary - 1)[i]);
    envelope[2 * i + 1] = size_of(block[2 * i + 1], real[i]);
  }
}

double weighted_logs(size_t count, const double* values) {
  const Eigen::Map<const Eigen::ArrayXd> all(values, static_cast<Eigen::Index>(count));
  return (all * all.max(1e-300).log()).sum();
}

}  // namespace

const Math& math() {
  static constexpr Math kMath = {.amplitudes = amplitudes, .envelope = envelope, .weighted_logs = weighted_logs};
  return kMath;
}

}  // namespace smidge::fourier::SMIDGE_ISA
