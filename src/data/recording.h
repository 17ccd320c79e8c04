// One recording in memory, whatever its format.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/read_settings.h"

namespace smidge {

// Something is missing before the sample at `position`, so no window may hold both it and the one before.
struct Gap {
  size_t position = 0;
  double time = 0;  // of that sample, in sample periods from the start of the recording
  double row = 0;   // its row in the file, from 0
};

// Samples with no gap among them. `time` and `row` are those of the first, as in a Gap.
struct Stretch {
  size_t begin = 0;
  size_t end = 0;
  double time = 0;
  double row = 0;
};

// A label that the file itself gives to some of its rows.
struct Mark {
  size_t first_row = 0;
  size_t end_row = 0;
  std::string label;
  std::string group;
};

struct Recording {
  Path path;
  int channels = 0;
  Texts channel_names;         // empty if the file names none
  std::vector<float> samples;  // [length, channels]
  size_t length_on_disk = 0;   // in place of the samples, if they were left in the file

  double rate = 0;              // 0 if unknown
  double rate_tolerance = 0;    // the share by which a rate that was measured from timestamps may be off
  std::string rate_doubt;       // why timestamps gave no rate, and which setting would settle it
  bool rate_overruled = false;  // a given rate won over another in the file
  double samples_per_row = 1;   // after resampling
  bool is_audio = false;        // full scale is then [-1, 1)
  std::vector<Gap> gaps;
  std::vector<Mark> marks;
  Texts notes;  // what was left out or assumed, without the file's name

  [[nodiscard]] size_t length() const { return length_on_disk + samples.size() / channels; }
  [[nodiscard]] std::span<const float> samples_in(const Stretch& stretch) const {
    return std::span(samples).subspan(stretch.begin * channels, (stretch.end - stretch.begin) * channels);
  }
  [[nodiscard]] bool has_rate(double other) const;
};

// One more than there are gaps. The first is empty if the recording starts with a gap.
std::vector<Stretch> stretches_of(const Recording& recording);

Recording read_recording(const Path& path, const ReadSettings& settings = {});

// Reads on every core, and brings all to one rate. Fails with a list of all the files that cannot be read.
std::vector<Recording> read_recordings(const std::vector<Path>& paths, const ReadSettings& settings = {});

std::map<std::string, size_t> index_by_path(const std::vector<Recording>& recordings);

// For each of `names`, where the recording has it. Fails if it has other channels. Without names on both sides, only
// the count is compared. `owner` says whose channels they are.
std::vector<size_t> order_channels(const Recording& recording, int channels, const Texts& names,
                                   const std::string& owner);

// Appends the channels that `order` lists of each row of `from`.
void append_channels(std::span<const float> from, size_t channels, const std::vector<size_t>& order,
                     std::vector<float>& to);

// Puts a recording's channels in the order of `names`.
void match_channels(Recording& recording, int channels, const Texts& names, const std::string& owner);

// Fails with all of the messages that are not empty, if there are any.
void fail_with_all(Texts errors);

}  // namespace smidge
