// The classical methods that a model must be judged beside, where its kind of data has any. They learn nothing.
#pragma once

#include "project/project.h"
#include "train/metrics.h"

namespace smidge {

struct Baseline {
  std::string key;   // in JSON
  std::string name;  // for people
  Scores scores;
};

std::vector<Baseline> classical_baselines(const Project& project, const Dataset& dataset,
                                          std::span<const Example> windows, int window);

}  // namespace smidge
