#include "simulate/simulate.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "base/error.h"
#include "base/words.h"

namespace smidge {
namespace {

using Simulator = Simulation (*)(const SimulationSettings&);

std::map<std::string, Simulator> simulators() { return {{"motion", simulate_motion}, {"pump", simulate_pump}}; }

}  // namespace

std::vector<std::string> simulator_names() { return keys_of(simulators()); }

Simulation simulate(const SimulationSettings& settings) {
  if (!simulators().contains(settings.name)) {
    fail("there is no simulator '{}'; choose from {}", settings.name, fmt::join(simulator_names(), ", "));
  }
  if (settings.recordings < 1 || !(settings.seconds >= 1 && settings.recordings * settings.seconds <= 1e5) ||
      !(settings.noise >= 0 && settings.noise <= 1e4)) {
    fail("a simulation takes at least one recording of 1 s, at most 100,000 s for a class, and noise from 0 to 10,000");
  }
  return simulators().at(settings.name)(settings);
}

// Through an integer, so that there is no -0.
float as_count(double value) { return static_cast<float>(std::lround(std::clamp(value, -32768.0, 32767.0))); }

FileSet files_of(const Simulation& simulation) {
  FileSet files;
  for (const Recording& recording : simulation.recordings) {
    std::string& text = files[recording.path] = fmt::format("{}\n", fmt::join(recording.channel_names, ","));
    for (auto row = recording.samples.begin(); row != recording.samples.end(); row += recording.channels) {
      fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(row, row + recording.channels, ","));
    }
  }
  return files;
}

}  // namespace smidge
