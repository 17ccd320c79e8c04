#pragma once

#include "train/metrics.h"

namespace smidge {

inline std::string baseline_name(Task task, bool of_bands) {
  return std::string(task == Task::kAnomaly ? "limits" : "a linear model") + " on each " +
         (of_bands ? "band" : "channel") + "'s mean and spread";
}

// What a few lines of hand-written firmware would achieve. A network that does no better is not worth its cycles.
Scores score_baseline(const Dataset& dataset, std::span<const Example> training, std::span<const Example> test,
                      int window, double false_alarms = 0);

}  // namespace smidge
