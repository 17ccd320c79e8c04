// Takes one band out of a wide capture of complex channels, and tells whether anything is sending in it.
#pragma once

#include "nn/memory.h"
#include "signal/covariance.h"

namespace smidge::signal {

constexpr int32_t kMostBands = 16;
constexpr int32_t kBandFilterRows = 8;  // the filter's length, in samples of one band

struct BandTables {
  int32_t rows;
  int32_t channels;   // two for each complex one
  int32_t threshold;  // of the covariance's squares off its diagonal
};

// The samples that give `rows` of one band.
constexpr int32_t capture_length(int32_t rows, int32_t bands) {
  return bands == 1 ? rows : (rows + kBandFilterRows - 1) * bands;
}

// `low_pass` [kBandFilterRows * kMostBands] adds up to 2^16. `cosines` [2 * kMostBands] is one turn in Q14.
SMIDGE_INLINE void filter_band(const BandTables& shape, const int16_t* low_pass, const int16_t* cosines,
                               const int16_t* capture, int32_t bands, int32_t band, int16_t* output) {
  constexpr int32_t kTurn = 2 * kMostBands;
  const int32_t step = kMostBands >> __builtin_ctz(bands);
  const int32_t length = kBandFilterRows * bands;
  int16_t taps[kBandFilterRows * kMostBands][2];  // the low-pass, moved to the band's middle, in Q14
  for (int32_t n = 0; n < length; ++n) {
    const int32_t phase = (bands - 1 - 2 * band) * step * n;
    const int32_t gain = low_pass[n * step + step / 2] * step;
    taps[n][0] = static_cast<int16_t>((gain * cosines[phase & (kTurn - 1)] + 32768) >> 16);
    taps[n][1] = static_cast<int16_t>((gain * cosines[(phase - kTurn / 4) & (kTurn - 1)] + 32768) >> 16);
  }
  for (int32_t row = 0; row < shape.rows; ++row, capture += bands * shape.channels) {
    const int32_t sign = 1 - 2 * (row & 1);  // it brings the band's middle to 0 Hz
    for (int32_t channel = 0; channel < shape.channels; channel += 2) {
      int32_t re = 0;
      int32_t im = 0;
      const int16_t* sample = capture + channel;
      for (int32_t n = 0; n < length; ++n, sample += shape.channels) {
#ifdef __ARM_FEATURE_DSP
        __asm__("smlsd %0, %2, %3, %0\n smladx %1, %2, %3, %1"
                : "+&r"(re), "+&r"(im)
                : "r"(load_pair(sample)), "r"(load_pair(taps[n])));
#else
        re += sample[0] * taps[n][0] - sample[1] * taps[n][1];
        im += sample[0] * taps[n][1] + sample[1] * taps[n][0];
#endif
      }
      *output++ = narrow<int16_t>((sign * re + 8192) >> 14);
      *output++ = narrow<int16_t>((sign * im + 8192) >> 14);
    }
  }
}

// The bands divide the capture's spectrum evenly, and count from 0 at its lowest frequency. There are 1, 2, 4, 8 or 16.
// A source makes the channels alike where their noise does not, so no noise level need be known.
// `scratch` holds a value for each pair of complex channels, in either order.
SMIDGE_INLINE bool take_band(const BandTables& shape, const int16_t* low_pass, const int16_t* cosines,
                             const int16_t* capture, int32_t bands, int32_t band, int16_t* scratch, int16_t* output) {
  if (bands < 1 || bands > kMostBands || (bands & (bands - 1)) != 0 || band < 0 || band >= bands) return false;
  if (bands == 1) {
    nn::copy(shape.rows * shape.channels, capture, output);
  } else {
    filter_band(shape, low_pass, cosines, capture, bands, band, output);
  }
  covariance({1, shape.rows, 1, shape.channels}, output, scratch);
  const int32_t count = shape.channels / 2;
  int32_t squares = 0;
  for (int32_t i = count; i < count * count; ++i) squares += scratch[i] * scratch[i];
  return squares > shape.threshold;
}

}  // namespace smidge::signal
