// The walk through folders that is behind list_files.
#pragma once

#include <map>

#include "data/labels.h"

namespace smidge {

// In natural order.
std::vector<Path> entries_of(const Path& folder);

bool is_hidden(const Path& path);
bool is_data_folder(const Path& folder);  // neither hidden nor the output of a build

// By the settings `files` and `exclude`.
bool is_left_out(const Path& relative, const ReadSettings& settings);

// Of the files that are in no known format.
std::string commonest_ending_below(const Path& folder);

// Recordings by their names without endings, to find the one that an annotation is named after.
class Namesakes {
 public:
  explicit Namesakes(const std::vector<Path>& recordings);

  // For "a.txt", "a.wav.txt", "a_labels.txt" or "a.Table.1.selections.txt", that is "a.wav". One in `folder` comes
  // first; one elsewhere must be the only one of its name.
  [[nodiscard]] std::optional<Path> find(const Path& folder, const Path& name) const;

 private:
  std::multimap<std::string, Path> by_stem_;
  std::map<std::string, Path> by_place_;
};

}  // namespace smidge
