#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "graph/shapes.h"
#include "passes/moves.h"
#include "passes/passes.h"

namespace smidge::passes {
namespace {

// The one operator that takes these values as this shape, if they lie evenly in one tensor.
std::optional<Operator> taking(const Graph& graph, std::span<const Place> places, const Shape& shape) {
  Rearrange op{shape, strides_of(shape), places[0].index};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    op.strides[axis] = shape[axis] > 1 ? places[op.strides[axis]].index - op.offset : 0;
  bool is_all = std::ssize(places) == graph.tensors[places[0].tensor].count();
  for (int i = 0; i < std::ssize(places); ++i) {
    if (places[i].tensor != places[0].tensor || places[i].index != op.offset + strided_index(shape, op.strides, i))
      return std::nullopt;
    is_all = is_all && places[i].index == i;
  }
  if (is_all) return Reshape{shape};
  if (std::ranges::count_if(shape, [](int size) { return size > 1; }) > nn::kLoopDepth) return std::nullopt;
  return op;
}

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph), old_(std::exchange(graph.nodes, {})), movers_(graph.tensors.size()) {}

  void run() {
    for (Node& node : old_) {
      if (is<Rearrange>(node.op)) fold(node);
      if (is<Concat>(node.op)) join_unshaped(node);
      // A mover that changes the encoding is a fault, which must stay for the compiler to report.
      const auto is_alike = [&](TensorId id) { return graph_.tensors[id].is_encoded_like(graph_.result(node)); };
      if (only_moves(node.op) && std::ranges::all_of(node.inputs, is_alike)) movers_[node.output] = node;
      graph_.nodes.push_back(node);
    }
  }

 private:
  [[nodiscard]] const Node* mover_of(TensorId id) const {
    return id < std::ssize(movers_) && movers_[id] ? &*movers_[id] : nullptr;
  }

  TensorId unshaped(TensorId id) {
    while (mover_of(id) != nullptr && is<Reshape>(mover_of(id)->op) && --allowance_ > 0) id = mover_of(id)->inputs[0];
    return id;
  }

  // Layers that a concatenation reads directly can be quantized to its encoding, with no conversion between.
  void join_unshaped(Node& node) {
    const std::vector<TensorId> parts = {unshaped(node.inputs[0]), unshaped(node.inputs[1])};
    const Shape shape = graph_.result(node).shape;
    const Shape first = graph_.tensors[parts[0]].shape;
    const Shape second = graph_.tensors[parts[1]].shape;
    if (parts == node.inputs || first.empty() || first.size() != second.size() ||
        !std::equal(first.begin(), first.end() - 1, second.begin()) ||
        element_count({first.begin(), first.end() - 1}) !=
            element_count({shape.begin(), shape.begin() + as<Concat>(node.op)->axis})) {
      return;
    }
    const TensorId joined = graph_.add_node(node.name, Concat{static_cast<int>(first.size()) - 1}, parts);
    movers_.resize(graph_.tensors.size());
    movers_[joined] = graph_.nodes.back();
    node = {node.name, Reshape{shape}, {joined}, node.output};
  }

  // Where each of the node's values was computed; nothing if no copy lies between, or the search would take too long.
  std::vector<Place> origins_of(const Node& node) {
    if (mover_of(unshaped(node.inputs[0])) == nullptr || graph_.result(node).count() > allowance_) return {};
    std::vector<Place> places;
    for (int i = 0; i < graph_.result(node).count(); ++i) {
      Place& place = places.emplace_back(source_of(graph_, node, i));
      while (const Node* mover = mover_of(place.tensor)) {
        if (--allowance_ < 0) return {};
        place = source_of(graph_, *mover, place.index);
      }
    }
    return places;
  }

  void fold(Node& node) {
    const std::vector<Place> places = origins_of(node);
    if (places.empty()) return;
    const Shape shape = graph_.result(node).shape;
    if (std::optional<Operator> op = taking(graph_, places, shape)) {
      node = {node.name, std::move(*op), {places[0].tensor}, node.output};
      return;
    }
    // One row of two joined tensors, such as a step of both directions, is joined from a row of each.
    const auto second =
        std::ranges::find_if(places, [&](const Place& place) { return place.tensor != places[0].tensor; });
    if (second == places.end()) return;
    const std::span<const Place> head(places.begin(), second);
    const std::span<const Place> tail(second, places.end());
    const std::optional<Operator> take_head = taking(graph_, head, {static_cast<int>(head.size())});
    const std::optional<Operator> take_tail = taking(graph_, tail, {static_cast<int>(tail.size())});
    if (!take_head || !take_tail) return;
    const TensorId joined = graph_.add_node(node.name, Concat{},
                                            {graph_.add_node(node.name, *take_head, {head[0].tensor}),
                                             graph_.add_node(node.name, *take_tail, {tail[0].tensor})});
    node = {node.name, Reshape{shape}, {joined}, node.output};
  }

  Graph& graph_;
  std::vector<Node> old_;
  std::vector<std::optional<Node>> movers_;  // by tensor: the node that makes it, if that only moves values
  int64_t allowance_ = 1 << 22;              // of values to follow
};

}  // namespace

void fold_moves(Graph& graph) { Folder(graph).run(); }

}  // namespace smidge::passes
