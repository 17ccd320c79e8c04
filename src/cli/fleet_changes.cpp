// The parts of smidge fleet that change what the nodes are, or are to run.
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/fleet.h"
#include "fleet/views.h"

namespace smidge::cli {
namespace {

struct AddOptions {
  Path folder;
  Texts names;
  fleet::Twin twin;
  std::optional<int> data_rate;
  std::optional<uint32_t> address;
  std::optional<uint32_t> slot_bytes;
  std::vector<Path> models;
  Path firmware;
  bool replaces = false;
};

void read_position(const std::string& text, fleet::Twin& twin) {
  const Texts parts = split(text, ", ");
  twin.latitude = parts.size() == 2 ? parse_number(parts[0]) : std::nullopt;
  twin.longitude = parts.size() == 2 ? parse_number(parts[1]) : std::nullopt;
  if (!(std::abs(twin.latitude.value_or(NAN)) <= 90 && std::abs(twin.longitude.value_or(NAN)) <= 180))
    fail("it must be a latitude and a longitude in degrees, such as 37.01,-6.51");
}

uint32_t in_whole_pages(double bytes) {
  constexpr double kPage = 4096;
  if (!(bytes >= 0 && bytes <= UINT32_MAX) || std::fmod(bytes, kPage) != 0) fail("it must be a multiple of 4,096");
  return static_cast<uint32_t>(bytes);
}

fleet::Twin twin_of(const AddOptions& options) {
  fleet::Twin twin = options.twin;
  fleet::Hardware& hardware = twin.hardware;
  twin.data_rate = options.data_rate.value_or(hardware.is_linux() ? link::kNoRadio : 2);
  if (twin.data_rate == link::kNoRadio && twin.multicast.empty()) twin.multicast = fleet::kEveryNode;
  if (hardware.is_linux()) {
    if (options.address || options.slot_bytes || !options.firmware.empty())
      throw UsageError("--slots, --slot-size and -o are for a microcontroller; give its --board");
    return twin;
  }
  if (!options.models.empty() && !options.address)
    throw UsageError("give --slots, the address in flash from which the fleet may use four times the --slot-size");
  hardware.address = options.address.value_or(0);
  hardware.slot_bytes = options.slot_bytes.value_or(64 << 10);
  const int64_t flash = find_board(hardware.board).flash;
  if (options.address && flash > 0 && 4 * int64_t{hardware.slot_bytes} > flash)
    fail("four slots of {} do not fit in {}; lower --slot-size", format_bytes(hardware.slot_bytes),
         format_bytes(flash));
  return twin;
}

void add_to_fleet(const AddOptions& options, Output& output) {
  std::vector<fleet::Twin> nodes(options.names.size(), twin_of(options));
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i].name = options.names[i];
  const Path firmware = options.firmware.empty() ? options.folder / "firmware" / nodes[0].name : options.firmware;
  if (!options.firmware.empty()) check_writable(firmware);
  fleet::Twins twins(options.folder, true);
  const FileSet files = add_nodes(twins, nodes, options.models, options.replaces);
  output.json = {{"added", nodes.size()}, {"key", options.folder / "signing.pub"}};
  output.text =
      fmt::format("Added {} to {}\n", nodes.size() == 1 ? nodes[0].name : with_commas(std::ssize(nodes)) + " nodes",
                  options.folder.string());
  if (files.empty()) return;
  write_files(firmware, files);
  output.json["firmware"] = firmware;
  output.text += fmt::format("Wrote fleet_node.h and its headers in {}\n", firmware.string());
  if (!options.models.empty())
    output.text += fmt::format("Program first_slot.bin at {:#010x}\n", nodes[0].hardware.address);
}

struct DeployOptions {
  Path folder;
  Path model;
  fleet::DeploySettings settings;
  bool is_dry = false;

