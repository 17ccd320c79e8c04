#include "cli/analyze.h"

namespace smidge::cli {

Action analyze_command(Command& command) {
  const std::vector<Subcommand> analyses = {
      // {"name", "Its line of help", name_analysis},
  };
  return command.one_of("analysis", analyses);
}

}  // namespace smidge::cli
