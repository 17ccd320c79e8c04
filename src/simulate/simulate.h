// Made-up recordings, for trying Smidge without a sensor.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/dataset.h"

namespace smidge {

struct SimulationSettings {
  std::string name;
  uint64_t seed = 1;
  int recordings = 12;  // of each class
  double seconds = 20;  // in each recording
  double noise = 1;     // times the sensor's usual noise
};

struct Simulation {
  double rate = 0;
  std::string units;
  std::vector<Recording> recordings;  // with paths such as "walk/03.csv"
  std::vector<LabelRow> labels;
};

std::vector<std::string> simulator_names();
Simulation simulate(const SimulationSettings& settings);

// A folder for each class, as CSV.
FileSet files_of(const Simulation& simulation);

// The nearest reading of a 16-bit sensor.
float as_count(double value);

// A wrist-worn accelerometer and gyroscope: idle, walk, run, wave and shake.
Simulation simulate_motion(const SimulationSettings& settings);

// An accelerometer, a gyroscope and a magnetometer on a peristaltic pump: stopped, or running with a new or an old
// cassette. Training, validation and test data come from different cassettes.
Simulation simulate_pump(const SimulationSettings& settings);

}  // namespace smidge
