// What knowing an antenna array's shape adds to its training data (docs/directions.md).
#pragma once

#include "data/angles.h"
#include "data/split.h"

namespace smidge {

struct ArrayTraining {
  Dataset dataset;
  Split split;  // with no test side
};

// Realigns the labels and adds copies that are steered to other angles, as the array's settings say. A dataset of
// classes needs their `resolution`, and loses the segments whose angles then fall in none.
ArrayTraining array_training(const AntennaArray& array, const Dataset& dataset, const Split& split, double resolution);

}  // namespace smidge
