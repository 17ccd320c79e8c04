#include "project/sound_clusters.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "analysis/detections.h"
#include "base/error.h"
#include "base/random.h"
#include "project/season.h"

namespace smidge {
namespace {

// On disk, each is followed by its embedding.
struct EmbeddedWindow {
  double start;
  int64_t label;
};

// The model's second output is the embedding. It is averaged over any rows, and scaled to a length of 1, since its
// direction tells what a sound is and its length mostly how clear.
class EmbeddingSink : public WindowSink {
 public:
  EmbeddingSink(const Model& model, const ClusterSettings& settings, Spool& spool, size_t index)
      : model_(model), spool_(spool), index_(index) {
    if (settings.only_unknown) left_out_ = labels_to_report(signal_of(model), {});
  }

  void add(const ScannedWindows& windows) override {
    const Signal& signal = signal_of(model_);
    const Tensor& logits = model_.graph.output();
    const Tensor& features = model_.graph.tensors[model_.graph.outputs[1]];
    std::string records;
    for (size_t i = 0; i < windows.count; ++i) {
      const std::span<const std::byte> result = windows.results.subspan(i * (logits.bytes() + features.bytes()));
      const double start = windows.first + static_cast<double>(i * signal.hop);
      const EmbeddedWindow window{start / (signal.rate > 0 ? signal.rate : 1),
                                  surest_label(logits.decode(to_bytes(result.first(logits.bytes()))))};
      if (window.label >= 0 && !left_out_.empty() && left_out_[window.label]) continue;
      const std::vector<float> rows = features.decode(to_bytes(result.subspan(logits.bytes(), features.bytes())));
      std::vector<float> embedding(features.channels());
      for (size_t k = 0; k < rows.size(); ++k) embedding[k % embedding.size()] += rows[k];
      const double length = std::sqrt(std::inner_product(embedding.begin(), embedding.end(), embedding.begin(), 0.0));
      for (float& value : embedding) value = std::isnormal(length) ? static_cast<float>(value / length) : 0;
      records += as_text(std::as_bytes(std::span(&window, 1)));
      records += as_text(std::as_bytes(std::span(embedding)));
    }
    spool_.append(records, index_);
  }

 private:
  [[nodiscard]] int surest_label(const std::vector<float>& outputs) const {
    if (is_quantity(signal_of(model_).task)) return -1;
    const std::vector<Answer> answers = answers_in(signal_of(model_).task, outputs);
    return answers.empty() ? -1 : std::ranges::max(answers, {}, &Answer::confidence).label;
  }

