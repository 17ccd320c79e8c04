#include "search/selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace smidge::search {
namespace {

template <class Key>
std::vector<size_t> sorted_by(const std::vector<Point>& points, Key key) {
  std::vector<size_t> order(points.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t i) { return key(points[i]); });
  return order;
}

}  // namespace

Metrics metrics_of(const Scores& scores) {
  if (is_quantity(scores.task)) return {{"rmse", scores.rmse}, {"mae", scores.mae}};
  double weighted_f1 = 0;
  double sensitivity = 0;
  double specificity = 0;
  double precision = 0;
  int present = 0;
  for (size_t label = 0; label < scores.classes.size(); ++label) {
    const ClassScore& own = scores.classes[label];
    int false_alarms = -scores.confusion[label][label];
    for (const std::vector<int>& row : scores.confusion) false_alarms += row[label];
    if (own.windows + false_alarms == 0) continue;
    ++present;
    weighted_f1 += own.f1 * own.windows;
    sensitivity += own.recall;
    specificity += 1 - false_alarms / std::max<double>(scores.windows - own.windows, 1);
    precision += own.precision;
  }
  return {{"weighted_f1", weighted_f1 / scores.windows},
          {"macro_f1", scores.f1},
          {"accuracy", scores.accuracy},
          {"sensitivity", sensitivity / present},
          {"specificity", specificity / present},
          {"precision", precision / present}};
}

double merit_of(const Metrics& metrics) { return metrics[0].first == "rmse" ? -metrics[0].second : metrics[0].second; }

std::vector<size_t> pareto_front(const std::vector<Point>& points) {
  std::vector<size_t> front;
  for (const size_t i :
       sorted_by(points, [](const Point& one) { return std::tuple(-one.merit, one.cost, one.loss); })) {
    if (front.empty() || points[i].cost < points[front.back()].cost) front.push_back(i);
  }
  return front;
}

std::vector<size_t> by_promise(const std::vector<Point>& points) {
  const std::vector<size_t> best = sorted_by(points, [](const Point& one) { return std::pair(-one.merit, one.loss); });
  const std::vector<size_t> front = pareto_front(points);
  std::vector<size_t> order;
  std::vector<bool> is_taken(points.size());
  const auto take_next = [&](const std::vector<size_t>& from, size_t& next) {
    while (next < from.size() && is_taken[from[next]]) ++next;
    if (next == from.size()) return;
    is_taken[from[next]] = true;
    order.push_back(from[next]);
  };
  for (size_t next_best = 0, next_on_front = 0; order.size() < points.size();) {
    take_next(best, next_best);
    take_next(front, next_on_front);
  }
  return order;
}

size_t recommend(const std::vector<Point>& points, double tolerance) {
  std::vector<size_t> front = pareto_front(points);
  const double best = points[front[0]].merit;
  while (points[front.back()].merit < best - tolerance * std::abs(best)) front.pop_back();
  return front.back();
}

}  // namespace smidge::search
