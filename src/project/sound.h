// What a build does differently for sound, and for models that may answer none (docs/sound.md).
#pragma once

#include "project/design.h"

namespace smidge {

// Whether each label is judged against a threshold of its own, and not against the other labels.
bool uses_thresholds(const Project& project, const Dataset& dataset);

// What the model's outputs stand for: the dataset's labels, and none if it may answer that.
std::vector<std::string> labels_for(const Project& project, const Dataset& dataset);

// The project's settings, with those that it leaves open chosen for this data and design.
TrainSettings training_for(const Project& project, const Dataset& dataset, const Design& design);

}  // namespace smidge
