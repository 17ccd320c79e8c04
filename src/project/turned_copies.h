// More training data from the symmetry of a circular array whose antennas are alike.
#pragma once

#include "data/split.h"

namespace smidge {

struct TurnedCopies {
  Dataset dataset;
  Split split;
};

// The training and validation sides, each segment also as it would have been with its source turned by each whole
// number of antennas. A dataset of classes needs their `resolution`, and keeps only the turns that fall in one.
TurnedCopies with_turned_copies(const Dataset& dataset, const Split& split, double resolution);

}  // namespace smidge
