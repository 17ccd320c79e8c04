#include "project/mistakes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/detections.h"

namespace smidge {
namespace {

// `sureness` ranks it. For a set of labels it is the confidence of the one furthest on the wrong side of its threshold.
struct WrongWindow {
  const Example* example;
  std::vector<int> truth;
  std::vector<int> given;
  double confidence = 0;
  double sureness = 0;
};

WrongWindow judge_window(Task task, const Example& example, std::span<const float> outputs, int none) {
  const Segment& segment = *example.segment;
  WrongWindow window{&example, task == Task::kMultilabel ? segment.present : std::vector{segment.label}};
  for (const Answer& answer : answers_in(task, outputs)) {
    window.given.push_back(answer.label);
    if (task != Task::kMultilabel) window.confidence = answer.confidence;
  }
  for (int label = 0; task == Task::kMultilabel && label < std::ssize(outputs); ++label) {
    if (segment.holds(label) != (outputs[label] > 0))
      window.confidence = std::max(window.confidence, 1 / (1 + std::exp(-std::abs(double{outputs[label]}))));
  }
  // A detector's score of 1 is its threshold.
  if (task == Task::kAnomaly) window.confidence = 1 / (1 + std::exp(-kAnomalyLogitGain * std::abs(outputs[0] - 1)));
  // A pause in a recording of a class is labelled with that class too, so none is the least of mistakes.
  const bool says_none = window.given.empty() || window.given[0] == none;
  window.sureness = window.confidence + (says_none ? 0 : 1);
  return window;
}

class MistakeWriter {
 public:
  MistakeWriter(const Dataset& dataset, int window, const Texts& labels, const Path& root)
      : dataset_(dataset), window_(window), labels_(labels), folder_(folder_of_data(root)) {}

  [[nodiscard]] Mistake operator()(const WrongWindow& wrong) const {
    const Recording& recording = dataset_.recordings[wrong.example->segment->recording];
    const size_t position = wrong.example->position;
    const std::vector<Stretch> stretches = stretches_of(recording);
    const Stretch& stretch = std::ranges::upper_bound(stretches, position, {}, &Stretch::begin)[-1];
    const double start = stretch.time + static_cast<double>(position - stretch.begin);
    const double rate = dataset_.rate > 0 ? dataset_.rate : 1;
    return {recording.path.lexically_proximate(folder_),
            start / rate,
            (start + window_) / rate,
            dataset_.rate > 0,
            names_of(wrong.truth),
            names_of(wrong.given),
            wrong.confidence};
  }

 private:
  [[nodiscard]] std::string names_of(const std::vector<int>& set) const {
    Texts names;
    for (const int label : set) names.push_back(labels_[label]);
    return set.empty() ? kNoneLabel : fmt::to_string(fmt::join(names, "; "));
  }

  const Dataset& dataset_;
  int window_;
  const Texts& labels_;
  Path folder_;
};

}  // namespace

Outline outline_of(const float* samples, int window, int channels, int columns) {
  constexpr int kMostChannels = 3;
  const int shown = std::min(channels, kMostChannels);
  columns = std::min(columns, window);
  std::vector<std::vector<float>> extremes(shown);
  for (int channel = 0; channel < shown; ++channel) {
    for (int64_t i = 0; i < window; ++i) {
      const float value = samples[i * channels + channel];
      std::vector<float>& own = extremes[channel];
      if (std::ssize(own) <= 2 * (i * columns / window)) own.insert(own.end(), 2, value);
      own.end()[-2] = std::min(own.end()[-2], value);
      own.back() = std::max(own.back(), value);
    }
  }
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const std::vector<float>& own : extremes) {
    low = std::min<double>(low, std::ranges::min(own));
    high = std::max<double>(high, std::ranges::max(own));
  }
  Outline outline(shown);
  for (int channel = 0; channel < shown; ++channel) {
    for (const float value : extremes[channel])
      outline[channel].push_back(high > low ? static_cast<int>(99 * (value - low) / (high - low)) : 50);
  }
  return outline;
}

void find_mistakes(const Dataset& dataset, std::span<const Example> examples, int window,
                   std::span<const float> outputs, const std::vector<std::string>& labels, const Path& root,
                   Scores& scores) {
  constexpr size_t kMostListed = 20;
  constexpr size_t kMostInCell = 24;
  constexpr size_t kAboutAllCells = 600;
  constexpr int kOutlineColumns = 48;
  if (is_quantity(dataset.task)) return;
  const size_t each = outputs.size() / examples.size();
  const int none = none_among(labels);
  std::vector<WrongWindow> wrong;
  for (size_t i = 0; i < examples.size(); ++i) {
    WrongWindow own = judge_window(dataset.task, examples[i], outputs.subspan(i * each, each), none);
    if (own.truth != own.given) wrong.push_back(std::move(own));
  }
  std::ranges::stable_sort(wrong, std::greater(), &WrongWindow::sureness);

  const MistakeWriter describe(dataset, window, labels, root);
  std::map<const Segment*, int> times_met;
  std::map<std::pair<int, int>, std::vector<const WrongWindow*>> by_cell;
  for (const WrongWindow& one : wrong) {
    if (times_met[one.example->segment]++ == 0 && scores.mistakes.size() < kMostListed)
      scores.mistakes.push_back(describe(one));
    for (const auto& cell : confusion_cells(one.truth, one.given, static_cast<int>(labels.size()))) {
      if (cell.first != cell.second) by_cell[cell].push_back(&one);
    }
  }
  for (auto& [cell, own] : by_cell) {
    own.resize(std::min(own.size(), std::clamp<size_t>(kAboutAllCells / by_cell.size(), 1, kMostInCell)));
    for (const WrongWindow* one : own) {
      if (one->example->samples == nullptr) continue;
      scores.confused.push_back(
          {cell, describe(*one), outline_of(one->example->samples, window, dataset.channels(), kOutlineColumns)});
    }
  }
}

}  // namespace smidge
