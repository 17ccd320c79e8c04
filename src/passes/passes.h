// Rewrites that make a graph cheaper. An integer graph keeps its exact results; a float one, its results but for
// rounding. Each pass is one file, and simplify.cpp lists them.
#pragma once

#include <functional>
#include <string_view>

#include "graph/graph.h"

namespace smidge {

using PassObserver = std::function<void(std::string_view pass, const Graph& after)>;

// Runs every pass in order.
Graph simplify(Graph graph, const PassObserver& observe = {});

namespace passes {

// Nodes that read only constants become constants.
void fold_constants(Graph& graph);

// Float arithmetic with a constant for each channel becomes a gain and an offset.
void find_scales(Graph& graph);

// Padding with zeros goes into the convolution after it.
void fuse_padding(Graph& graph);

// A slice or transposition of values that were themselves only moved takes them from where they were computed.
void fold_moves(Graph& graph);

// A recurrent layer of which only one step is read stops at that step, and stores no other.
void keep_last_steps(Graph& graph);

// A dense layer takes its input in the order in which it lies, with its weights reordered to match.
void fold_transposes(Graph& graph);

// Integer channels that are provably constant, or that no weight reads, go with all the work that makes them.
void remove_dead_channels(Graph& graph);

// A grouped convolution becomes a plain one for each group, since only those have tuned kernels.
void split_groups(Graph& graph);

// Dropout goes, and batch norm becomes a gain and an offset.
void end_training(Graph& graph);

// A gain and offset after a float convolution or dense layer go into its weights and bias.
void fold_scales(Graph& graph);

// ReLU and its kin go into the layer before them.
void fuse_activations(Graph& graph);

// Nodes and constants that no output depends on go.
void remove_unused(Graph& graph);

}  // namespace passes
}  // namespace smidge
