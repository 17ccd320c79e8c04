#include "data/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "data/copies.h"

namespace smidge {
namespace {

constexpr size_t kFewestClipped = 3;

// Each recording's tally of each channel.
using Tallies = std::vector<std::vector<ChannelTally>>;

// The values that rest at one extreme of a channel, and may be peaks that were cut off.
struct Plateau {
  size_t channel = 0;
  float value = 0;
  size_t count = 0;
  size_t just_inside = 0;
};

// Switches and constants have nothing between their extremes, so their recordings do not count.
size_t count_at_extreme(const Tallies& tallies, size_t channel, const ChannelTally& all,
                        LowestValue ChannelTally::*extreme) {
  const auto is_between = [&](float value) { return value > all.low.value && value < all.highest(); };
  size_t count = 0;
  for (const std::vector<ChannelTally>& recording : tallies) {
    const ChannelTally& own = recording[channel];
    if ((own.*extreme).value == (all.*extreme).value && (is_between(own.low.value) || is_between(own.low.next)))
      count += (own.*extreme).count;
  }
  return count;
}

void count_just_inside(const Recording& recording, const ChannelTally& all, Plateau& plateau) {
  const float near = (all.highest() - all.low.value) / 50;
  for (size_t at = plateau.channel; at < recording.samples.size(); at += recording.channels) {
    const float distance = std::abs(recording.samples[at] - plateau.value);
    plateau.just_inside += distance > 0 && distance <= near ? 1 : 0;
  }
}

// A peak that is cut off is flat for some samples, and is reached more often than the values just inside it. The
// second test spares the crests of slow signals, and takes another pass.
std::vector<size_t> count_clipped(const Dataset& dataset, const Tallies& tallies, std::span<const ChannelTally> all) {
  std::vector<size_t> clipped(all.size());
  std::vector<Plateau> doubtful;
  for (size_t channel = 0; channel < all.size(); ++channel) {
    for (const auto extreme : {&ChannelTally::low, &ChannelTally::negated_high}) {
      const float value = extreme == &ChannelTally::low ? all[channel].low.value : all[channel].highest();
      const size_t count = count_at_extreme(tallies, channel, all[channel], extreme);
      if (count < kFewestClipped || (value == 0 && !all[channel].whole_numbers)) continue;  // no rain is no fault
      if (dataset.is_audio() && std::abs(value) >= 0.99F) {
        clipped[channel] += count;
      } else if ((all[channel].*extreme).has_run) {
        doubtful.push_back({channel, value, count});
      }
    }
  }
  if (doubtful.empty()) return clipped;
  for_each_batch(dataset, [&](size_t /*first*/, std::span<const Recording> batch) {
    for (const Recording& recording : batch) {
      for (Plateau& plateau : doubtful) count_just_inside(recording, all[plateau.channel], plateau);
    }
  });
  for (const Plateau& plateau : doubtful)
    clipped[plateau.channel] += plateau.count > plateau.just_inside ? plateau.count : 0;
  return clipped;
}

// The others vary, and keep further from the lowest value than they spread.
bool lowest_stands_apart(const ChannelTally& channel) {
  const LowestValue& low = channel.low;
  return low.count >= kFewestClipped && channel.highest() > low.next &&
         low.next - low.value > channel.highest() - low.next;
}

}  // namespace

bool Placeholder::is_usual() const {
  const bool is_nines = fmt::format("{}", value).find_first_not_of("-9.") == std::string::npos;
  return value <= -99 && (is_nines || std::fmod(value, 100) == 0 || value == INT16_MIN);
}

std::string Placeholder::remark() const {
  return fmt::format(
      "{0} lies far from all other values, {1} times; if it means no reading, set missing = [{0}] under [data]", value,
      count);
}

std::optional<Placeholder> placeholder_in(const std::vector<const Recording*>& recordings) {
  if (recordings[0]->is_audio) return std::nullopt;
  std::vector<ChannelTally> channels(recordings[0]->channels);
  for (const Recording* recording : recordings) tally_rows(recording->samples, channels);
  std::optional<Placeholder> found;
  for (const ChannelTally& channel : channels) {
    const Placeholder lowest{channel.low.value, channel.low.count};
    const bool is_round = lowest.value <= -1 && (lowest.value == std::floor(lowest.value) || lowest.is_usual());
    if (is_round && lowest_stands_apart(channel) && !(found && found->is_usual())) found = lowest;
  }
  return found;
}

std::optional<Placeholder> placeholder_in(const Dataset& dataset) {
  std::vector<const Recording*> recordings;
  for (const Recording& recording : dataset.recordings) recordings.push_back(&recording);
  return placeholder_in(recordings);
}

Survey survey(const Dataset& dataset) {
  Survey result;
  for (const Recording& recording : dataset.recordings) {
    result.samples += recording.length();
    result.gaps += recording.gaps.size();
    const Stretch last = stretches_of(recording).back();
    result.gap_periods += std::max(last.time - static_cast<double>(last.begin), 0.0);
  }
  result.channels.resize(dataset.channels());
  Tallies tallies(dataset.recordings.size(), result.channels);
  CopyFinder copies;
  for_each_batch(dataset, [&](size_t first, std::span<const Recording> batch) {
    in_parallel(batch.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) tally_rows(batch[i].samples, tallies[first + i]);
    });
    for (size_t index = first; index < first + batch.size(); ++index) {
      for (size_t i = 0; i < result.channels.size(); ++i) result.channels[i].merge(tallies[index][i]);
      if (const size_t original = copies.original_of(batch[index - first]); original != index)
        result.copies.emplace_back(index, original);
    }
  });
  for (size_t channel = 0; channel < result.channels.size(); ++channel) {
    const auto is_constant = [&](const std::vector<ChannelTally>& own) { return own[channel].is_constant(); };
    if (!result.channels[channel].is_constant() && std::ranges::all_of(tallies, is_constant))
      result.telltales.push_back(channel);
  }
  result.clipped = count_clipped(dataset, tallies, result.channels);
  return result;
}

}  // namespace smidge
