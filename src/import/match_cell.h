// Finds out whether a graph is one step of a GRU or an LSTM, by what it computes, however it is written.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace smidge::importing {

struct MatchedCell {
  Operator op;
  std::vector<Tensor> weights;  // the operator's four constants
  size_t hidden;                // which state is which; a GRU's cell is its hidden state
  size_t cell;
  std::vector<bool> is_hidden;  // by output: it is the new hidden state
};

// The graph's first inputs and outputs are the old and the new values of `states` states, and its last input is the
// step's row of the sequence. A state that the graph does not read is only written.
std::optional<MatchedCell> match_cell(const Graph& step, size_t states);

}  // namespace smidge::importing
