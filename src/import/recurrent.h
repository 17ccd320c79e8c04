// A recurrent layer as other frameworks state it, with all their variants.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "import/builder.h"

namespace smidge::importing {

using Activation = std::function<Value(const Value&)>;

// One direction. Its constants are float32, with their gates in the order of Gru and Lstm.
struct RecurrentLayer {
  Operator op;                 // a Gru or an Lstm, or Tanh for a plain recurrent layer
  std::vector<Value> weights;  // the input's weights and bias, and the state's
  bool is_backward = false;

  // The variants, which neither operator has.
  std::optional<Value> hidden;  // the first states, as [batch, units]
  std::optional<Value> cell;
  std::vector<Activation> activations;  // of the gates, the candidate and the cell, if any is not the usual one
  std::vector<Value> peepholes;         // of the input, forget and output gates
  std::optional<float> sum_limit;       // on the input of each gate and candidate
  bool resets_first = false;            // a GRU's reset gate scales the state before its weights do
  bool gives_cell = false;
};

struct RecurrentResult {
  Value steps;   // [time, batch, units]
  Value hidden;  // [batch, units], after the last step that it ran
  Value cell;    // the same, if the layer gives it
};

// Over [time, batch, channels]. It is one operator for each sequence of the batch, unless it has a variant: then it is
// unrolled, which needs real numbers.
RecurrentResult add_recurrent(Builder& builder, const RecurrentLayer& layer, const Value& input);

// Fails unless `steps` steps of about `nodes` nodes each fit a graph. `reason` says why they have to be unrolled.
void check_unrolling(int64_t steps, int64_t nodes, const std::string& reason);

}  // namespace smidge::importing
