// The choices that come before training: the window, the features and the layers.
#pragma once

#include "project/project.h"

namespace smidge {

// A front end that is all but the last layer of an earlier model, cut where its decibels come out.
struct KeptParts {
  Graph spectrum;
  Graph layers;
};

struct Design {
  std::vector<std::string> features;
  std::vector<std::string> layers;
  Graph front_end;  // from integer samples; without features it has no nodes
  Graph network;    // untrained, in floats, from the front end's output
  Framing framing;
  std::vector<std::string> labels;              // of the outputs
  std::vector<std::vector<float>> some_inputs;  // of the network, from a few training windows
  std::optional<KeptParts> kept;                // training needs the decibels, to vary them and to tell silence
};

// What a model of this design keeps of its data.
Signal signal_for(const Project& project, const Dataset& dataset, const Design& design);

// In samples.
int choose_window(const Project& project, const Dataset& dataset);

// How a model for these segments takes its samples.
Tensor input_for(const Dataset& dataset, const Segments& segments, int window);

// One design, or if the project leaves both its features and its layers open, those that are worth trying on such data.
// The likeliest comes first. Nothing is learnt from the test side.
std::vector<Design> make_designs(const Project& project, const Dataset& dataset, const Split& split, int window);

}  // namespace smidge
