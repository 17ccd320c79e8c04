// A graph with what is known of the signal that it takes, and its .smidge file (docs/model-file.md).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/task.h"
#include "graph/graph.h"

namespace smidge {

// The graph's one input is [window, channels]; its one output holds a logit for each label, or one value.
struct Signal {
  Task task = Task::kClassification;
  double rate = 0;                    // Hz; 0 if it was never stated
  int hop = 1;                        // samples from one decision to the next
  std::vector<std::string> channels;  // empty if the recordings had no header
  std::string units;
  std::vector<std::string> labels;
  std::string reading;  // the [data] and [split] tables that read new recordings as its own were read
  // If the classes are bands of a fundamental: the low and high edge of each in turn, in hertz, and the samples in a
  // fit.
  std::vector<double> band_edges;
  int fit_span = 0;
};

struct Model {
  Graph graph;
  std::optional<Signal> signal;  // only for a model that was built from recordings

  [[nodiscard]] int window() const { return graph.input().shape.front(); }
};

constexpr int kModelFormatVersion = 1;
constexpr int64_t kLargestModelFile = int64_t{1} << 28;

std::string serialize_model(const Model& model);

// Fails on anything damaged or inconsistent, and never reads outside `bytes`.
Model parse_model(std::string_view bytes);

}  // namespace smidge
