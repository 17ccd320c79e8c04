#include "studio/studio.h"

#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"

namespace smidge::cli {

Action studio_command(Command& command) {
  const auto settings = std::make_shared<studio::StudioSettings>(studio::StudioSettings{"."});
  command.optional("FOLDER", "", "Of a project, or of recordings (.). The studio reaches nothing outside it",
                   store(settings->folder));
  command.optional(
      "--port", "N", "On this machine's loopback address (any that is free)",
      [settings](const std::string& text) { settings->port = static_cast<int>(parse_whole(text, 0, 65'535)); });
  command.repeated("--serial", "PORT", "Offer this port on the bench, beside those named ttyACM and ttyUSB",
                   [settings](const std::string& port) { settings->serial_ports.emplace_back(port); });
  return [settings](Output& output) {
    studio::serve(*settings, [&](const std::string& link) {
      fmt::print("{}\n", output.as_json
                             ? json_text({{"url", link}})
                             : "Open this link in your browser. Ctrl-C ends the studio.\n\n    " + link + "\n");
      std::fflush(stdout);
    });
    output.in_pieces = [](const Writer&) {};
  };
}

}  // namespace smidge::cli
