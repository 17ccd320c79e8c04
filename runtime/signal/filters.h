// Filters along the time axis of [rows, channels]. Samples are int16 or int32, and keep their type and scale.
// A filter's `state` is word-aligned memory that starts as zeros.
#pragma once

#include "signal/arithmetic.h"

namespace smidge::signal {

struct FirShape {
  int32_t rows;  // of the output
  int32_t channels;
  int32_t taps;
  int32_t stride;
  int32_t shift;  // the weights' fractional bits
};

// The first weight meets the oldest sample.
template <class T>
SMIDGE_INLINE void fir(const FirShape& shape, const T* input, const int16_t* weights, T* output) {
  for (int32_t row = 0; row < shape.rows; ++row, input += shape.stride * shape.channels) {
    for (int32_t channel = 0; channel < shape.channels; ++channel) {
      const auto halves = weighted_sum(shape.taps, input + channel, shape.channels, weights) >> (shape.shift - 1);
      *output++ = narrow<T>((halves >> 1) + (halves & 1));
    }
  }
}

// y[n] = b0 x[n] + b1 x[n-1] + b2 x[n-2] - a1 y[n-1] - a2 y[n-2], in Q29. Their magnitudes add up to less than 8.
constexpr int32_t kSectionBits = 29;
struct Section {
  int32_t b0;
  int32_t b1;
  int32_t b2;
  int32_t minus_a1;
  int32_t minus_a2;
  int32_t steady_gain;  // for a constant input
};

// Direct form I. Earlier outputs keep the fractions that rounding took off, since a low corner amplifies those a
// millionfold.
struct SectionState {
  int32_t x1;
  int32_t x2;
  int32_t y1;
  int32_t y2;
  int32_t fraction1;
  int32_t fraction2;

  SMIDGE_INLINE void settle_on(int32_t x, const Section& section) {
    x1 = x2 = x;
    y2 = keep(multiply_wide(x, section.steady_gain));
    fraction2 = fraction1;
  }

  SMIDGE_INLINE int32_t advance(int32_t x, const Section& section) {
    const int64_t fractions = multiply_wide(fraction1, section.minus_a1) + multiply_wide(fraction2, section.minus_a2);
    const int64_t sum = (fractions >> kSectionBits) + multiply_wide(x, section.b0) + multiply_wide(x1, section.b1) +
                        multiply_wide(x2, section.b2) + multiply_wide(y1, section.minus_a1) +
                        multiply_wide(y2, section.minus_a2);
    x2 = x1;
    x1 = x;
    y2 = y1;
    fraction2 = fraction1;
    return keep(sum);
  }

