// From a sensor's samples to a node's reports. A node and its twin both use it, so their results are the same.
#pragma once

#include "fleet/hardware.h"
#include "graph/executor.h"

namespace smidge::fleet {

class Listener {
 public:
  struct Reporter {
    std::function<void(const link::Detection&)> detection;
    std::function<void(const link::Reading&)> reading;
  };

  // A microcontroller hears only the strongest of several labels. A quantity is reported when it has changed by 2 %.
  Listener(NodeModel model, const Hardware& hardware, Reporter reporter);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // The next sample was taken at this time, in seconds since 1970, and not just after the one before.
  void resume_at(double time);
  void add(std::span<const float> samples);
  // Reports the detections that are still open.
  void finish();

  [[nodiscard]] const NodeModel& model() const { return model_; }

 private:
  void decide(double start);
  [[nodiscard]] std::vector<uint32_t> confidences(std::span<const std::byte> output) const;

  NodeModel model_;
  bool hears_all_labels_;
  Reporter reporter_;
  Executor executor_{model_.model.graph};
  std::vector<bool> is_reported_;
  std::vector<link::OpenDetection> open_;
  link::ChangeGate gate_{0, 2};
  uint32_t last_reading_ = 0;
  std::vector<float> waiting_;
  double start_ = 0;
  int64_t passed_ = 0;  // samples since then
};

}  // namespace smidge::fleet
