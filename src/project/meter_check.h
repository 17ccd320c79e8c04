// Holds a model's meter against the offline fit of the same samples, and reports that with its cost.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/harmonics.h"
#include "data/dataset.h"
#include "device/metering.h"

namespace smidge {

struct CheckedReading {
  WaveReading reading;
  HarmonicFit fit;  // of the span that ends with the reading, in hertz; it has no amplitudes if none was made
};

// On samples with no gap. Fits are at least a quarter of a span apart.
std::vector<CheckedReading> check_readings(const Model& model, std::span<const float> samples);

// The errors are medians. Those of the amplitude and the mean are shares of the fit's amplitude.
struct Agreement {
  int64_t readings = 0;
  double frequency_error = 0;
  double close_share = 0;  // of the frequencies, within 5 %
  double amplitude_error = 0;
  double mean_error = 0;
};
Agreement agreement_of(const std::vector<CheckedReading>& readings);

// Either part is missing if it was not measured, and both if the model has no meter.
struct MeterCheck {
  Board board;
  std::optional<MeterCost> cost;
  Agreement agreement;

  // Under the key "meter", and as lines of a summary.
  void add_to(nlohmann::ordered_json& report) const;
  void add_to(std::vector<std::pair<std::string, std::string>>& summary) const;
};

// On made-up waves. Both fail if the meter does not fit the board or the budget.
MeterCheck check_meter(const Model& model, const Firmware& firmware);
// On the test data, with the meter started afresh wherever that breaks off.
MeterCheck check_meter(const Model& model, const Firmware& firmware, const Budget& budget, const Dataset& dataset,
                       const Segments& test);

}  // namespace smidge
