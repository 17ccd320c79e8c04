#include "search/grid.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"

namespace smidge::search {
namespace {

using Value = const SettingValue&;

std::string evaluate(std::string_view expression, const Variables& variables) {
  const size_t sign = expression.find_first_of("+-*/");
  const std::string name(trim(expression.substr(0, sign)));
  if (!variables.contains(name)) fail("'{}' has no values; list them under [search.vary]", name);
  if (sign == std::string_view::npos) return variables.at(name);
  const std::optional<double> left = parse_number(variables.at(name));
  const std::optional<double> right = parse_number(trim(expression.substr(sign + 1)));
  if (!left || !right) fail("{{{}}} needs a number on both sides, and {} is {}", expression, name, variables.at(name));
  switch (expression[sign]) {
    case '+': return fmt::format("{}", *left + *right);
    case '-': return fmt::format("{}", *left - *right);
    case '*': return fmt::format("{}", *left * *right);
    default: return fmt::format("{}", std::ceil(*left / *right));
  }
}

std::string fill_in(std::string_view line, const Variables& variables) {
  std::string filled;
  for (size_t open = 0; (open = line.find('{')) != std::string_view::npos;) {
    const size_t close = line.find('}', open);
    if (close == std::string_view::npos) fail("a {{ is not closed");
    filled.append(line.substr(0, open)).append(evaluate(line.substr(open + 1, close - open - 1), variables));
    line.remove_prefix(close + 1);
  }
  return filled.append(line);
}

// A TOML value without its punctuation.
std::string for_people(std::string literal) {
  std::erase(literal, '"');
  if (literal.starts_with('[')) literal = literal.substr(1, literal.size() - 2);
  return literal.empty() ? "none" : literal;
}

struct Axis {
  SettingPath path;
  Texts items;  // in TOML
};

class GridReader {
 public:
  GridReader(std::string text, Path file, const Path& data) : file_(std::move(file)), text_(std::move(text)) {
    if (data.empty()) return;
    firsts_[{"data", "path"}] = quote_setting(std::filesystem::absolute(data));
    firsts_[{"data", "simulate"}] = "";
  }

  Grid read() {
    find_axes();
    Grid grid;
    grid.candidates = combine(false);
    grid.targets = combine(true);
    grid.rules = rules_;
    for (const Axis& axis : axes_) {
      const auto namesakes =
          std::ranges::count(axes_, axis.path.back(), [](const Axis& one) { return one.path.back(); });
      if (is_of_target(axis.path)) continue;
      grid.axes.push_back(namesakes == 1 ? axis.path.back() : fmt::format("{}", fmt::join(axis.path, ".")));
    }
    return grid;
  }

 private:
  static bool is_of_target(const SettingPath& path) { return path[0] == "target"; }

  // The project's own reader knows which keys take one value. So it is run until it meets no more lists in their place.
  void find_axes() {
    try {
      resolve(firsts_);
    } catch (const ListError& list) {
      const SettingPath& path = list.path;
      if (path[0] == "split" || path == SettingPath{"model", "task"})
        fail("{}; all candidates must be judged alike, so run a search for each", list.what());
      if (path.size() < 2 || (path[0] == "search" && path[1] != "vary") || list.items.empty() || firsts_.contains(path))
        throw;
      axes_.push_back({path, list.items});
      firsts_[path] = list.items[0];
      find_axes();
    }
  }

  Settings resolve(const Replacements& picks) {
    Settings settings;
    const auto read = [&](Value root) {
      Variables variables;
      const Project project = read_project(root, std::filesystem::absolute(file_).parent_path(),
                                           {{"search", [&](Value table) { read_rules(table, rules_, variables); }}});
      if (!project.base.empty()) fail("a search trains whole models; remove 'from' under [train], or use smidge build");
      root.for_each([&](const std::string& name, Value table) {
        if (name == "search" || !table.is_table()) return;
        table.for_each([&](const std::string& key, Value value) { settings[{name, key}] = value.literal(); });
      });
      if (!project.path.empty()) settings[{"data", "path"}] = quote_setting(project.path);
      if (project.layers) settings[{"model", "layers"}] = list_literal(expand_lines(*project.layers, variables));
      if (project.features) settings[{"model", "features"}] = list_literal(expand_lines(*project.features, variables));
    };
    read_settings(text_, file_, read, picks);
    return settings;
  }

