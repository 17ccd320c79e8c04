// What a user should know of some recordings before trusting a model of them.
#pragma once

#include "data/dataset.h"

namespace smidge {

struct Survey {
  size_t samples = 0;
  size_t gaps = 0;
  double gap_periods = 0;  // the time that is missing, in sample periods
  std::vector<ChannelSummary> channels;
  std::vector<size_t> clipped;                    // for each channel, the samples that rest at one of its extremes
  std::vector<std::pair<size_t, size_t>> copies;  // each recording that repeats another, and that other
  std::optional<float> placeholder;  // a frequent value, such as -999, that seems to stand for a missing one
};

// Of all the samples, labelled or not.
Survey survey(const Dataset& dataset);

}  // namespace smidge
