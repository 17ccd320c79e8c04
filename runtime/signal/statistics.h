// Statistics of frames. All but the mean are taken about the frame's mean, and divide by its length.
#pragma once

#include "signal/frames.h"

namespace smidge::signal {

// Levels are stored in 1/256 of an int16 sample's step, or in 4 of an int32 sample's.
template <class T>
constexpr int32_t kLevelBits = sizeof(T) == 2 ? 8 : -2;
constexpr int32_t kRatioBits = 16;

template <class T>
SMIDGE_INLINE int32_t to_level(T sample) {
  return sizeof(T) == 2 ? sample * 256 : sample >> 2;
}

template <class T>
class Deviations {
 public:
  SMIDGE_INLINE Deviations(const Frames& frames, const T* samples, const Divisor& length)
      : frames_(frames), samples_(samples) {
    typename SumOf<T>::Type sum = 0;
    T low = *samples;
    T high = *samples;
    for (int32_t i = 0; i < frames.length; ++i) {
      const T sample = samples[i * frames.channels];
      sum += sample;
      low = sample < low ? sample : low;
      high = sample > high ? sample : high;
    }
    const int64_t total = sizeof(T) == 2 ? int64_t{sum} * 256 : sum >> 2;
    mean = nn::clamp(static_cast<int32_t>(divide(total, length)), to_level(low), to_level(high));
    peak = mean - to_level(low) > to_level(high) - mean ? mean - to_level(low) : to_level(high) - mean;
    raise = __builtin_clz(peak | 1) - 1;
  }

  // Calls visit(deviation) for each sample, scaled by 2^(raise - 16) so that the peak fills 15 bits.
  template <class Visit>
  SMIDGE_INLINE void for_each(const Visit& visit) const {
    for (int32_t i = 0; i < frames_.length; ++i) visit(scaled(to_level(samples_[i * frames_.channels]) - mean));
  }
  [[nodiscard]] SMIDGE_INLINE int32_t scaled(int32_t deviation) const { return shift_left(deviation, raise) >> 16; }

  int32_t mean;
  int32_t peak;
  int32_t raise;

 private:
  const Frames& frames_;
  const T* samples_;
};

// The mean, the RMS and the peak.
template <class T>
SMIDGE_INLINE void levels(const Frames& frames, const T* input, const Divisor& length, int32_t* output) {
  for_each_frame(frames, input, [&](const T* samples) {
    const Deviations<T> deviations(frames, samples, length);
    uint64_t squares = 0;
    deviations.for_each([&](int32_t value) { squares += static_cast<uint32_t>(value * value); });
    const auto rms = static_cast<uint32_t>(square_root(static_cast<uint32_t>(divide(squares, length))));
    *output++ = deviations.mean;
    *output++ = static_cast<int32_t>(rms << 16 >> deviations.raise);
    *output++ = deviations.peak;
  });
}

// The crest factor, the skew and the kurtosis, which is 3 for Gaussian noise. All are 0 for a constant frame.
template <class T>
SMIDGE_INLINE void ratios(const Frames& frames, const T* input, const Divisor& length, int32_t* output) {
  for_each_frame(frames, input, [&](const T* samples) {
    const Deviations<T> deviations(frames, samples, length);
    int64_t squares = 0;  // Q30 of the scaled deviations, read as Q15
    int64_t cubes = 0;    // Q29
    int64_t fourths = 0;  // Q28
    deviations.for_each([&](int32_t value) {
      const int32_t square = value * value;
      squares += square;
      cubes += weigh(square, value);
      fourths += weigh(square, square >> 16);
    });
    const int32_t rms = square_root(static_cast<uint32_t>(divide(squares, length)));
    const int64_t inverse = rms == 0 ? 0 : (1U << 30) / static_cast<uint32_t>(rms);  // Q15
    const auto standardised = [&](int64_t moment, int32_t order) {
      for (int32_t i = 0; i < order; ++i) moment = moment * inverse >> 15;
      return moment;
    };
    *output++ = static_cast<int32_t>(standardised(2 * deviations.scaled(deviations.peak), 1));
    *output++ = static_cast<int32_t>(standardised(divide(cubes, length), 3) >> (29 - kRatioBits));
    *output++ = static_cast<int32_t>(standardised(divide(fourths, length), 4) >> (28 - kRatioBits));
  });
}

}  // namespace smidge::signal
