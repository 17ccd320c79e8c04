// A project file with lists, as the candidates and targets that it describes (docs/search.md).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "search/rules.h"

namespace smidge::search {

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
Texts expand_lines(const Texts& lines, const Variables& variables);

}  // namespace smidge::search
