#include "train/baseline.h"

#include <algorithm>
#include <cmath>

#include "train/architecture.h"
#include "train/detector.h"

namespace smidge {
namespace {

// A dataset with one recording, in which each sample holds the statistics of one window.
Dataset statistics_of(const Dataset& dataset, std::span<const Example> examples, int window) {
  const int channels = dataset.channels();
  Dataset statistics{.task = dataset.task, .recordings = {{.channels = 2 * channels}}, .labels = dataset.labels};
  std::vector<float>& values = statistics.recordings[0].samples;
  for (const Example& example : examples) {
    for (int channel = 0; channel < channels; ++channel) {
      double mean = 0;
      double variance = 0;
      for (int i = 0; i < window; ++i) mean += example.samples[i * channels + channel];
      mean /= window;
      for (int i = 0; i < window; ++i) variance += std::pow(example.samples[i * channels + channel] - mean, 2);
      values.push_back(static_cast<float>(mean));
      values.push_back(static_cast<float>(std::sqrt(variance / window)));
    }
    const size_t row = statistics.segments.size();
    statistics.segments.push_back({0, row, row + 1, example.segment->label, example.segment->target});
    statistics.segments.back().present = example.segment->present;
  }
  return statistics;
}

// For each sample, in deviations from the usual.
std::vector<float> largest_deviations(const Dataset& statistics, const std::vector<ChannelSummary>& usual) {
  const std::vector<float>& values = statistics.recordings[0].samples;
  std::vector<float> largest(values.size() / usual.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const ChannelSummary& own = usual[i % usual.size()];
    const double away = std::abs(values[i] - own.mean) / (own.deviation + 1e-6 * std::abs(own.mean) + 1e-20);
    largest[i / usual.size()] = std::max(largest[i / usual.size()], static_cast<float>(std::min(away, 1e20)));
  }
  return largest;
}

}  // namespace

Scores score_baseline(const Dataset& dataset, std::span<const Example> training, std::span<const Example> test,
                      int window, double false_alarms) {
  const Dataset known = statistics_of(dataset, training, window);
  const Dataset unknown = statistics_of(dataset, test, window);
  if (dataset.task == Task::kAnomaly) {
    const std::vector<ChannelSummary> usual = summarize_channels(known, known.segments);
    const float limit = threshold_of(largest_deviations(known, usual), false_alarms);
    std::vector<float> scores = largest_deviations(unknown, usual);
    for (float& value : scores) value /= std::max(limit, 1e-6F);
    return score(dataset.task, scores, test);
  }
  const int outputs = output_count(dataset.task, dataset.labels.size());
  const Trained linear =
      train(make_network({}, 1, summarize_channels(known, known.segments), outputs, 1), known, known.segments, {}, {},
            {.learning_rate = 0.03, .weight_decay = 0, .label_smoothing = 0});
  return score(dataset.task, predict(linear.graph, cut_windows(unknown, unknown.segments, {})), test);
}

}  // namespace smidge
