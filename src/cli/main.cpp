#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"

namespace smidge::cli {
namespace {

struct CommandEntry {
  const char* name;
  const char* help;
  Action (*declare)(Command&);
};

constexpr std::array kCommands = {
    CommandEntry{"build", "Train a model on recordings, and make verified firmware of it", build_command},
    CommandEntry{"search", "Try many models, and recommend the best that fits a board", search_command},
    CommandEntry{"compile", "Write a model as source files for a board or core", compile_command},
    CommandEntry{"run", "Run a model on a recording, or on cases in a .npy file", run_command},
    CommandEntry{"eval", "Score a model on labelled recordings", eval_command},
    CommandEntry{"profile", "Measure a model's cycles, RAM and flash on the emulator", profile_command},
    CommandEntry{"inspect", "Describe a recording, a folder of them, or a model", inspect_command},
    CommandEntry{"record", "Save a labelled recording from a serial port", record_command},
    CommandEntry{"features", "Compute filters and features of a recording, as a device would", features_command},
    CommandEntry{"simulate", "Write simulated recordings", simulate_command},
    CommandEntry{"boards", "List the boards and cores", boards_command},
};

class Cli11Command : public Command {
 public:
  explicit Cli11Command(CLI::App& app) : app_(app) {}

  void required(const std::string& name, const std::string& value, const std::string& help, Setter set) override {
    add(name, value, help, std::move(set))->required();
  }
  void optional(const std::string& name, const std::string& value, const std::string& help, Setter set) override {
    add(name, value, help, std::move(set));
  }
  void repeated(const std::string& name, const std::string& value, const std::string& help, Setter set) override {
    add(name, value, help, std::move(set))
        ->expected(1, -1)
        ->take_all()
        ->allow_extra_args(name[0] != '-')
        ->required(name[0] != '-');
  }
  void flag(const std::string& name, const std::string& help, bool& is_set) override {
    app_.add_flag(name, is_set, help);
  }

 private:
  CLI::Option* add(const std::string& name, const std::string& value, const std::string& help, Setter set) {
    const auto set_each = [name, set = std::move(set)](const CLI::results_t& texts) {
      try {
        std::ranges::for_each(texts, set);
      } catch (const Error& error) {
        throw UsageError(fmt::format("{}: {}", name, error.what()));
      }
      return true;
    };
    return app_.add_option(name, set_each, help)->type_name(value);
  }

  CLI::App& app_;
};

int report_failure(const std::string& message, int status, bool as_json) {
  fmt::print(stderr, "smidge: {}\n", message);
  if (as_json) fmt::print("{}\n", json_text(Json{{"error", message}}));
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Smidge turns sensor recordings into verified microcontroller firmware.", "smidge");
  app.set_version_flag("--version", "smidge " SMIDGE_VERSION);
  app.require_subcommand(1);
  std::map<CLI::App*, Action> actions;
  std::vector<std::string> names;
  for (const CommandEntry& entry : kCommands) {
    CLI::App* subcommand = app.add_subcommand(names.emplace_back(entry.name), entry.help);
    Cli11Command command(*subcommand);
    actions[subcommand] = entry.declare(command);
    subcommand->add_flag("--json")->description("Print one JSON object in place of the text");
  }
  // Read here, so that an error in another option is reported as JSON too.
  const bool as_json = std::count(argv + 1, argv + argc, std::string_view("--json")) > 0;
  try {
    if (argc == 1) return report_failure("a command is needed\n\n" + app.help(), 2, false);
    if (argv[1][0] != '-' && std::ranges::count(names, argv[1]) == 0) {
      throw UsageError(fmt::format("there is no command '{}'; did you mean '{}'?", argv[1], nearest(argv[1], names)));
    }
    app.parse(argc, argv);
    Json json = Json::object();
    Output output{.json = json, .as_json = as_json};
    actions[app.get_subcommands().front()](output);
    const Writer print = [](std::string_view text) { fmt::print("{}", text); };
    output.in_pieces ? output.in_pieces(print) : print(as_json ? json_text(json) + "\n" : output.text);
    if (std::fflush(stdout) != 0) fail("cannot write to standard output");
    return output.status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report_failure(fmt::format("{}; see --help", error.what()), 2, as_json);
  } catch (const UsageError& error) {
    return report_failure(error.what(), 2, as_json);
  } catch (const std::bad_alloc&) {
    return report_failure("there is not enough memory for this job", 1, as_json);
  } catch (const std::exception& error) {
    return report_failure(error.what(), 1, as_json);
  }
}

}  // namespace
}  // namespace smidge::cli

int main(int argc, char** argv) try { return smidge::cli::run(argc, argv); } catch (const std::exception& error) {
  std::fprintf(stderr, "smidge: %s\n", error.what());
  return 1;
}
