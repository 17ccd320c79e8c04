// Data for anomaly detection, where every label comes down to one of two.
#pragma once

#include "data/dataset.h"

namespace smidge {

constexpr int kNormal = 0;
constexpr int kAnomalous = 1;

// Turns a dataset of classes, or one without labels, into one of "normal" and "anomaly". Unless `normal` names the
// healthy classes, they are those with a usual name for it, or the only one. Returns their names.
Texts mark_anomalies(Dataset& dataset, const Texts& normal);

}  // namespace smidge
