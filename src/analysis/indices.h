// Acoustic indices of a soundscape, each as a named R package computes it with its defaults (docs/season.md).
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/files.h"

namespace smidge {

constexpr int kHighestBiophony = 9000;  // Hz

// An index is missing if the stretch is too short for it, or for NDSI if its bands hold nothing.
struct Indices {
  double start = 0;  // seconds
  double end = 0;
  std::optional<double> entropy;             // H, as seewave has it
  std::optional<double> complexity;          // ACI, as soundecology has it: a sum over blocks of 5 s
  std::optional<double> seewave_complexity;  // ACI of the whole stretch as one block
  std::optional<double> difference;          // NDSI, as seewave has it
  int biophony_end = 0;                      // Hz; lower than usual if the sample rate is
};

// Of the first channel, at its own rate: for each stretch of `every` seconds, or for the whole if that is 0.
// `on_read` is told the seconds that have been read. Memory does not grow with a stretch.
std::vector<Indices> indices_of(const Path& recording, double every, const std::function<void(double)>& on_read);

}  // namespace smidge
