// Finds which recordings a folder holds and what they are called, without reading their samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/read_settings.h"

namespace smidge {

enum class Side : uint8_t { kUnassigned, kTrain, kValidation, kTest };
std::optional<Side> parse_side(std::string_view text);
const char* name_of(Side side);

struct LabelRow {
  Path file;
  std::string label;            // empty if it has none
  std::optional<double> start;  // seconds; the whole file without them, and a point if they are equal
  std::optional<double> end;
  std::string group;
  Side side = Side::kUnassigned;
  std::string origin;      // where the label was read, for error messages
  bool in_rows = false;    // start and end count rows from 0, not seconds
  bool from_path = false;  // the label, if any, is only the name of the file or its folder
  std::vector<std::pair<std::string, std::string>> others;  // the rest of its row in a list, by heading
};

struct FileListing {
  std::vector<Path> recordings;   // in natural order
  std::vector<Path> annotations;  // Audacity label files and Raven selection tables
};

// All that lie below a folder, less hidden files, notes such as README.txt, and what the settings leave out.
FileListing list_files(const Path& folder, const ReadSettings& settings);

// The list that `path` is, or that labels the folder which it is.
std::optional<Path> label_table_at(const Path& path, const ReadSettings& settings);

// Where the names of its recordings start.
Path folder_of_data(const Path& path);

// `path` is a recording, a labels file, or a folder in any of the layouts of docs/labels.md. Anything passed over is
// mentioned in `notes`.
std::vector<LabelRow> find_labels(const Path& path, const ReadSettings& settings, Texts& notes);

}  // namespace smidge
