#include <Eigen/Core>

#include "base/lanes.h"
#include "train/math.h"

namespace smidge::training::SMIDGE_ISA {
namespace {

using simd::SMIDGE_ISA::for_each_block;
using simd::SMIDGE_ISA::kWidest;

// Eigen treats the elements before an aligned address apart, with other rounding. All of a network's arrays are
// aligned alike on every run, so the same seed still gives the same bytes.
auto in(const float* values, size_t count) {
  return Eigen::Map<const Eigen::ArrayXf>(values, static_cast<Eigen::Index>(count));
}
auto out(float* values, size_t count) { return Eigen::Map<Eigen::ArrayXf>(values, static_cast<Eigen::Index>(count)); }

void transpose(int rows, int channels, const float* x, float* y) {
  const Eigen::Map<const Eigen::MatrixXf> from(x, channels, rows);
  Eigen::Map<Eigen::MatrixXf> to(y, rows, channels);
  constexpr int kSide = kWidest < 8 ? kWidest : 8;
  const int whole_rows = rows / kSide * kSide;
  const int whole_channels = channels / kSide * kSide;
  for (int row = 0; row < whole_rows; row += kSide) {
    for (int channel = 0; channel < whole_channels; channel += kSide) {
      Eigen::Matrix<float, kSide, kSide> block = from.block<kSide, kSide>(channel, row);
      block.transposeInPlace();  // in registers
      to.block<kSide, kSide>(row, channel) = block;
    }
  }
  to.rightCols(channels - whole_channels) = from.bottomRows(channels - whole_channels).transpose();
  to.bottomRows(rows - whole_rows) = from.rightCols(rows - whole_rows).transpose();
}

void clamp_backward(size_t count, const float* y, Range range, float* dy) {
  for (size_t i = 0; i < count; ++i) {
    const float above = y[i] > range.low ? dy[i] : 0;
    dy[i] = y[i] < range.high ? above : 0;
  }
}

void softmax(int rows, int channels, const float* x, float beta, float* y) {
  const Eigen::Map<const Eigen::ArrayXXf> logits(x, channels, rows);
  Eigen::Map<Eigen::ArrayXXf> shares(y, channels, rows);
  for (int row = 0; row < rows; ++row) shares.col(row) = logits.col(row) - logits.col(row).maxCoeff();
  out(y, shares.size()) = (in(y, shares.size()) * beta).exp();
  for (int row = 0; row < rows; ++row) shares.col(row) *= 1 / shares.col(row).sum();
}

// Sums term(offset of a row) in four strands, which hides the latency of the additions.
template <class L, class Term>
typename L::Floats sum_down(int rows, ptrdiff_t channels, Term term) {
  typename L::Floats sums[4] = {};
  int row = 0;
  for (; row + 4 <= rows; row += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += term((row + i) * channels);
  }
  for (; row < rows; ++row) sums[0] += term(row * channels);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void sum_rows(int rows, int channels, const float* x, float* sums) {
  for_each_block(channels, [&]<class L>(L, int first, int left) {
    L::store(sums + first, sum_down<L>(rows, channels, [&](ptrdiff_t row) { return L::load(x + row + first); }), left);
  });
}

void sum_products(int rows, int channels, const float* a, const float* a_centre, const float* b, const float* b_centre,
                  float* sums) {
  for_each_block(channels, [&]<class L>(L, int first, int left) {
    const auto a_middle = a_centre != nullptr ? L::load(a_centre + first) : typename L::Floats{};
    const auto b_middle = L::load(b_centre + first);
    const auto term = [&](ptrdiff_t row) {
      return (L::load(a + row + first) - a_middle) * (L::load(b + row + first) - b_middle);
    };
    L::store(sums + first, sum_down<L>(rows, channels, term), left);
  });
}

void affine(int rows, int channels, const float* x, const float* gain, const float* offset, const float* z,
            const float* z_gain, Range range, float* y) {
  for_each_block(channels, [=]<class L>(L, int first, int left) {
    const auto gains = L::load(gain + first);
    const auto offsets = L::load(offset + first);
    const auto z_gains = z != nullptr ? L::load(z_gain + first) : gains;
    for (ptrdiff_t at = first; at < ptrdiff_t{rows} * channels; at += channels) {
      auto values = L::load(x + at) * gains + offsets;
      if (z != nullptr) values += L::load(z + at) * z_gains;
      L::store(y + at, L::clamp(values, range.low, range.high), left);
    }
  });
}

void max_pool(const Patches& windows, const float* x, float* y, int32_t* winners) {
  for_each_block(windows.channels, [=, patches = windows]<class L>(L, int first, int left) {
    using Ints = typename L::Ints;
    for (ptrdiff_t pixel = 0; pixel < patches.pixels; ++pixel) {
      const int start = patches.starts[pixel] + first;
      auto largest = L::load(x + start);
      Ints winner{};
      for (int tap = 1; tap < patches.tap_count; ++tap) {
        const auto values = L::load(x + start + patches.taps[tap]);
        winner = values > largest ? Ints{} + patches.taps[tap] : winner;
        largest = values > largest ? values : largest;
      }
      L::store(y + pixel * patches.channels + first, largest, left);
      L::store(winners + pixel * patches.channels + first, winner, left);
    }
  });
}

void max_pool_backward(const Patches& windows, const int32_t* winners, const float* dy, bool overlap, float* dx) {
  for_each_block(windows.channels, [=, patches = windows]<class L>(L, int first, int left) {
    for (ptrdiff_t pixel = 0; pixel < patches.pixels; ++pixel) {
      const auto gradient = L::load(dy + pixel * patches.channels + first);
      typename L::Ints winner;
      std::memcpy(&winner, winners + pixel * patches.channels + first, sizeof winner);
      float* const start = dx + patches.starts[pixel] + first;
      for (int tap = 0; tap < patches.tap_count; ++tap) {
        float* const to = start + patches.taps[tap];
        const auto share = winner == patches.taps[tap] ? gradient : typename L::Floats{};
        L::store(to, overlap ? share + L::load(to) : share, left);
      }
    }
  });
}

void depthwise(const Patches& windows, const float* x, const float* weights, float* y) {
  for_each_block(windows.channels, [=, patches = windows]<class L>(L, int first, int left) {
    for (ptrdiff_t pixel = 0; pixel < patches.pixels; ++pixel) {
      typename L::Floats sum{};
      for (ptrdiff_t tap = 0; tap < patches.tap_count; ++tap) {
        sum += L::load(x + patches.starts[pixel] + patches.taps[tap] + first) *
               L::load(weights + tap * patches.channels + first);
      }
      L::store(y + pixel * patches.channels + first, sum, left);
    }
  });
}

void depthwise_backward(const Patches& windows, const float* x, const float* weights, const float* dy, float* dx,
                        float* dweights) {
  for_each_block(windows.channels, [=, patches = windows]<class L>(L, int first, int left) {
    for (ptrdiff_t tap = 0; tap < patches.tap_count; ++tap) {
      const ptrdiff_t own = tap * patches.channels + first;
      const auto weight = L::load(weights + own);
      typename L::Floats sum{};
      for (ptrdiff_t pixel = 0; pixel < patches.pixels; ++pixel) {
        const ptrdiff_t at = patches.starts[pixel] + patches.taps[tap] + first;
        const auto gradient = L::load(dy + pixel * patches.channels + first);
        sum += gradient * L::load(x + at);
        if (dx != nullptr) L::store(dx + at, L::load(dx + at) + gradient * weight, left);
      }
      if (dweights != nullptr) L::store(dweights + own, L::load(dweights + own) + sum, left);
    }
  });
}

// One pass over memory, a register's worth at a time. The count is a multiple of kSlack.
void adam(size_t count, const AdamStep& settings, const float* gradients, const float* decayed, float* first,
          float* second, float* parameters) {
  using Block = Eigen::Array<float, kWidest, 1>;
  const AdamStep step = settings;
  for (size_t i = 0; i < count; i += kWidest) {
    const Block gradient = Block::Map(gradients + i) * step.gradient_scale;
    const Block mean = kAdamBeta1 * Block::Map(first + i) + (1 - kAdamBeta1) * gradient;
    const Block square = kAdamBeta2 * Block::Map(second + i) + (1 - kAdamBeta2) * gradient.square();
    Block::Map(first + i) = mean;
    Block::Map(second + i) = square;
    Block::Map(parameters + i) =
        Block::Map(parameters + i) * (1 - step.decay * Block::Map(decayed + i)) -
        (step.rate * step.first_correction) * mean * (square * step.second_correction + 1e-16F).rsqrt();
  }
}

}  // namespace

const ArrayMath& array_math() {
  static constexpr ArrayMath kMath = {
      .transpose = transpose,
      .add_into = [](size_t count, const float* x, float* sum) { out(sum, count) += in(x, count); },
      .multiply = [](size_t count, const float* a, const float* b,
                     float* y) { out(y, count) = in(a, count) * in(b, count); },
      .clamp = [](size_t count, const float* x, Range range,
                  float* y) { out(y, count) = in(x, count).max(range.low).min(range.high); },
      .clamp_backward = clamp_backward,
      .sigmoid = [](size_t count, const float* x, float* y) { out(y, count) = in(x, count).logistic(); },
      .sigmoid_backward = [](size_t count, const float* y, const float* dy,
                             float* dx) { out(dx, count) = in(dy, count) * in(y, count) * (1 - in(y, count)); },
      .tanh = [](size_t count, const float* x, float* y) { out(y, count) = in(x, count).tanh(); },
      .tanh_backward = [](size_t count, const float* y, const float* dy,
                          float* dx) { out(dx, count) = in(dy, count) * (1 - in(y, count).square()); },
      .softmax = softmax,
      .sum_rows = sum_rows,
      .sum_products = sum_products,
      .affine = affine,
      .max_pool = max_pool,
      .max_pool_backward = max_pool_backward,
      .depthwise = depthwise,
      .depthwise_backward = depthwise_backward,
      .sum_of_squares = [](size_t count, const float* x) { return in(x, count).square().sum(); },
      .adam = adam,
  };
  return kMath;
}

}  // namespace smidge::training::SMIDGE_ISA
