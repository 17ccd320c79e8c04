// From a model's outputs for each window to the stretches in which it found something.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/task.h"

namespace smidge {

struct Answer {
  int label = 0;
  float confidence = 0;  // for an anomaly detector, its score
};

// One label, or for a multilabel model all that are present. The task must have labels.
std::vector<Answer> answers_in(Task task, std::span<const float> outputs);

// Whether a class stands for the absence of a call: "none", "background", "noise" or "silence".
bool is_background_label(const std::string& label);

// The sample at which a sound rises clearly out of a steady background, or 0 if none does. It is a multiple of 10 ms
// from the start of the recording, where this window starts at the sample `start`.
size_t onset_in(std::span<const int16_t> window, size_t channels, double rate, size_t start);

struct Detection {
  double start = 0;
  double end = 0;
  double peak = 0;  // the middle of its most confident window
  int label = 0;
  float confidence = 0;  // of that window
};

// Joins the windows of each label that overlap or touch, and then the detections that lie at most `gap` apart.
class DetectionMerger {
 public:
  using Visitor = std::function<void(const Detection&)>;
  DetectionMerger(size_t labels, double window, double gap, Visitor on_closed);

  // Windows come in order. If this one opens a detection, that starts `onset()` into it, and lasts at least a window.
  void add(double start, const Answer& answer, const std::function<double()>& onset);
  void finish();

 private:
  double window_;
  double gap_;
  Visitor on_closed_;
  std::vector<std::optional<Detection>> open_;
};

}  // namespace smidge
