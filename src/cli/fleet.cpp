// smidge fleet, and its parts that keep running: the server and the simulation.
#include "cli/fleet.h"

#include <memory>
#include <nlohmann/json.hpp>

#include "base/interrupts.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/demonstration.h"
#include "fleet/private_broker.h"
#include "fleet/sensors.h"
#include "fleet/views.h"

namespace smidge::cli {
namespace {

struct ServeOptions {
  Path folder;
  BrokerOptions link;
  double seconds = HUGE_VAL;
};

void serve(const ServeOptions& options, Output& output) {
  const std::optional<fleet::Broker> named = options.link.named();
  if (options.link.network.kind != fleet::NetworkKind::kDirect &&
      (!named || options.link.network.application == fleet::Network().application))
    throw UsageError("a network server needs its --broker, and the --application that the nodes belong to");
  const InterruptGuard interrupts;
  const fleet::FolderLock lock(options.folder, "server");
  fleet::Twins twins(options.folder, true);
  std::optional<fleet::PrivateBroker> own_broker;
  if (!named) own_broker.emplace(options.folder);
  const fleet::Broker broker = named ? *named : fleet::private_broker_of(options.folder);
  fleet::Server server(twins, broker, options.link.network);
  fmt::print(stderr, "Serving {} through {}\n", options.folder.string(), broker.address());
  LinkWatch watch;
  size_t messages = 0;
  for (const double end = steady_seconds() + options.seconds; steady_seconds() < end && !InterruptGuard::take();) {
    constexpr double kLongestWait = 0.1;
    const double wait =
        server.client().is_ready() ? server.next_due().value_or(HUGE_VAL) - steady_seconds() : kLongestWait;
    messages += server.receive(std::clamp(wait, 0.0, kLongestWait), static_cast<int64_t>(fleet::seconds_since_1970()));
    server.send(steady_seconds());
    watch.look_at(server.client());
    if (own_broker && !server.client().is_ready()) own_broker->revive();
  }
  output.json = {{"messages", messages}};
  output.text = fmt::format("Took {} messages\n", with_commas(static_cast<int64_t>(messages)));
}

void simulate_fleet(fleet::DemonstrationSettings settings, std::optional<double> parity, Output& output) {
  if (settings.model.empty() != settings.update.empty()) throw UsageError("give both --model and --update, or neither");
  const TemporaryFolder scratch;
  const bool is_kept = !settings.folder.empty();
  if (!is_kept) settings.folder = scratch.path();
  settings.deployment.loss = parity.value_or(settings.loss);
  const fleet::Demonstration result =
      demonstrate(settings, [](const std::string& stage) { fmt::print(stderr, "{}\n", stage); });
  fleet::Twins twins(settings.folder, false);
  const Json status = fleet::status_of(twins);
  const size_t events = write_csv(twins, fleet::Subject::kEvents, {}, [](std::string_view) {});
  const fleet::RadioTotals& radio = result.radio;
  output.json = {{"simulated", true},
                 {"nodes", result.nodes},
                 {"nodes_updated", result.nodes_updated},
                 {"update_bytes", result.plan.most_bytes()},
                 {"airtime_seconds", radio.gateway_airtime},
                 {"elapsed_seconds", result.update_seconds},
                 {"plan", report_of(result.plan)},
                 {"air_sensors", result.air_sensors},
                 {"detections_made", result.detections_made},
                 {"events", events},
                 {"air_samples", result.air_samples},
                 {"frames", {{"up", radio.uplinks}, {"down", radio.downlinks}, {"lost", radio.lost}}},
                 {"stack_bytes", result.stack_bytes},
                 {"status", status}};
  Summary lines = {
      {"Simulated",
       fmt::format("{} listening nodes on the emulated {}, and {} air sensors, at DR{} with {} of frames lost",
                   result.nodes, settings.board, result.air_sensors, settings.data_rate, percent(settings.loss))}};
  for (const auto& line : summary_of(result.plan)) lines.push_back(line);
  lines.emplace_back(
      "Updated", fmt::format("{} of {} nodes, in {} on the air and {} in all", result.nodes_updated, result.nodes,
                             fleet::duration_text(radio.gateway_airtime), fleet::duration_text(result.update_seconds)));
  for (const Json& node : status["nodes"]) {
    if (!node["problem"].get<std::string>().empty())
      lines.emplace_back("", fmt::format("{} runs its old model: {}", node["node"].get<std::string>(),
                                         node["problem"].get<std::string>()));
  }
  lines.emplace_back("Heard", fmt::format("{} of {} detections reached the server, and make {} events",
                                          status["detections"].get<int64_t>(), result.detections_made, events));
  lines.emplace_back("Air", fmt::format("{} readings with their forecasts reached it, of {} measured",
                                        status["readings"].get<int64_t>(), result.air_samples));
  if (is_kept)
    lines.emplace_back("Wrote",
                       fmt::format("the fleet in {0}; try smidge fleet status --fleet {0}", settings.folder.string()));
  output.text = to_text(lines);
}

}  // namespace

void declare_fleet_folder(Command& command, Path& folder) {
  folder = "fleet";
  command.optional("--fleet", "DIR", "The fleet's folder (fleet)", store(folder));
}

int parse_data_rate(const std::string& text) {
  return static_cast<int>(
      parse_whole(lower_case(text).starts_with("dr") ? text.substr(2) : text, 0, link::kFastestDataRate));
}

Action fleet_serve(Command& command) {
  const auto options = std::make_shared<ServeOptions>();
  declare_fleet_folder(command, options->folder);
  options->link.declare(command);
  command.optional("--network", "KIND", "direct (the default), chirpstack or things-stack",
                   [options](const std::string& text) {
                     options->link.network.kind = choose(text, fleet::NetworkKind::kThingsStack, "network");
                   });
  command.optional("--seconds", "N", "Stop after this long",
                   [options](const std::string& text) { options->seconds = parse_seconds(text); });
  return [options](Output& output) { serve(*options, output); };
}

Action fleet_simulate(Command& command) {
  const auto options = std::make_shared<std::pair<fleet::DemonstrationSettings, std::optional<double>>>();
  fleet::DemonstrationSettings& settings = options->first;
  using Text = const std::string&;
  command.optional("-o,--output", "DIR", "Keep the fleet in this new folder", store(settings.folder));
  command.optional("--loss", "SHARE", "Of frames, each way (0.1)",
                   [&](Text text) { settings.loss = parse_share(text); });
  command.optional("--parity", "SHARE", "The loss that the parity is to cover, if that differs",
                   [options](Text text) { options->second = parse_share(text); });
  command.optional("--attempts", "N", "At a transfer (4)",
                   [&](Text text) { settings.deployment.attempts = static_cast<int>(parse_whole(text, 1, 20)); });
  command.optional("--data-rate", "DR", "EU868's, from 0 to 6 (2, which is about 1 kbit/s)",
                   [&](Text text) { settings.data_rate = parse_data_rate(text); });
  command.optional("--board", "BOARD", "Of the listening nodes (rp2040)",
                   [&](Text text) { settings.board = find_board(text).name; });
  command.optional("--model", "FILE", "What they start with, in place of one trained on simulated calls",
                   store(settings.model));
  command.optional("--update", "FILE", "What they are sent", store(settings.update));
  command.optional("--seed", "N", "The same seed gives the same run (1)",
                   [&](Text text) { settings.seed = parse_whole(text, 0, INT64_MAX - 1); });
  return [options](Output& output) { simulate_fleet(options->first, options->second, output); };
}

Action fleet_command(Command& command) {
  return command.one_of("fleet command",
                        {{"add", "Add nodes, and write what their firmware needs", fleet_add},
                         {"serve", "Keep the twins up to date, and send their updates", fleet_serve},
                         {"status", "Show each node's model and health", fleet_status},
                         {"deploy", "Sign a new model, state its cost, and queue it", fleet_deploy},
                         {"rollback", "Take a deployment back", fleet_rollback},
                         {"export", "Write detections, events, readings or nodes as CSV or GeoJSON", fleet_export},
                         {"twin", "Run a recording as a node would", fleet_twin},
                         {"simulate", "Run a simulated fleet through one update", fleet_simulate}});
}

}  // namespace smidge::cli
