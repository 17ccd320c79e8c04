// Groups the windows of unlabelled recordings by a model's embedding, to find what to label (docs/season.md).
#pragma once

#include <map>

#include "analysis/clusters.h"
#include "project/scan.h"

namespace smidge {

struct ClusterSettings {
  int count = 0;              // chosen if 0
  size_t examples = 5;        // of each cluster
  bool only_unknown = false;  // leaves out the windows in which the model finds one of its classes
};

struct ClusteredWindow {
  size_t file = 0;
  double start = 0;  // in seconds, or in samples if the model has no rate
  double end = 0;
  int cluster = 0;     // from 0, the largest first
  float distance = 0;  // from its centre, from 0 to 2
  int label = -1;      // the model's surest answer, or -1 if it has none
};

struct SoundCluster {
  size_t windows = 0;
  size_t recordings = 0;
  std::map<int, size_t> answers;          // windows by label
  std::vector<ClusteredWindow> examples;  // near the centre, not overlapping, and from as many recordings as may be
};

// Embeddings wait on disk, and the centres are fitted to a sample, so memory does not grow with the recordings.
class SoundClusters {
 public:
  SoundClusters(const Model& model, const std::vector<Path>& paths, const ClusterSettings& settings);

  [[nodiscard]] const std::vector<ScannedFile>& files() const { return files_; }
  [[nodiscard]] const std::vector<SoundCluster>& clusters() const { return clusters_; }
  [[nodiscard]] double silhouette() const { return clustering_.silhouette; }
  [[nodiscard]] const std::string& layer() const { return layer_; }  // whose input is the embedding
  [[nodiscard]] size_t width() const { return width_; }

  void for_each_window(const std::function<void(const ClusteredWindow&)>& visit) const;

 private:
  void for_each_embedding(const std::function<void(ClusteredWindow, std::span<const float>)>& visit) const;
  [[nodiscard]] Points sample() const;
  void order_by_size();
  void describe(size_t examples);

  std::string layer_;
  size_t width_ = 0;
  double window_ = 0;
  Spool embeddings_;
  std::vector<ScannedFile> files_;
  Clustering clustering_;
  std::vector<SoundCluster> clusters_;
};

}  // namespace smidge
