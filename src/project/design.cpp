#include "project/design.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "data/label_sets.h"
#include "features/extraction.h"
#include "features/front_end.h"
#include "graph/streaming.h"
#include "project/retraining.h"
#include "project/sound.h"
#include "train/architecture.h"

namespace smidge {
namespace {

// Without a hop of its own, it is rounded to the model's stride, so that every layer can be streamed.
int choose_hop(const Project& project, const Graph& model, int window) {
  if (project.hop) {
    const int hop = parse_duration(*project.hop).samples(project.rate);
    if (hop > window) fail("the hop of {} samples is longer than the window of {}; shorten it", hop, window);
    return hop;
  }
  const int wanted = std::max(static_cast<int>(std::round(window * (1 - project.overlap.value_or(0.5)))), 1);
  const int stride = total_stride(model);
  if (project.overlap) return wanted;
  return wanted < stride ? wanted : wanted / stride * stride;
}

std::vector<std::string> layers_for(const Graph& front_end, const Dataset& dataset) {
  const Shape& shape = front_end.output().shape;
  if (std::ranges::none_of(front_end.nodes, [](const Node& node) { return is<Framed>(node.op); }))
    return default_layers(shape[0], shape[1]);
  if (shape[0] == 1 && is<Covariance>(front_end.nodes.back().op)) return {"dense 64 relu", "dense 32 relu"};
  if (!dataset.is_audio()) return layers_for_spectra(shape[0]);
  const bool is_image = is<LogBands>(front_end.nodes.back().op) && dataset.channels() == 1;
  return is_image ? layers_for_spectrogram(shape[0], shape[1]) : layers_for_sound(shape[0]);
}

Design make_design(const Project& project, const std::vector<std::string>& features, const Dataset& dataset,
                   const Split& split, const Tensor& input) {
  constexpr size_t kFewInputs = 8;
  const int window = input.shape[0];
  Design design{.features = features, .front_end = make_front_end(features, input, project.rate)};
  design.labels = labels_for(project, dataset);
  const bool detects = dataset.task == Task::kAnomaly;
  const bool is_raw = features.empty() && !detects;
  const std::vector<Example> sample = spread(
      cut_windows(dataset, split.train, {window, divide_up(window, detects ? 8 : 2)}), is_raw ? kFewInputs : 1000);
  join_outputs(design.front_end, sample);
  if (detects) within("the mean over the window", [&] { average_rows(design.front_end); });
  const Features values = features_of(design.front_end, dataset, sample);
  const std::vector<ChannelSummary> channels =
      is_raw ? summarize_channels(dataset, split.train) : summarize_channels(values.dataset, values.dataset.segments);
  for (const Example& one : spread(cut_windows(values.dataset, values.dataset.segments, values.framing), kFewInputs))
    design.some_inputs.emplace_back(one.samples, one.samples + design.front_end.output().count());
  const Tensor& rows = design.front_end.output();
  if (detects) {
    const Detector kind = project.detector.kind;
    design.layers =
        project.layers.value_or(kind == Detector::kAutoencoder ? autoencoder_layers(rows.count()) : Texts());
    design.network = untrained_detector(kind, design.layers, channels, rows.scale(), project.train.seed);
  } else {
    design.layers = project.layers.value_or(layers_for(design.front_end, dataset));
    const int outputs = output_count(dataset.task, design.labels.size());
    design.network = make_network(design.layers, rows.shape[0], channels, outputs, project.train.seed);
  }
  design.framing = {window, choose_hop(project, attach(design.front_end, design.network), window)};
  return design;
}

std::vector<std::vector<std::string>> features_to_try(const Project& project, const Dataset& dataset, int window) {
  constexpr int kShortestForSpectra = 32;
  if (project.features) return {*project.features};
  if (project.array) return {{"covariance"}};
  if (window < kShortestForSpectra) return {{}};
  if (dataset.is_audio()) return {audio_features(window, project.rate)};
  // A detector's size grows with the square of its features, and so do the windows that it needs.
  if (dataset.task == Task::kAnomaly) return {spectral_features(window, project.rate, 16)};
  if (project.layers) return {{}};
  if (window > kLongestSingleFrame) return {spectral_features(window, project.rate), {}};
  return {{}, spectral_features(window, project.rate)};
}

}  // namespace

Signal signal_for(const Project& project, const Dataset& dataset, const Design& design) {
  Signal signal = describe_signal(project, dataset, design.framing.hop);
  signal.labels = design.labels;
  return signal;
}

// Without a setting: about a second, or two of sound, but at least 32 samples, and no longer than nearly all the
// recordings. A fast vibration sensor has shown its spectrum long before a second is up, and a sound has not.
int choose_window(const Project& project, const Dataset& dataset) {
  if (project.window) return parse_duration(*project.window).samples(project.rate);
  // Where labels overlap they leave slivers, which are joined to their neighbours later.
  const Segments segments =
      dataset.task == Task::kMultilabel ? with_short_ones_grown(dataset.segments, SIZE_MAX) : dataset.segments;
  std::vector<size_t> lengths(segments.size());
  std::ranges::transform(segments, lengths.begin(), &Segment::length);
  std::ranges::sort(lengths);
  const double longest = dataset.is_audio() ? 96'000 : 4096;
  const double seconds = dataset.is_audio() ? 2 : 1;
  const double wanted = project.rate > 0 ? std::clamp(std::round(seconds * project.rate), 32.0, longest) : 128;
  return static_cast<int>(std::clamp<size_t>(lengths[lengths.size() / 10], 1, static_cast<size_t>(wanted)));
}

Tensor input_for(const Dataset& dataset, const Segments& segments, int window) {
  if (dataset.is_audio()) return {Type::kInt16, {window, dataset.channels()}, {0x1p-15F}};
  return sample_encoding(summarize_channels(dataset, segments), window);
}

std::vector<Design> make_designs(const Project& project, const Dataset& dataset, const Split& split, int window) {
  if (!project.base.empty()) return {design_on_base(project, dataset, split, window)};
  Segments seen = split.train;
  seen.insert(seen.end(), split.validation.begin(), split.validation.end());
  const Tensor input = input_for(dataset, seen, window);
  std::vector<Design> designs;
  for (const std::vector<std::string>& features : features_to_try(project, dataset, window))
    designs.push_back(make_design(project, features, dataset, split, input));
  return designs;
}

}  // namespace smidge
