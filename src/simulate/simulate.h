// Made-up recordings, for trying Smidge without a sensor.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/angles.h"
#include "data/dataset.h"

namespace smidge {

// One setting of a simulator: a key of `simulate = { ... }`, and with dashes an option of `smidge simulate NAME`.
struct SimulatorKey {
  std::string name;
  std::string help;
  double usual = 0;
  double low = 0;
  double high = 0;
  bool is_whole = false;
  Texts choices;  // if there are any, a value is a position among them

  // Fails with the range or the choices.
  [[nodiscard]] double parse(const std::string& text) const;
  // The help, with the default and any choices.
  [[nodiscard]] std::string described() const;
};

SimulatorKey number_key(std::string name, double usual, double low, double high, std::string help);
SimulatorKey count_key(std::string name, int usual, int low, int high, std::string help);
// The first choice is the default.
SimulatorKey choice_key(std::string name, Texts choices, std::string help);

struct SimulationSettings {
  std::string name;
  uint64_t seed = 1;
  std::map<std::string, double> given;  // a key that is not here has its default

  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] int count(const std::string& key) const { return static_cast<int>(number(key)); }
  [[nodiscard]] const std::string& choice(const std::string& key) const;
};

struct Simulation {
  double rate = 0;
  std::string units;
  std::vector<Recording> recordings;  // with paths such as "walk/03.csv"
  std::vector<LabelRow> labels;
  std::string (*encode)(const Recording&) = nullptr;  // the bytes of a recording's file, if it is not CSV
  std::optional<AntennaArray> array;
  FileSet other_files;  // written beside the recordings
};

struct Simulator {
  std::string name;
  std::string help;
  std::vector<SimulatorKey> keys;  // all have a seed as well
  Simulation (*run)(const SimulationSettings&) = nullptr;
};

const std::vector<Simulator>& all_simulators();
const Simulator& find_simulator(const std::string& name);
Simulation simulate(const SimulationSettings& settings);

// The recordings, and a labels.csv if their folders' names do not say all that the labels do.
FileSet files_of(const Simulation& simulation);

// For a simulator to call before it starts: fails if so many values are too many to hold. `keys` would lower them.
void check_simulation_size(double values, std::string_view keys);

// recordings, seconds and noise, for a sensor that is recorded several times for each class.
std::vector<SimulatorKey> sensor_keys();

// The nearest reading of a 16-bit sensor.
float as_count(double value);

// Each is in a file of its own, and listed in simulate.cpp.
Simulator array_simulator();
Simulator calls_simulator();
Simulator motion_simulator();
Simulator pump_simulator();
Simulator waves_simulator();

}  // namespace smidge
