// The step of gradient descent for one weight.
#pragma once

#include "nn/fixed_point.h"

namespace smidge::learn {

// weight + error * input / 2^bits, held to [-limit, limit]. The error carries the learning rate. Rounding is to the
// nearest and alike for both signs, since any bias would add up over millions of steps.
// The product must lie within +-2^30, and the weight and the limit below 2^30.
SMIDGE_INLINE int32_t updated_weight(int32_t weight, int32_t error, int32_t input, int32_t bits, int32_t limit) {
  return nn::clamp(weight + nn::shift_rounding(error * input, bits), -limit, limit);
}

}  // namespace smidge::learn
