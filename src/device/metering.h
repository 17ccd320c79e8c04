// Runs a model's meter, on the host or the emulator.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/profile.h"

namespace smidge {

// In hertz, and in the units of the samples.
struct WaveReading {
  size_t end = 0;  // the samples that had been pushed
  int band = 0;
  double frequency = 0;
  double amplitude = 0;
  double mean = 0;
};

// The readings of the device's own code on samples with no gap. Fails if the model has no meter.
std::vector<WaveReading> run_meter(const Model& model, std::span<const float> samples);

struct MeterCost {
  FormCost cost;  // its cycles are those of one sample, on average
  int64_t verified_readings = 0;
};

// Starts the meter afresh on each run of samples, which are in the model's own type. Fails if a reading differs from
// the host's. Gives nothing if the model has no meter.
std::optional<MeterCost> profile_meter(const Model& model, const Firmware& firmware, const std::vector<Bytes>& runs);

// Samples as a model's input stores them.
Bytes encode_samples(const Model& model, std::span<const float> samples);

// A noisy wave in each band in turn, for when there is no data.
std::vector<Bytes> waves_for_meter(const Model& model);

}  // namespace smidge
