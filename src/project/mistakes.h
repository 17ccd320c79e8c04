// The windows that a model got most wrong, for people to listen to or look at. A wrong label often shows first here.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "train/metrics.h"

namespace smidge {

// The worst window of each labelled stretch that has a wrong one, worst first, up to a limit. `labels` are the model's.
// Files are named from `root`.
std::vector<Mistake> worst_mistakes(const Dataset& dataset, std::span<const Example> examples, int window,
                                    std::span<const float> outputs, const std::vector<std::string>& labels,
                                    const Path& root);

}  // namespace smidge
