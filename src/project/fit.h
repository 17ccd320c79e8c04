// From a design and one split of a dataset to an integer model. Only `score_on_test` looks at the test side.
#pragma once

#include "project/design.h"
#include "train/metrics.h"

namespace smidge {

struct Fit {
  Design design;
  Trained trained;      // the network alone
  Graph real;           // the integer front end and the float network
  Quantized quantized;  // the whole model
  bool is_fine_tuned = false;
  Scores real_scores;
  Scores scores;

  [[nodiscard]] Epoch best_epoch() const {
    return trained.epochs.empty() ? Epoch{} : trained.epochs[trained.best_epoch - 1];
  }
};

// Without `to_integers` it stops at the float model.
Fit fit(const Project& project, Design design, const Dataset& dataset, const Split& split, bool to_integers = true);

// The arithmetic of one window.
int64_t work_of(const Design& design);

// What `fit` does for anomalies.
Fit fit_detector(const Project& project, Design design, const Dataset& dataset, const Split& split);

// Puts the best on validation data first. Of two that are about as accurate, that is the one with less work to do.
void rank(std::vector<Fit>& fits, Task task);
bool could_beat(const Design& design, const Fit& rival);

void score_on_test(Fit& fit, const Project& project, const Dataset& dataset, const Split& split);

}  // namespace smidge
