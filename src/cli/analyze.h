// The analyses of `smidge analyze`. Each is a file here, and a line in analyze.cpp.
#pragma once

#include "cli/command.h"

namespace smidge::cli {

Action clusters_analysis(Command& command);
Action directions_analysis(Command& command);
Action soundscape_analysis(Command& command);
Action waves_analysis(Command& command);

}  // namespace smidge::cli
