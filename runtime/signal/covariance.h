// The covariance of complex channels, such as an antenna array's. A sample is [channels, 2], each real part first.
#pragma once

#include "signal/frames.h"

namespace smidge::signal {

constexpr int32_t kMostComplexChannels = 16;
constexpr int32_t kCovarianceBits = 14;

// The sum over a frame of a times the conjugate of b.
struct Correlation {
  int64_t re = 0;
  int64_t im = 0;
};

template <bool kIsPower, class T, class Sum>
SMIDGE_INLINE void add_products(const T* a, const T* b, int32_t dropped, Sum& re, Sum& im) {
  const int32_t a_re = a[0] >> dropped;
  const int32_t a_im = a[1] >> dropped;
  const int32_t b_re = b[0] >> dropped;
  const int32_t b_im = b[1] >> dropped;
  re = re + a_re * b_re + a_im * b_im;
  if constexpr (!kIsPower) im = im + a_im * b_re - a_re * b_im;
}

// Of `length` samples, `stride` values apart, with `spare` bits to spare in 32. With kIsPower, a and b are the same.
// Samples of more than 16 bits lose their lowest ones.
template <bool kIsPower, class T>
SMIDGE_INLINE Correlation correlate(const T* a, const T* b, int32_t length, int32_t stride, int32_t spare) {
  int64_t re = 0;
  int64_t im = 0;
#ifdef __ARM_FEATURE_DSP
  if constexpr (sizeof(T) == 2) {
#pragma GCC unroll 16
    for (int32_t i = 0; i < length; ++i, a += stride, b += stride) {
      if constexpr (kIsPower) {
        __asm__("smlald %Q0, %R0, %1, %1" : "+r"(re) : "r"(load_pair(a)));
      } else {
        __asm__("smlald %Q0, %R0, %2, %3\n smlsldx %Q1, %R1, %3, %2"
                : "+&r"(re), "+&r"(im)
                : "r"(load_pair(a)), "r"(load_pair(b)));
      }
    }
    return {re, im};
  }
#endif
  // Most converters leave bits to spare. Then a run of products adds up in 32 bits, which is far quicker.
  const int32_t room = 2 * (spare - 16) - 1;
  if (room < 1) {
    const int32_t dropped = sizeof(T) == 2 ? 0 : 16 - spare;
    for (int32_t i = 0; i < length; ++i, a += stride, b += stride) add_products<kIsPower>(a, b, dropped, re, im);
    return {re, im};
  }
  const int32_t run = 1 << (room < 12 ? room : 12);
  for (int32_t done = 0; done < length; done += run) {
    const int32_t count = length - done < run ? length - done : run;
    int32_t run_re = 0;
    int32_t run_im = 0;
#pragma GCC unroll 2
    for (const T* end = a + count * stride; a != end; a += stride, b += stride)
      add_products<kIsPower>(a, b, 0, run_re, run_im);
    re += run_re;
    im += run_im;
  }
  return {re, im};
}

// For each frame of n complex channels, n * n values: each channel's power, then the real and imaginary part for each
// pair (0, 1), (0, 2) ... (1, 2) ... All are shares of the total power, so the signal's level makes no difference.
template <class T>
SMIDGE_INLINE void covariance(const Frames& frames, const T* input, int16_t* output) {
  const int32_t count = frames.channels / 2;
  for (int32_t index = 0; index < frames.count; ++index, input += frames.hop * frames.channels) {
    const int32_t spare = spare_bits({1, frames.length * frames.channels, 1, 1}, input);
    int64_t powers[kMostComplexChannels];
    int64_t total = 0;
#pragma GCC unroll 1
    for (int32_t a = 0; a < count; ++a)
      total += powers[a] = correlate<true>(input + 2 * a, input + 2 * a, frames.length, frames.channels, spare).re;
    // No sum is larger than the total, which is brought to 16 bits.
    const int32_t bits = 64 - __builtin_clzll(total | 1);
    const auto leading = [bits](int64_t sum) {
      return bits > 16 ? static_cast<int32_t>(sum >> (bits - 16)) : shift_left(static_cast<int32_t>(sum), 16 - bits);
    };
    const int32_t reciprocal = total == 0 ? 0 : (1 << 30) / leading(total);
    const auto store = [&](int64_t sum) {
      *output++ = static_cast<int16_t>((leading(sum) * reciprocal + 32768) >> 16);
    };
    for (int32_t a = 0; a < count; ++a) store(powers[a]);
#pragma GCC unroll 1
    for (int32_t a = 0; a < count; ++a) {
#pragma GCC unroll 1
      for (int32_t b = a + 1; b < count; ++b) {
        const Correlation sum = correlate<false>(input + 2 * a, input + 2 * b, frames.length, frames.channels, spare);
        store(sum.re);
        store(sum.im);
      }
    }
  }
}

}  // namespace smidge::signal
