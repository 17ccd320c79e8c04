#include "train/activity.h"

#include <algorithm>

namespace smidge {
namespace {

// For each row, the most by which a band exceeds its own median, in decibels. Three rows are averaged, since noise
// alone takes a narrow band 10 dB up for a frame.
std::vector<float> prominence_in(const Dataset& dataset, const Segment& segment) {
  const size_t rows = segment.length();
  std::vector<float> prominence(rows);
  std::vector<float> band(rows);
  for (int column = dataset.channels() / 8; column < dataset.channels(); ++column) {
    for (size_t r = 0; r < rows; ++r) band[r] = dataset.samples_at(segment, segment.begin + r)[column];
    std::vector<float> sorted = band;
    std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
    for (size_t r = 1; r + 1 < rows; ++r)
      prominence[r] = std::max(prominence[r], (band[r - 1] + band[r] + band[r + 1]) / 3 - sorted[rows / 2]);
  }
  return prominence;
}

}  // namespace

std::vector<Activity> activity_in(const Dataset& dataset, const Segment& segment, int window) {
  constexpr float kStandsOut = 12;
  constexpr float kClearCall = 20;
  constexpr float kOnlyNoise = 9;
  const std::vector<float> prominence = prominence_in(dataset, segment);
  const float peak = std::ranges::max(prominence);
  // How many rows before each one reach a level.
  const auto counts_from = [&](float level) {
    std::vector<int> counts = {0};
    for (const float value : prominence) counts.push_back(counts.back() + (value >= level ? 1 : 0));
    return counts;
  };
  const std::vector<int> sounding = counts_from(std::min(0.6F * peak, kStandsOut));
  const std::vector<int> audible = counts_from(kOnlyNoise);
  std::vector<Activity> activity(Framing{window, 1}.count_in(segment.length()), Activity::kSounding);
  for (size_t start = 0; start < activity.size(); ++start) {
    if (sounding[start + window] > sounding[start]) continue;
    activity[start] =
        peak >= kClearCall && audible[start + window] == audible[start] ? Activity::kSilent : Activity::kFaint;
  }
  return activity;
}

}  // namespace smidge
