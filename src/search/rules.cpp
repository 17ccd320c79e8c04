#include "search/rules.h"

#include "base/text.h"
#include "base/units.h"

namespace smidge::search {
namespace {

using Value = const SettingValue&;

double parse_duty_cycle(const std::string& text) {
  const std::vector<std::string> words = split(text, " %");
  const bool is_always = words.size() == 1 && parse_number(words[0]) == (text.ends_with('%') ? 100 : 1);
  return is_always ? 1 : parse_share(text);
}

}  // namespace

const char* name_of(Aim aim) {
  switch (aim) {
    case Aim::kRam: return "ram";
    case Aim::kFlash: return "flash";
    case Aim::kTime: break;
  }
  return "time";
}

void read_rules(Value table, Rules& rules, Variables& variables) {
  const auto read_thresholds = [&](Value value) {
    rules.thresholds.clear();
    for (const std::string& text : value.one_or_more()) {
      const std::optional<double> threshold = parse_number(text);
      if (!threshold || !(*threshold >= 0 && *threshold <= 1)) fail("'{}' is not a score from 0 to 1", text);
      rules.thresholds.push_back(*threshold);
    }
  };
  table.apply({
      {"vary",
       {"", "A table of variables and their values, for the lines of `layers` and `features`",
        [&](Value value) {
          value.for_each([&](const std::string& name, Value one) { variables[name] = one.text(); });
        }}},
      {"repeats",
       {"3", "Full trainings of each finalist, with seeds from `train.seed` up",
        [&](Value value) { rules.repeats = static_cast<int>(value.integer(1, 1000)); }}},
      {"finalists",
       {"a sixteenth of the grid, from 4 to 24", "How many that fit are measured",
        [&](Value value) { rules.finalists = value.integer(1, kMostCandidates); }}},
      {"exhaustive",
       {"`false`", "Trains every candidate in full, as `--exhaustive` does",
        [&](Value value) { rules.exhaustive = value.flag(); }}},
      {"sweep",
       {"`false`",
        "Varies each list on its own, while the others keep their first value. All train in full, and the first is "
        "built, since a list may change how hard the task is",
        [&](Value value) { rules.sweep = value.flag(); }}},
      {"minimize",
       {"`time`", "Or `ram`, or `flash`. Energy follows time. A core that is not timed takes flash",
        [&](Value value) { rules.minimize = choose(value.text(), Aim::kFlash, "cost"); }}},
      {"tolerance",
       {"0.5 %", "The share of the best score that a cheaper model may give up",
        [&](Value value) { rules.tolerance = parse_share(value.text()); }}},
      {"thresholds", {"0.99", "One or more, for the shortlist", read_thresholds}},
      {"duty_cycle",
       {"100 %", "The share of the time that the device measures",
        [&](Value value) { rules.duty_cycle = parse_duty_cycle(value.text()); }}},
      {"battery_mah",
       {"225", "The capacity of its battery", [&](Value value) { rules.battery_mah = value.number(1e-3, 1e9); }}},
      {"max_milliseconds",
       {"", "A limit, beside `max_ram`, `max_flash` and the board's sizes",
        [&](Value value) { rules.max_milliseconds = value.number(0, 1e12); }}},
      {"min_battery_days", {"", "Likewise", [&](Value value) { rules.min_battery_days = value.number(0, 1e12); }}},
      {"slurm_tasks",
       {"100", "The most tasks in one array",
        [&](Value value) { rules.slurm_tasks = value.integer(1, kMostCandidates); }}},
  });
}

}  // namespace smidge::search
