// How well a model's outputs match the labels.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "graph/graph.h"

namespace smidge {

struct ClassScore {
  int windows = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;

  // From the windows that were given this class, and those of them that were right.
  void set(int hits, int given);
};

struct Mistake {
  std::string file;
  double start = 0;
  double end = 0;
  bool in_seconds = true;  // or else in samples
  std::string truth;
  std::string given;
  double confidence = 0;
};

using Outline = std::vector<std::vector<int>>;

struct ConfusedWindow {
  std::pair<int, int> cell;
  Mistake mistake;
  Outline outline;
};

struct Scores {
  Task task = Task::kClassification;
  int windows = 0;
  int recordings = 0;  // labelled stretches

  double accuracy = 0;
  double recording_accuracy = 0;  // each labelled stretch gets the class that most of its windows got
  double f1 = 0;                  // the mean over the classes that occur; for anomalies, that class's own
  double majority_accuracy = 0;   // of always giving these windows' commonest class
  std::vector<ClassScore> classes;
  std::vector<std::vector<int>> confusion;  // [true class][given class]; for multilabel, with none last
  // If the model can answer none. `recording_accuracy` then goes by the summed evidence for each class, and where the
  // data has no class none it must pick one. In this one, a recording is none if all its windows are.
  std::optional<double> recording_accuracy_with_none;
  // These two are filled in by the caller, worst first.
  std::vector<Mistake> mistakes;         // the worst window of each labelled stretch, up to a limit
  std::vector<ConfusedWindow> confused;  // the worst few of each cell of the confusion matrix

  double auc = 0;  // for anomalies: how likely one is to score above a normal window, if there are both

  double rmse = 0;
  double mae = 0;
  double deviation = 0;  // the RMSE of always giving these windows' mean

  std::vector<float> angle_errors;  // in degrees, in rising order

  [[nodiscard]] double median_error() const {
    return (angle_errors[angle_errors.size() / 2] + angle_errors[(angle_errors.size() - 1) / 2]) / 2;
  }
  [[nodiscard]] bool has(int label) const { return classes[label].windows > 0; }
};

// The windows one after another, as a model's input stores them.
Bytes encode_windows(const Tensor& input, std::span<const Example> examples);

// The graph's real outputs for each example in turn, computed on every core.
std::vector<float> predict(const Graph& graph, std::span<const Example> examples);

// `none` is the output that stands for no class, or -1.
Scores score(Task task, std::span<const float> outputs, std::span<const Example> examples, int none = -1);

// Where a window with these sorted sets of labels counts in the confusion matrix. `none` is its last row and column.
std::vector<std::pair<int, int>> confusion_cells(const std::vector<int>& truth, const std::vector<int>& given,
                                                 int none);

// Parts of `score`.
void score_label_sets(std::span<const float> outputs, std::span<const Example> examples, Scores& scores);
void score_recordings_by_evidence(std::span<const float> outputs, std::span<const Example> examples, int none,
                                  Scores& scores);

}  // namespace smidge
