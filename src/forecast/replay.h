// A station's log played to the learner, which forecasts each row before it has seen the next.
#pragma once

#include "forecast/learner.h"

namespace smidge::forecast {

// [rows, outputs], in the log's units. NaN where there is none.
using Forecasts = std::vector<float>;

struct Replay {
  Forecasts forecasts;
  std::vector<int16_t> inputs;  // [rows, inputs], as the learner scaled them
  State before_test;
  State last;
};

// From the row `first`. The test starts at the row `tested`.
Replay replay(const Learner& learner, const Station& station, size_t first, size_t tested);

// The same learner in real numbers, from untrained weights.
Forecasts replay_in_reals(const Learner& learner, const Station& station);

}  // namespace smidge::forecast
