#include "simulate/simulate.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <stdexcept>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/label_files.h"
#include "simulate/air.h"

namespace smidge {
namespace {

const SimulatorKey& key_of(const std::string& simulator, const std::string& name) {
  const std::vector<SimulatorKey>& keys = find_simulator(simulator).keys;
  const auto found = std::ranges::find(keys, name, &SimulatorKey::name);
  if (found == keys.end()) throw std::logic_error(fmt::format("the simulator {} declares no key {}", simulator, name));
  return *found;
}

std::string csv_of(const Recording& recording) {
  std::string text = fmt::format("{}\n", fmt::join(recording.channel_names, ","));
  for (auto row = recording.samples.begin(); row != recording.samples.end(); row += recording.channels) {
    fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(row, row + recording.channels, ","));
  }
  return text;
}

bool is_told_by_folder(const LabelRow& row) {
  return !row.start && row.group.empty() && row.label == row.file.parent_path().filename();
}

}  // namespace

const std::vector<Simulator>& all_simulators() {
  static const std::vector<Simulator> simulators = {
      air_simulator(), array_simulator(), calls_simulator(), motion_simulator(), pump_simulator(), waves_simulator(),
  };
  return simulators;
}

double SimulatorKey::parse(const std::string& text) const {
  if (!choices.empty()) return static_cast<double>(choose(text, choices, name));
  const std::optional<double> value = parse_number(text);
  if (!value || !(*value >= low && *value <= high) || (is_whole && *value != std::floor(*value)))
    fail("'{}' is not a {}number from {} to {}", text, is_whole ? "whole " : "", low, high);
  return *value;
}

std::string SimulatorKey::described() const {
  if (choices.empty()) return fmt::format("{} ({})", help, usual);
  return fmt::format("{}: {} (the default), {}", help, choices[0], fmt::join(choices.begin() + 1, choices.end(), ", "));
}

SimulatorKey number_key(std::string name, double usual, double low, double high, std::string help) {
  return {std::move(name), std::move(help), usual, low, high, false, {}};
}

SimulatorKey count_key(std::string name, int usual, int low, int high, std::string help) {
  SimulatorKey key = number_key(std::move(name), usual, low, high, std::move(help));
  key.is_whole = true;
  return key;
}

SimulatorKey choice_key(std::string name, Texts choices, std::string help) {
  return {std::move(name), std::move(help), 0, 0, 0, true, std::move(choices)};
}

double SimulationSettings::number(const std::string& key) const {
  return given.contains(key) ? given.at(key) : key_of(name, key).usual;
}

const std::string& SimulationSettings::choice(const std::string& key) const {
  return key_of(name, key).choices.at(count(key));
}

const Simulator& find_simulator(const std::string& name) {
  const std::vector<Simulator>& all = all_simulators();
  if (const auto found = std::ranges::find(all, name, &Simulator::name); found != all.end()) return *found;
  Texts names;
  for (const Simulator& simulator : all) names.push_back(simulator.name);
  return all[choose(name, names, "simulator")];
}

Simulation simulate(const SimulationSettings& settings) { return find_simulator(settings.name).run(settings); }

void check_simulation_size(double values, std::string_view keys) {
  constexpr int64_t kBytesForValue = 32;  // as a number and as text, in half of the free memory
  const int64_t most = std::min(int64_t{1} << 29, free_memory() / kBytesForValue);
  if (values > static_cast<double>(most))
    fail("the simulation would hold {:.3g} values, and may hold {}; lower {}", values, with_commas(most), keys);
}

std::vector<SimulatorKey> sensor_keys() {
  return {count_key("recordings", 12, 1, 100'000, "Recordings of each class"),
          number_key("seconds", 20, 1, 100'000, "In each recording"),
          number_key("noise", 1, 0, 10'000, "Times the sensor's usual noise")};
}

// Through an integer, so that there is no -0.
float as_count(double value) { return static_cast<float>(std::lround(std::clamp(value, -32768.0, 32767.0))); }

FileSet files_of(const Simulation& simulation) {
  FileSet files = simulation.other_files;
  const auto encode = simulation.encode != nullptr ? simulation.encode : csv_of;
  for (const Recording& recording : simulation.recordings) files[recording.path] = encode(recording);
  if (!std::ranges::all_of(simulation.labels, is_told_by_folder))
    files.try_emplace("labels.csv", label_table_text(simulation.labels, "", {}));
  return files;
}

}  // namespace smidge
