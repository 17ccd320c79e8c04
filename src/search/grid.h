// A project file with lists, as the candidates and targets that it describes (docs/search.md).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.h"

namespace smidge::search {

constexpr size_t kMostCandidates = 100'000;

// The cost that is weighed against the score.
enum class Aim : uint8_t { kTime, kRam, kFlash };
const char* name_of(Aim aim);

// The [search] table.
struct Rules {
  int repeats = 3;
  size_t finalists = 0;  // 0 chooses by the size of the grid
  bool exhaustive = false;
  bool sweep = false;  // the first candidate, and those that differ from it in one setting
  Aim minimize = Aim::kTime;
  double tolerance = 0.005;  // the share of the best score that a cheaper model may give up
  std::vector<double> thresholds = {0.99};
  double duty_cycle = 1;
  double battery_mah = 225;
  std::optional<double> max_milliseconds;
  std::optional<double> min_battery_days;
  size_t slurm_tasks = 100;
};

// A project without lists, or some of its tables: each value in TOML, by its table and key.
using Settings = Replacements;

struct Choice {
  Texts values;  // one for each axis, for people
  Settings settings;
};

struct Grid {
  Rules rules;
  Texts axes;
  std::vector<Choice> candidates;  // all tables but [target]
  std::vector<Choice> targets;     // [target] alone. The first is the one that is searched for
};

// `data`, unless it is empty, takes the place of the project's path or simulator.
Grid read_grid(const Path& file, const Path& data = {});

// The same for text that is to become that file.
Grid read_grid(std::string text, const Path& file, const Path& data);

Project project_of(const Settings& settings);
std::string text_of(const Settings& settings);
std::string list_literal(Texts texts);

// Fills in {name} and {name/2}, and writes out "2 x gru 8; dropout 0.2".
Texts expand_lines(const Texts& lines, const std::map<std::string, std::string>& variables);

}  // namespace smidge::search
