// What a host can fit to the rows before the test: ridge regression, and weights for the learner to start from.
#pragma once

#include <span>

#include "forecast/replay.h"

namespace smidge::forecast {

// A row's scaled inputs, with its reading and the one at the horizon, in the log's units.
struct Example {
  const int16_t* inputs;
  float reading;
  float label;
};

// Of the change over the horizon.
class Ridge {
 public:
  Ridge(std::span<const Example> examples, int inputs);
  [[nodiscard]] float forecast(const int16_t* inputs, float reading) const;

 private:
  std::vector<double> weights_;  // the last is the bias
};

// The learned words after the learner's own step has passed over each output's examples, shuffled. The scaling of
// inputs is that of `scaled_by`, a state that has seen a station.
State train_on_host(const Learner& learner, const std::vector<std::vector<Example>>& examples, const State& scaled_by,
                    int epochs);

}  // namespace smidge::forecast
