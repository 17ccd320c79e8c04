// Retunes a classifier's last layer from labelled windows. The layer itself stays in flash; this learns what to add to
// its logits, by gradient descent on the cross-entropy, starting from nothing.
#pragma once

#include "learn/update.h"
#include "nn/long_math.h"
#include "nn/stream.h"
#include "signal/arithmetic.h"

namespace smidge::learn {

struct LastLayerScales {
  int32_t feature_zero_point;
  int32_t logit_zero_point;
  nn::Multiplier to_octaves;  // from logits in 16 bits, to their base-2 logarithms in Q16
  nn::Multiplier to_logits;   // from those to the output's own steps
};

// It lies in memory that starts as zeros. Values are kept in 16 bits, so int8 ones are raised by 7.
template <int32_t kFeatures, int32_t kClasses>
class __attribute__((may_alias)) LastLayer {
 public:
  // Called with each decision. It notes the layer's input and output for `learn`, and adds what has been learnt.
  template <class Feature, class Logit>
  void apply(const LastLayerScales& scales, const Feature* features, Logit* logits) {
    for (int32_t i = 0; i < kFeatures; ++i) latest_.features[i] = widened(features[i], scales.feature_zero_point);
    for (int32_t c = 0; c < kClasses; ++c) latest_.logits[c] = widened(logits[c], scales.logit_zero_point);
    has_latest_ = 1;
    if (kept_.lessons == 0) return;
    // Only differences count, so logits that would pass the type's limit are all lowered alike.
    constexpr int32_t kHighest = sizeof(Logit) == 1 ? INT8_MAX : INT16_MAX;
    int32_t excess = 0;
    for (int32_t c = 0; c < kClasses; ++c) {
      work_[c] = logits[c] + within_reach(nn::rescale_long(addition(c, latest_), scales.to_logits));
      if (work_[c] - kHighest > excess) excess = work_[c] - kHighest;
    }
    for (int32_t c = 0; c < kClasses; ++c)
      logits[c] = static_cast<Logit>(nn::clamp(work_[c] - excess, -kHighest - 1, kHighest));
  }

  void skip_decision() { has_latest_ = 0; }

  // People label one class after another. So each lesson is followed by one on the mean of every other class that has
  // been met, which keeps the latest class from taking over.
  bool learn(const LastLayerScales& scales, int32_t label) {
    if (has_latest_ == 0 || label < 0 || label >= kClasses) return false;
    has_latest_ = 0;
    if (kept_.lessons < kLongest) ++kept_.lessons;
    remember(label);
    descend(scales, latest_, label);
    for (int32_t c = 0; c < kClasses; ++c) {
      if (c != label && kept_.counts[c] > 0) descend(scales, kept_.means[c], c);
    }
    return true;
  }

 private:
  static constexpr int32_t kHalfRateAt = 100;  // lessons
  static constexpr int32_t kLongest = 400;     // lessons, after which the rate falls no further
  static constexpr int32_t kReach = 1 << 29;

  struct Window {
    int16_t features[kFeatures];
    int16_t logits[kClasses];
  };

  struct Kept {
    int32_t lessons;
    int32_t weights[kClasses][kFeatures];  // octaves in Q32, for each step of a feature
    int32_t offsets[kClasses];             // octaves in Q16
    int32_t counts[kClasses];
    Window means[kClasses];
  };

  template <class T>
  static SMIDGE_INLINE int16_t widened(T value, int32_t zero_point) {
    return static_cast<int16_t>(sizeof(T) == 1 ? (value - zero_point) * 128 : value);
  }
  static SMIDGE_INLINE int32_t within_reach(int64_t value) {
    return static_cast<int32_t>(nn::clamp<int64_t>(value, -kReach, kReach));
  }

  // In octaves, as Q16.
  [[nodiscard]] int32_t addition(int32_t c, const Window& window) const {
    int64_t sum = 0;
    for (int32_t i = 0; i < kFeatures; ++i) sum += signal::multiply_wide(kept_.weights[c][i], window.features[i]);
    return within_reach((sum >> 16) + kept_.offsets[c]);
  }

