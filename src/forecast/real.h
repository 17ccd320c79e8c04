// The learner's Word as a real number: shifts lose nothing, and the sigmoid is exact.
#pragma once

#include <cmath>

#include "forecast/segments.h"

namespace smidge::forecast {

struct Real {
  double value = 0;

  Real() = default;
  Real(double number) : value(number) {}
  explicit operator int32_t() const { return static_cast<int32_t>(value); }
  explicit operator double() const { return value; }

  friend bool operator==(Real a, Real b) { return a.value == b.value; }
  friend bool operator<(Real a, Real b) { return a.value < b.value; }
  friend bool operator>(Real a, Real b) { return a.value > b.value; }
  friend Real operator-(Real a) { return -a.value; }
  friend Real operator+(Real a, Real b) { return a.value + b.value; }
  friend Real operator-(Real a, Real b) { return a.value - b.value; }
  friend Real operator*(Real a, Real b) { return a.value * b.value; }
  friend Real operator>>(Real a, int32_t bits) { return a.value * (1.0 / (1 << bits)); }
};

inline Real rounded(Real value, int32_t bits) { return value >> bits; }

// An activation is the level alone, from which the slope follows.
inline Real activation_of(const learn::Table& /*table*/, Real sum) { return std::tanh(kBeta * sum.value * 0x1p-19); }
inline Real level_of(Real activation) { return activation * 0x1p15; }
inline Real slope_of(Real activation) { return (1 - activation * activation) * (0x1p12 * kSlopeGain); }

}  // namespace smidge::forecast
