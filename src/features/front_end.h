// Turns descriptions such as "highpass 20 Hz" and "logmel 40" into an integer graph (docs/features.md).
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace smidge {

// A window of up to this many samples is one frame.
constexpr int kLongestSingleFrame = 256;

// Filters come first, in series. Features of frames follow, side by side, and each of them is an output.
// With no descriptions, the output is the input. `rate` is 0 if unknown.
Graph make_front_end(const std::vector<std::string>& descriptions, const Tensor& samples, double rate);

// For people to read.
std::string describe_features(const std::vector<std::string>& descriptions);

// What suits sound, and what suits motion and vibration.
std::vector<std::string> audio_features(int window, double rate);
std::vector<std::string> spectral_features(int window, double rate, int most_bands = 64);

}  // namespace smidge
