// Vectors as wide as the instruction set allows. Only files in a simd/ folder may include this.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

namespace smidge::simd::SMIDGE_ISA {

#if defined(__AVX512F__)
constexpr int kWidest = 16;
#elif defined(__AVX2__)
constexpr int kWidest = 8;
#else
constexpr int kWidest = 4;
#endif

template <int kWidth>
struct Lanes {
  // NOLINTBEGIN(modernize-use-using): an alias would drop the attribute
  typedef float Floats __attribute__((vector_size(4 * kWidth)));
  typedef int32_t Ints __attribute__((vector_size(4 * kWidth)));
  // NOLINTEND(modernize-use-using)
  static constexpr int kCount = kWidth;

  static Floats load(const float* from) {
    Floats values;
    std::memcpy(&values, from, sizeof values);
    return values;
  }

  // Stores the first `count` lanes, or all if there are fewer.
  template <class T, class Vector>
  static void store(T* to, Vector values, int count) {
    if (count >= kWidth) {
      std::memcpy(to, &values, sizeof values);
      return;
    }
#ifdef __AVX512F__
    const auto mask = static_cast<__mmask16>((1 << count) - 1);
    if constexpr (kWidth == 16) _mm512_mask_storeu_epi32(to, mask, reinterpret_cast<__m512i>(values));
    if constexpr (kWidth == 8) _mm256_mask_storeu_epi32(to, mask, reinterpret_cast<__m256i>(values));
    if constexpr (kWidth == 4) _mm_mask_storeu_epi32(to, mask, reinterpret_cast<__m128i>(values));
#else
    for (int lane = 0; lane < kWidth; ++lane) {
      if (lane < count) to[lane] = values[lane];
    }
#endif
  }

  static Floats clamp(Floats values, float low, float high) {
    const Floats lows = low - Floats{};  // unlike adding zero, this costs nothing
    const Floats highs = high - Floats{};
    values = values < lows ? lows : values;
    return values > highs ? highs : values;
  }
};

// Keeps a compiler from working out a tile's addresses as a vector, which it must then slowly take apart.
template <class T>
T* in_register(T* address) {
  __asm__("" : "+r"(address));
  return address;
}

// Calls work(Lanes, first channel, channels left) with the narrowest vector that covers what is left.
template <class Work>
void for_each_block(int channels, Work work) {
  for (int first = 0; first < channels; first += kWidest) {
    const int left = channels - first;
    if (left <= kWidest / 2) {
      work(Lanes<(kWidest > 4 ? kWidest / 2 : 4)>{}, first, left);
    } else {
      work(Lanes<kWidest>{}, first, left);
    }
  }
}

}  // namespace smidge::simd::SMIDGE_ISA
