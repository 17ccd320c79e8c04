// Models with one logit for each label's presence. They serve several labels at once, and "none of them".
#pragma once

#include <span>
#include <vector>

#include "train/augmenter.h"
#include "train/loss.h"

namespace smidge {

namespace training {

// Binary cross-entropy for each label. The output for none, if there is one, is not trained.
class PresenceLoss {
 public:
  PresenceLoss(const Dataset& dataset, const std::vector<Example>& examples, const TrainSettings& settings);

  // As Loss::measure.
  void measure(const Port& output, std::span<const Mixture> batch, Tally& tally) const;

 private:
  const Dataset& dataset_;
  int none_;
  float smoothing_;
  std::vector<float> weights_;  // by a segment's label
};

}  // namespace training

// For each label of the dataset, the logit above which it is best taken as present. `graph` has not learnt from the
// validation segments. With `skips_silence`, their windows are decibels, and hold a call only where one stands out.
std::vector<float> choose_thresholds(const Graph& graph, const Dataset& dataset, const Segments& validation,
                                     const Framing& framing, bool skips_silence);

// Moves each threshold to 0, in a graph that ends in a dense layer. The output `none`, unless it is -1, becomes 0.
void fold_thresholds(Graph& graph, std::span<const float> thresholds, int none);

}  // namespace smidge
