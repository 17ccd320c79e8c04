// Products of 32-bit lanes in 64 bits, which compilers do not find by themselves.
#pragma once

#include "base/lanes.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace smidge::host::SMIDGE_ISA {

using simd::SMIDGE_ISA::kWidest;
using Ints = simd::SMIDGE_ISA::Lanes<kWidest>::Ints;
// NOLINTNEXTLINE(modernize-use-using): an alias would drop the attribute
typedef int64_t Longs __attribute__((vector_size(4 * kWidest)));

inline Longs even_products(Ints a, Ints b) {
#if defined(__AVX512F__)
  return Longs(_mm512_mul_epi32(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Longs(_mm256_mul_epi32(__m256i(a), __m256i(b)));
#else
  return Longs{int64_t{a[0]} * b[0], int64_t{a[2]} * b[2]};
#endif
}

}  // namespace smidge::host::SMIDGE_ISA
