// The part of train/metrics.h for models whose labels have thresholds.
#include <algorithm>
#include <cmath>
#include <map>

#include "nn/reduce.h"
#include "train/metrics.h"

namespace smidge {
namespace {

std::vector<int> labels_above_zero(std::span<const float> logits) {
  std::vector<int> labels;
  for (int label = 0; label < std::ssize(logits); ++label) {
    if (logits[label] > 0) labels.push_back(label);
  }
  return labels;
}

}  // namespace

// Each missed label is paired with each false one, or with none.
std::vector<std::pair<int, int>> confusion_cells(const std::vector<int>& truth, const std::vector<int>& given,
                                                 int none) {
  std::vector<std::pair<int, int>> cells;
  std::vector<int> missed;
  std::vector<int> false_ones;
  std::ranges::set_difference(given, truth, std::back_inserter(false_ones));
  for (const int label : truth) {
    if (std::ranges::binary_search(given, label)) {
      cells.emplace_back(label, label);
    } else {
      missed.push_back(label);
    }
  }
  if (truth == given && !truth.empty()) return cells;
  if (missed.empty()) missed = {none};
  if (false_ones.empty()) false_ones = {none};
  for (const int row : missed) {
    for (const int column : false_ones) cells.emplace_back(row, column);
  }
  return cells;
}

void score_label_sets(std::span<const float> outputs, std::span<const Example> examples, Scores& scores) {
  const size_t count = outputs.size() / examples.size();
  scores.classes.resize(count);
  scores.confusion.assign(count + 1, std::vector<int>(count + 1));
  std::vector<int> times_given(count);
  std::map<std::vector<int>, int> sets;
  std::map<const Segment*, std::vector<float>> largest;
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::span<const float> logits = outputs.subspan(i * count, count);
    const std::vector<int>& truth = examples[i].segment->present;
    const std::vector<int> given = labels_above_zero(logits);
    for (const auto& [row, column] : confusion_cells(truth, given, static_cast<int>(count)))
      ++scores.confusion[row][column];
    for (const int label : truth) ++scores.classes[label].windows;
    for (const int label : given) ++times_given[label];
    scores.accuracy += truth == given ? 1 : 0;
    scores.majority_accuracy = std::max(scores.majority_accuracy, static_cast<double>(++sets[truth]) / scores.windows);
    std::vector<float>& most = largest.try_emplace(examples[i].segment, count).first->second;
    std::ranges::transform(most, logits, most.begin(), [](float a, float b) { return std::max(a, b); });
  }
  scores.accuracy /= scores.windows;
  scores.recordings = static_cast<int>(largest.size());
  for (const auto& [segment, most] : largest)
    scores.recording_accuracy += labels_above_zero(most) == segment->present ? 1 : 0;
  scores.recording_accuracy /= scores.recordings;
  int occurring = 0;
  for (size_t label = 0; label < count; ++label) {
    ClassScore& own = scores.classes[label];
    own.set(scores.confusion[label][label], times_given[label]);
    occurring += own.windows + times_given[label] > 0 ? 1 : 0;
    scores.f1 += own.f1;
  }
  scores.f1 /= std::max(occurring, 1);
}

void score_recordings_by_evidence(std::span<const float> outputs, std::span<const Example> examples, int none,
                                  Scores& scores) {
  const size_t count = outputs.size() / examples.size();
  struct Evidence {
    std::vector<double> sums;
    bool is_heard = false;
  };
  std::map<const Segment*, Evidence> recordings;
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::span<const float> logits = outputs.subspan(i * count, count);
    if (logits[none] != 0) return;  // it is a class like any other
    Evidence& evidence =
        recordings.try_emplace(examples[i].segment, Evidence{std::vector<double>(count)}).first->second;
    // Squares, so that one clear call outweighs many windows of faint suspicion.
    for (size_t label = 0; label < count; ++label) evidence.sums[label] += std::pow(1 + std::exp(-logits[label]), -2);
    evidence.sums[none] = 0;
    evidence.is_heard = evidence.is_heard || std::ranges::max(logits) > 0;
  }
  double forced = 0;
  double with_none = 0;
  for (const auto& [segment, evidence] : recordings) {
    const int best = nn::index_of_largest(evidence.sums.data(), static_cast<int>(count));
    forced += best == segment->label ? 1 : 0;
    with_none += (evidence.is_heard ? best : none) == segment->label ? 1 : 0;
  }
  scores.recording_accuracy_with_none = with_none / scores.recordings;
  scores.recording_accuracy = (scores.has(none) ? with_none : forced) / scores.recordings;
}

}  // namespace smidge
