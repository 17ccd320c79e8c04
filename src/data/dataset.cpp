#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/progress.h"
#include "data/channel_tally.h"
#include "data/names.h"

namespace smidge {
namespace {

// From at most a few thousand evenly spaced pairs of samples.
float small_change(const Dataset& dataset, const Segments& segments, int channel, size_t total_length) {
  const size_t spacing = total_length / 8192 | 1;
  std::vector<float> changes;
  for (const Segment& segment : segments) {
    for (size_t position = segment.begin + 1; position < segment.end; position += spacing) {
      const float* value = dataset.samples_at(segment, position) + channel;
      if (const float change = std::abs(*value - *(value - dataset.channels())); change > 0) changes.push_back(change);
    }
  }
  if (changes.empty()) return 0;
  const auto fifth = changes.begin() + std::ssize(changes) / 5;
  std::ranges::nth_element(changes, fifth);
  return *fifth;
}

}  // namespace

int none_among(const std::vector<std::string>& labels) {
  const auto none = std::ranges::find(labels, kNoneLabel, label_key);
  return none == labels.end() ? -1 : static_cast<int>(none - labels.begin());
}

void for_each_batch(const Dataset& dataset, const std::function<void(size_t, std::span<const Recording>)>& visit) {
  constexpr size_t kValuesInBatch = 1 << 23;
  const std::span all = dataset.recordings;
  if (std::ranges::all_of(all, [](const Recording& one) { return one.length_on_disk == 0; })) return visit(0, all);
  Progress progress("Reading", all.size());
  for (size_t first = 0, end = 0; first < all.size(); progress.advance(end - first), first = end) {
    while (end < all.size() && all[end].length_on_disk == 0) ++end;
    if (end > first) {
      visit(first, all.subspan(first, end - first));
      continue;
    }
    std::vector<Path> paths;
    for (size_t values = 0; end < all.size() && all[end].length_on_disk > 0 && values < kValuesInBatch; ++end) {
      paths.push_back(all[end].path);
      values += all[end].length() * all[end].channels;
    }
    const std::vector<Recording> batch = read_recordings(paths, dataset.reading);
    for (size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].length() != all[first + i].length() || batch[i].channels != all[first + i].channels)
        fail("{} changed while it was being read; try again once it is complete", paths[i].string());
    }
    visit(first, batch);
  }
}

size_t cut_away(Segments& from, const Segments& others, size_t shortest,
                const std::function<size_t(const Segment&)>& recording_of) {
  using Span = std::pair<size_t, size_t>;
  std::map<size_t, std::vector<Span>> taken;
  for (const Segment& one : others) taken[recording_of(one)].emplace_back(one.begin, one.end);
  // Each span reaches as far as any before it, so that their ends are sorted too.
  for (auto& [recording, spans] : taken) {
    std::ranges::sort(spans);
    for (size_t i = 1; i < spans.size(); ++i) spans[i].second = std::max(spans[i].second, spans[i - 1].second);
  }
  Segments kept;
  size_t changed = 0;
  for (const Segment& segment : from) {
    Segment rest = segment;
    const auto keep_until = [&](size_t end) {
      if (end < rest.begin + shortest) return;
      kept.push_back(rest);
      kept.back().end = end;
    };
    const std::vector<Span>& spans = taken[recording_of(segment)];
    for (auto span = std::ranges::upper_bound(spans, rest.begin, {}, &Span::second);
         span != spans.end() && span->first < rest.end; ++span) {
      keep_until(span->first);
      rest.begin = span->second;
    }
    keep_until(rest.end);
    changed += rest.begin != segment.begin ? 1 : 0;
  }
  from = std::move(kept);
  return changed;
}

std::vector<Example> cut_windows(const Dataset& dataset, const Segments& segments, const Framing& framing) {
  std::vector<Example> examples;
  for (const Segment& segment : segments) {
    const bool is_held = dataset.recordings[segment.recording].length_on_disk == 0;
    for (size_t i = 0; i < framing.count_in(segment.length()); ++i) {
      const size_t position = segment.begin + i * framing.hop;
      examples.push_back({is_held ? dataset.samples_at(segment, position) : nullptr, &segment, position});
    }
  }
  return examples;
}

std::vector<Example> spread(const std::vector<Example>& examples, size_t count) {
  std::vector<Example> chosen(std::min(count, examples.size()));
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = examples[i * examples.size() / chosen.size()];
  return chosen;
}

std::vector<ChannelSummary> summarize_channels(const Dataset& dataset, const Segments& segments) {
  std::vector<ChannelTally> tallies(dataset.channels());
  for (const Segment& segment : segments)
    tally_rows(dataset.recordings[segment.recording].samples_in({segment.begin, segment.end}), tallies);
  std::vector<ChannelSummary> summaries;
  for (const ChannelTally& tally : tallies) {
    const auto channel = static_cast<int>(summaries.size());
    summaries.push_back({tally.mean, tally.deviation(), tally.low.value, tally.highest(), tally.whole_numbers,
                         small_change(dataset, segments, channel, static_cast<size_t>(tally.count))});
  }
  return summaries;
}

}  // namespace smidge
