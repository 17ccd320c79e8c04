#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"

namespace smidge::cli {
namespace {

Action declare_simulator(const Simulator& simulator, Command& command) {
  struct Options {
    SimulationSettings settings;
    Path folder;
  };
  const auto options = std::make_shared<Options>();
  SimulationSettings& settings = options->settings;
  settings.name = simulator.name;
  command.required("-o,--output", "DIR", "Where to write the recordings", store(options->folder));
  for (const SimulatorKey& key : simulator.keys) {
    std::string option = "--" + key.name;
    std::ranges::replace(option, '_', '-');
    command.optional(option, key.choices.empty() ? "N" : "NAME", key.described(),
                     [&](const std::string& text) { settings.given[key.name] = key.parse(text); });
  }
  command.optional("--seed", "N", "The same seed gives the same recordings (1)",
                   [&](const std::string& text) { settings.seed = parse_whole(text, 0, INT64_MAX); });
  return [options](Output& output) {
    const Simulation simulation = simulate(options->settings);
    write_files(options->folder, files_of(simulation));
    output.json = {{"simulated", true},
                   {"recordings", simulation.recordings.size()},
                   {"rate", simulation.rate},
                   {"units", simulation.units}};
    output.text =
        fmt::format("Wrote {} simulated recordings{} to {}\n", simulation.recordings.size(),
                    simulation.rate > 0 ? fmt::format(" at {} Hz", simulation.rate) : "", options->folder.string());
  };
}

}  // namespace

Action simulate_command(Command& command) {
  std::vector<Subcommand> simulators;
  for (const Simulator& simulator : all_simulators()) {
    simulators.push_back(
        {simulator.name, simulator.help, [&simulator](Command& own) { return declare_simulator(simulator, own); }});
  }
  return command.one_of("simulator", simulators);
}

}  // namespace smidge::cli
