// Short excerpts of recordings, in a folder for each class, which people then correct by moving them (docs/season.md).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/labels.h"

namespace smidge {

// As in "pond_9f3a1c07@12.350-14.100s.wav". The source is the recording's name and a digest of its content, so it
// outlasts a move and tells apart the recordings that two sites began at the same second.
struct ClipName {
  std::string source;
  double start = 0;  // seconds
  double end = 0;
};
std::optional<ClipName> parse_clip_name(const Path& path);

// Leaves the sound files, less clips that were cut from others among them.
void keep_original_sounds(std::vector<Path>& files);

// Puts the clips of each recording into one group, with the recording itself, unless their rows name a group.
void group_clips(std::vector<LabelRow>& rows);

// It never changes or removes a clip. Nor does it save a sound again that an earlier run saved, wherever that clip has
// gone since.
class ClipFolder {
 public:
  explicit ClipFolder(Path folder);

  // Returns the new clip's path, or nothing if an earlier run had saved most of that stretch.
  std::optional<Path> save(const Path& recording, double start, double end, const std::string& label);

 private:
  void remember(const Path& name);
  [[nodiscard]] bool was_saved(const ClipName& clip) const;

  Path folder_;
  Path ledger_;
  std::map<std::string, std::map<double, double>> earlier_;  // by source: the starts and ends of disjoint stretches
  Path recording_;                                           // the latest one, and its source
  std::string source_;
};

}  // namespace smidge
