#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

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
    for (size_t i = 0; i < framing.count_in(segment.length()); ++i) {
      examples.push_back({dataset.samples_at(segment, segment.begin + i * framing.hop), &segment});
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
  constexpr float kLargest = std::numeric_limits<float>::max();
  std::vector<ChannelSummary> summaries(dataset.channels(), {.low = kLargest, .high = -kLargest});
  double count = 0;
  for (const Segment& segment : segments) {
    for (size_t position = segment.begin; position < segment.end; ++position) {
      const float* sample = dataset.samples_at(segment, position);
      const double weight = 1 / ++count;
      for (ChannelSummary& channel : summaries) {
        // Welford's update, which a large offset does not upset. `deviation` holds the sum of squares for now.
        const float value = *sample++;
        const double surprise = value - channel.mean;
        channel.mean += surprise * weight;
        channel.deviation += surprise * (value - channel.mean);
        channel.low = std::min(channel.low, value);
        channel.high = std::max(channel.high, value);
        channel.whole_numbers = channel.whole_numbers && value == std::floor(value);
      }
    }
  }
  for (int channel = 0; channel < dataset.channels(); ++channel) {
    summaries[channel].deviation = std::sqrt(summaries[channel].deviation / count);
    summaries[channel].small_change = small_change(dataset, segments, channel, static_cast<size_t>(count));
  }
  return summaries;
}

}  // namespace smidge
