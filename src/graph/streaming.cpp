#include "graph/streaming.h"

#include <algorithm>
#include <map>
#include <utility>

namespace smidge {
namespace {

// The fewest first nodes that use up `input` and leave a single tensor for later ones to read.
std::optional<Stage> first_stage(const Graph& graph, std::span<const Node> nodes, TensorId input,
                                 const std::vector<int>& uses) {
  std::optional<History> shared;
  std::map<TensorId, int> unread = {{input, uses[input]}};
  for (size_t count = 1; count <= nodes.size(); ++count) {
    const Node& node = nodes[count - 1];
    const std::optional<History> history = history_of(graph, node);
    if (!history || std::ranges::count(graph.outputs, node.output) > 0) break;
    for (const TensorId id : node.inputs) {
      if (graph.tensors[id].is_constant() && !is<Concat>(node.op)) continue;
      if (id == input && !shared) shared = history;
      if (!unread.contains(id) || history != (id == input ? shared : History{})) return std::nullopt;
      if (--unread[id] == 0) unread.erase(id);
    }
    if (unread.empty()) return Stage{nodes.first(count), shared.value_or(History{})};
    if (has_state(node.op)) break;
    unread[node.output] = uses[node.output];
  }
  return std::nullopt;
}

std::vector<Stage> chain_of(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<Stage> chain;
  std::span<const Node> rest = graph.nodes;
  TensorId current = graph.inputs[0];
  while (const std::optional<Stage> stage = first_stage(graph, rest, current, uses)) {
    if (stage->nodes.size() > 1 && has_state(stage->nodes.back().op)) break;
    chain.push_back(*stage);
    current = stage->nodes.back().output;
    rest = rest.subspan(stage->nodes.size());
  }
  return chain;
}

}  // namespace

std::optional<History> history_of(const Graph& graph, const Node& node) {
  const Shape& input = graph.operand(node, 0).shape;
  const Shape& output = graph.result(node).shape;
  if (input.size() < 2 || output.size() < 2) return std::nullopt;
  if (const Windowed* op = as<Windowed>(node.op)) {
    if (op->y.pad_before > 0 || op->y.pad_after > 0) return std::nullopt;
    return History{op->y.extent(), op->y.stride};
  }
  if (is<Detail>(node.op)) return History{2, 1};
  if (const Fir* op = as<Fir>(node.op)) return History{graph.operand(node, 1).count(), op->stride};
  // A lone frame is best computed once, when the decision is due.
  if (const Framed* op = as<Framed>(node.op); op != nullptr && output[0] > 1) return History{op->frame, op->hop};
  if (has_state(node.op)) return History{.delay = input[0] - output[0], .restarts = !is<MovingMeans>(node.op)};
  const bool row_by_row = is_elementwise(node.op) || is<Dense, Softmax, Reshape, Concat, CosineTransform>(node.op);
  return row_by_row && input[0] == output[0] ? std::optional(History{}) : std::nullopt;
}

std::vector<Stage> streamed_stages(const Graph& graph, int hop) {
  std::vector<Stage> chain = chain_of(graph);
  for (size_t i = 0; i < chain.size() && !chain[i].history.restarts; hop /= chain[i++].history.step) {
    if (hop % chain[i].history.step == 0) continue;
    chain.resize(i);
    break;
  }
  return chain;
}

int total_stride(const Graph& graph) {
  int64_t stride = 1;
  for (const Stage& stage : chain_of(graph)) {
    if (stage.history.restarts || stride * stage.history.step > graph.input().shape[0]) break;
    stride *= stage.history.step;
  }
  return static_cast<int>(stride);
}

bool is_for_sound(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const LogBands* op = as<LogBands>(node.op);
    return op != nullptr && op->spacing >= BandSpacing::kMel && graph.result(node).shape[0] > 1;
  });
}

Graph one_row_of(const Graph& graph, const Stage& stage) {
  Graph row;
  const auto with_rows = [&](TensorId id, int rows) {
    Tensor tensor = graph.tensors[id];
    tensor.shape[0] = rows;
    return row.add_tensor(std::move(tensor));
  };
  const TensorId input = stage.nodes[0].inputs[0];
  std::map<TensorId, TensorId> copies = {{input, row.inputs.emplace_back(with_rows(input, stage.history.rows))}};
  for (Node node : stage.nodes) {
    for (TensorId& id : node.inputs) id = copies.contains(id) ? copies[id] : row.add_tensor(graph.tensors[id]);
    const TensorId output = with_rows(node.output, 1);
    copies[std::exchange(node.output, output)] = output;
    if (Reshape* reshape = as<Reshape>(node.op)) reshape->shape = row.tensors[output].shape;
    row.nodes.push_back(std::move(node));
  }
  row.outputs = {row.nodes.back().output};
  return row;
}

}  // namespace smidge
