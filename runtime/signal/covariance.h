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

// A frame of complex samples, as 16-bit values.
template <class T>
class ComplexFrame {
 public:
  SMIDGE_INLINE ComplexFrame(const Frames& frames, const T* samples) : frames_(frames), samples_(samples) {
#ifdef __ARM_FEATURE_DSP
    if constexpr (sizeof(T) == 2) return;
#endif
    spare_ = spare_bits({1, frames.length * frames.channels, 1, 1}, samples);
  }

  // With kIsPower, the two channels are the same.
  template <bool kIsPower>
  [[nodiscard]] SMIDGE_INLINE Correlation correlate(int32_t a, int32_t b) const {
    const T* first = samples_ + 2 * a;
    const int32_t apart = kIsPower ? 0 : 2 * (b - a);
    Correlation sum;
#ifdef __ARM_FEATURE_DSP
    if constexpr (sizeof(T) == 2) {
      const T* second = first + apart;
#pragma GCC unroll 8
      for (int32_t i = 0; i < frames_.length * frames_.channels; i += frames_.channels) {
        const uint32_t x = load_pair(first + i);
        const uint32_t y = load_pair(second + i);
        __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum.re) : "r"(x), "r"(y));
        if constexpr (!kIsPower) __asm__("smlsldx %Q0, %R0, %2, %1" : "+r"(sum.im) : "r"(x), "r"(y));
      }
      return sum;
    }
#endif
    // Most converters leave bits to spare, and so many products add up in 32 bits, which is far quicker.
    const int32_t dropped = sizeof(T) == 4 && spare_ < 16 ? 16 - spare_ : 0;
    const int32_t room = 2 * (spare_ - 16) - 1;
    const int32_t run = room < 1 ? 1 : 1 << (room < 12 ? room : 12);
    for (int32_t left = frames_.length; left > 0; left -= run) {
      if (room < 1) {
        add_products<kIsPower>(first, apart, dropped, sum.re, sum.im);
        continue;
      }
      int32_t re = 0;
      int32_t im = 0;
      for (const T* end = first + (left < run ? left : run) * frames_.channels; first != end;)
        add_products<kIsPower>(first, apart, 0, re, im);
      sum = {sum.re + re, sum.im + im};
    }
    return sum;
  }

 private:
  template <bool kIsPower, class Sum>
  SMIDGE_INLINE void add_products(const T*& at, int32_t apart, int32_t dropped, Sum& re, Sum& im) const {
    const int32_t a_re = at[0] >> dropped;
    const int32_t a_im = at[1] >> dropped;
    const int32_t b_re = at[apart] >> dropped;
    const int32_t b_im = at[apart + 1] >> dropped;
    re = re + a_re * b_re + a_im * b_im;
    if constexpr (!kIsPower) im = im + a_im * b_re - a_re * b_im;
    at += frames_.channels;
  }

  const Frames& frames_;
  const T* samples_;
  int32_t spare_ = 0;
};

// For each frame of n complex channels, n * n values: each channel's power, then the real and imaginary part for each
// pair (0, 1), (0, 2) ... (1, 2) ... All are shares of the total power, so the signal's level makes no difference.
template <class T>
SMIDGE_INLINE void covariance(const Frames& frames, const T* input, int16_t* output) {
  const int32_t count = frames.channels / 2;
  for (int32_t index = 0; index < frames.count; ++index, input += frames.hop * frames.channels) {
    const ComplexFrame<T> frame(frames, input);
    int64_t powers[kMostComplexChannels];
    int64_t total = 0;
#pragma GCC unroll 1
    for (int32_t a = 0; a < count; ++a) total += powers[a] = frame.template correlate<true>(a, a).re;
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
        const Correlation sum = frame.template correlate<false>(a, b);
        store(sum.re);
        store(sum.im);
      }
    }
  }
}

}  // namespace smidge::signal
