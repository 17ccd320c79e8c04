#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/learn.h"
#include "device/packages.h"

namespace smidge::cli {
namespace {

std::vector<Subcommand> all_commands() {
  return {
      {"new", "Start a project from one of the examples", new_command},
      {"build", "Train a model on recordings, and make verified firmware of it", build_command},
      {"search", "Try many models, and recommend the best that fits a board", search_command},
      {"studio", "Label data, build, search, bench and watch a fleet in the browser", studio_command},
      {"learn", "Replay logs to a forecaster that learns on the device, and make its firmware", learn_command},
      {"compile", "Write a model as source files for a board or core", compile_command},
      {"run", "Run a model on a recording, or on cases in a .npy file", run_command},
      {"eval", "Score a model on labelled recordings", eval_command},
      {"profile", "Measure a model's cycles, RAM and flash on the emulator", profile_command},
      {"inspect", "Describe a recording, a folder of them, or a model", inspect_command},
      {"record", "Save a labelled recording from a serial port", record_command},
      {"features", "Compute filters and features of a recording, as a device would", features_command},
      {"analyze", "Measure what recordings hold, as tables and plots", analyze_command},
      {"simulate", "Write simulated recordings", simulate_command},
      {"table", "Fit line segments to the sigmoid's slope, and write them as a circuit", table_command},
      {"node", "Run models on a sensor, and report to a fleet", node_command},
      {"fleet", "Keep twins of many nodes, and update their models by radio", fleet_command},
      {"boards", "List the boards and cores", boards_command},
  };
}

// Those that an option takes, by what its help calls them.
Texts values_called(const std::string& kind) {
  Texts names;
  for (const Board& board : kind == "BOARD" ? all_boards() : std::vector<Board>()) names.push_back(board.name);
  for (const Core& core : kind == "CORE" ? all_cores() : std::vector<Core>()) names.push_back(core.name);
  if (kind == "GOAL") return names_up_to(Goal::kRam);
  if (kind == "TASK") return names_up_to(kLastTask);
  if (kind == "TYPE") return names_up_to(kLastPrecision);
  return kind == "KIND" ? names_up_to(Package::kValidator) : names;
}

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
  Action one_of(const std::string& what, const std::vector<Subcommand>& choices) override {
    what_ = what;
    app_.require_subcommand(1);
    for (const Subcommand& choice : choices) {
      CLI::App* app = app_.add_subcommand(names_.emplace_back(choice.name), choice.help);
      Cli11Command& command = *choices_.emplace_back(std::make_unique<Cli11Command>(*app));
      command.action_ = choice.declare(command);
      app->add_flag("--json")->description("Print one JSON object in place of the text");
    }
    return [this](Output& output) { named(app_.get_subcommands().front()->get_name()).action_(output); };
  }

  // Fails if a word that picks a subcommand is missing or misspelt, which CLI11 would call an unexpected argument.
  void check_choice(std::span<char*> words) const {
    if (what_.empty()) return;
    if (words.empty()) throw UsageError(fmt::format("name the {}\n\n{}", what_, app_.help()));
    if (words[0][0] != '-') named(words[0]).check_choice(words.subspan(1));
  }

  // What may follow these words. With nothing, a shell offers files.
  [[nodiscard]] Texts completions(std::span<char*> words, bool wants_option) const {
    if (!words.empty() && std::ranges::count(names_, words[0]) > 0)
      return named(words[0]).completions(words.subspan(1), wants_option);
    const CLI::Option* last = words.empty() ? nullptr : app_.get_option_no_throw(words.back());
    if (last != nullptr && last->nonpositional() && last->get_items_expected_max() > 0)
      return values_called(last->get_type_name());
    Texts found = wants_option ? Texts() : names_;
    for (const CLI::Option* option : app_.get_options()) {
      if (wants_option && option->nonpositional()) found.push_back(option->get_name());
      if (!wants_option && words.empty() && option->get_name() == "EXAMPLE") found = example_names();
    }
    return found;
  }

 private:
  [[nodiscard]] const Cli11Command& named(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end())
      throw UsageError(fmt::format("there is no {} '{}'; did you mean '{}'?", what_, name, nearest(name, names_)));
    return *choices_[found - names_.begin()];
  }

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
  Action action_;
  std::string what_;  // empty if it has no subcommands
  Texts names_;
  std::vector<std::unique_ptr<Cli11Command>> choices_;
};

int report_failure(const std::string& message, int status, bool as_json) {
  fmt::print(stderr, "smidge: {}\n", message);
  if (as_json) fmt::print("{}\n", json_text(Json{{"error", message}}));
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Smidge turns sensor recordings into verified microcontroller firmware.", "smidge");
  app.set_version_flag("--version", "smidge " SMIDGE_VERSION);
  Cli11Command program(app);
  const Action action = program.one_of("command", all_commands());
  // For the scripts in packaging/completion. The last word is the one being typed.
  if (argc > 2 && std::string_view(argv[1]) == "--complete") {
    for (const std::string& word : program.completions(std::span(argv + 2, argc - 3), argv[argc - 1][0] == '-')) {
      if (word.starts_with(argv[argc - 1])) fmt::print("{}\n", word);
    }
    return 0;
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on the size of files is reported as a full disk is
  // Read here, so that an error in another option is reported as JSON too.
  const bool as_json = std::count(argv + 1, argv + argc, std::string_view("--json")) > 0;
  try {
    program.check_choice(std::span(argv, argc).subspan(1));
    app.parse(argc, argv);
    Json json = Json::object();
    Output output{.json = json, .as_json = as_json};
    action(output);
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