  SMIDGE_INLINE int32_t keep(int64_t sum) {
    fraction1 = shift_left(static_cast<int32_t>(sum), 32 - kSectionBits) >> (32 - kSectionBits);
    return y1 = narrow<int32_t>((sum - fraction1) >> kSectionBits);
  }
};

constexpr int32_t biquad_state_bytes(int32_t channels, int32_t sections) {
  return 4 + channels * sections * static_cast<int32_t>(sizeof(SectionState));
}

// Sections in series. They start as if the first sample had always been there, so gravity causes no transient.
template <class T>
SMIDGE_INLINE void biquads(int32_t rows, int32_t channels, const T* input, int32_t count, const Section* sections,
                           void* state, T* output) {
  constexpr int32_t kFiner = sizeof(T) == 2 ? 13 : 0;  // bits between the sections
  int32_t& started = *static_cast<int32_t*>(state);
  for (int32_t row = 0; row < rows; ++row, started = 1) {
    auto* next = static_cast<SectionState*>(static_cast<void*>(&started + 1));
    for (int32_t channel = 0; channel < channels; ++channel) {
      int32_t value = shift_left(*input++, kFiner);
      for (int32_t i = 0; i < count; ++i, ++next) {
        if (started == 0) next->settle_on(value, sections[i]);
        value = next->advance(value, sections[i]);
      }
      if constexpr (kFiner > 0) value = ((value >> (kFiner - 1)) + 1) >> 1;
      *output++ = narrow<T>(value);
    }
  }
}

struct MovingMeansShape {
  int32_t rows;   // of the input
  int32_t delay;  // the rows before the first output that is kept
  int32_t channels;
  int32_t count;  // of the lengths
  int32_t longest;
};

struct MeanLength {
  int32_t length;
  Divisor divisor;
};

template <class T>
struct __attribute__((packed, aligned(4))) RunningSum {
  typename SumOf<T>::Type value;
};

// A position in a ring of the last samples, a sum for each output, and the ring.
template <class T>
constexpr int32_t moving_means_state_bytes(const MovingMeansShape& shape) {
  return static_cast<int32_t>(4 + shape.channels * (shape.count * sizeof(RunningSum<T>) + shape.longest * sizeof(T)));
}

// output [rows - delay, channels, lengths]. Every mean ends at the newest sample, and costs the same at any length.
template <class T>
SMIDGE_INLINE void moving_means(const MovingMeansShape& shape, const T* input, const MeanLength* lengths, void* state,
                                T* output) {
  int32_t& position = *static_cast<int32_t*>(state);
  auto* const sums = static_cast<RunningSum<T>*>(static_cast<void*>(&position + 1));
  T* const ring = static_cast<T*>(static_cast<void*>(sums + shape.channels * shape.count));
  for (int32_t row = 0; row < shape.rows; ++row) {
    RunningSum<T>* sum = sums;
    for (int32_t channel = 0; channel < shape.channels; ++channel) {
      const typename SumOf<T>::Type newest = *input++;
      for (int32_t i = 0; i < shape.count; ++i, ++sum) {
        const int32_t oldest = position - lengths[i].length;
        sum->value += newest - ring[(oldest < 0 ? oldest + shape.longest : oldest) * shape.channels + channel];
        if (row >= shape.delay) *output++ = narrow<T>(divide(sum->value, lengths[i].divisor));
      }
      ring[position * shape.channels + channel] = static_cast<T>(newest);
    }
    position = position + 1 < shape.longest ? position + 1 : 0;
  }
}

// The sum of all the samples so far. It wraps round, which leaves the difference of two exact.
template <class T>
struct __attribute__((packed, aligned(4))) Total {
  uint64_t value;
};
template <>
struct Total<int16_t> {
  uint32_t value;
};

// One channel of a mean bank at its newest sample. The ring holds the `longest` totals before it, oldest at `position`.
template <class T>
struct Totals {
  SMIDGE_INLINE Totals(Total<T>* ring, int32_t longest, int32_t position, T sample)
      : ring_(ring), mask_(longest - 1), position_(position), newest_(before(1) + sample) {}

  // The mean of the last N/2 samples less that of the last N, for N = 2^bits. It needs no state of its own.
  [[nodiscard]] SMIDGE_INLINE T filtered(int32_t bits) const {
    const int32_t half = 1 << (bits - 1);
    const auto sum = static_cast<typename SumOf<T>::Type>(newest_ - 2 * before(half) + before(2 * half));
    return narrow<T>((sum + half) >> bits);
  }

  SMIDGE_INLINE void keep() const { ring_[position_].value = newest_; }

 private:
  using Sum = decltype(Total<T>::value);
  [[nodiscard]] SMIDGE_INLINE Sum before(int32_t samples) const { return ring_[(position_ - samples) & mask_].value; }

  Total<T>* ring_;
  int32_t mask_;
  int32_t position_;
  Sum newest_;
};

template <class T>
constexpr int32_t mean_bank_state_bytes(const MovingMeansShape& shape) {
  return static_cast<int32_t>(4 + shape.channels * shape.longest * sizeof(Total<T>));
}

// output [rows - delay, channels, lengths]. Each length is 2^bits, and passes about an octave: its gain is at least
// 7/8 of its peak from half a cycle to one cycle in that length.
template <class T>
SMIDGE_INLINE void mean_bank(const MovingMeansShape& shape, const T* input, const int32_t* bits, void* state,
                             T* output) {
  int32_t& position = *static_cast<int32_t*>(state);
  auto* const rings = static_cast<Total<T>*>(static_cast<void*>(&position + 1));
  for (int32_t row = 0; row < shape.rows; ++row) {
    for (int32_t channel = 0; channel < shape.channels; ++channel) {
      const Totals<T> totals(rings + channel * shape.longest, shape.longest, position, *input++);
      for (int32_t i = 0; row >= shape.delay && i < shape.count; ++i) *output++ = totals.filtered(bits[i]);
      totals.keep();
    }
    position = (position + 1) & (shape.longest - 1);
  }
}

}  // namespace smidge::signal
