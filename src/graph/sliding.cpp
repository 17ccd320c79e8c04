#include "graph/sliding.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "graph/streaming.h"

namespace smidge {
namespace {

Graph part_of(const Graph& graph, std::span<const Node> nodes, TensorId input, const std::vector<TensorId>& outputs) {
  Graph part;
  std::map<TensorId, TensorId> copies;
  const auto copy_of = [&](TensorId id) {
    if (!copies.contains(id)) copies[id] = part.add_tensor(graph.tensors[id]);
    return copies[id];
  };
  part.inputs = {copy_of(input)};
  for (Node node : nodes) {
    std::ranges::transform(node.inputs, node.inputs.begin(), copy_of);
    node.output = copy_of(node.output);
    part.nodes.push_back(std::move(node));
  }
  for (const TensorId id : outputs) part.outputs.push_back(copy_of(id));
  return part;
}

size_t bytes_in_row(const Tensor& tensor) { return tensor.bytes() / tensor.shape[0]; }

}  // namespace

// Each shared stage keeps the shapes that it has in a window, and so its kernels. It just starts where it left off.
SlidingGraph::SlidingGraph(const Graph& graph, int hop) {
  std::span<const Node> rest = graph.nodes;
  TensorId cut = graph.inputs[0];
  for (const Stage& stage : streamed_stages(graph, hop)) {
    const History& history = stage.history;
    const TensorId output = stage.nodes.back().output;
    const int rows = graph.tensors[output].shape[0];
    if (history.restarts || history.step > history.rows) break;
    if (hop / history.step >= rows) break;  // windows no longer overlap, so sliding would only add rows between them
    add_part(part_of(graph, stage.nodes, cut, {output}), history.rows + history.delay, history.step, rows);
    hop /= history.step;
    cut = output;
    rest = rest.subspan(stage.nodes.size());
  }
  add_part(part_of(graph, rest, cut, graph.outputs), graph.tensors[cut].shape[0], hop, 1);
}

SlidingGraph::SlidingGraph(const Tensor& input, int hop, CaseRunner elsewhere)
    : parts_{{static_cast<size_t>(input.bytes()), hop * bytes_in_row(input)}}, elsewhere_(std::move(elsewhere)) {}

void SlidingGraph::add_part(Graph graph, int reach, int step, int batch) {
  const Graph& kept = graphs_.emplace_back(std::move(graph));
  const size_t row = bytes_in_row(kept.input());
  parts_.push_back(
      {reach * row, step * row, static_cast<size_t>(batch), bytes_of(kept, kept.outputs) / batch, &kept, {}});
  parts_.back().executor.emplace(kept);
}

Bytes SlidingGraph::run(const Part& part, std::span<const std::byte> rows, size_t outputs) const {
  if (!part.executor) {
    Bytes cases(outputs * part.reach);
    for (size_t i = 0; i < outputs; ++i) std::copy_n(&rows[i * part.step], part.reach, &cases[i * part.reach]);
    return elsewhere_(cases);
  }
  const size_t runs = divide_up(outputs, part.batch);
  const size_t input_bytes = part.graph->input().bytes();
  const size_t result_bytes = part.batch * part.output_bytes;
  Bytes results(runs * result_bytes);
  in_parallel(runs, [&](size_t begin, size_t end) {
    Executor executor = *part.executor;
    Bytes padded;
    for (size_t i = begin; i < end; ++i) {
      std::span<const std::byte> input = rows.subspan(i * part.batch * part.step);
      if (input.size() < input_bytes) {  // the outputs that the padding reaches are dropped
        padded.assign(input.begin(), input.end());
        padded.resize(input_bytes);
        input = padded;
      }
      executor.run_case(input, std::span(results).subspan(i * result_bytes));
    }
  });
  results.resize(outputs * part.output_bytes);
  return results;
}

Bytes SlidingGraph::advance(Position& position, std::span<const std::byte> samples) const {
  position.resize(parts_.size());
  Bytes made;
  for (size_t i = 0; i < parts_.size(); ++i, samples = made) {
    const Part& part = parts_[i];
    Bytes& rows = position[i];
    rows.insert(rows.end(), samples.begin(), samples.end());
    if (rows.size() < part.reach) return {};
    const size_t outputs = (rows.size() - part.reach) / part.step + 1;
    made = run(part, rows, outputs);
    rows.erase(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(outputs * part.step));
  }
  return made;
}

}  // namespace smidge
