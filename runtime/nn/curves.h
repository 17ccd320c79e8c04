// Curves: functions of one value that need no integer arithmetic of their own, because the compiler tabulates them.
// Each is a function object over float and double, whose members, if it has any, are floats.
#pragma once

#include "nn/float_math.h"

namespace smidge::nn {

struct HardSwish {
  template <class Real>
  SMIDGE_INLINE Real operator()(Real x) const {
    return x * clamp<Real>(x + 3, 0, 6) * (Real{1} / 6);
  }
};

struct Elu {
  float alpha;

  template <class Real>
  SMIDGE_INLINE Real operator()(Real x) const {
    return x < 0 ? alpha * (exponential(x) - 1) : x;
  }
};

struct Gelu {
  float uses_tanh;  // 1 for the approximation that some models are trained with

  template <class Real>
  SMIDGE_INLINE Real operator()(Real x) const {
    if (uses_tanh != 0) return x * sigmoid(x * (Real(1.5957691216057308) + Real(0.07135481627260025) * x * x));
    const Real tail = normal_tail(x < 0 ? -x : x);
    return x * (x < 0 ? tail : 1 - tail);
  }
};

template <class Curve, class Real>
SMIDGE_INLINE void curve_float(int32_t count, const Real* input, const Curve& curve, Real* output) {
  for (int32_t i = 0; i < count; ++i) output[i] = curve(input[i]);
}

// No table is as fine as int32, so this goes through double.
template <class Curve>
SMIDGE_INLINE void curve_int32(int32_t count, const int32_t* input, float input_scale, const Curve& curve,
                               float output_scale, int32_t* output) {
  for (int32_t i = 0; i < count; ++i) {
    const double steps = curve(static_cast<double>(input[i]) * input_scale) / output_scale;
    output[i] = static_cast<int32_t>(clamp<double>(steps + (steps < 0 ? -0.5 : 0.5), INT32_MIN, INT32_MAX));
  }
}

}  // namespace smidge::nn
