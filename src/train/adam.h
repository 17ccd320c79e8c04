#pragma once

#include <algorithm>
#include <cmath>

#include "train/floats.h"

namespace smidge::training {

// Adam with decoupled weight decay, on gradients clipped in norm.
class Adam {
 public:
  explicit Adam(size_t count) : first_(count), second_(count) {}

  // `decayed` is 1 for the parameters that decay and 0 for the rest.
  void update(double rate, double weight_decay, const Floats& gradients, const Floats& decayed,
              const Floats& parameters) {
    const ArrayMath& math = fastest_array_math();
    first_fade_ *= kAdamBeta1;
    second_fade_ *= kAdamBeta2;
    constexpr float kLargestNorm = 5;
    const float norm = std::sqrt(math.sum_of_squares(first_.size(), gradients.data()));
    const AdamStep step{static_cast<float>(rate), static_cast<float>(rate * weight_decay), 1 / (1 - first_fade_),
                        1 / (1 - second_fade_), kLargestNorm / std::max(norm, kLargestNorm)};
    math.adam(first_.size(), step, gradients.data(), decayed.data(), first_.data(), second_.data(), parameters.data());
  }

 private:
  Floats first_;
  Floats second_;
  float first_fade_ = 1;
  float second_fade_ = 1;
};

}  // namespace smidge::training
