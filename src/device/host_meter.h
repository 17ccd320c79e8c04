// The device's own meter, running on the host a sample at a time.
#pragma once

#include "compile/meter.h"
#include "device/metering.h"
#include "signal/meter.h"

namespace smidge {

class HostMeter {
 public:
  // Fails if the model has no meter. It must outlive this.
  explicit HostMeter(const Model& model);

  void reset();

  // The sample is in the model's own type. `logits` are those of the window that it ends, or null if it ends none.
  // Returns the new reading, if there is one.
  const signal::MeterReading* push(const std::byte* sample, const int16_t* logits);

 private:
  template <class Work>
  auto with_meter(Work work);

  Type type_;
  MeterPlan plan_;
  std::vector<int64_t> memory_;
};

WaveReading in_real_units(const Model& model, const signal::MeterReading& reading, size_t end);

}  // namespace smidge
