#pragma once

#include "data/recording.h"

namespace smidge {

// Gives all the recordings the channels of the first that names them, in its order. Otherwise it fails with the sets of
// channels that there are, and the setting that would mend it.
void unify_channels(std::vector<Recording>& recordings);

}  // namespace smidge
