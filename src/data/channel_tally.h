// What one pass over a channel's values can tell.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

namespace smidge {

struct LowestValue {
  float value = INFINITY;
  size_t count = 0;
  bool has_run = false;   // it comes twice in a row
  float next = INFINITY;  // the lowest of the others

  void merge(const LowestValue& other);
};

struct ChannelTally {
  double count = 0;
  double mean = 0;
  double squares = 0;  // of the differences from the mean
  bool whole_numbers = true;
  LowestValue low;
  LowestValue negated_high;

  [[nodiscard]] float highest() const { return -negated_high.value; }
  [[nodiscard]] bool is_constant() const { return low.value == highest(); }
  [[nodiscard]] double deviation() const { return std::sqrt(squares / count); }
  void merge(const ChannelTally& other);
};

// Adds rows that have a value for each tally. A NaN spoils the mean, but not the extremes.
void tally_rows(std::span<const float> rows, std::span<ChannelTally> tallies);

}  // namespace smidge
