// Integer arithmetic that the signal operators share.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::signal {

// value * weight / 2^16, rounded down, for a 16-bit weight. Value is int32_t, or on the host a vector of them.
template <class Value>
SMIDGE_INLINE Value weigh(Value value, int32_t weight) {
#ifdef __ARM_FEATURE_DSP
  __asm__("smulwb %0, %1, %2" : "=r"(value) : "r"(value), "r"(weight));
  return value;
#else
  return (value >> 16) * weight + (((value & 0xffff) * weight) >> 16);
#endif
}

SMIDGE_INLINE int64_t multiply_wide(int32_t a, int32_t b) {
#ifdef __ARM_ARCH_6M__
  // This core has no long multiply, and the compiler's routine multiplies all 64 bits.
  const int32_t a_low = static_cast<uint16_t>(a);
  const int32_t b_low = static_cast<uint16_t>(b);
  const uint32_t low = static_cast<uint32_t>(a_low) * b_low;
  const int32_t first = (a >> 16) * b_low + static_cast<int32_t>(low >> 16);
  const int32_t second = (b >> 16) * a_low + static_cast<uint16_t>(first);
  const int32_t high = (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);
  return static_cast<int64_t>(static_cast<uint64_t>(high) << 32 | static_cast<uint32_t>(second) << 16 |
                              static_cast<uint16_t>(low));
#else
  return static_cast<int64_t>(a) * b;
#endif
}

SMIDGE_INLINE void add_square(int32_t value, int64_t& sum) {
#ifdef __ARM_ARCH_6M__
  // Compilers take three times as long over this, most of it in moving the halves of the sum to and from the stack.
  int32_t high;
  int32_t cross;
  __asm__(
      ".syntax unified\n asrs %[high], %[low], #16\n uxth %[low], %[low]\n movs %[cross], %[high]\n"
      "muls %[cross], %[low]\n muls %[high], %[high]\n muls %[low], %[low]\n adds %Q[sum], %[low]\n adcs %R[sum], "
      "%[high]\n"
      "lsls %[low], %[cross], #17\n asrs %[cross], %[cross], #15\n adds %Q[sum], %[low]\n adcs %R[sum], %[cross]"
      : [sum] "+l"(sum), [low] "+l"(value), [high] "=&l"(high), [cross] "=&l"(cross)
      :
      : "cc");
#else
  sum += multiply_wide(value, value);
#endif
}

#ifdef __ARM_FEATURE_DSP
// Two neighbouring values in one word. These cores read it from any address.
SMIDGE_INLINE uint32_t load_pair(const int16_t* values) {
  struct __attribute__((packed, may_alias)) Pair {
    uint32_t bits;
  };
  return reinterpret_cast<const Pair*>(values)->bits;
}
#endif

SMIDGE_INLINE int32_t shift_left(int32_t value, int32_t bits) {
  return static_cast<int32_t>(static_cast<uint32_t>(value) << bits);
}

// The nearest value that T can hold.
template <class T, class Wide>
SMIDGE_INLINE T narrow(Wide value) {
  constexpr Wide kHighest = sizeof(T) == 2 ? INT16_MAX : INT32_MAX;
  return static_cast<T>(nn::clamp<Wide>(value, -kHighest - 1, kHighest));
}

// What a sum of many values of T is kept in.
template <class T>
struct SumOf {
  using Type = int64_t;
};
template <>
struct SumOf<int16_t> {
  using Type = int32_t;
};

// The sum of values[i * stride] * weights[i]. For int16 values, the weights' magnitudes must add up to below 2^16.
template <class T>
SMIDGE_INLINE auto weighted_sum(int32_t count, const T* values, int32_t stride, const int16_t* weights) {
  typename SumOf<T>::Type sum = 0;
  int32_t done = 0;
#ifdef __ARM_FEATURE_DSP
  if constexpr (sizeof(T) == 2) {
    done = stride == 1 ? count & ~1 : 0;
#pragma GCC unroll 4
    for (int32_t i = 0; i < done; i += 2) {
      __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(load_pair(values + i)), "r"(load_pair(weights + i)));
    }
  }
#endif
#pragma GCC unroll 4
  for (int32_t i = done; i < count; ++i) {
    if constexpr (sizeof(T) == 2) {
      sum += values[i * stride] * weights[i];
    } else {
      sum += multiply_wide(values[i * stride], weights[i]);
    }
  }
  return sum;
}

// Division by a count. A sum is first shifted down to 32 bits; the reciprocal is 2^(30 + bits) / count.
struct Divisor {
  int32_t bits;
  int32_t reciprocal;
};

SMIDGE_INLINE int64_t divide(int64_t sum, const Divisor& by) {
  return (multiply_wide(static_cast<int32_t>(sum >> by.bits), by.reciprocal) + (1 << 29)) >> 30;
}

// Rounded down.
SMIDGE_INLINE int32_t square_root(uint32_t value) {
  uint32_t root = 0;
  for (uint32_t bit = 1U << 15; bit != 0; bit >>= 1) root |= (root | bit) * (root | bit) <= value ? bit : 0;
  return static_cast<int32_t>(root);
}

// log2 of a positive number in Q16, to within 0.0002.
SMIDGE_INLINE int32_t log2_q16(uint64_t value) {
  auto high = static_cast<uint32_t>(value >> 32);
  auto low = static_cast<uint32_t>(value);
  int32_t whole = 63;
  if (high == 0) {
    high = low;
    low = 0;
    whole = 31;
  }
  const int32_t zeros = __builtin_clz(high);
  const auto f = static_cast<int32_t>((high << zeros | low >> 1 >> (31 - zeros)) >> 15 & 0xffff);
  // log2(1 + f) = f + f (1 - f) (a + b f + c f^2), fitted by least squares.
  const int32_t bend = 28710 + ((f * (-15512 + ((f * 5263) >> 16))) >> 16);
  return (whole - zeros) * 65536 + f + ((((f * (65536 - f)) >> 15) * bend) >> 17);
}

}  // namespace smidge::signal
