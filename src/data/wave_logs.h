// What wave buoys' logs leave unsaid: which files and which column hold the waves, their rate, and their start.
#pragma once

#include <optional>
#include <string>

#include "data/recording.h"

namespace smidge {

// The setting `files` for the logs of a known buoy below the folder, or nothing if there are none.
Texts buoy_files_in(const Path& folder, ReadSettings settings);

// The recordings below a folder, less any list of labels.
std::vector<Path> logs_below(const Path& folder, const ReadSettings& settings);

// Fills in what `settings` leave open, so that the recordings at `path` give their one vertical channel.
ReadSettings for_wave_logs(const Path& path, ReadSettings settings);

// Fails, with the way to choose, unless it has one channel.
void require_one_channel(const Recording& recording);

// The unit in brackets after its channel's name, or that of its format, in lower case. Empty if there is neither.
std::string unit_of_log(const Recording& recording);

// In seconds since 1970, if its clock or its name tells.
std::optional<double> start_of_log(const Path& file, const ReadSettings& settings);

}  // namespace smidge
