#include "data/recording.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "data/names.h"
#include "data/sample_budget.h"

namespace smidge {
namespace {

void read_into(std::vector<Recording>& recordings, const std::vector<size_t>& which, const ReadSettings& settings,
               SampleBudget& budget) {
  Texts errors(which.size());
  Progress progress("Reading", which.size());
  in_parallel(which.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      Recording& recording = recordings[which[i]];
      budget.give_back(recording);
      try {
        const std::unique_ptr<SampleSource> source = open_recording(recording.path, settings);
        if (settings.leaves_sound_on_disk && source->header.is_audio && source->expected_length > 0) {
          recording = source->header;
          recording.length_on_disk = source->expected_length;
        } else {
          recording = budget.read(*source);
        }
      } catch (const Error& error) {
        budget.check();
        errors[i] = error.what();
      }
      progress.advance();
    }
  });
  fail_with_all(std::move(errors));
}

// That of the middle recording, so that a few odd files do not decide it.
double usual_rate(const std::vector<Recording>& recordings) {
  std::vector<double> rates;
  for (const Recording& recording : recordings) {
    if (recording.rate > 0) rates.push_back(recording.rate);
  }
  std::ranges::sort(rates);
  return rates.empty() ? 0 : rates[(rates.size() - 1) / 2];
}

}  // namespace

bool Recording::has_rate(double other) const { return std::abs(rate - other) <= (rate_tolerance + 1e-9) * other; }

std::vector<Stretch> stretches_of(const Recording& recording) {
  std::vector<Stretch> stretches(1);
  for (const Gap& gap : recording.gaps) {
    stretches.back().end = gap.position;
    stretches.push_back({gap.position, 0, gap.time, gap.row});
  }
  stretches.back().end = recording.length();
  return stretches;
}

Recording read_recording(const Path& path, const ReadSettings& settings) {
  return SampleBudget().read(*open_recording(path, settings));
}

std::vector<Recording> read_recordings(const std::vector<Path>& paths, const ReadSettings& settings) {
  std::vector<Recording> recordings(paths.size());
  std::vector<size_t> which(paths.size());
  std::iota(which.begin(), which.end(), size_t{0});
  for (const size_t i : which) recordings[i].path = paths[i];
  SampleBudget budget;
  budget.foresee(paths, settings);
  read_into(recordings, which, settings, budget);

  ReadSettings again = settings;
  again.resample = usual_rate(recordings);
  std::erase_if(which, [&](size_t i) { return recordings[i].rate == 0 || recordings[i].has_rate(again.resample); });
  read_into(recordings, which, again, budget);
  for (const size_t i : which) {
    recordings[i].notes.push_back(
        fmt::format("resampled to {:g} Hz, the usual rate of the others; set resample for another", again.resample));
  }
  for (Recording& recording : recordings) recording.rate = again.resample;
  return recordings;
}

std::map<std::string, size_t> index_by_path(const std::vector<Recording>& recordings) {
  std::map<std::string, size_t> indices;
  for (const Recording& recording : recordings) indices.emplace(recording.path, indices.size());
  return indices;
}

std::vector<size_t> order_channels(const Recording& recording, int channels, const Texts& names,
                                   const std::string& owner) {
  const bool by_name = !names.empty() && !recording.channel_names.empty();
  const auto refuse = [&] {
    fail("{} has the channels {}, and {} has {}; rename them to match, or choose with channels under [data]",
         recording.path.string(), fmt::join(recording.channel_names, ", "), owner, fmt::join(names, ", "));
  };
  if (!by_name && recording.channels != channels) {
    fail("{} has {} channels, and {} has {}; give recordings with the same ones", recording.path.string(),
         recording.channels, owner, channels);
  }
  std::vector<size_t> order(channels);
  std::iota(order.begin(), order.end(), size_t{0});
  if (!by_name || names == recording.channel_names) return order;
  std::multimap<std::string, size_t> unclaimed;
  for (int i = 0; i < recording.channels; ++i) unclaimed.emplace(fold(recording.channel_names[i]), i);
  for (int to = 0; to < channels; ++to) {
    auto found = unclaimed.lower_bound(fold(names[to]));
    if (found == unclaimed.end() || found->first != fold(names[to])) {
      found = std::ranges::find_if(unclaimed, [&](const auto& entry) { return same_channel(entry.first, names[to]); });
    }
    if (found == unclaimed.end()) refuse();
    order[to] = found->second;
    unclaimed.erase(found);
  }
  return order;
}

void append_channels(std::span<const float> from, size_t channels, const std::vector<size_t>& order,
                     std::vector<float>& to) {
  if (order.size() == channels && std::ranges::is_sorted(order)) {
    to.insert(to.end(), from.begin(), from.end());
    return;
  }
  for (size_t row = 0; row < from.size(); row += channels) {
    for (const size_t channel : order) to.push_back(from[row + channel]);
  }
}

void match_channels(Recording& recording, int channels, const Texts& names, const std::string& owner) {
  const std::vector<size_t> order = order_channels(recording, channels, names, owner);
  if (!names.empty()) recording.channel_names = names;
  if (channels == recording.channels && std::ranges::is_sorted(order)) return;
  const std::vector<float> original = std::exchange(recording.samples, {});
  append_channels(original, std::exchange(recording.channels, channels), order, recording.samples);
}

void fail_with_all(Texts errors) {
  std::erase(errors, "");
  if (errors.size() == 1) fail("{}", errors[0]);
  constexpr size_t kMostShown = 50;
  const size_t count = errors.size();
  if (count > kMostShown) {
    errors.resize(kMostShown);
    errors.push_back(fmt::format("and {} more", count - kMostShown));
  }
  if (count > 0) fail("{} files cannot be read:\n  {}", count, fmt::join(errors, "\n  "));
}

}  // namespace smidge
