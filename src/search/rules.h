// The [search] table of a project file.
#pragma once

#include <optional>

#include "base/settings.h"

namespace smidge::search {

constexpr size_t kMostCandidates = 100'000;

// The cost that is weighed against the score.
enum class Aim : uint8_t { kTime, kRam, kFlash };
const char* name_of(Aim aim);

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

using Variables = std::map<std::string, std::string>;

void read_rules(const SettingValue& table, Rules& rules, Variables& variables);

}  // namespace smidge::search
