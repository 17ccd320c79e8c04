// The [data] and [split] tables of a project file, and the dataset that they describe (docs/data.md).
#pragma once

#include <optional>
#include <string>

#include "base/settings.h"
#include "data/split.h"
#include "graph/model.h"
#include "simulate/simulate.h"

namespace smidge {

struct DataSettings {
  Path path;
  std::optional<SimulationSettings> simulation;  // used if there is no path
  ReadSettings reading;
  double rate = 0;  // of the dataset, once it has been obtained; 0 if unknown. A given rate is in `reading`
  std::optional<std::string> window;
  std::optional<std::string> hop;
  std::optional<double> overlap;
  std::string units;
  std::optional<AntennaArray> array;

  SplitSettings split;
  int folds = 0;
};

// Relative paths start at `folder`.
void read_data_table(const SettingValue& table, const Path& folder, DataSettings& data);
void read_split_table(const SettingValue& table, DataSettings& data);
void write_data_tables(const DataSettings& data, const Path& folder, SettingsWriter& out);

// Reads or simulates it, and fills in the rate and whatever else was left open.
Dataset obtain_dataset(DataSettings& data, Task task, bool needs_labels = true);

// What a model keeps of its data, and the settings that then read new recordings in the same way and at its rate.
Signal describe_signal(const DataSettings& data, const Dataset& dataset, int hop);
ReadSettings reading_of(const Signal& signal);

}  // namespace smidge
