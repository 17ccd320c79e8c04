// What candidates are measured by, and how they are weighed against each other.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "train/metrics.h"

namespace smidge::search {

// By name. The first is the one that candidates are chosen by.
using Metrics = std::vector<std::pair<std::string, double>>;

// Sensitivity, specificity, precision and macro F1 are means over the classes that occur.
Metrics metrics_of(const Scores& scores);

// The first metric, negated if it is an error, so that higher is better.
double merit_of(const Metrics& metrics);

struct Point {
  double merit = 0;
  double cost = 0;
  double loss = 0;  // on validation data; it breaks ties
};

// The points that no other matches in both merit and cost, best merit first. Of equal points only one is given.
std::vector<size_t> pareto_front(const std::vector<Point>& points);

// All the points, taken in turn by merit and from the front, so that any first few hold both good and cheap ones.
std::vector<size_t> by_promise(const std::vector<Point>& points);

// The cheapest of those whose merit falls short of the best by no more than this share of it.
size_t recommend(const std::vector<Point>& points, double tolerance);

}  // namespace smidge::search
