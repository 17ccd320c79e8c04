#include "project/sound.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"
#include "features/extraction.h"

namespace smidge {
namespace {

InputKind input_of(const Graph& front_end) {
  if (!front_end.nodes.empty() && is<LogBands>(front_end.nodes.back().op)) return InputKind::kDecibels;
  const auto keeps_samples = [](const Node& node) { return is<Fir, Biquads, MovingMeans>(node.op); };
  return std::ranges::all_of(front_end.nodes, keeps_samples) ? InputKind::kSamples : InputKind::kFeatures;
}

// Through the front end itself, so that each band wavers as much as it really does.
std::vector<float> white_noise_through(const Graph& front_end) {
  constexpr size_t kWindows = 4;
  constexpr double kSteps = 1000;
  const size_t count = front_end.input().count();
  Random random(1);
  std::vector<float> samples(kWindows * count);
  for (float& sample : samples) sample = static_cast<float>(kSteps * front_end.input().scale() * random.normal());
  const Segment segment;
  std::vector<Example> windows(kWindows);
  for (size_t i = 0; i < kWindows; ++i) windows[i] = {&samples[i * count], &segment};
  return features_of(front_end, {}, windows).dataset.recordings[0].samples;
}

}  // namespace

bool uses_thresholds(const Project& project, const Dataset& dataset) {
  if (dataset.task == Task::kClassification) return project.none.value_or(dataset.is_audio());
  if (project.none.value_or(false) && dataset.task != Task::kMultilabel)
    fail("none under [model] is for classes, and the task is {}; remove it", name_of(dataset.task));
  return dataset.task == Task::kMultilabel;
}

std::vector<std::string> labels_for(const Project& project, const Dataset& dataset) {
  std::vector<std::string> labels = dataset.labels;
  if (!uses_thresholds(project, dataset) || dataset.task == Task::kMultilabel) return labels;
  const int none = none_among(labels);
  (none < 0 ? labels.emplace_back() : labels[none]) = kNoneLabel;
  return labels;
}

TrainSettings training_for(const Project& project, const Dataset& dataset, const Design& design) {
  const Graph& front_end = design.kept ? design.kept->spectrum : design.front_end;
  TrainSettings settings = project.train;
  Augmentation& augmentation = settings.augmentation;
  augmentation.input = input_of(front_end);
  settings.with_thresholds = uses_thresholds(project, dataset);
  const bool in_decibels = augmentation.input == InputKind::kDecibels;
  const bool is_sound = dataset.is_audio() && in_decibels && !dataset.labels.empty();
  const bool as_for_sound = is_sound && project.usual_augmentation;
  set_amounts(augmentation, project.augmentation, as_for_sound);
  if (!settings.with_thresholds && augmentation.unknown > 0) {
    if (project.augmentation.contains("unknown")) fail("unknown under [augment] needs none = true under [model]");
    augmentation.unknown = 0;
  }
  if (!in_decibels) return settings;
  augmentation.skips_silence = is_sound && project.skips_silence;
  augmentation.bands = front_end.output().channels() / dataset.channels();
  augmentation.floor = as<LogBands>(front_end.nodes.back().op)->floor;
  if (augmentation.noise > 0 || augmentation.unknown > 0) augmentation.white_noise = white_noise_through(front_end);
  settings.runs_in_full = is_sound;
  // Another mounting, load or distance moves a band by a few decibels. A model that has only ever met one of each would
  // otherwise lean on smaller differences than that. For sound, gain and colour stand for the same.
  constexpr double kUsualDecibels = 3;
  if (!settings.jitter && !is_sound) settings.jitter = kUsualDecibels;
  return settings;
}

}  // namespace smidge
