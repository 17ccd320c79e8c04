#include "data/sample_budget.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/text.h"
#include "data/table_clock.h"

namespace smidge {
namespace {

constexpr size_t kMostValuesInRecording = size_t{1} << 30;

// Asking the kernel takes longer than reading a small file.
constexpr int64_t kAlwaysAffordable = 1 << 24;

// A table needs a digit and a separator for each. Of other files, only silence and the lowest bit rates hold more.
int64_t most_values_in(const Path& path, int64_t bytes) { return has_table_ending(path) ? bytes / 2 : bytes * 8; }

int64_t values_foreseen(const Path& path, const ReadSettings& settings) {
  try {
    const std::unique_ptr<SampleSource> source = open_recording(path, settings);
    return static_cast<int64_t>(std::min(source->expected_length * source->header.channels, size_t{1} << 40));
  } catch (const Error&) {
    return 0;  // whoever reads it will say why
  }
}

}  // namespace

void SampleBudget::foresee(const std::vector<Path>& paths, const ReadSettings& settings) {
  std::vector<int64_t> sizes(paths.size());
  std::ranges::transform(paths, sizes.begin(), [&](const Path& path) -> int64_t {
    if (settings.leaves_sound_on_disk && has_audio_ending(path)) return 0;
    std::error_code absent;
    return std::max<int64_t>(static_cast<int64_t>(std::filesystem::file_size(path, absent)), 0);
  });
  const int64_t most =
      std::transform_reduce(paths.begin(), paths.end(), sizes.begin(), int64_t{0}, std::plus(), most_values_in);
  if (most * value_bytes_ <= limit()) return;
  const int64_t all_bytes = std::reduce(sizes.begin(), sizes.end());
  std::atomic<int64_t> seen_bytes = 0;
  std::atomic<int64_t> needed = 0;
  in_parallel(paths.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end && needed <= limit(); ++i) {
      if (sizes[i] > 0) needed += values_foreseen(paths[i], settings) * value_bytes_;
      seen_bytes += sizes[i];
    }
  });
  if (needed <= limit()) return;
  const double share_seen = static_cast<double>(seen_bytes) / static_cast<double>(all_bytes);
  refuse("about " + format_bytes(static_cast<int64_t>(static_cast<double>(needed) / share_seen)));
}

Recording SampleBudget::read(SampleSource& source) {
  Recording recording = source.header;
  size_t taken = 0;
  const auto take = [&](size_t values) {
    if (values > kMostValuesInRecording) {
      fail("{} holds more than {} values, the limit for one recording; cut it up. smidge run takes any length",
           recording.path.string(), with_commas(kMostValuesInRecording));
    }
    if (values > taken) held_ += static_cast<int64_t>(values - taken) * value_bytes_;
    taken = std::max(taken, values);
    check();
  };
  take(source.expected_length * recording.channels);
  recording.samples.reserve(taken);
  for (bool more = true; more; take(recording.samples.size())) more = source.read(recording);
  held_ -= static_cast<int64_t>(taken - recording.samples.size()) * value_bytes_;
  return recording;
}

void SampleBudget::give_back(Recording& recording) {
  held_ -= std::ssize(recording.samples) * value_bytes_;
  recording.samples = std::vector<float>();
}

void SampleBudget::check() {
  if (held_ > kAlwaysAffordable && held_ > limit()) refuse("at least " + format_bytes(held_));
}

int64_t SampleBudget::limit() {
  std::call_once(measured_, [this] { limit_ = free_memory() / 2; });
  return limit_;
}

void SampleBudget::refuse(const std::string& amount) {
  fail(
      "the recordings would take {} of memory, and the limit is {}, half of what is free; give a part of them, or "
      "under [data] choose with files or channels, or lower the rate with resample. smidge run reads any amount",
      amount, format_bytes(limit()));
}

}  // namespace smidge
