// Spectra of frames, and the features that are made from them.
#pragma once

#include "signal/fft.h"
#include "signal/frames.h"

namespace smidge::signal {

// Decibels are stored in steps of 1/128.
constexpr int32_t kStepsInDecibel = 128;

struct SpectrumShape {
  Frames frames;
  int32_t size;  // of the transform; a shorter frame is followed by zeros
};

constexpr int32_t spectrum_scratch_bytes(int32_t size) { return (size / 2 + 1) * 8; }

// The transform of raised(n) * taper[n], divided by twice its size. The taper is in Q15.
template <class Value, class Raised>
SMIDGE_INLINE void tapered_fft(const SpectrumShape& shape, const Raised& raised, const int16_t* taper,
                               const int32_t* factors, Complex<Value>* bins) {
  const auto sample = [&](int32_t n) {
    return shape.frames.length == shape.size || n < shape.frames.length ? weigh<Value>(raised(n), taper[n]) : Value{};
  };
  real_fft(shape.size, sample, factors, bins);
}

// Calls use(bins, the bits by which the samples were raised) for each channel of each frame.
template <class T, class Use>
SMIDGE_INLINE void for_each_spectrum(const SpectrumShape& shape, const T* input, const int16_t* taper,
                                     const int32_t* factors, void* scratch, const Use& use) {
  auto* bins = static_cast<Complex<int32_t>*>(scratch);
  for_each_frame(shape.frames, input, [&](const T* samples) {
    const int32_t raise = spare_bits(shape.frames, samples);
    const auto raised = [&](int32_t n) { return shift_left(samples[n * shape.frames.channels], raise); };
    tapered_fft(shape, raised, taper, factors, bins);
    use(bins, raise);
  });
}

// The real and imaginary part of each bin, as if the samples had been raised to the top of 32 bits.
template <class T>
SMIDGE_INLINE void fourier(const SpectrumShape& shape, const T* input, const int16_t* taper, const int32_t* factors,
                           void* scratch, int32_t* output) {
  for_each_spectrum(shape, input, taper, factors, scratch, [&](const Complex<int32_t>* bins, int32_t raise) {
    const int32_t excess = raise - (32 - 8 * static_cast<int32_t>(sizeof(T)));
    for (int32_t k = 0; k <= shape.size / 2; ++k) {
      *output++ = bins[k].re >> excess;
      *output++ = bins[k].im >> excess;
    }
  });
}

// The bands are one table. For each: its first bin, its number of bins, its gain in steps, and the square root of each
// bin's weight in Q15. Roots let a bin be weighed before it is squared, while it still fits 32 bits.
constexpr int32_t kBandHeading = 3;

struct BandLevels {
  int32_t count;
  int32_t offset;  // in steps: the decibels of a sum of 1, in a frame that was not raised
  int32_t floor;
};

// Calls add(value) for each value whose square belongs to the band.
template <class Value, class Add>
SMIDGE_INLINE void for_each_part(const int16_t* band, const Complex<Value>* bins, const Add& add) {
  const Complex<Value>* bin = bins + band[0];
  const int16_t* root = band + kBandHeading;
  for (const int16_t* end = root + band[1]; root != end; ++root, ++bin) {
    add(weigh(bin->re, *root));
    add(weigh(bin->im, *root));
  }
}

SMIDGE_INLINE int16_t level_of(int64_t power, int32_t raise, const int16_t* band, const BandLevels& levels) {
  if (power == 0) return static_cast<int16_t>(levels.floor);
  constexpr int32_t kStepsInOctave = 12'626'113;  // 10 log10(2) * 128 / 2^16, in Q31
  const int32_t steps = nn::multiply_q31(log2_q16(power) - raise * 2 * 65536, kStepsInOctave);
  return static_cast<int16_t>(nn::clamp<int32_t>(steps + band[2] + levels.offset, levels.floor, INT16_MAX));
}

// The power in each band, in decibels. No sum can overflow: all the bins together hold less than 2^60.
template <class T>
SMIDGE_INLINE void log_bands(const SpectrumShape& shape, const T* input, const int16_t* taper, const int32_t* factors,
                             const int16_t* bands, const BandLevels& levels, void* scratch, int16_t* output) {
  for_each_spectrum(shape, input, taper, factors, scratch, [&](const Complex<int32_t>* bins, int32_t raise) {
    const int16_t* band = bands;
    for (int32_t i = 0; i < levels.count; ++i, band += kBandHeading + band[1]) {
      int64_t power = 0;
      for_each_part(band, bins, [&](int32_t part) { add_square(part, power); });
      *output++ = level_of(power, raise, band, levels);
    }
  });
}

struct CosineShape {
  int32_t groups;
  int32_t length;  // of each group
  int32_t kept;
  int32_t shift;
};

// The first coefficients of each group's cosine transform. `cosines` is [kept, length].
SMIDGE_INLINE void cosine_transform(const CosineShape& shape, const int16_t* input, const int16_t* cosines,
                                    int16_t* output) {
  for (int32_t group = 0; group < shape.groups; ++group, input += shape.length) {
    for (int32_t k = 0; k < shape.kept; ++k) {
      const int32_t sum = weighted_sum(shape.length, input, 1, cosines + k * shape.length);
      *output++ = narrow<int16_t>(nn::shift_rounding(sum, shape.shift));
    }
  }
}

}  // namespace smidge::signal
