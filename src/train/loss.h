// Weighted cross-entropy for classes; squared error on the standardised target for regression; the outputs'
// mean square for anomalies.
#pragma once

#include <span>
#include <vector>

#include "train/layer.h"
#include "train/trainer.h"

namespace smidge::training {

struct Tally {
  double loss = 0;
  double weight = 0;
  double correct = 0;
};

class Loss {
 public:
  // Class weights and the target's scale come from the training examples.
  Loss(const Dataset& dataset, const std::vector<Example>& examples, const TrainSettings& settings, int largest_batch);

  // Adds the batch to the tally, and writes the gradient of its mean loss into `output`.
  void measure(const Port& output, std::span<const Example> batch, Tally& tally);

  // For regression, appends the layer that undoes the standardisation.
  void restore_units(Graph& graph) const;

 private:
  void cross_entropy(const Port& output, std::span<const Example> batch, Tally& tally);
  void squared_error(const Port& output, std::span<const Example> batch, Tally& tally) const;

  static void chord(const Port& output, std::span<const Example> batch, Tally& tally);
  static void mean_square(const Port& output, int batch, Tally& tally);

  Task task_;
  float smoothing_;
  std::vector<float> class_weights_;
  float target_mean_ = 0;
  float target_deviation_ = 1;
  Floats probabilities_;
};

}  // namespace smidge::training
