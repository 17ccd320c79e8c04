// The gates of one time step of a batch, built once for each instruction set (runtime/nn/recurrent.h has the
// equations).
#pragma once

#include "train/math.h"

namespace smidge::training {

// Arrays are [rows, gates, units] or [rows, units]. All may be read kSlack floats past their ends.
struct GateStep {
  int rows;
  int units;
  float* gates;         // the input's sums, which become the gates, and going back the gradients of those sums
  float* state_sums;    // GRU: the state's sums, and going back their gradients. LSTM adds them to the gates instead
  const float* before;  // the hidden state for a GRU, the cells for an LSTM
  float* cells;         // LSTM only
  float* hidden;
  // Going back, these hold the gradients of this step's results, and get what reaches the step before directly.
  float* hidden_gradients;
  float* cell_gradients;
};

struct RecurrentMath {
  void (*gru)(const GateStep& step);
  void (*gru_backward)(const GateStep& step);
  void (*lstm)(const GateStep& step);
  void (*lstm_backward)(const GateStep& step);
};

SMIDGE_DISPATCH(RecurrentMath, recurrent_math)

}  // namespace smidge::training
