// Fits a float graph to labelled windows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "graph/graph.h"
#include "train/augmentation.h"

namespace smidge {

enum class RateSchedule : uint8_t { kCosine, kConstant, kPlateau };
const char* name_of(RateSchedule schedule);

struct TrainSettings {
  int epochs = 0;      // 0 chooses by the amount of data
  int shortening = 1;  // divides the epochs, for a quick look at how well a design learns
  int batch = 32;
  double learning_rate = 0.003;
  double weight_decay = 0.05;
  double label_smoothing = 0.1;
  RateSchedule schedule = RateSchedule::kCosine;
  bool balance_classes = true;
  int patience = 0;   // epochs without a better validation loss before stopping; 0 is half of the epochs
  bool refit = true;  // ends with a few epochs on the validation data too
  uint64_t seed = 1;
  // The deviation of a random offset that each training window gets in each channel, and of another common to all.
  std::optional<double> jitter;
  Augmentation augmentation;
  // Each output is a logit of its label's presence, as it always is for a multilabel task.
  bool with_thresholds = false;
  // Heavy augmentation leaves little to overfit, and a few validation recordings are a noisy guide. So the last epoch
  // is kept, and the refit is as long again.
  bool runs_in_full = false;
};

struct Epoch {
  double train_loss = 0;
  double validation_loss = 0;  // the training loss again, if there is no validation data
  double validation_accuracy = 0;
};

struct Trained {
  Graph graph;
  Graph validated;  // at its best epoch, before any refit
  std::vector<Epoch> epochs;
  int best_epoch = 0;  // from 1
  int refit_epochs = 0;
  int planned_epochs = 0;
  std::vector<float> thresholds;  // if it has any, they are folded into the graphs
};

// The graph takes [window, channels] and gives a logit for each class, or one value. For regression it learns the
// standardised target, and gets a last layer that restores the units.
// If there are `kept` layers, each window goes through them after its augmentation, and the graph takes their output.
// The same settings give the same bytes on processors with the same vector instructions.
Trained train(Graph graph, const Dataset& dataset, const Segments& training, const Segments& validation,
              const Framing& framing, const TrainSettings& settings, const Graph* kept = nullptr);

}  // namespace smidge
