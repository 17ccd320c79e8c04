// The logs of some stations, on one grid of time.
#pragma once

#include "forecast/settings.h"

namespace smidge::forecast {

struct Station {
  std::string name;
  std::vector<int64_t> times;  // in periods. They rise, except where the station's clock was set back
  std::vector<float> values;   // [times, channels], NaN where missing

  // For each row, the one that was measured so many periods later, or -1.
  [[nodiscard]] std::vector<int64_t> rows_after(int horizon) const;
};

struct Logs {
  Texts channels;
  double period = 0;  // seconds, or 0 if unknown
  bool is_simulated = false;
  std::vector<Station> stations;

  [[nodiscard]] float at(const Station& station, size_t row, size_t channel) const {
    return station.values[row * channels.size() + channel];
  }
};

// Rows within one period are averaged.
Logs obtain_logs(const ForecastProject& project);

}  // namespace smidge::forecast
