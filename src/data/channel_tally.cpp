#include "data/channel_tally.h"

#include <algorithm>

namespace smidge {
namespace {

// Every `stride`th value from `begin` up to `end`.
struct ValueColumn {
  std::span<const float> rows;
  size_t begin;
  size_t end;
  size_t stride;
};

void seek_lowest(const ValueColumn& column, float sign, LowestValue& lowest) {
  for (size_t at = column.begin; at < column.end; at += column.stride) {
    const float value = column.rows[at];
    if (sign * value < lowest.next)
      lowest.merge({sign * value, 1, at >= column.stride && column.rows[at - column.stride] == value});
  }
}

// The sums are of differences from the first value, so that a large offset does not upset them.
void tally_column(const ValueColumn& column, ChannelTally& tally) {
  const double offset = column.rows[column.begin];
  double sum = 0;
  double squares = 0;
  float low = INFINITY;
  float high = -INFINITY;
  for (size_t at = column.begin; at < column.end; at += column.stride) {
    const float value = column.rows[at];
    sum += value - offset;
    squares += (value - offset) * (value - offset);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const size_t rows = (column.end - column.begin - 1) / column.stride + 1;
  const auto count = static_cast<double>(rows);
  tally.merge({count, offset + sum / count, std::max(squares - sum * sum / count, 0.0)});
  if (low < tally.low.next) seek_lowest(column, 1, tally.low);
  if (-high < tally.negated_high.next) seek_lowest(column, -1, tally.negated_high);
  for (size_t at = column.begin; tally.whole_numbers && at < column.end; at += column.stride)
    tally.whole_numbers = column.rows[at] == std::floor(column.rows[at]);
}

}  // namespace

void LowestValue::merge(const LowestValue& other) {
  if (other.value < value) {
    *this = {other.value, other.count, other.has_run, std::min(value, other.next)};
  } else if (other.value == value) {
    *this = {value, count + other.count, has_run || other.has_run, std::min(next, other.next)};
  } else {
    next = std::min(next, other.value);
  }
}

void ChannelTally::merge(const ChannelTally& other) {
  const double surprise = other.mean - mean;
  const double share = other.count / (count + other.count);
  squares += other.squares + surprise * surprise * count * share;
  mean += surprise * share;
  count += other.count;
  whole_numbers &= other.whole_numbers;
  low.merge(other.low);
  negated_high.merge(other.negated_high);
}

// In blocks that stay in the cache while each channel takes its turn.
void tally_rows(std::span<const float> rows, std::span<ChannelTally> tallies) {
  const size_t block = 256 * tallies.size();
  for (size_t begin = 0; begin < rows.size(); begin += block) {
    for (size_t channel = 0; channel < tallies.size(); ++channel)
      tally_column({rows, begin + channel, std::min(begin + block, rows.size()), tallies.size()}, tallies[channel]);
  }
}

}  // namespace smidge
