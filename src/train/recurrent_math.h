// The gates of one time step of a batch, built once for each instruction set (runtime/nn/recurrent.h has the
// equations).
#pragma once

#include "train/math.h"

namespace smidge::training {

// Values for each example of a batch, which may lie within longer rows.
struct Rows {
  float* first = nullptr;
  size_t stride = 0;

  [[nodiscard]] float* operator[](int row) const { return first + row * stride; }
};

// For each unit, an LSTM's four gates; or a GRU's first two, the state's sum for its candidate, and the candidate.
constexpr int kKeptGates = 4;

// A row is [units] or [gates, units]. All may be read kSlack floats past their ends.
struct GateStep {
  int rows;
  int units;
  Rows sums;        // of a GRU's input. Going back, they get their gradients, or those of all an LSTM's sums
  Rows state_sums;  // going back, they get the gradients of the sums of a GRU's state
  Rows gates;       // kept for the way back. Going forward, the sums that have the state in them lie here
  Rows before;      // the hidden state for a GRU, the cells for an LSTM
  Rows cells;       // LSTM only
  Rows hidden;
  Rows output;  // if the step has one: it gets the hidden state too, and going back it gives gradients
  // Going back, these hold what the step after passed on, and get what reaches the step before without a product.
  Rows hidden_gradients;
  Rows cell_gradients;
};

struct RecurrentMath {
  void (*copy)(int rows, int count, Rows from, Rows to);
  void (*gru)(const GateStep& step);
  void (*gru_backward)(const GateStep& step);
  void (*lstm)(const GateStep& step);
  void (*lstm_backward)(const GateStep& step);
};

SMIDGE_DISPATCH(RecurrentMath, recurrent_math)

}  // namespace smidge::training
