#include "train/presence.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "train/metrics.h"

namespace smidge {
namespace training {

PresenceLoss::PresenceLoss(const Dataset& dataset, const std::vector<Example>& examples, const TrainSettings& settings)
    : dataset_(dataset),
      none_(none_among(dataset.labels)),
      smoothing_(static_cast<float>(settings.label_smoothing)),
      weights_(dataset.labels.size() + 1, 1) {
  if (!settings.balance_classes) return;
  std::vector<float> counts(weights_.size());
  for (const Example& example : examples) ++counts[example.segment->label];
  const auto usual = static_cast<float>(examples.size()) /
                     static_cast<float>(std::ranges::count_if(counts, [](float count) { return count > 0; }));
  std::ranges::transform(counts, weights_.begin(), [&](float count) { return count > 0 ? usual / count : 1; });
}

// A sound is wholly present if it is the louder of two, and fades out below that.
void PresenceLoss::measure(const Port& output, std::span<const Mixture> batch, Tally& tally) const {
  const auto known = static_cast<int>(dataset_.labels.size());
  std::fill_n(output.gradients, output.count(static_cast<int>(batch.size())), 0.0F);
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto [first, second, share] = batch[i];
    const float weight = first != nullptr ? weights_[first->label] : 1;
    bool is_right = true;
    for (int label = 0; label < known; ++label) {
      if (label == none_) continue;
      const auto holds = [&](const Segment* segment) { return segment != nullptr && segment->holds(label); };
      const float target = holds(first) ? 1 : (holds(second) ? 2 * (1 - share) : 0);
      const float logit = output.values[i * output.size + label];
      const float smoothed = std::lerp(target, 1 / static_cast<float>(known + 1), smoothing_ / 2);
      output.gradients[i * output.size + label] =
          weight * (1 / (1 + std::exp(-logit)) - smoothed) / static_cast<float>(batch.size());
      tally.loss += weight * (std::max(logit, 0.0F) - target * logit + std::log1p(std::exp(-std::abs(logit))));
      is_right = is_right && (logit > 0) == (target > 0.5F);
    }
    tally.weight += weight;
    tally.correct += is_right ? 1 : 0;
  }
}

}  // namespace training

namespace {

struct Judged {
  float logit;
  bool is_present;
};

// The best F1, less `pull` times the square of the distance from `usual`.
float best_threshold(const std::vector<Judged>& windows, float usual, double pull) {
  constexpr float kStep = 0.0625F;
  constexpr int kMostSteps = 48;
  float best = usual;
  double best_merit = -1;
  for (int step = -kMostSteps; step <= kMostSteps; ++step) {
    const float away = kStep * static_cast<float>(step);
    double hits = 0;
    double errors = 1e-9;
    for (const auto& [logit, is_present] : windows) {
      if ((logit > usual + away) != is_present) {
        ++errors;
      } else if (is_present) {
        ++hits;
      }
    }
    const double merit = 2 * hits / (2 * hits + errors) - pull * away * away;
    if (merit <= best_merit) continue;
    best_merit = merit;
    best = usual + away;
  }
  return best;
}

}  // namespace

std::vector<float> choose_thresholds(const Graph& graph, const Dataset& dataset, const Segments& validation,
                                     const Framing& framing, bool skips_silence) {
  const std::vector<Example> examples = cut_windows(dataset, validation, framing);
  const std::vector<float> logits = predict(graph, examples);
  std::vector<Activity> activity;  // of each example
  for (const Segment& segment : validation) {
    const size_t count = framing.count_in(segment.length());
    const std::vector<Activity> all =
        skips_silence && count > 0 ? activity_in(dataset, segment, framing.window) : std::vector<Activity>();
    for (size_t i = 0; i < count; ++i) activity.push_back(all.empty() ? Activity::kSounding : all[i * framing.hop]);
  }
  const int none = none_among(dataset.labels);
  std::vector<std::vector<Judged>> windows(dataset.labels.size());
  std::vector<std::set<const Segment*>> recordings(dataset.labels.size());
  std::vector<Judged> all;
  for (size_t i = 0; i < examples.size(); ++i) {
    for (int label = 0; label < std::ssize(dataset.labels); ++label) {
      const bool holds = examples[i].segment->holds(label);
      if (label == none || (holds && activity[i] == Activity::kFaint)) continue;
      all.push_back({logits[i * graph.output().count() + label], holds && activity[i] == Activity::kSounding});
      windows[label].push_back(all.back());
      if (all.back().is_present) recordings[label].insert(examples[i].segment);
    }
  }
  // For calibrated outputs the best probability is half of the F1, which is about a third. The fewer recordings there
  // are to go by, the nearer the labels stay to that and to each other. A classifier's are held far closer, since their
  // differences also move its choice between classes.
  constexpr float kUsual = -0.75F;
  const auto for_each_of = [](size_t count) { return 1 / static_cast<double>(std::max<size_t>(count, 1)); };
  const float common = best_threshold(all, kUsual, 2 * for_each_of(validation.size()));
  const double pull = dataset.task == Task::kMultilabel ? 0.5 : 8;
  std::vector<float> thresholds(dataset.labels.size());
  for (int label = 0; label < std::ssize(thresholds); ++label) {
    if (label != none)
      thresholds[label] = best_threshold(windows[label], common, pull * for_each_of(recordings[label].size()));
  }
  return thresholds;
}

void fold_thresholds(Graph& graph, std::span<const float> thresholds, int none) {
  const Node& last = graph.nodes.back();
  const std::span<float> weights = edit_as<float>(graph.tensors[last.inputs[1]].data);
  const std::span<float> bias = edit_as<float>(graph.tensors[last.inputs[2]].data);
  for (size_t i = 0; i < thresholds.size(); ++i) bias[i] -= thresholds[i];
  if (none < 0) return;
  const size_t depth = weights.size() / bias.size();
  std::ranges::fill(weights.subspan(none * depth, depth), 0.0F);
  bias[none] = 0;
}

}  // namespace smidge