  // The last axis changes fastest. Of choices that come to the same settings, the first stands for all.
  std::vector<Choice> combine(bool of_target) {
    std::vector<Axis> axes = axes_;
    std::erase_if(axes, [&](const Axis& axis) { return is_of_target(axis.path) != of_target; });
    const bool sweeps = rules_.sweep && !of_target;
    size_t count = 1;
    for (const Axis& axis : axes) {
      count = sweeps ? count + axis.items.size() - 1 : count * axis.items.size();
      if (count > kMostCandidates)
        fail("{}: its lists make over {} candidates; shorten them", file_.string(), with_commas(kMostCandidates));
    }
    std::vector<Choice> choices;
    std::map<std::string, size_t> positions;
    for (size_t number = 0; number < count; ++number) {
      Choice choice;
      Replacements picks = firsts_;
      size_t period = count;
      size_t swept = 0;
      for (const Axis& axis : axes) {
        const size_t size = axis.items.size();
        const size_t item =
            sweeps ? (number > swept && number < swept + size ? number - swept : 0) : number / (period /= size) % size;
        swept += size - 1;
        choice.values.push_back(for_people(picks[axis.path] = axis.items[item]));
      }
      choice.settings = resolve(picks);
      std::erase_if(choice.settings, [&](const auto& entry) { return is_of_target(entry.first) != of_target; });
      const auto [position, is_new] = positions.try_emplace(text_of(choice.settings), choices.size());
      if (is_new) choices.push_back(choice);
      Texts& values = choices[position->second].values;
      for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] == choice.values[i] ? values[i] : "any";
    }
    return choices;
  }

  Path file_;
  std::string text_;
  Replacements firsts_;  // the first item of each axis, and what the command line overrides
  std::vector<Axis> axes_;
  Rules rules_;
};

}  // namespace

Grid read_grid(const Path& file, const Path& data) { return read_grid(read_file(file, 1 << 20), file, data); }

Grid read_grid(std::string text, const Path& file, const Path& data) {
  return GridReader(std::move(text), file, data).read();
}

Project project_of(const Settings& settings) {
  Project project;
  read_settings(
      "", "a candidate's settings", [&](Value root) { project = read_project(root, "", {}); }, settings);
  return project;
}

std::string text_of(const Settings& settings) {
  SettingsWriter out;
  out.plain("version", kProjectFormatVersion);
  std::string table;
  for (const auto& [path, literal] : settings) {
    if (path[0] != table) out.table(table = path[0]);
    out.plain(path[1], literal);
  }
  return out.text();
}

std::string list_literal(Texts texts) {
  std::ranges::transform(texts, texts.begin(), quote_setting);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

Texts expand_lines(const Texts& lines, const Variables& variables) {
  Texts expanded;
  for (const std::string& line : lines) {
    within(quote_setting(line), [&] {
      std::string filled = fill_in(line, variables);
      int times = 1;
      if (const Texts words = split(filled, " "); words.size() > 2 && words[1] == "x") {
        constexpr int kMostTimes = 100;
        times = words[0] == "0" ? 0 : parse_count(words[0]);
        if (times > kMostTimes) fail("a layer may be repeated at most {} times", kMostTimes);
        filled.erase(0, filled.find(" x ") + 3);
      }
      while (times-- > 0) {
        for (const std::string& part : split(filled, ";")) expanded.emplace_back(trim(part));
      }
    });
  }
  return expanded;
}

}  // namespace smidge::search
