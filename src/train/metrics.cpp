#include "train/metrics.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/parallel.h"
#include "data/angles.h"
#include "data/anomalies.h"
#include "graph/executor.h"
#include "nn/reduce.h"

namespace smidge {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

void score_classes(Scores& scores, int none) {
  const size_t count = scores.confusion.size();
  int present = 0;
  for (size_t label = 0; label < count; ++label) {
    ClassScore& own = scores.classes.emplace_back();
    int given = 0;
    for (size_t other = 0; other < count; ++other) {
      own.windows += scores.confusion[label][other];
      given += scores.confusion[other][label];
    }
    const int hits = scores.confusion[label][label];
    own.set(hits, given);
    // An answer of none where no window is labelled so is a miss of the true class, and no class of its own.
    present += own.windows > 0 || (given > 0 && label != static_cast<size_t>(none)) ? 1 : 0;
    scores.accuracy += hits;
    scores.f1 += own.f1;
    scores.majority_accuracy = std::max(scores.majority_accuracy, ratio(own.windows, scores.windows));
  }
  scores.accuracy /= scores.windows;
  scores.f1 /= present;
}

void score_classification(std::span<const float> outputs, std::span<const Example> examples, Scores& scores,
                          int none = -1) {
  const auto count = static_cast<int>(outputs.size() / examples.size());
  scores.confusion.assign(count, std::vector<int>(count));
  std::map<const Segment*, std::vector<int>> votes;
  for (size_t i = 0; i < examples.size(); ++i) {
    const int given = nn::index_of_largest(&outputs[i * count], count);
    ++scores.confusion[examples[i].segment->label][given];
    ++votes.try_emplace(examples[i].segment, count).first->second[given];
  }
  const auto right = std::ranges::count_if(
      votes, [&](const auto& entry) { return nn::index_of_largest(entry.second.data(), count) == entry.first->label; });
  scores.recording_accuracy = static_cast<double>(right) / static_cast<double>(votes.size());
  scores.recordings = static_cast<int>(votes.size());
  score_classes(scores, none);
  if (none >= 0) score_recordings_by_evidence(outputs, examples, none, scores);
}

void score_anomalies(std::span<const float> outputs, std::span<const Example> examples, Scores& scores) {
  std::vector<float> against_threshold;
  std::vector<float> normal;
  for (size_t i = 0; i < outputs.size(); ++i) {
    against_threshold.insert(against_threshold.end(), {1, outputs[i]});
    if (examples[i].segment->label == kNormal) normal.push_back(outputs[i]);
  }
  score_classification(against_threshold, examples, scores);
  scores.f1 = scores.classes[kAnomalous].f1;
  std::ranges::sort(normal);
  const double pairs = static_cast<double>(normal.size()) * scores.classes[kAnomalous].windows;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto [below, not_above] = std::equal_range(normal.begin(), normal.end(), outputs[i]);
    const auto beaten = static_cast<double>((below - normal.begin()) + (not_above - normal.begin())) / 2;
    if (examples[i].segment->label == kAnomalous) scores.auc += ratio(beaten, pairs);
  }
}

void score_regression(std::span<const float> outputs, std::span<const Example> examples, Scores& scores) {
  double mean = 0;
  for (const Example& example : examples) mean += static_cast<double>(example.segment->target) / scores.windows;
  for (size_t i = 0; i < examples.size(); ++i) {
    const double target = examples[i].segment->target;
    scores.rmse += std::pow(outputs[i] - target, 2);
    scores.mae += std::abs(outputs[i] - target) / scores.windows;
    scores.deviation += std::pow(target - mean, 2);
  }
  scores.rmse = std::sqrt(scores.rmse / scores.windows);
  scores.deviation = std::sqrt(scores.deviation / scores.windows);
}

void score_angles(std::span<const float> outputs, std::span<const Example> examples, Scores& scores) {
  std::complex<double> sum;
  for (const Example& example : examples) sum += unit_vector(example.segment->target);
  const double mean = degrees_of(sum.real(), sum.imag());
  for (size_t i = 0; i < examples.size(); ++i) {
    const double target = examples[i].segment->target;
    const double error = std::abs(degrees_between(target, degrees_of(outputs[2 * i], outputs[2 * i + 1])));
    scores.angle_errors.push_back(static_cast<float>(error));
    scores.rmse += error * error / scores.windows;
    scores.mae += error / scores.windows;
    scores.deviation += std::pow(degrees_between(target, mean), 2) / scores.windows;
  }
  std::ranges::sort(scores.angle_errors);
  scores.rmse = std::sqrt(scores.rmse);
  scores.deviation = std::sqrt(scores.deviation);
}

}  // namespace

void ClassScore::set(int hits, int given) {
  precision = ratio(hits, given);
  recall = ratio(hits, windows);
  f1 = ratio(2 * hits, given + windows);
}

Bytes encode_windows(const Tensor& input, std::span<const Example> examples) {
  Bytes cases(examples.size() * input.bytes());
  for (size_t i = 0; i < examples.size(); ++i) {
    input.encode({examples[i].samples, static_cast<size_t>(input.count())},
                 std::span(cases).subspan(i * input.bytes()));
  }
  return cases;
}

std::vector<float> predict(const Graph& graph, std::span<const Example> examples) {
  const size_t input_count = graph.input().count();
  const size_t output_count = graph.output().count();
  std::vector<float> outputs(examples.size() * output_count);
  const Executor prepared(graph);
  in_parallel(examples.size(), [&](size_t begin, size_t end) {
    Executor executor = prepared;
    for (size_t i = begin; i < end; ++i) {
      std::ranges::copy(executor.run_real({examples[i].samples, input_count}), &outputs[i * output_count]);
    }
  });
  return outputs;
}

Scores score(Task task, std::span<const float> outputs, std::span<const Example> examples, int none) {
  Scores scores{.task = task, .windows = static_cast<int>(examples.size())};
  switch (task) {
    case Task::kMultilabel: score_label_sets(outputs, examples, scores); break;
    case Task::kClassification: score_classification(outputs, examples, scores, none); break;
    case Task::kAngle: score_angles(outputs, examples, scores); break;
    case Task::kRegression: score_regression(outputs, examples, scores); break;
    case Task::kAnomaly: score_anomalies(outputs, examples, scores); break;
  }
  return scores;
}

}  // namespace smidge
