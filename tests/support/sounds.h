// Sound files with tones at known times, and a model that finds them.
#pragma once

#include "graph/model.h"

namespace smidge {

constexpr double kLowPitch = 1500;
constexpr double kHighPitch = 5500;

struct Tone {
  double start;  // seconds
  double end;
  double pitch = kLowPitch;
};

struct SoundFileSettings {
  int rate = 16'000;
  std::string comment;
  uint64_t seed = 1;
  double noise = 0.003;
};

// Mono, in 16 bits, over noise.
void write_tones(const Path& path, double seconds, const std::vector<Tone>& tones,
                 const SoundFileSettings& settings = {});

// Windows of a second, half a second apart, at 16 kHz. Its labels are "low" and "high", and as a classifier also none.
Model tone_model(Task task = Task::kClassification);

}  // namespace smidge
