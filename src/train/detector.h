// Learns what normal windows look like, and scores how far from that a window lies (docs/anomalies.md).
#pragma once

#include "train/trainer.h"

namespace smidge {

enum class Detector : uint8_t { kMahalanobis, kAutoencoder };
const char* name_of(Detector detector);

struct DetectorSettings {
  Detector kind = Detector::kMahalanobis;
  double false_alarms = 0.01;  // the share of normal windows that may score above the threshold
};

// From one row of features to their deviations from the normal: whitened ones, or the errors of a reconstruction.
// `layers` are an autoencoder's.
Graph untrained_detector(Detector kind, const std::vector<std::string>& layers, std::vector<ChannelSummary> features,
                         double feature_step, uint64_t seed);
std::vector<std::string> autoencoder_layers(int features);

// Each segment is one row of features, and they lie in the order of time. The trained graph ends in the root mean
// square of the deviations, divided by the threshold.
Trained train_detector(const Graph& untrained, const Dataset& features, const DetectorSettings& settings,
                       const TrainSettings& training);

// The least of these scores that a further one is no likelier than `false_alarms` to exceed, or else the highest.
float threshold_of(std::vector<float> scores, double false_alarms);

}  // namespace smidge
