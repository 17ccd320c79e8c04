// Groups of similar points, by k-means.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace smidge {

struct Points {
  size_t width = 1;
  std::vector<float> values;  // [count, width]

  [[nodiscard]] size_t count() const { return values.size() / width; }
  [[nodiscard]] std::span<const float> operator[](size_t i) const { return {&values[i * width], width}; }
  void add(std::span<const float> point) { values.insert(values.end(), point.begin(), point.end()); }
};

float squared_distance(std::span<const float> a, std::span<const float> b);

struct NearestCentre {
  int index = 0;
  float squared_distance = 0;
};
NearestCentre nearest_centre(const Points& centres, std::span<const float> point);

struct Clustering {
  Points centres;
  double silhouette = 0;  // from -1 to 1: how much nearer a point is to its own cluster than to the next
};

constexpr int kMostChosenClusters = 16;

// There are fewer than `count` clusters if there are fewer distinct points. With a count of 0, there are as many as
// have nearly the best silhouette. There must be a point.
Clustering find_clusters(const Points& points, int count, uint64_t seed = 1);

}  // namespace smidge
