// The part of project/fit.h for anomaly detection.
#include <algorithm>

#include "features/extraction.h"
#include "passes/passes.h"
#include "project/fit.h"

namespace smidge {
namespace {

// Ranges that suit normal windows would clip the very ones that matter. These stand in for those: normal ones pushed
// further from the mean, as far as the features' own encoding reaches.
std::vector<std::vector<float>> with_exaggerations(const Dataset& features, const std::vector<Example>& rows,
                                                   const Tensor& encoding) {
  constexpr double kExaggeration = 4;
  const std::vector<ChannelSummary> summaries = summarize_channels(features, features.segments);
  std::vector<std::vector<float>> cases;
  Bytes stored(encoding.bytes());
  for (const Example& row : rows) {
    std::vector<float> values = cases.emplace_back(row.samples, row.samples + summaries.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const double nudge = encoding.scale() * (cases.size() % 4 == 1 ? 1 : -1);  // for features that never change
      values[i] = static_cast<float>(summaries[i].mean + kExaggeration * (values[i] - summaries[i].mean + nudge));
    }
    encoding.encode(values, stored);
    cases.push_back(encoding.decode(stored));
  }
  return cases;
}

}  // namespace

Fit fit_detector(const Project& project, Design design, const Dataset& dataset, const Split& split) {
  Fit result{std::move(design)};
  const Graph& front_end = result.design.front_end;
  const Dataset features =
      features_of(front_end, dataset, cut_windows(dataset, split.train, result.design.framing)).dataset;
  result.trained = train_detector(result.design.network, features, project.detector, project.train);
  const Graph real = simplify(result.trained.graph);

  const std::vector<Example> rows = spread(cut_windows(features, features.segments, {}), 4000);
  const std::vector<std::vector<float>> cases = with_exaggerations(features, spread(rows, 256), front_end.output());
  result.quantized =
      quantize(real, {cases.begin(), cases.end()},
               {.precision = project.precision == Precision::kAutomatic ? Precision::kInt16 : project.precision,
                .input = front_end.output(),
                .wide_outputs = true});
  Graph& integer = result.quantized.graph;
  if (!is_float(project.precision)) integer.tensors[integer.outputs[0]].scales = {kAnomalyScoreStep};
  // Rounding adds to every deviation, and the threshold moves with it.
  const auto high_score = [&](const Graph& graph) {
    return threshold_of(predict(graph, rows), project.detector.false_alarms) + kAnomalyScoreStep;
  };
  as<RootMeanSquare>(integer.nodes.back().op)->gain *= high_score(real) / high_score(integer);
  integer = attach(front_end, integer);
  result.real = attach(front_end, real);
  return result;
}

}  // namespace smidge
