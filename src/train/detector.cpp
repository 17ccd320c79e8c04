#include "train/detector.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "train/architecture.h"
#include "train/metrics.h"

namespace smidge {
namespace {

// A square matrix, by rows.
struct Matrix {
  size_t size;
  std::vector<double> values = std::vector<double>(size * size);

  double& operator()(size_t row, size_t column) { return values[row * size + column]; }
};

// Draws a covariance towards the identity, as far as its few samples call for (Chen and others' oracle approximating
// shrinkage). A little always stays, or int8 weights could not hold the inverse.
void shrink(Matrix& covariance, double samples) {
  const auto size = static_cast<double>(covariance.size);
  double trace = 0;
  double squares = 0;
  for (size_t i = 0; i < covariance.size; ++i) trace += covariance(i, i);
  for (const double value : covariance.values) squares += value * value;
  const double needed = (squares + trace * trace) / ((samples + 1) * (squares - trace * trace / size) + 1e-30);
  const double share = needed > 0 ? std::clamp(needed, 0.01, 1.0) : 1;
  for (double& value : covariance.values) value *= 1 - share;
  for (size_t i = 0; i < covariance.size; ++i) covariance(i, i) += share;
}

// The inverse of the Cholesky factor, which turns values of this covariance into uncorrelated ones of variance 1.
Matrix whitening_of(Matrix factor) {
  Matrix inverse{factor.size};
  for (size_t row = 0; row < factor.size; ++row) {
    for (size_t column = 0; column <= row; ++column) {
      double& value = factor(row, column);
      for (size_t k = 0; k < column; ++k) value -= factor(row, k) * factor(column, k);
      value = column < row ? value / factor(column, column) : std::sqrt(value);
    }
    inverse(row, row) = 1;
    for (size_t k = 0; k < row; ++k) {
      for (size_t column = 0; column <= k; ++column) inverse(row, column) -= factor(row, k) * inverse(k, column);
    }
    for (size_t column = 0; column <= row; ++column) inverse(row, column) /= factor(row, row);
  }
  return inverse;
}

// Fills in the graph's last layer, a dense one on the standardised features.
Graph whitened(Graph graph, std::span<const Example> rows) {
  const Node dense = graph.nodes.back();
  Graph standardising = graph;
  standardising.outputs = {dense.inputs[0]};
  const std::vector<float> values = predict(standardising, rows);
  const size_t size = graph.output().count();
  const auto count = static_cast<double>(rows.size());
  std::vector<double> mean(size);
  for (size_t i = 0; i < values.size(); ++i) mean[i % size] += values[i] / count;
  Matrix covariance{size};
  for (size_t start = 0; start < values.size(); start += size) {
    for (size_t i = 0; i < size; ++i) {
      const double share = (values[start + i] - mean[i]) / count;
      for (size_t j = 0; j < size; ++j) covariance(i, j) += share * (values[start + j] - mean[j]);
    }
  }
  shrink(covariance, count);
  const Matrix whitening = whitening_of(std::move(covariance));
  std::vector<double> bias(size);
  for (size_t i = 0; i < whitening.values.size(); ++i) bias[i / size] -= whitening.values[i] * mean[i % size];
  graph.tensors[dense.inputs[1]].data = from_doubles(Type::kFloat32, whitening.values);
  graph.tensors[dense.inputs[2]].data = from_doubles(Type::kFloat32, bias);
  return graph;
}

Trained learn(const Graph& untrained, const Dataset& features, const Segments& rows, Detector kind,
              const TrainSettings& training) {
  Trained trained = kind == Detector::kAutoencoder ? train(untrained, features, rows, {}, {}, training)
                                                   : Trained{whitened(untrained, cut_windows(features, rows, {}))};
  trained.graph.outputs = {trained.graph.add_node("score", RootMeanSquare{}, trained.graph.outputs)};
  return trained;
}

}  // namespace

const char* name_of(Detector detector) { return detector == Detector::kMahalanobis ? "mahalanobis" : "autoencoder"; }

Graph untrained_detector(Detector kind, const std::vector<std::string>& layers, std::vector<ChannelSummary> features,
                         double feature_step, uint64_t seed) {
  constexpr size_t kMostFeatures = 1024;
  if (features.size() > kMostFeatures)
    fail("a detector takes at most {} features, and these are {}; use fewer bands", kMostFeatures, features.size());
  if (kind == Detector::kMahalanobis && !layers.empty())
    fail("a Mahalanobis distance has no layers; remove them, or set detector = \"autoencoder\"");
  // That a feature has never changed makes any change in it news.
  for (ChannelSummary& feature : features) {
    feature.deviation = std::max(feature.deviation, feature_step);
    feature.high = std::nextafter(feature.high, Limits().high);
  }
  const int outputs = kind == Detector::kMahalanobis ? static_cast<int>(features.size()) : kReconstruction;
  return make_network(layers, 1, features, outputs, seed);
}

std::vector<std::string> autoencoder_layers(int features) {
  return {"dense 32 relu", fmt::format("dense {}", std::clamp(features / 4, 1, 8)), "dense 32 relu"};
}

// A detector is too kind to the windows that it has learnt. So the threshold comes from scoring each fifth of them with
// a detector that learnt the others.
Trained train_detector(const Graph& untrained, const Dataset& features, const DetectorSettings& settings,
                       const TrainSettings& training) {
  constexpr int kParts = 5;
  const Segments& rows = features.segments;
  if (std::ssize(rows) < 2 * kParts) {
    fail("a detector needs at least {} normal windows, and has {}; record more, or shorten the window or the hop",
         2 * kParts, rows.size());
  }
  std::vector<float> unseen;
  for (int part = 0; part < kParts; ++part) {
    const auto begin = rows.begin() + std::ssize(rows) * part / kParts;
    const auto end = rows.begin() + std::ssize(rows) * (part + 1) / kParts;
    const Segments held_back(begin, end);
    Segments others(rows.begin(), begin);
    others.insert(others.end(), end, rows.end());
    const Graph graph = learn(untrained, features, others, settings.kind, training).graph;
    for (const float score : predict(graph, cut_windows(features, held_back, {}))) unseen.push_back(score);
  }
  Trained trained = learn(untrained, features, rows, settings.kind, training);
  constexpr float kLeastThreshold = 0.01F;  // in deviations, for features that never change
  as<RootMeanSquare>(trained.graph.nodes.back().op)->gain =
      1 / std::max(threshold_of(std::move(unseen), settings.false_alarms), kLeastThreshold);
  return trained;
}

float threshold_of(std::vector<float> scores, double false_alarms) {
  const auto rank = static_cast<ptrdiff_t>(std::ceil(static_cast<double>(scores.size() + 1) * (1 - false_alarms)));
  const auto at = scores.begin() + std::clamp<ptrdiff_t>(rank, 1, std::ssize(scores)) - 1;
  std::ranges::nth_element(scores, at);
  return *at;
}

}  // namespace smidge
