#include "data/anomalies.h"

#include <algorithm>

#include "base/error.h"
#include "data/names.h"

namespace smidge {

Texts mark_anomalies(Dataset& dataset, const Texts& normal) {
  const Texts usual = {"normal", "healthy", "nominal", "good", "ok", "no anomaly", "anomaly-free", "false", "0"};
  const Texts& wanted = normal.empty() ? usual : normal;
  const auto is_normal = [&](const std::string& label) {
    return std::ranges::count(wanted, label_key(label), label_key) > 0 ||
           (normal.empty() && dataset.labels.size() == 1);
  };
  Texts found;
  std::ranges::copy_if(dataset.labels, std::back_inserter(found), is_normal);
  if (found.empty() && normal.empty() && !dataset.labels.empty())
    fail("which of the classes ({}) are healthy? Name them with normal under [data]", fmt::join(dataset.labels, ", "));
  if (!found.empty()) dataset.notes.push_back(fmt::format("taken as normal: {}", fmt::join(found, ", ")));
  for (Segment& segment : dataset.segments)
    segment.label = dataset.labels.empty() || is_normal(dataset.labels[segment.label]) ? kNormal : kAnomalous;
  dataset.labels = {"normal", "anomaly"};
  dataset.task = Task::kAnomaly;
  return found;
}

}  // namespace smidge
