// A learner as a project and its logs decide it, and its running on the host.
#pragma once

#include "forecast/logs.h"
#include "forecast/segments.h"
#include "learn/forecaster.h"

namespace smidge::forecast {

using State = std::vector<int32_t>;

struct Learner {
  Texts channels;
  std::vector<double> steps;  // what one count of each channel stands for
  double period = 0;
  std::vector<learn::Input> inputs;
  std::vector<uint32_t> cycles;
  std::vector<learn::Output> outputs;  // by target, and then by horizon
  int neurons = 0;
  FittedTable table;
  uint32_t seed = 1;
  State trained;  // the learned words to start from, or none

  [[nodiscard]] learn::Forecaster view() const;
  [[nodiscard]] State start() const;
  // As the firmware takes them: whole counts, held to 16 bits.
  [[nodiscard]] std::vector<int16_t> readings_of(const Station& station) const;
  [[nodiscard]] std::string length_text(int samples) const;
};

Learner design_learner(const ForecastProject& project, const Logs& logs);

// One step on the host, of the very code that a device runs.
void push_row(const Learner& learner, State& state, int64_t time, const int16_t* readings);

inline learn::Head<int32_t>& head_of(const learn::Forecaster& forecaster, State& state, size_t output) {
  return learn::part_at<learn::Head>(state.data() + forecaster.head_at(static_cast<int32_t>(output)));
}

}  // namespace smidge::forecast
