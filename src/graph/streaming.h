// What an operator must remember to run one time step at a time. Time is the first axis.
#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

namespace smidge {

// Each output row needs the last `rows` input rows, and the next one needs `step` more.
struct History {
  int rows = 1;
  int step = 1;
  // An operator with a state of its own takes single rows, and its first `delay` outputs are dropped.
  int delay = 0;
  // Its state never forgets, so it starts afresh with each window, and overlapping windows cannot share it.
  bool restarts = false;

  bool operator==(const History&) const = default;
};

// Nothing, if an output row depends on where the window ends, or on padding.
std::optional<History> history_of(const Graph& graph, const Node& node);

// One node, or branches that share a history and are joined again.
struct Stage {
  std::span<const Node> nodes;
  History history;
};

// The first nodes, as far as they can be streamed when decisions are `hop` samples apart. They form a chain from the
// input, short of any output.
std::vector<Stage> streamed_stages(const Graph& graph, int hop);

// The samples between two output rows of the longest chain that overlapping windows can share at any hop.
int total_stride(const Graph& graph);

// Whether it works on a run of mel frames. Such a model is meant to be streamed, as a window of sound is larger than
// many a board's RAM.
bool is_for_sound(const Graph& graph);

// A graph of this stage alone, which turns its history into one output row.
Graph one_row_of(const Graph& graph, const Stage& stage);

}  // namespace smidge
