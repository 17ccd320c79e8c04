// The windows that a model got most wrong, for people to listen to or look at. A wrong label often shows first here.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "train/metrics.h"

namespace smidge {

// Fills in `mistakes` and `confused`. `labels` are the model's. Files are named from `root`.
void find_mistakes(const Dataset& dataset, std::span<const Example> examples, int window,
                   std::span<const float> outputs, const std::vector<std::string>& labels, const Path& root,
                   Scores& scores);

// A thumbnail of [window, channels] samples: for each of the first few channels, the lowest and the highest of each
// column in turn, from 0 to 99 over the range of them all.
Outline outline_of(const float* samples, int window, int channels, int columns);

}  // namespace smidge
