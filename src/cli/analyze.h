// The analyses of `smidge analyze`. Each is a file here, and a line in analyze.cpp.
#pragma once

#include "cli/command.h"

namespace smidge::cli {

Action waves_analysis(Command& command);

}  // namespace smidge::cli
