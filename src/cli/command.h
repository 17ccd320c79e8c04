// What a command's file needs of the command line. Only main.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "project/inference.h"
#include "project/report.h"

namespace smidge::cli {

// The words on the command line do not go together. It ends the program with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A command fills in both forms; --json chooses which is printed.
struct Output {
  Json& json;
  std::string text;
  int status = 0;
  bool as_json = false;
  Content in_pieces;  // printed instead of either, if there is too much to hold
};

class Command;
using Action = std::function<void(Output&)>;

struct Subcommand {
  std::string name;
  std::string help;
  // Declares its options, and returns what to do once they are read.
  std::function<Action(Command&)> declare;
};

class Command {
 public:
  using Setter = std::function<void(const std::string&)>;

  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  // A name without dashes is positional. An Error from a setter becomes a usage error that names the option.
  virtual void required(const std::string& name, const std::string& value, const std::string& help, Setter set) = 0;
  virtual void optional(const std::string& name, const std::string& value, const std::string& help, Setter set) = 0;
  virtual void repeated(const std::string& name, const std::string& value, const std::string& help, Setter set) = 0;
  virtual void flag(const std::string& name, const std::string& help, bool& is_set) = 0;
  // The next word picks one of these, with options of its own. `what` says what they are.
  virtual Action one_of(const std::string& what, const std::vector<Subcommand>& choices) = 0;
};

Action analyze_command(Command& command);
Action boards_command(Command& command);
Action build_command(Command& command);
Action compile_command(Command& command);
Action eval_command(Command& command);
Action features_command(Command& command);
Action fleet_command(Command& command);
Action inspect_command(Command& command);
Action new_command(Command& command);
Action node_command(Command& command);
Action profile_command(Command& command);
Action record_command(Command& command);
Action run_command(Command& command);
Action search_command(Command& command);
Action simulate_command(Command& command);
Action studio_command(Command& command);

Texts example_names();

template <class Place>
Command::Setter store(Place& place) {
  return [&place](const std::string& text) { place = text; };
}

int64_t parse_whole(const std::string& text, int64_t low, int64_t high);

// For the commands that the studio runs as tasks.
void declare_studio_link(Command& command);

// --board, --core, --optimize and --tunable.
struct TargetOptions {
  std::optional<Board> board;
  std::optional<Goal> goal;
  bool tunable = false;

  void declare(Command& command);
  [[nodiscard]] Target required() const;
};

// MODEL, with --calibrate and --precision.
struct ModelOptions {
  Path path;
  std::vector<Path> calibration;
  std::optional<Precision> precision;

  void declare(Command& command);
  // If it calibrates, the errors by layer go to the output.
  [[nodiscard]] Model load(Output& output) const;
};

// --on, with the target that the emulator needs.
struct PlaceOptions {
  TargetOptions target;
  bool on_emulator = false;
  SerialPlace serial;  // with no port unless that is the place

  void declare(Command& command);
  [[nodiscard]] bool is_serial() const { return !serial.port.empty(); }
  void check() const;
  [[nodiscard]] Runner runner_for(const Model& model) const;
};

std::string to_text(const Summary& summary);
// The first `left` columns are text, and the rest are aligned to the right.
std::string to_text(const Rows& rows, size_t left);

}  // namespace smidge::cli
