#include "cli/analyze.h"

namespace smidge::cli {

Action analyze_command(Command& command) {
  const std::vector<Subcommand> analyses = {
      {"clusters", "Group unlabelled sounds by a model's embedding, to find what to label", clusters_analysis},
      {"directions", "Find and track the radio source in each band of an antenna array's recording",
       directions_analysis},
      {"soundscape", "Acoustic indices; and species richness, diversity and activity by hour", soundscape_analysis},
      {"waves", "Wave heights, periods, spectra and fundamentals, for each half hour", waves_analysis},
  };
  return command.one_of("analysis", analyses);
}

}  // namespace smidge::cli
