#pragma once

#include <cstddef>
#include <cstdint>

namespace smidge {

// What a model answers. The values are stored in model files.
enum class Task : uint8_t { kClassification, kRegression, kAnomaly, kMultilabel, kAngle };
constexpr Task kLastTask = Task::kAngle;

// A multilabel model has each label's threshold folded into its logit, so a label is present above 0. A classifier that
// can say "no known class" has this among its labels, and its thresholds folded in likewise.
constexpr const char* kNoneLabel = "none";

// Whether labels are quantities. An angle is one in degrees, which a model gives as its cosine and sine.
inline bool is_quantity(Task task) { return task == Task::kRegression || task == Task::kAngle; }

inline int output_count(Task task, size_t labels) {
  if (task == Task::kAngle) return 2;
  return task == Task::kRegression || task == Task::kAnomaly ? 1 : static_cast<int>(labels);
}

// A detector gives one score, in these steps. Above 1 is an anomaly.
constexpr float kAnomalyScoreStep = 0x1p-9F;
// Its confidence is that of two logits: the threshold and the score, both times this.
constexpr float kAnomalyLogitGain = 4;

inline const char* name_of(Task task) {
  switch (task) {
    case Task::kRegression: return "regression";
    case Task::kAnomaly: return "anomaly";
    case Task::kMultilabel: return "multilabel";
    case Task::kAngle: return "angle";
    case Task::kClassification: break;
  }
  return "classification";
}

}  // namespace smidge
