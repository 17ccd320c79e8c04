// What the files of the run command share, with one another and with the analyses of sound.
#pragma once

#include "cli/command.h"
#include "project/season.h"

namespace smidge::cli {

enum class ListFormat : uint8_t { kCsv, kRaven, kAudacity };

struct RunOptions {
  ModelOptions model;
  std::vector<Path> inputs;
  Path file;
  PlaceOptions place;
  bool windows = false;
  bool detections = false;
  std::optional<ListFormat> format;
  Path clips;
  Texts classes;
  std::optional<double> least_confidence;
  std::optional<double> gap;  // seconds
};

// A row for each window, or merged detections.
void list_decisions(const Model& model, Runner& runner, const std::vector<Path>& files, const RunOptions& options,
                    Output& output);
void list_detections(const Model& model, Runner& runner, const std::vector<Path>& files, const RunOptions& options,
                     Output& output);

void announce(const Path& file, const std::string& what, Output& output);

// Nothing, if no folder was named.
std::optional<ClipFolder> open_clips(const Path& folder, const std::vector<Path>& recordings);
// Fills in the JSON, and returns a line of text.
std::string report_clips(const Path& folder, const ClipCounts& counts, Output& output);

// Text, a number, or for null nothing.
std::string csv_field(const Json& value);

// Refuses an output that would replace a recording.
void check_not_among(const Path& file, const std::vector<Path>& recordings);

// Passes on the files' notes and failures, and sets the status.
void report_scan(const std::vector<ScannedFile>& files, Output& output);

// Prints the JSON object with a list that may be too long to hold. Each item that `items` writes begins with a comma.
void print_with_list(const std::string& key, const Content& items, Output& output);

}  // namespace smidge::cli
