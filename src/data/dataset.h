// Labelled recordings in memory, and the windows that are cut from them.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/task.h"
#include "data/labels.h"
#include "data/recording.h"

namespace smidge {

// A stretch of one recording with one answer and no gap. Positions count samples.
struct Segment {
  size_t recording = 0;
  size_t begin = 0;
  size_t end = 0;
  int label = 0;     // an index into the labels; 0 in regression
  float target = 0;  // in regression, or an angle
  std::string group;
  Side side = Side::kUnassigned;
  // Only in a multilabel dataset: all its labels, in order. `label` is then the rarest, or past the last without any.
  std::vector<int> present;

  [[nodiscard]] bool holds(int other) const { return other == label || std::ranges::binary_search(present, other); }
  [[nodiscard]] size_t length() const { return end - begin; }
};
using Segments = std::vector<Segment>;

struct Dataset {
  Task task = Task::kClassification;
  std::vector<Recording> recordings;  // all with the same channels
  std::vector<size_t> originals;      // for each recording, the first one that has the same samples
  Segments segments;
  std::vector<std::string> labels;  // in natural order; none in regression
  std::vector<std::string> notes;   // what the user should know was left out
  double rate = 0;                  // of all the recordings; 0 if unknown
  size_t point_length = 0;          // the samples around each point label; 0 if there are none
  ReadSettings reading;             // for the recordings that were left on disk

  [[nodiscard]] bool is_audio() const { return recordings.front().is_audio; }
  [[nodiscard]] int channels() const { return recordings.front().channels; }
  [[nodiscard]] const std::vector<std::string>& channel_names() const { return recordings.front().channel_names; }
  [[nodiscard]] const float* samples_at(const Segment& segment, size_t position) const {
    return recordings[segment.recording].samples.data() + position * channels();
  }
};

// Where kNoneLabel is, in any letter case, or -1.
int none_among(const std::vector<std::string>& labels);

// Unless it `needs_labels`, recordings that have none give a dataset with no classes.
Dataset load_dataset(const Path& path, Task task, const ReadSettings& settings = {}, bool needs_labels = true);

// Visits all the recordings in order, a few at a time, with their samples. Those on disk are read for the visit alone.
void for_each_batch(const Dataset& dataset,
                    const std::function<void(size_t first, std::span<const Recording> batch)>& visit);

// Labels within the files win over the names of files and folders, unless they only repeat one word for each file.
std::vector<LabelRow> with_marks(const std::vector<LabelRow>& rows, const std::vector<Recording>& recordings,
                                 const ReadSettings& settings);

// `rate` is 0 if unknown; labels with times then fail.
Dataset make_dataset(const std::vector<LabelRow>& rows, std::vector<Recording> recordings, Task task, double rate,
                     size_t point_length = 0);

// Fails, with the reason and the fix, if the rate is unknown. `what` needs it.
void require_rate(const Dataset& dataset, std::string_view what);

// Fails if the settings name a group that the data does not have.
void check_groups(const Dataset& dataset, const ReadSettings& settings);

// Takes the samples of `others` out of `from`, and drops pieces under `shortest`. Returns how many segments lost any.
size_t cut_away(Segments& from, const Segments& others, size_t shortest,
                const std::function<size_t(const Segment&)>& recording_of);

struct Framing {
  int window = 1;
  int hop = 1;

  [[nodiscard]] size_t count_in(size_t length) const {
    return length < static_cast<size_t>(window) ? 0 : (length - window) / hop + 1;
  }
};

// It points into a dataset and a list of segments, which must outlive it.
struct Example {
  const float* samples;  // [window, channels]; null if they are on disk
  const Segment* segment;
  size_t position = 0;  // in its recording
};

std::vector<Example> cut_windows(const Dataset& dataset, const Segments& segments, const Framing& framing);

// At most `count` of the examples, evenly spaced.
std::vector<Example> spread(const std::vector<Example>& examples, size_t count);

struct ChannelSummary {
  double mean = 0;
  double deviation = 0;
  float low = 0;
  float high = 0;
  bool whole_numbers = true;
  float small_change = 0;  // a fifth of the changes between samples are smaller, not counting those of 0
};
std::vector<ChannelSummary> summarize_channels(const Dataset& dataset, const Segments& segments);

}  // namespace smidge
