#include "data/survey.h"

#include <algorithm>
#include <cmath>

namespace smidge {
namespace {

constexpr size_t kFewestClipped = 3;

// One quick pass, which spares most channels a closer look.
std::vector<size_t> count_extremes(const Dataset& dataset, const std::vector<ChannelSummary>& channels) {
  std::vector<size_t> counts(channels.size());
  for (const Recording& recording : dataset.recordings) {
    for (auto value = recording.samples.begin(); value != recording.samples.end();) {
      for (size_t i = 0; i < counts.size(); ++i, ++value) {
        if (*value <= channels[i].low || *value >= channels[i].high) ++counts[i];
      }
    }
  }
  return counts;
}

// A peak that is cut off is flat for some samples, and is reached more often than the values just inside it. The
// second test spares the crests of slow signals. Switches and constants have nothing between their extremes.
size_t count_clipped(const Dataset& dataset, int channel, const ChannelSummary& summary, float extreme) {
  if (extreme == 0 && !summary.whole_numbers) return 0;  // no rain is no fault
  const float near = (summary.high - summary.low) / 50;
  size_t at_extreme = 0;
  size_t just_inside = 0;
  bool has_run = false;
  for (const Recording& recording : dataset.recordings) {
    size_t own = 0;
    bool has_between = false;
    float before = NAN;
    for (size_t at = channel; at < recording.samples.size(); at += recording.channels) {
      const float value = recording.samples[at];
      has_run |= value == extreme && before == extreme;
      has_between |= value > summary.low && value < summary.high;
      own += value == extreme ? 1 : 0;
      just_inside += value != extreme && std::abs(value - extreme) <= near ? 1 : 0;
      before = value;
    }
    at_extreme += has_between ? own : 0;
  }
  const bool is_full_scale = dataset.is_audio() && std::abs(extreme) >= 0.99F;
  return at_extreme >= kFewestClipped && (is_full_scale || (has_run && at_extreme > just_inside)) ? at_extreme : 0;
}

// Whether the other values keep further from it than they spread.
bool stands_apart(const Dataset& dataset, int channel, const ChannelSummary& summary) {
  float next = summary.high;
  for (const Recording& recording : dataset.recordings) {
    for (size_t at = channel; at < recording.samples.size(); at += recording.channels) {
      if (recording.samples[at] > summary.low) next = std::min(next, recording.samples[at]);
    }
  }
  return next - summary.low > summary.high - next;
}

}  // namespace

Survey survey(const Dataset& dataset) {
  Survey result;
  Segments all;
  for (size_t i = 0; i < dataset.recordings.size(); ++i) {
    const Recording& recording = dataset.recordings[i];
    all.push_back({.recording = i, .end = recording.length()});
    result.samples += recording.length();
    result.gaps += recording.gaps.size();
    const Stretch last = stretches_of(recording).back();
    result.gap_periods += std::max(last.time - static_cast<double>(last.begin), 0.0);
    if (dataset.originals[i] != i) result.copies.emplace_back(i, dataset.originals[i]);
  }
  result.channels = summarize_channels(dataset, all);
  const std::vector<size_t> extremes = count_extremes(dataset, result.channels);
  result.clipped.resize(dataset.channels());
  for (int channel = 0; channel < dataset.channels(); ++channel) {
    if (extremes[channel] <= kFewestClipped) continue;
    const ChannelSummary& summary = result.channels[channel];
    result.clipped[channel] =
        count_clipped(dataset, channel, summary, summary.low) + count_clipped(dataset, channel, summary, summary.high);
    if (result.clipped[channel] > 0 && summary.low <= -1 && stands_apart(dataset, channel, summary))
      result.placeholder = summary.low;
  }
  return result;
}

}  // namespace smidge
