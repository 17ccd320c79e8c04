#include <memory>
#include <nlohmann/json.hpp>

#include "base/interrupts.h"
#include "base/units.h"
#include "cli/fleet_options.h"
#include "data/clock_time.h"
#include "fleet/linux_node.h"
#include "fleet/private_broker.h"

namespace smidge::cli {
namespace {

struct NodeOptions {
  fleet::LinuxNodeSettings settings;
  BrokerOptions link;
  Path fleet_folder;
  Path key;
  std::string microphone;
  Path serial;
  Path file;
  int baud = 115'200;
  std::optional<double> start;
  std::optional<double> seconds;
};

fleet::LinuxNodeSettings settings_of(const NodeOptions& options) {
  fleet::LinuxNodeSettings settings = options.settings;
  if (settings.models.size() > link::kMostModels)
    throw UsageError(fmt::format("a node runs at most {} models", link::kMostModels));
  if ((options.microphone.empty() ? 0 : 1) + (options.serial.empty() ? 0 : 1) + (options.file.empty() ? 0 : 1) != 1)
    throw UsageError("give one of --microphone, --serial and --file");
  const std::optional<fleet::Broker> named = options.link.named();
  if (options.fleet_folder.empty() && (!named || options.key.empty()))
    throw UsageError("give --broker and --key, or --fleet if the fleet's folder is on this machine");
  settings.public_key =
      fleet::read_public_key(options.key.empty() ? options.fleet_folder / "signing.pub" : options.key);
  settings.broker = named ? *named : fleet::private_broker_of(options.fleet_folder);
  settings.network = options.link.network;
  if (settings.state.empty()) settings.state = "node-" + settings.name;
  return settings;
}

std::unique_ptr<fleet::Sensor> sensor_for(const NodeOptions& options, const fleet::NodeModel& model) {
  if (!options.settings.clips.empty() && model.model.graph.input().scale() != 0x1p-15F)
    throw UsageError("--clips is for models of sound");
  if (!options.file.empty()) return fleet::open_sensor_file(options.file, options.start, model);
  return options.serial.empty() ? fleet::open_microphone(options.microphone, model)
                                : fleet::open_serial_sensor(options.serial, options.baud, model);
}

void run_node(const NodeOptions& options, Output& output) {
  fleet::LinuxNode node(settings_of(options));
  const std::unique_ptr<fleet::Sensor> sensor = sensor_for(options, node.first_model());
  const InterruptGuard interrupts;
  LinkWatch watch;
  const double end = steady_seconds() + options.seconds.value_or(HUGE_VAL);
  bool is_hearing = true;
  try {
    while ((is_hearing || options.seconds) && steady_seconds() < end && !InterruptGuard::take()) {
      std::vector<fleet::SampleBlock> blocks;
      is_hearing = is_hearing && sensor->read(blocks);
      for (const fleet::SampleBlock& block : blocks) node.hear(block);
      if (!is_hearing) node.finish_hearing();
      node.talk(is_hearing ? 0 : 0.05);
      watch.look_at(node.client());
    }
  } catch (const Error&) {
    node.finish_hearing();
    throw;
  }
  node.finish_hearing();
  // It stays as long as the queue shrinks.
  constexpr double kPatience = 2;
  for (double until = steady_seconds() + kPatience; node.queued() > 0 && steady_seconds() < until;) {
    const int64_t before = node.queued();
    node.talk(0.02);
    watch.look_at(node.client());
    if (node.queued() < before) until = steady_seconds() + kPatience;
  }
  output.json = {{"reports", node.reports()}, {"queued", node.queued()}};
  output.text = fmt::format(
      "Made {} reports. {}\n", node.reports(),
      node.queued() == 0
          ? "The server has them all"
          : fmt::format("{} messages wait on disk until a server that knows this node confirms them", node.queued()));
}

}  // namespace

Action node_command(Command& command) {
  const auto options = std::make_shared<NodeOptions>();
  fleet::LinuxNodeSettings& settings = options->settings;
  using Text = const std::string&;
  command.repeated("MODEL", "", "The .smidge files that it was added to its fleet with",
                   [&](Text path) { settings.models.emplace_back(path); });
  command.required("--name", "NAME", "Its name in the fleet",
                   [&](Text text) { fleet::check_link_name(settings.name = text); });
  command.optional("--microphone", "DEVICE", "Listen to this ALSA device, such as default", store(options->microphone));
  command.optional("--serial", "PORT", "Read a line of numbers for each sample from this port", store(options->serial));
  command.optional("--baud", "N", "Of that port (115200)",
                   [options](Text text) { options->baud = static_cast<int>(parse_whole(text, 50, 4'000'000)); });
  command.optional("--file", "FILE", "Read this recording, and then stop", store(options->file));
  command.optional("--start", "TIME", "Of that recording in UTC, as 2025-04-01T20:00:00", [options](Text text) {
    const std::optional<ClockTime> time = parse_clock_time(text);
    if (!time || time->shown < 0 || time->shown > UINT32_MAX)
      fail("it must be a time such as 2025-04-01T20:00:00, from 1970 to 2105");
    options->start = time->shown;
  });
  command.optional("--seconds", "N", "Run for this long",
                   [options](Text text) { options->seconds = parse_seconds(text); });
  command.optional("--clips", "DIR", "Keep the sound of each detection, in a folder for each class",
                   store(settings.clips));
  command.optional("--state", "DIR", "For its queue and its updates (node-NAME)", store(settings.state));
  command.optional("--key", "FILE", "The fleet's signing.pub, without which it takes no update", store(options->key));
  command.optional("--fleet", "DIR", "Take the key and the private broker from this fleet",
                   store(options->fleet_folder));
  options->link.declare(command);
  return [options](Output& output) { run_node(*options, output); };
}

}  // namespace smidge::cli
