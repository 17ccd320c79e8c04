// The learner's Word as an integer that throws when any result leaves 32 bits.
#pragma once

#include <stdexcept>

#include "learn/forecaster.h"

namespace smidge::checked {

struct Word {
  int64_t value = 0;

  Word() = default;
  Word(int64_t number) : value(number) {
    if (number != static_cast<int32_t>(number)) throw std::overflow_error("a word overflowed");
  }
  explicit operator int32_t() const { return static_cast<int32_t>(value); }

  friend bool operator==(Word a, Word b) { return a.value == b.value; }
  friend bool operator<(Word a, Word b) { return a.value < b.value; }
  friend bool operator>(Word a, Word b) { return a.value > b.value; }
  friend Word operator-(Word a) { return -a.value; }
  friend Word operator+(Word a, Word b) { return a.value + b.value; }
  friend Word operator-(Word a, Word b) { return a.value - b.value; }
  friend Word operator*(Word a, Word b) { return a.value * b.value; }
  friend Word operator>>(Word a, int32_t bits) { return a.value >> bits; }
};

inline Word rounded(Word value, int32_t bits) { return (value + (1 << (bits - 1))) >> bits; }
inline Word activation_of(const learn::Table& table, Word sum) { return learn::activation_of(table, int32_t(sum)); }
inline Word level_of(Word activation) { return learn::level_of(int32_t(activation)); }
inline Word slope_of(Word activation) { return learn::slope_of(int32_t(activation)); }

}  // namespace smidge::checked
