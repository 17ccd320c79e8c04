#include "project/retraining.h"

#include <algorithm>

#include "base/error.h"
#include "features/extraction.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "project/inference.h"
#include "project/sound.h"
#include "train/architecture.h"
#include "train/metrics.h"

namespace smidge {
namespace {

// It gives one row, which is what the last layer reads.
Graph all_but_last_layer(Graph graph) {
  // A regression's last layer is followed by one that restores the units.
  if (graph.nodes.size() > 1 && is<Scale>(graph.nodes.back().op)) graph.nodes.pop_back();
  if (graph.nodes.size() < 2 || !is<Dense>(graph.nodes.back().op) ||
      size_of(graph.operand(graph.nodes.back(), 0).type) > 2)
    fail("only a model that ends in an int8 or int16 dense layer can have that retrained");
  const TensorId features = graph.nodes.back().inputs[0];
  graph.nodes.pop_back();
  graph.outputs = {graph.add_node("kept_row", Reshape{{1, graph.tensors[features].count()}}, {features})};
  passes::remove_unused(graph);
  return graph;
}

std::optional<KeptParts> cut_at_decibels(const Graph& graph) {
  const auto is_framed = [](const Node& node) { return is<Framed>(node.op); };
  const auto bands = std::ranges::find_if(graph.nodes, is_framed);
  if (std::ranges::count_if(graph.nodes, is_framed) != 1 || !is<LogBands>(bands->op)) return std::nullopt;
  KeptParts parts{graph, graph};
  parts.spectrum.outputs = parts.layers.inputs = {bands->output};
  parts.layers.nodes.assign(bands + 1, graph.nodes.end());
  passes::remove_unused(parts.spectrum);
  passes::remove_unused(parts.layers);
  return parts;
}

}  // namespace

void follow_base(Project& project) {
  const Model base = load_model(project.base);
  const Signal& signal = within(project.base.string(), [&]() -> const Signal& { return signal_of(base); });
  project.window = project.window.value_or(std::to_string(base.window()));
  if (!project.hop && !project.overlap) project.hop = std::to_string(signal.hop);
  if (project.reading.default_rate == 0) project.reading.default_rate = signal.rate;
  if (project.reading.resample == 0) project.reading.resample = signal.rate;
}

Design design_on_base(const Project& project, const Dataset& dataset, const Split& split, int window) {
  const Model base = load_model(project.base);
  return within(project.base.string(), [&] {
    const Signal& signal = signal_of(base);
    if (base.window() != window || signal.rate != dataset.rate || base.graph.input().channels() != dataset.channels() ||
        (!signal.channels.empty() && !dataset.channel_names().empty() && signal.channels != dataset.channel_names())) {
      fail(
          "it takes {} samples at {} Hz of {} channels {}, and this data has {} at {} Hz of {} {}; make them agree "
          "under [data]",
          base.window(), signal.rate, base.graph.input().channels(), fmt::join(signal.channels, " "), window,
          dataset.rate, dataset.channels(), fmt::join(dataset.channel_names(), " "));
    }
    if (dataset.task == Task::kAnomaly) fail("a detector has no last layer to retrain");
    Design design{.features = {"all but the last layer of " + project.base.filename().string()}};
    design.front_end = all_but_last_layer(base.graph);
    design.kept = cut_at_decibels(design.front_end);
    design.framing = {window, signal.hop};
    design.labels = labels_for(project, dataset);
    const size_t count = design.front_end.output().count();
    constexpr size_t kFewInputs = 8;
    const std::vector<float> rows =
        predict(design.front_end, spread(cut_windows(dataset, split.train, design.framing), kFewInputs));
    for (auto rest = std::span(rows); !rest.empty(); rest = rest.subspan(count))
      design.some_inputs.emplace_back(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(count));
    // Without a step that scales its input, the new layer compiles to the old one's code.
    design.network = make_network({}, 1, std::vector<ChannelSummary>(count),
                                  output_count(dataset.task, design.labels.size()), project.train.seed);
    passes::bypass_nodes(design.network, [](const Node& node) { return is<Scale>(node.op); });
    passes::remove_unused(design.network);
    return design;
  });
}

}  // namespace smidge
