// Moving values without the C library.
#pragma once

#include "nn/loops.h"

namespace smidge::nn {

// Four bytes of any type.
struct __attribute__((may_alias)) Word {
  uint32_t bits;
};

// Inside a loop, this stops the compiler from turning the loop into a call of memcpy or memset.
SMIDGE_INLINE void keep_loop() { __asm__ volatile(""); }

// Copies upwards, so `to` may overlap `from` if it lies below it.
template <class T>
SMIDGE_INLINE void copy(int32_t count, const T* from, T* to) {
  for (const T* end = from + count; from != end; keep_loop()) *to++ = *from++;
}

template <class T>
SMIDGE_INLINE void fill(int32_t count, T value, T* to) {
  for (const T* end = to + count; to != end; keep_loop()) *to++ = value;
}

SMIDGE_INLINE void clear_words(int32_t count, void* memory) {
  for (Word *word = static_cast<Word*>(memory), *end = word + count; word != end; keep_loop()) word++->bits = 0;
}

// The loops step through the input and then the output.
template <class T>
SMIDGE_INLINE void rearrange(const Loops& shape, const T* input, int32_t offset, T* output) {
  for_each_pair(shape, input + offset, output, [](T from, T& to) {
    to = from;
    keep_loop();
  });
}

// The input goes `offset` values into an output of `count`.
template <class T, class Value>
SMIDGE_INLINE void pad(const Loops& shape, const T* input, Value value, int32_t count, int32_t offset, T* output) {
  fill(count, static_cast<T>(value), output);
  rearrange(shape, input, 0, output + offset);
}

template <class T>
SMIDGE_INLINE void concatenate(int32_t rows, const T* a, int32_t row_a, const T* b, int32_t row_b, T* output) {
  for (int32_t row = 0; row < rows; ++row, output += row_a + row_b) {
    copy(row_a, a + row * row_a, output);
    copy(row_b, b + row * row_b, output + row_a);
  }
}

}  // namespace smidge::nn