  const Model& model_;
  Spool& spool_;
  size_t index_;
  std::vector<bool> left_out_;
};

// Keeps the nearest windows of one recording that do not overlap, in order.
void offer_example(const ClusteredWindow& window, size_t most, std::vector<ClusteredWindow>& best) {
  const auto overlaps = [&](const ClusteredWindow& other) { return window.start < other.end - 1e-9; };
  const auto place = std::ranges::upper_bound(best, window.distance, {}, &ClusteredWindow::distance);
  if (std::any_of(best.begin(), place, overlaps)) return;
  const ptrdiff_t at = place - best.begin();
  std::erase_if(best, overlaps);
  best.insert(best.begin() + at, window);
  if (best.size() > most) best.pop_back();
}

}  // namespace

SoundClusters::SoundClusters(const Model& model, const std::vector<Path>& paths, const ClusterSettings& settings)
    : embeddings_(paths.size()) {
  const Signal& signal = signal_of(model);
  window_ = model.window() / (signal.rate > 0 ? signal.rate : 1);
  const std::vector<Node>& nodes = model.graph.nodes;
  const auto last =
      std::find_if(nodes.rbegin(), nodes.rend(), [](const Node& node) { return is<Dense, Conv>(node.op); });
  if (last == nodes.rend()) fail("this model has no dense or convolution layer, so it has no embedding");
  layer_ = last->name;
  width_ = model.graph.operand(*last, 0).channels();
  Model embedder = model;
  embedder.graph.outputs.push_back(last->inputs[0]);
  Runner runner(embedder, std::nullopt);
  files_ = scan_recordings(embedder, runner, paths, [&](size_t index) {
    return std::make_unique<EmbeddingSink>(embedder, settings, embeddings_, index);
  });
  const Points points = sample();
  if (points.count() == 0) return;
  clustering_ = find_clusters(points, settings.count);
  order_by_size();
  describe(settings.examples);
}

void SoundClusters::for_each_embedding(
    const std::function<void(ClusteredWindow, std::span<const float>)>& visit) const {
  const size_t size = sizeof(EmbeddedWindow) + width_ * sizeof(float);
  std::vector<float> embedding(width_);
  std::string waiting;
  for (size_t file = 0; file < files_.size(); ++file) {
    const auto take = [&](std::string_view piece) {
      waiting += piece;
      size_t at = 0;
      for (EmbeddedWindow window{}; at + size <= waiting.size(); at += size) {
        std::memcpy(&window, &waiting[at], sizeof window);
        std::memcpy(embedding.data(), &waiting[at + sizeof window], size - sizeof window);
        visit({file, window.start, window.start + window_, 0, 0, static_cast<int>(window.label)}, embedding);
      }
      waiting.erase(0, at);
    };
    if (files_[file].failure.empty()) embeddings_.copy_to(take, file);
  }
}

void SoundClusters::for_each_window(const std::function<void(const ClusteredWindow&)>& visit) const {
  for_each_embedding([&](ClusteredWindow window, std::span<const float> embedding) {
    const NearestCentre nearest = nearest_centre(clustering_.centres, embedding);
    window.cluster = nearest.index;
    window.distance = std::sqrt(nearest.squared_distance);
    visit(window);
  });
}

// Half of it is drawn evenly, and half by squared distance from the mean, so that a rare call in a quiet season counts.
Points SoundClusters::sample() const {
  const auto wanted = static_cast<double>(std::clamp<size_t>((1 << 20) / width_, 200, 4000));
  std::vector<double> sums(width_);
  double count = 0;
  for_each_embedding([&](const ClusteredWindow& /*window*/, std::span<const float> embedding) {
    std::ranges::transform(sums, embedding, sums.begin(), std::plus());
    ++count;
  });
  std::vector<float> mean(width_);
  for (size_t k = 0; k < width_; ++k) mean[k] = static_cast<float>(sums[k] / std::max(count, 1.0));
  double spread = 1e-30;
  for_each_embedding([&](const ClusteredWindow& /*window*/, std::span<const float> embedding) {
    spread += squared_distance(embedding, mean);
  });
  Points points{width_};
  Random random(1);
  for_each_embedding([&](const ClusteredWindow& /*window*/, std::span<const float> embedding) {
    const double chance = wanted / 2 * (1 / count + squared_distance(embedding, mean) / spread);
    if (count <= wanted || random.uniform() < chance) points.add(embedding);
  });
  return points;
}

void SoundClusters::order_by_size() {
  std::vector<size_t> sizes(clustering_.centres.count());
  for_each_window([&](const ClusteredWindow& window) { ++sizes[window.cluster]; });
  std::vector<size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](size_t cluster) { return sizes[cluster]; });
  Points ordered{width_};
  for (const size_t cluster : order) {
    if (sizes[cluster] > 0) ordered.add(clustering_.centres[cluster]);
  }
  clustering_.centres = std::move(ordered);
}

// Each recording's best window comes before any recording's second best.
void SoundClusters::describe(size_t examples) {
  struct Candidates {
    std::vector<ClusteredWindow> of_recording;
    std::multimap<std::pair<size_t, float>, ClusteredWindow> ranked;
  };
  clusters_.resize(clustering_.centres.count());
  std::vector<Candidates> candidates(clusters_.size());
  const auto end_recording = [&](size_t cluster) {
    Candidates& own = candidates[cluster];
    for (size_t rank = 0; rank < own.of_recording.size(); ++rank)
      own.ranked.emplace(std::pair(rank, own.of_recording[rank].distance), own.of_recording[rank]);
    while (own.ranked.size() > examples) own.ranked.erase(std::prev(own.ranked.end()));
    own.of_recording.clear();
    ++clusters_[cluster].recordings;
  };
  for_each_window([&](const ClusteredWindow& window) {
    ++clusters_[window.cluster].windows;
    ++clusters_[window.cluster].answers[window.label];
    std::vector<ClusteredWindow>& best = candidates[window.cluster].of_recording;
    if (!best.empty() && best[0].file != window.file) end_recording(window.cluster);
    offer_example(window, examples, best);
  });
  for (size_t cluster = 0; cluster < clusters_.size(); ++cluster) {
    end_recording(cluster);
    for (const auto& [rank, window] : candidates[cluster].ranked) clusters_[cluster].examples.push_back(window);
  }
}

}  // namespace smidge
