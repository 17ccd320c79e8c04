#include "analysis/detections.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "data/anomalies.h"
#include "data/names.h"
#include "nn/reduce.h"
#include "nn/softmax.h"

namespace smidge {

std::vector<Answer> answers_in(Task task, std::span<const float> outputs) {
  if (task == Task::kAnomaly) return {{outputs[0] > 1 ? kAnomalous : kNormal, outputs[0]}};
  const auto count = static_cast<int>(outputs.size());
  if (task == Task::kMultilabel) {
    std::vector<Answer> present;
    for (int label = 0; label < count; ++label) {
      if (outputs[label] > 0) present.push_back({label, 1 / (1 + std::exp(-outputs[label]))});
    }
    return present;
  }
  std::vector<float> shares(count);
  nn::softmax_float(1, count, outputs.data(), 1, shares.data());
  const int best = nn::index_of_largest(outputs.data(), count);
  return {{best, shares[best]}};
}

bool is_background_label(const std::string& label) {
  constexpr std::array kBackgrounds = {kNoneLabel, "background", "noise", "silence"};
  return std::ranges::count(kBackgrounds, label_key(label)) > 0;
}

// Levels are those of the changes between samples, in which wind and an offset count for little.
size_t onset_in(std::span<const int16_t> window, size_t channels, double rate, size_t start) {
  constexpr double kClearRise = 32;  // 15 dB
  constexpr double kFirstRise = 4;   // 6 dB
  constexpr double kRinging = 1e-4;  // what filters spread into digital silence
  const auto block = static_cast<size_t>(std::max(std::round(rate / 100), 16.0));
  const size_t first = (block - start % block) % block;
  std::vector<double> levels;
  for (size_t at = first * channels; at + block * channels <= window.size(); at += block * channels) {
    int64_t sum = 0;
    for (size_t i = at + channels; i < at + block * channels; ++i) {
      const int64_t change = window[i] - window[i - channels];
      sum += change * change;
    }
    levels.push_back(static_cast<double>(sum));
  }
  if (levels.empty()) return 0;
  const std::ranges::minmax_result<double> range = std::ranges::minmax(levels);
  if (range.max <= kClearRise * range.min) return 0;
  const double threshold = std::max(kFirstRise * range.min, kRinging * range.max);
  const auto quiet = std::ranges::find_if(levels, [&](double level) { return level > threshold; }) - levels.begin();
  return quiet == 0 ? 0 : first + quiet * block;
}

DetectionMerger::DetectionMerger(size_t labels, double window, double gap, Visitor on_closed)
    : window_(window), gap_(gap), on_closed_(std::move(on_closed)), open_(labels) {}

void DetectionMerger::add(double start, const Answer& answer, const std::function<double()>& onset) {
  std::optional<Detection>& open = open_[answer.label];
  const double begin = open && start <= open->end ? start : start + onset();
  if (open && begin > open->end + gap_) on_closed_(*std::exchange(open, std::nullopt));
  if (!open) open = {begin, begin, start + window_ / 2, answer.label, answer.confidence};
  open->end = std::max(open->end, begin + window_);
  if (answer.confidence <= open->confidence) return;
  open->confidence = answer.confidence;
  open->peak = start + window_ / 2;
}

void DetectionMerger::finish() {
  for (std::optional<Detection>& open : open_) {
    if (open) on_closed_(*std::exchange(open, std::nullopt));
  }
}

}  // namespace smidge
