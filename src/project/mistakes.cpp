#include "project/mistakes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "nn/reduce.h"

namespace smidge {
namespace {

double sigmoid_of(double logit) { return 1 / (1 + std::exp(-logit)); }

std::optional<Mistake> mistaken_class(const Segment& segment, std::span<const float> logits, const Texts& labels) {
  const int given = nn::index_of_largest(logits.data(), static_cast<int>(logits.size()));
  if (given == segment.label) return std::nullopt;
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - logits[given]);
  return Mistake{.truth = labels[segment.label], .given = labels[given], .confidence = 1 / sum};
}

// Its confidence is that of the label that is furthest on the wrong side of its threshold.
std::optional<Mistake> mistaken_set(const Segment& segment, std::span<const float> logits, const Texts& labels) {
  Texts truth;
  Texts given;
  double confidence = 0;
  for (int label = 0; label < std::ssize(logits); ++label) {
    if (segment.holds(label)) truth.push_back(labels[label]);
    if (logits[label] > 0) given.push_back(labels[label]);
    if (segment.holds(label) != (logits[label] > 0))
      confidence = std::max(confidence, sigmoid_of(std::abs(logits[label])));
  }
  if (truth == given) return std::nullopt;
  const auto text_of = [](const Texts& set) { return set.empty() ? kNoneLabel : fmt::to_string(fmt::join(set, "; ")); };
  return Mistake{.truth = text_of(truth), .given = text_of(given), .confidence = confidence};
}

// In sample periods from the start of the file, with its gaps.
double time_in(const Recording& recording, size_t position) {
  const std::vector<Stretch> stretches = stretches_of(recording);
  const Stretch& stretch = std::ranges::upper_bound(stretches, position, {}, &Stretch::begin)[-1];
  return stretch.time + static_cast<double>(position - stretch.begin);
}

}  // namespace

std::vector<Mistake> worst_mistakes(const Dataset& dataset, std::span<const Example> examples, int window,
                                    std::span<const float> outputs, const std::vector<std::string>& labels,
                                    const Path& root) {
  constexpr size_t kMostMistakes = 20;
  if (dataset.task != Task::kClassification && dataset.task != Task::kMultilabel) return {};
  // A pause in a recording of a class is labelled with that class too, so none is the least of mistakes.
  const auto badness = [](const Mistake& one) { return std::pair(one.given != kNoneLabel, one.confidence); };
  std::map<const Segment*, std::pair<Mistake, const Example*>> worst;
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::optional<Mistake> mistake = (dataset.task == Task::kMultilabel ? mistaken_set : mistaken_class)(
        *examples[i].segment, outputs.subspan(i * labels.size(), labels.size()), labels);
    if (!mistake) continue;
    auto& kept = worst.try_emplace(examples[i].segment, *mistake, &examples[i]).first->second;
    if (badness(*mistake) > badness(kept.first)) kept = {*mistake, &examples[i]};
  }
  const Path folder = std::filesystem::is_regular_file(root) ? root.parent_path() : root;
  std::vector<Mistake> mistakes;
  for (auto& [segment, entry] : worst) {
    Mistake& mistake = mistakes.emplace_back(std::move(entry.first));
    const Recording& recording = dataset.recordings[segment->recording];
    const double start = time_in(recording, (entry.second->samples - recording.samples.data()) / recording.channels);
    mistake.file = recording.path.lexically_proximate(folder);
    mistake.in_seconds = dataset.rate > 0;
    mistake.start = start / (mistake.in_seconds ? dataset.rate : 1);
    mistake.end = (start + window) / (mistake.in_seconds ? dataset.rate : 1);
  }
  std::ranges::stable_sort(mistakes, std::greater(), badness);
  mistakes.resize(std::min(mistakes.size(), kMostMistakes));
  return mistakes;
}

}  // namespace smidge
