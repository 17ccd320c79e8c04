// The discrete Fourier transform of real samples, in 32-bit values with 16-bit factors.
// Value is int32_t, or on the host a vector that holds the same place of several frames.
#pragma once

#include "signal/arithmetic.h"

namespace smidge::signal {

template <class Value>
struct Complex {
  Value re;
  Value im;
};

// value * factor / 2. The factor has magnitude 1, with its Q15 real part in the low half and the imaginary in the high.
template <class Value>
SMIDGE_INLINE Complex<Value> rotate_halved(const Complex<Value>& value, int32_t factor) {
#ifdef __ARM_FEATURE_DSP
  Complex<Value> result;
  Value taken;
  __asm__("smulwb %0, %3, %5\n smulwt %2, %4, %5\n smulwb %1, %4, %5\n smlawt %1, %3, %5, %1"
          : "=&r"(result.re), "=&r"(result.im), "=&r"(taken)
          : "r"(value.re), "r"(value.im), "r"(factor));
  return {result.re - taken, result.im};
#else
  const int32_t re = static_cast<int16_t>(factor);
  const int32_t im = factor >> 16;
  return {weigh(value.re, re) - weigh(value.im, im), weigh(value.im, re) + weigh(value.re, im)};
#endif
}

// The transform of four values, into places `spacing` apart.
template <class Value>
SMIDGE_INLINE void butterfly(const Complex<Value>& a, const Complex<Value>& b, const Complex<Value>& c,
                             const Complex<Value>& d, int32_t spacing, Complex<Value>* to) {
  const Complex<Value> even_sum = {a.re + c.re, a.im + c.im};
  const Complex<Value> even_difference = {a.re - c.re, a.im - c.im};
  const Complex<Value> odd_sum = {b.re + d.re, b.im + d.im};
  const Complex<Value> odd_difference = {b.re - d.re, b.im - d.im};
  to[0] = {even_sum.re + odd_sum.re, even_sum.im + odd_sum.im};
  to[2 * spacing] = {even_sum.re - odd_sum.re, even_sum.im - odd_sum.im};
  to[spacing] = {even_difference.re + odd_difference.im, even_difference.im - odd_difference.re};
  to[3 * spacing] = {even_difference.re - odd_difference.im, even_difference.im + odd_difference.re};
}

// Joins the four transforms of `length` that lie in each block, in bit-reversed order, and halves them.
template <class Value>
SMIDGE_INLINE void join_fours(int32_t length, int32_t factor_step, const int32_t* factors, Complex<Value>* values) {
  for (int32_t k = 0; k < length; ++k) {
    const int32_t first = factors[k * factor_step];
    const int32_t second = factors[2 * k * factor_step];
    const int32_t third = factors[3 * k * factor_step];
    Complex<Value>* at = values + k;
    for (int32_t blocks = factor_step / 2; blocks > 0; --blocks, at += 4 * length) {
      const Complex<Value> b = rotate_halved(at[2 * length], first);
      const Complex<Value> d = rotate_halved(at[3 * length], third);
      const Complex<Value> c = rotate_halved(at[length], second);
      butterfly<Value>({at->re >> 1, at->im >> 1}, b, c, d, length, at);
    }
  }
}

template <class Value>
SMIDGE_INLINE void join_halves(int32_t length, const int32_t* factors, Complex<Value>* values) {
  for (int32_t k = 0; k < length; ++k) {
    const Complex<Value> even = {values[k].re >> 1, values[k].im >> 1};
    const Complex<Value> odd = rotate_halved(values[length + k], factors[2 * k]);
    values[k] = {even.re + odd.re, even.im + odd.im};
    values[length + k] = {even.re - odd.re, even.im - odd.im};
  }
}

// From the transform of the samples taken in pairs as complex numbers, to that of the samples themselves.
template <class Value>
SMIDGE_INLINE void separate_pairs(int32_t pairs, const int32_t* factors, Complex<Value>* values) {
  values[pairs] = {values->re - values->im, Value{}};
  values[0] = {values->re + values->im, Value{}};
  for (int32_t k = 1; k <= pairs / 2; ++k) {
    const Complex<Value> a = values[k];
    const Complex<Value> b = values[pairs - k];
    const Complex<Value> even = {(a.re + b.re) >> 1, (a.im - b.im) >> 1};
    const Complex<Value> odd = rotate_halved<Value>({a.im + b.im, b.re - a.re}, factors[k]);
    values[k] = {even.re + odd.re, even.im + odd.im};
    values[pairs - k] = {even.re - odd.re, odd.im - even.im};
  }
}

constexpr int32_t kSmallestFft = 8;
constexpr int32_t kLargestFft = 8192;

// bins[k] = the sum of sample(n) exp(-2 pi i k n / size), divided by size, for k from 0 to size / 2.
// `size` is a power of two, samples lie within +-2^30, and factors[k] is exp(-2 pi i k / size) for k below 3/4 size.
template <class Value, class Sample>
SMIDGE_INLINE void real_fft(int32_t size, const Sample& sample, const int32_t* factors, Complex<Value>* bins) {
  // Each later pass halves once. The rest of the division comes first, which leaves room for the sums.
  const int32_t bits = __builtin_ctz(size);
  const int32_t room = bits - (bits - 2) / 2;
  const auto pair = [&](int32_t n) { return Complex<Value>{sample(n) >> room, sample(n + 1) >> room}; };
  const int32_t quarter = size / 4;
  for (int32_t n = 0, reversed = 0; n < quarter; n += 2) {
    butterfly(pair(n), pair(n + quarter), pair(n + 2 * quarter), pair(n + 3 * quarter), 1, bins + reversed);
    int32_t bit = quarter;
    while (((reversed ^= bit) & bit) == 0) bit >>= 1;
  }
  int32_t length = 4;
#ifdef __ARM_FEATURE_DSP
#pragma GCC unroll 5  // each pass then has its spacing in its instructions
#endif
  for (; 8 * length <= size; length *= 4) join_fours(length, size / 4 >> __builtin_ctz(length), factors, bins);
  if (4 * length == size) join_halves(length, factors, bins);
  separate_pairs(size / 2, factors, bins);
}

}  // namespace smidge::signal
