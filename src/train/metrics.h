// How well a model's outputs match the labels.
#pragma once

#include <span>
#include <vector>

#include "data/dataset.h"
#include "graph/graph.h"

namespace smidge {

struct ClassScore {
  int windows = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

struct Scores {
  Task task = Task::kClassification;
  int windows = 0;

  double accuracy = 0;
  double recording_accuracy = 0;  // each labelled stretch gets the class that most of its windows got
  double f1 = 0;                  // the mean over the classes that occur; for anomalies, that class's own
  double majority_accuracy = 0;   // of always giving these windows' commonest class
  std::vector<ClassScore> classes;
  std::vector<std::vector<int>> confusion;  // [true class][given class]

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

Scores score(Task task, std::span<const float> outputs, std::span<const Example> examples);

}  // namespace smidge