  void remember(int32_t label) {
    constexpr int32_t kMemory = 32;
    if (kept_.counts[label] < kMemory) ++kept_.counts[label];
    const int32_t share = (1 << 14) / kept_.counts[label];
    const auto move = [share](int16_t& mean, int32_t value) {
      mean = static_cast<int16_t>(updated_weight(mean, share, value - mean, 14, INT16_MAX));
    };
    for (int32_t i = 0; i < kFeatures; ++i) move(kept_.means[label].features[i], latest_.features[i]);
    for (int32_t c = 0; c < kClasses; ++c) move(kept_.means[label].logits[c], latest_.logits[c]);
    int32_t met = 0;
    for (int32_t c = 0; c < kClasses; ++c) met += kept_.counts[c] > 0 ? 1 : 0;
    for (int32_t i = 0; i < kFeatures; ++i) {
      int32_t sum = 0;
      for (int32_t c = 0; c < kClasses; ++c) sum += kept_.means[c].features[i];
      centre_[i] = static_cast<int16_t>(met > 1 ? sum / met : 0);
    }
  }

  // Leaves each class's error in `work_`, in Q14: the label's share less the softmax's.
  void find_errors(const LastLayerScales& scales, const Window& window, int32_t label) {
    for (int32_t c = 0; c < kClasses; ++c)
      work_[c] = within_reach(nn::rescale_long(window.logits[c], scales.to_octaves) + addition(c, window));
    const int32_t largest = work_[nn::index_of_largest(work_, kClasses)];
    int32_t sum = 0;
    for (int32_t c = 0; c < kClasses; ++c) sum += work_[c] = nn::halvings((largest - work_[c]) >> 8);
    for (int32_t c = 0; c < kClasses; ++c) work_[c] = (c == label ? 1 << 14 : 0) - (work_[c] << 14) / sum;
  }

  // Features share a large common part, which would slow learning. So a step is along the window's difference from the
  // middle of the classes, and is divided by that difference's square, so that it moves these logits by the same
  // amount whatever the features' scale.
  void descend(const LastLayerScales& scales, const Window& window, int32_t label) {
    find_errors(scales, window, label);
    const auto half_difference = [&](int32_t i) { return (window.features[i] - centre_[i]) / 2; };
    uint64_t square = 1 << 18;
    for (int32_t i = 0; i < kFeatures; ++i) square += static_cast<uint32_t>(half_difference(i) * half_difference(i));
    const int32_t bits = 63 - __builtin_clzll(square) - 18;
    const int32_t rate = 3 * 256 * kHalfRateAt / (kHalfRateAt + kept_.lessons);  // octaves, in Q8
    const int32_t gain = (rate << 20) / static_cast<int32_t>(square >> (bits + 3));
    for (int32_t c = 0; c < kClasses; ++c) {
      const int32_t error = nn::shift_rounding(work_[c] * gain, 14);
      int64_t at_centre = 0;
      for (int32_t i = 0; i < kFeatures && error != 0; ++i) {
        const int32_t before = kept_.weights[c][i];
        kept_.weights[c][i] = updated_weight(before, error, half_difference(i), bits, kReach);
        at_centre += signal::multiply_wide(kept_.weights[c][i] - before, centre_[i]);
      }
      // The offset learns at a quarter of the rate.
      kept_.offsets[c] = within_reach(kept_.offsets[c] - (at_centre >> 16) + (work_[c] * rate >> 8));
    }
  }

  Kept kept_;
  int32_t has_latest_;
  int32_t work_[kClasses];
  Window latest_;
  int16_t centre_[kFeatures];
};

// The size of its first part, which is all that need be saved, and of the whole.
constexpr int32_t last_layer_kept_bytes(int32_t features, int32_t classes) {
  return (4 + classes * (6 * features + 8 + 2 * classes) + 3) / 4 * 4;
}
constexpr int32_t last_layer_bytes(int32_t features, int32_t classes) {
  return (last_layer_kept_bytes(features, classes) + 4 + 6 * classes + 4 * features + 3) / 4 * 4;
}

}  // namespace smidge::learn
