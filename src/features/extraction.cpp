#include "features/extraction.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/text.h"
#include "graph/executor.h"
#include "graph/streaming.h"

namespace smidge {
namespace {

// The features of the window at `samples`, less their first `skipped` rows, go to `row` onwards.
struct Piece {
  const float* samples;
  size_t row;
  int skipped = 0;
};

Dataset extract(const Graph& front_end, const Dataset& like, const std::vector<Piece>& pieces, Segments segments) {
  const int width = front_end.output().channels();
  const size_t count = segments.empty() ? 0 : segments.back().end * width;
  constexpr int64_t kAlwaysAffordable = 1 << 24;
  const auto bytes = static_cast<int64_t>(count * sizeof(float));
  if (const int64_t most = bytes > kAlwaysAffordable ? free_memory() / 3 * 2 : bytes; bytes > most) {
    fail(
        "the features would take {}, and the limit is {}, two thirds of the free memory; use fewer bands, a longer hop "
        "or fewer recordings",
        format_bytes(bytes), format_bytes(most));
  }
  Dataset features{
      .task = like.task, .recordings = {{.channels = width}}, .segments = std::move(segments), .labels = like.labels};
  std::vector<float>& values = features.recordings[0].samples;
  values.resize(count);
  const Executor prepared(front_end);
  in_parallel(pieces.size(), [&](size_t begin, size_t end) {
    Executor executor = prepared;
    for (const Piece& piece : std::span(pieces).subspan(begin, end - begin)) {
      const std::vector<float> rows =
          executor.run_real({piece.samples, static_cast<size_t>(front_end.input().count())});
      std::ranges::copy(std::span(rows).subspan(piece.skipped * width), &values[piece.row * width]);
    }
  });
  return features;
}

// Appends a segment of this many rows, with the answer of `source`, and returns its first row.
size_t add_segment(Segments& segments, const Segment& source, size_t rows) {
  const size_t begin = segments.empty() ? 0 : segments.back().end;
  Segment& segment = segments.emplace_back(source);
  segment.recording = 0;
  segment.begin = begin;
  segment.end = begin + rows;
  return begin;
}

// Only the nodes on the way to this output.
Graph branch_to(const Graph& front_end, TensorId output) {
  Graph branch = front_end;
  branch.outputs = {output};
  branch.nodes.clear();
  const std::vector<int> producers = front_end.producers();
  for (int index = producers[output]; index >= 0; index = producers[front_end.nodes[index].inputs[0]])
    branch.nodes.insert(branch.nodes.begin(), front_end.nodes[index]);
  return branch;
}

// The samples from one output row to the next, unless a row depends on where its window lies.
std::optional<int> stride_of(const Graph& front_end) {
  const std::vector<int> producers = front_end.producers();
  int64_t stride = 1;
  for (int index = producers[front_end.outputs[0]]; index >= 0; index = producers[front_end.nodes[index].inputs[0]]) {
    const std::optional<History> history = history_of(front_end, front_end.nodes[index]);
    if (!history || history->restarts || (stride *= history->step) > front_end.input().shape[0]) return std::nullopt;
  }
  return static_cast<int>(stride);
}

}  // namespace

void join_outputs(Graph& front_end, std::span<const Example> windows) {
  if (front_end.outputs.size() == 1) return;
  std::vector<TensorId> parts;
  for (const TensorId id : std::vector(front_end.outputs)) {
    const Graph branch = branch_to(front_end, id);
    const Dataset values = features_of(branch, {}, windows).dataset;
    std::vector<float> gains;
    std::vector<float> offsets;
    for (const ChannelSummary& channel : summarize_channels(values, values.segments)) {
      const double deviation = std::max<double>(channel.deviation, branch.output().scale());
      gains.push_back(static_cast<float>(1 / deviation));
      offsets.push_back(static_cast<float>(-channel.mean * gains.back()));
    }
    const Shape shape = {branch.output().channels()};
    parts.push_back(front_end.add_node(branch.nodes.back().name + "_scale", Scale{},
                                       {id, front_end.add_tensor(float_constant(shape, gains)),
                                        front_end.add_tensor(float_constant(shape, offsets))}));
    front_end.tensors[parts.back()] = {Type::kInt16, branch.output().shape, {0x1p-11F}};  // up to 16 deviations
  }
  front_end.outputs = {front_end.add_concat("features", parts, 1)};
}

void average_rows(Graph& front_end) {
  const int rows = front_end.output().shape[0];
  if (rows > 1) front_end.outputs = {front_end.add_node("window_mean", MovingMeans{{}, {rows}}, front_end.outputs)};
}

Features features_of(const Graph& front_end, const Dataset& dataset, std::span<const Example> windows) {
  const int rows = front_end.output().shape[0];
  Segments segments;
  std::vector<Piece> pieces;
  for (const Example& window : windows)
    pieces.push_back({window.samples, add_segment(segments, *window.segment, rows)});
  return {extract(front_end, dataset, pieces, std::move(segments)), {rows, rows}};
}

Features features_of(const Graph& front_end, const Dataset& dataset, const Segments& segments, const Framing& framing,
                     int densest) {
  const int rows = front_end.output().shape[0];
  const std::optional<int> stride = stride_of(front_end);
  // A recording of sound stays whole even so, since training looks through it for the calls.
  if (!stride || (framing.hop % *stride != 0 && !dataset.is_audio())) {
    // More windows show more alignments, as long as they take no more memory than twice their samples.
    const int affordable = 2 * framing.hop * dataset.channels() / front_end.output().count();
    const int hop = divide_up(framing.hop, std::clamp(affordable, 1, densest));
    return features_of(front_end, dataset, cut_windows(dataset, segments, {framing.window, hop}));
  }
  Segments made;
  std::vector<Piece> pieces;
  for (const Segment& segment : segments) {
    const size_t starts = Framing{framing.window, *stride}.count_in(segment.length());
    if (starts == 0) continue;
    const size_t total = starts - 1 + rows;
    const size_t first_row = add_segment(made, segment, total);
    for (size_t done = 0; done < total; done += rows) {
      const size_t start = std::min(done, starts - 1);
      pieces.push_back({dataset.samples_at(segment, segment.begin + start * *stride), first_row + done,
                        static_cast<int>(done - start)});
    }
  }
  return {extract(front_end, dataset, pieces, std::move(made)), {rows, divide_up(framing.hop, *stride)}};
}

Graph attach(Graph front_end, const Graph& network) {
  if (front_end.nodes.empty()) return network;
  TensorId joint = front_end.outputs[0];
  if (is_float(network.input().type)) {
    joint = front_end.add_node("real_features", Convert{}, {joint});
    front_end.tensors[joint] = network.input();
  }
  std::vector<TensorId> ids;
  for (const Tensor& tensor : network.tensors)
    ids.push_back(std::ssize(ids) == network.inputs[0] ? joint : front_end.add_tensor(tensor));
  for (Node node : network.nodes) {
    for (TensorId& id : node.inputs) id = ids[id];
    node.output = ids[node.output];
    front_end.nodes.push_back(std::move(node));
  }
  front_end.outputs = {ids[network.outputs[0]]};
  return front_end;
}

}  // namespace smidge
