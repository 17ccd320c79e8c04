// What a user should know of some recordings before trusting a model of them.
#pragma once

#include "data/channel_tally.h"
#include "data/dataset.h"

namespace smidge {

struct Survey {
  size_t samples = 0;
  size_t gaps = 0;
  double gap_periods = 0;  // the time that is missing, in sample periods
  std::vector<ChannelTally> channels;
  std::vector<size_t> clipped;                    // for each channel, the samples that rest at one of its extremes
  std::vector<std::pair<size_t, size_t>> copies;  // each recording that repeats another, and that other
  std::vector<size_t> telltales;                  // channels that differ between recordings, but never within one
};

// A value far below all the others of a channel, which seems to stand for a missing one.
struct Placeholder {
  float value = 0;
  size_t count = 0;

  [[nodiscard]] bool is_usual() const;  // such as -200 or -999.9, which leaves next to no doubt
  [[nodiscard]] std::string remark() const;
};

// The recordings have the same channels, and may hold NaNs.
std::optional<Placeholder> placeholder_in(const std::vector<const Recording*>& recordings);
std::optional<Placeholder> placeholder_in(const Dataset& dataset);

// Of all the samples, labelled or not.
Survey survey(const Dataset& dataset);

}  // namespace smidge
