// nn::add_products for Cortex-M cores. Left to themselves, compilers part the loads and move the sums about.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::arm {

#if defined(__ARM_FEATURE_DSP)

// Loads that follow one another take a cycle each.
template <int32_t kGates>
SMIDGE_INLINE void add_pairs_dsp(int32_t pairs, const uint32_t* values, const int32_t*& weights, int32_t& a, int32_t& b,
                                 int32_t& c, int32_t& d) {
  struct __attribute__((may_alias)) Pair {
    uint32_t bits;
  };
#pragma GCC unroll 16
  for (int32_t i = 0; i < pairs; ++i, weights += kGates) {
    uint32_t pair;
    int32_t first;
    int32_t second;
    __asm__(
        "ldr %[pair], %[value]\n ldr %[first], %[for_a]\n ldr %[second], %[for_b]\n"
        "smlad %[a], %[pair], %[first], %[a]\n smlad %[b], %[pair], %[second], %[b]"
        : [a] "+r"(a), [b] "+r"(b), [pair] "=&r"(pair), [first] "=&r"(first), [second] "=&r"(second)
        : [value] "m"(reinterpret_cast<const Pair*>(values)[i]), [for_a] "m"(weights[0]), [for_b] "m"(weights[1]));
    if constexpr (kGates == 3) {
      __asm__("smlad %0, %1, %2, %0" : "+r"(c) : "r"(pair), "r"(weights[2]));
    } else {
      __asm__(
          "ldr %[first], %[for_c]\n ldr %[second], %[for_d]\n"
          "smlad %[c], %[pair], %[first], %[c]\n smlad %[d], %[pair], %[second], %[d]"
          : [c] "+r"(c), [d] "+r"(d), [first] "=&r"(first), [second] "=&r"(second)
          : [pair] "r"(pair), [for_c] "m"(weights[2]), [for_d] "m"(weights[3]));
    }
  }
}

#elif defined(__ARM_ARCH_6M__) && !defined(SMIDGE_NO_HIGH_REGISTERS)

// The sums stay in high registers, which only ADD can reach.
template <int32_t kGates>
SMIDGE_INLINE void add_pairs_thumb1(int32_t pairs, const uint32_t* values, const int32_t*& weights, int32_t& a,
                                    int32_t& b, int32_t& c, int32_t& d) {
  int32_t first;
  int32_t second;
  int32_t low;
  int32_t high;
#define SMIDGE_GATE(sum)                                                             \
  "ldm %[weights]!, {%[high]}\n sxth %[low], %[high]\n asrs %[high], %[high], #16\n" \
  "muls %[low], %[first]\n muls %[high], %[second]\n add " sum ", %[low]\n add " sum ", %[high]\n"
  __asm__(".syntax unified\n"
          "1: ldm %[values]!, {%[second]}\n sxth %[first], %[second]\n asrs %[second], %[second], #16\n"  //
          SMIDGE_GATE("%[a]") SMIDGE_GATE("%[b]") SMIDGE_GATE("%[c]")                                     //
          ".if %c[gates] == 4\n" SMIDGE_GATE("%[d]") ".endif\n"
          "cmp %[values], %[end]\n bne 1b"
          : [a] "+h"(a), [b] "+h"(b), [c] "+h"(c), [d] "+h"(d), [values] "+l"(values), [weights] "+l"(weights),
            [first] "=&l"(first), [second] "=&l"(second), [low] "=&l"(low), [high] "=&l"(high)
          : [end] "r"(values + pairs), [gates] "i"(kGates)
          : "cc", "memory");
#undef SMIDGE_GATE
}

#endif

}  // namespace smidge::arm
