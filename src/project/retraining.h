// A build that keeps an earlier model, and trains only a new last layer for it (docs/retuning.md).
#pragma once

#include "project/design.h"

namespace smidge {

// Gives the project the window, hop and rate of its `base`.
void follow_base(Project& project);

// All but the last layer of the project's `base` becomes the front end.
Design design_on_base(const Project& project, const Dataset& dataset, const Split& split, int window);

}  // namespace smidge
