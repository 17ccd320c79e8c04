// Runs a front end over recordings, so that training sees exactly the integers that the device computes.
#pragma once

#include <span>

#include "data/dataset.h"
#include "graph/graph.h"

namespace smidge {

// Makes one output of a front end's several, each standardised on these windows so that they can share a scale.
void join_outputs(Graph& front_end, std::span<const Example> windows);

// Leaves a single row, the mean over the window.
void average_rows(Graph& front_end);

// A dataset whose samples are rows of features, and the windows to cut from it.
struct Features {
  Dataset dataset;
  Framing framing;
};

// A segment for each window.
Features features_of(const Graph& front_end, const Dataset& dataset, std::span<const Example> windows);

// Where overlapping windows share rows, each is computed once, and there is a segment for each one given. Otherwise
// there is one for each window, with up to `densest` of those to a hop.
Features features_of(const Graph& front_end, const Dataset& dataset, const Segments& segments, const Framing& framing,
                     int densest);

// The front end, followed by a network that takes its output, in integers or as floats.
Graph attach(Graph front_end, const Graph& network);

}  // namespace smidge
