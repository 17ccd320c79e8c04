#include "analysis/clusters.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"

namespace smidge {
namespace {

// k-means++: each further centre is a point drawn by its squared distance from those so far.
Points first_centres(const Points& points, int count, Random& random) {
  Points centres{points.width};
  std::vector<float> distances(points.count(), std::numeric_limits<float>::max());
  for (size_t chosen = random.below(points.count());;) {
    centres.add(points[chosen]);
    double total = 0;
    for (size_t i = 0; i < points.count(); ++i)
      total += distances[i] = std::min(distances[i], squared_distance(points[i], points[chosen]));
    if (total == 0 || centres.count() == static_cast<size_t>(count)) return centres;
    double left = random.uniform(0, total);
    for (chosen = 0; chosen + 1 < points.count() && (left -= distances[chosen]) >= 0;) ++chosen;
  }
}

// Lloyd's iteration. Returns the sum of squared distances.
double settle_centres(const Points& points, Points& centres) {
  constexpr int kMostRounds = 100;
  double before = std::numeric_limits<double>::max();
  for (int round = 0;; ++round) {
    std::vector<double> sums(centres.values.size());
    std::vector<double> counts(centres.count());
    double spread = 0;
    for (size_t i = 0; i < points.count(); ++i) {
      const NearestCentre nearest = nearest_centre(centres, points[i]);
      spread += nearest.squared_distance;
      ++counts[nearest.index];
      for (size_t k = 0; k < points.width; ++k) sums[nearest.index * points.width + k] += points[i][k];
    }
    if (round == kMostRounds || spread >= 0.9995 * before) return spread;
    before = spread;
    for (size_t i = 0; i < sums.size(); ++i) {
      if (counts[i / points.width] > 0) centres.values[i] = static_cast<float>(sums[i] / counts[i / points.width]);
    }
  }
}

Points best_centres(const Points& points, int count, uint64_t seed) {
  constexpr int kStarts = 5;
  Random random(seed);
  Points best;
  double least = std::numeric_limits<double>::infinity();
  for (int start = 0; start < kStarts; ++start) {
    Points centres = first_centres(points, count, random);
    const double spread = settle_centres(points, centres);
    if (spread < least) best = std::move(centres);
    least = std::min(least, spread);
  }
  return best;
}

// Rousseeuw's, on some of the points, since its cost grows with their square. A point alone in its cluster has 0.
double silhouette_of(const Points& points, const Points& centres) {
  constexpr size_t kMostPoints = 800;
  const size_t count = std::min(points.count(), kMostPoints);
  const auto point = [&](size_t i) { return points[i * points.count() / count]; };
  std::vector<int> clusters(count);
  std::vector<double> sizes(centres.count());
  for (size_t i = 0; i < count; ++i) ++sizes[clusters[i] = nearest_centre(centres, point(i)).index];
  double total = 0;
  for (size_t i = 0; i < count; ++i) {
    std::vector<double> sums(centres.count());
    for (size_t j = 0; j < count; ++j) sums[clusters[j]] += std::sqrt(squared_distance(point(i), point(j)));
    double next = std::numeric_limits<double>::infinity();
    for (int other = 0; other < std::ssize(sums); ++other) {
      if (other != clusters[i] && sizes[other] > 0) next = std::min(next, sums[other] / sizes[other]);
    }
    if (sizes[clusters[i]] == 1 || std::isinf(next)) continue;
    const double own = sums[clusters[i]] / (sizes[clusters[i]] - 1);
    total += (next - own) / std::max(next, own);
  }
  return total / static_cast<double>(count);
}

}  // namespace

// Several sums side by side make a loop that the compiler can vectorise.
float squared_distance(std::span<const float> a, std::span<const float> b) {
  std::array<float, 4> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t k = 0; k < sums.size(); ++k) sums[k] += (a[i + k] - b[i + k]) * (a[i + k] - b[i + k]);
  }
  for (; i < a.size(); ++i) sums[0] += (a[i] - b[i]) * (a[i] - b[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

NearestCentre nearest_centre(const Points& centres, std::span<const float> point) {
  NearestCentre best{0, squared_distance(centres[0], point)};
  for (size_t i = 1; i < centres.count(); ++i) {
    const float distance = squared_distance(centres[i], point);
    if (distance < best.squared_distance) best = {static_cast<int>(i), distance};
  }
  return best;
}

// The best silhouette alone favours two clusters: the background and all else. One too many costs a listener little.
Clustering find_clusters(const Points& points, int count, uint64_t seed) {
  constexpr double kNearly = 0.9;
  std::vector<Clustering> tried(count > 0 ? 1 : kMostChosenClusters - 1);
  in_parallel(tried.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      tried[i].centres = best_centres(points, count > 0 ? count : static_cast<int>(i) + 2, seed);
      tried[i].silhouette = silhouette_of(points, tried[i].centres);
    }
  });
  const double best = std::ranges::max(tried, {}, &Clustering::silhouette).silhouette;
  return *std::find_if(tried.rbegin(), tried.rend(),
                       [&](const Clustering& one) { return one.silhouette >= std::min(best, kNearly * best); });
}

}  // namespace smidge
