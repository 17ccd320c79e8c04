// Turns the layer descriptions of a project file, such as "conv 16 5 stride=2 relu", into an untrained graph.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "graph/graph.h"

namespace smidge {

// As `outputs`: the errors of a reconstruction of the standardised input.
constexpr int kReconstruction = 0;

// The graph starts by standardising each channel, and ends in a dense layer with `outputs` units.
Graph make_network(const std::vector<std::string>& layers, int window, const std::vector<ChannelSummary>& channels,
                   int outputs, uint64_t seed);

// A small convolutional network that suits the window and can be streamed.
std::vector<std::string> default_layers(int window, int channels);

// For this many frames of features. A sound changes from frame to frame, and a machine's spectrum mostly does not.
std::vector<std::string> layers_for_sound(int frames);
std::vector<std::string> layers_for_spectra(int frames);

// For one channel's bands, as an image, so that a call is the same call a little higher or lower.
std::vector<std::string> layers_for_spectrogram(int frames, int bands);

}  // namespace smidge