  void declare(Command& command) {
    using Text = const std::string&;
    declare_fleet_folder(command, folder);
    command.repeated("--node", "NAME", "Only this node; it may be given again",
                     [this](Text name) { settings.nodes.push_back(name); });
    command.optional("--place", "N", "Which of a node's models (1)", [this](Text text) {
      settings.place = static_cast<int>(parse_whole(text, 1, link::kMostModels)) - 1;
    });
    command.optional("--loss", "SHARE", "The share of lost frames that the parity is to cover (0.1 by radio)",
                     [this](Text text) {
                       if ((settings.loss = parse_share(text)) > 0.8) fail("it may be at most 0.8");
                     });
    command.optional("--attempts", "N", "At each transfer (4)",
                     [this](Text text) { settings.attempts = static_cast<int>(parse_whole(text, 1, 20)); });
    command.flag("--dry-run", "Only state the cost", is_dry);
  }

  [[nodiscard]] fleet::Announcer announcer(Output& output) const {
    return [this, &output](const fleet::Deployment& deployment) {
      output.json = report_of(deployment);
      output.json["queued"] = !is_dry && !deployment.transfers.empty();
      output.text = to_text(summary_of(deployment));
      if (output.json["queued"])
        output.text += "smidge fleet serve sends it, and smidge fleet status shows how far it has got\n";
      return !is_dry;
    };
  }
};

}  // namespace

Action fleet_add(Command& command) {
  const auto options = std::make_shared<AddOptions>();
  using Text = const std::string&;
  fleet::Twin& twin = options->twin;
  command.repeated("NAME", "", "As in its topics: for ChirpStack its DevEUI, and for The Things Stack its device ID",
                   [options](Text name) { options->names.push_back(name); });
  declare_fleet_folder(command, options->folder);
  command.repeated("--model", "FILE", "What it starts with. A Linux node may have four",
                   [options](Text path) { options->models.emplace_back(path); });
  command.optional("--at", "LAT,LON", "Its position, in degrees", [&](Text text) { read_position(text, twin); });
  command.optional("--board", "BOARD", "linux (the default), or a microcontroller that smidge boards lists",
                   [&](Text name) {
                     if (lower_case(name) != fleet::kLinuxBoard) twin.hardware.board = find_board(name).name;
                   });
  command.optional("--slots", "ADDRESS", "Where a microcontroller's slots start in flash, such as 0x10080000",
                   [options](Text text) {
                     char* end = nullptr;
                     const auto address = static_cast<double>(std::strtoull(text.c_str(), &end, 0));
                     options->address = in_whole_pages(*end == '\0' && !text.empty() ? address : NAN);
                   });
  command.optional("--slot-size", "SIZE", "Of each slot (64 kB)", [options](Text text) {
    const int64_t bytes = parse_bytes(text);
    if (bytes < 4096 || bytes > 4 << 20) fail("it must be from 4 kB to 4 MB");
    options->slot_bytes = in_whole_pages(static_cast<double>(bytes));
  });
  command.optional("--data-rate", "DR", "EU868's, from 0 to 6 (2 for a microcontroller; a Linux node has no radio)",
                   [options](Text text) { options->data_rate = parse_data_rate(text); });
  command.optional("--multicast", "GROUP", "The multicast group that it is in",
                   [&](Text text) { fleet::check_link_name(twin.multicast = text); });
  command.optional("-o,--output", "DIR", "For a microcontroller's files (FLEET/firmware/NAME)",
                   store(options->firmware));
  command.flag("--replace", "Describe afresh a node that the fleet has; its reports stay", options->replaces);
  return [options](Output& output) { add_to_fleet(*options, output); };
}

Action fleet_deploy(Command& command) {
  const auto options = std::make_shared<DeployOptions>();
  command.required("MODEL", "", "A .smidge file", store(options->model));
  options->declare(command);
  command.optional("--first", "N", "How many nodes must take it before the rest get it (2)",
                   [options](const std::string& text) { options->settings.first = parse_whole(text, 0, 1'000'000); });
  return [options](Output& output) {
    fleet::Twins twins(options->folder, false);
    deploy(twins, options->model, options->settings, options->announcer(output));
  };
}

Action fleet_rollback(Command& command) {
  const auto options = std::make_shared<DeployOptions>();
  options->declare(command);
  return [options](Output& output) {
    fleet::Twins twins(options->folder, false);
    roll_back(twins, options->settings, options->announcer(output));
  };
}

}  // namespace smidge::cli
