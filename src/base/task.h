#pragma once

#include <cstdint>

namespace smidge {

// What a model answers. The values are stored in model files.
enum class Task : uint8_t { kClassification, kRegression, kAnomaly };
constexpr Task kLastTask = Task::kAnomaly;

// A detector gives one score, in these steps. Above 1 is an anomaly.
constexpr float kAnomalyScoreStep = 0x1p-9F;
// Its confidence is that of two logits: the threshold and the score, both times this.
constexpr float kAnomalyLogitGain = 4;

inline const char* name_of(Task task) {
  switch (task) {
    case Task::kRegression: return "regression";
    case Task::kAnomaly: return "anomaly";
    case Task::kClassification: break;
  }
  return "classification";
}

}  // namespace smidge
