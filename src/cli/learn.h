// The commands of the learner that runs on a device.
#pragma once

#include "cli/command.h"
#include "forecast/settings.h"

namespace smidge::cli {

Action learn_command(Command& command);
Action table_command(Command& command);

struct LearnOptions {
  Path folder;  // empty for scores alone
  TargetOptions target;
  bool starts_trained = false;
  bool with_verilog = false;
};

void learn_and_save(const forecast::ForecastProject& project, const LearnOptions& options, Output& output);

// What `smidge build` does with a forecast: it trains on the host, and the firmware learns on from there. `apply` gives
// the project the command's own settings.
void build_forecast(const Path& file, const std::vector<std::function<void(Project&)>>& apply, const Path& folder,
                    const TargetOptions& target, Output& output);

}  // namespace smidge::cli
