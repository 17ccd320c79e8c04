// The host kernels' vectors, and the steps on them that compilers do not find by themselves.
#pragma once

#include "base/lanes.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace smidge::host::SMIDGE_ISA {

using simd::SMIDGE_ISA::kWidest;
using L = simd::SMIDGE_ISA::Lanes<kWidest>;
using Floats = L::Floats;
using Ints = L::Ints;
// NOLINTBEGIN(modernize-use-using): an alias would drop the attribute
typedef int64_t Longs __attribute__((vector_size(4 * kWidest)));
typedef uint64_t LongWords __attribute__((vector_size(4 * kWidest)));
typedef uint32_t Words __attribute__((vector_size(4 * kWidest)));
typedef int16_t HalfPairs __attribute__((vector_size(4 * kWidest)));
typedef int16_t Halves __attribute__((vector_size(2 * kWidest)));
typedef int8_t Signed __attribute__((vector_size(kWidest)));
// NOLINTEND(modernize-use-using)

template <class Vector>
Vector load(const void* from) {
  Vector values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

template <class Vector>
void store_first(void* to, Vector values, int count) {
  constexpr int kSize = sizeof values[0];
  if (count >= kWidest) {
    std::memcpy(to, &values, sizeof values);
    return;
  }
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask16>((1 << count) - 1);
  if constexpr (kSize == 1) _mm_mask_storeu_epi8(to, mask, __m128i(values));
  if constexpr (kSize == 2) _mm256_mask_storeu_epi16(to, mask, __m256i(values));
#else
  const Vector copy = values;  // so that only this branch goes through memory
  std::memcpy(to, &copy, static_cast<size_t>(count) * kSize);
#endif
}

inline Ints wrapping_sum(Ints a, Ints b) { return Ints(Words(a) + Words(b)); }

// Each instruction set gives: the sums of two int16 products in each lane, and widening.
#if defined(__AVX512F__)
inline Ints add_halves(Ints sum, Ints a, Ints b) {
  return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}
inline Ints widen(Signed values) { return Ints(_mm512_cvtepi8_epi32(__m128i(values))); }
inline Ints widen(Halves values) { return Ints(_mm512_cvtepi16_epi32(__m256i(values))); }
#elif defined(__AVX2__)
inline Ints add_halves(Ints sum, Ints a, Ints b) {
  return wrapping_sum(sum, Ints(_mm256_madd_epi16(__m256i(a), __m256i(b))));
}
inline Ints widen(Signed values) { return Ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<int64_t>(&values)))); }
inline Ints widen(Halves values) { return Ints(_mm256_cvtepi16_epi32(__m128i(values))); }
#else
inline Ints add_halves(Ints sum, Ints a, Ints b) {
#ifdef __x86_64__
  return wrapping_sum(sum, Ints(_mm_madd_epi16(__m128i(a), __m128i(b))));
#else
  return wrapping_sum(sum, (Ints(Words(a) << 16) >> 16) * (Ints(Words(b) << 16) >> 16) + (a >> 16) * (b >> 16));
#endif
}
template <class Narrow>
Ints widen(Narrow values) {
  return __builtin_convertvector(values, Ints);
}
#endif

inline bool any_below(Ints values, int32_t limit) {
#ifdef __AVX512F__
  return _mm512_cmplt_epi32_mask(__m512i(values), _mm512_set1_epi32(limit)) != 0;
#else
  const Longs is_below = Longs(values < limit);
  int64_t any = 0;
  for (int i = 0; i < kWidest / 2; ++i) any |= is_below[i];
  return any != 0;
#endif
}

// The products of the even lanes, in 64 bits.
inline Longs even_products(Ints a, Ints b) {
#if defined(__AVX512F__)
  return Longs(_mm512_mul_epi32(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Longs(_mm256_mul_epi32(__m256i(a), __m256i(b)));
#else
  return Longs{int64_t{a[0]} * b[0], int64_t{a[2]} * b[2]};
#endif
}

inline Ints odd_lanes(Ints values) { return Ints(LongWords(values) >> 32); }

// The even lanes of one, and the odd lanes of the other.
inline Ints alternate(Ints even, Ints odd) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return Ints(_mm256_blend_epi32(__m256i(even), __m256i(odd), 0xaa));
#else
  return Ints((Longs(odd) & ~int64_t{0xffffffff}) | (Longs(even) & 0xffffffff));
#endif
}

// The low byte of each lane.
inline Signed to_bytes(Ints values) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i gathered = _mm256_shuffle_epi8(__m256i(values), _mm256_set1_epi32(0x0c080400));
  return Signed(
      _mm_cvtsi128_si64(_mm_unpacklo_epi32(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1))));
#else
  return __builtin_convertvector(values, Signed);
#endif
}

}  // namespace smidge::host::SMIDGE_ISA
