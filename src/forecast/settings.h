// A project whose task is to forecast (docs/forecasts.md).
#pragma once

#include <map>
#include <optional>

#include "project/project.h"

namespace smidge::forecast {

// Of a Project it uses the data, the target, and the seed.
struct ForecastProject : Project {
  // [model]. Lengths are as written, since the logs may be needed to count their samples.
  Texts targets;
  Texts horizons = {"1", "6", "24"};
  std::optional<Texts> cycles;
  std::optional<std::vector<std::pair<std::string, Texts>>> changes;
  std::map<std::string, double> steps;
  double period = 0;  // seconds; 0 for that of the logs
  int neurons = 16;
  int segments = 64;
  bool unequal = false;
  std::optional<bool> proportional;

  // [train]
  double learning_rate = 0.015;
  int epochs = 2;

  // [split]
  std::optional<double> test_from;  // seconds since 1970
};

bool is_forecast_project(const SettingValue& root);
bool is_forecast_project(const Path& file);
ForecastProject read_forecast_project(const Path& file);

}  // namespace smidge::forecast
