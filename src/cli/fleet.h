// The parts of `smidge fleet`.
#pragma once

#include "cli/fleet_options.h"

namespace smidge::cli {

// --fleet.
void declare_fleet_folder(Command& command, Path& folder);
int parse_data_rate(const std::string& text);

Action fleet_add(Command& command);
Action fleet_deploy(Command& command);
Action fleet_export(Command& command);
Action fleet_rollback(Command& command);
Action fleet_serve(Command& command);
Action fleet_simulate(Command& command);
Action fleet_status(Command& command);
Action fleet_twin(Command& command);

}  // namespace smidge::cli
