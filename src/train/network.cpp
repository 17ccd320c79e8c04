#include "train/network.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace smidge::training {
namespace {

void transpose(const float* from, size_t count, size_t rows, float* to) {
  fastest_array_math().transpose(static_cast<int>(rows), static_cast<int>(count / rows), from, to);
}

bool learns(const Node& node) { return is<Dense, Conv, Recurrent, BatchNorm>(node.op); }

Range range_of(const Operator& op) {
  const Limits* limits = limits_of(op);
  return limits != nullptr ? Range{limits->low, limits->high} : kUnlimited;
}

}  // namespace

Network::Network(Graph graph, int largest_batch, Random& random)
    : graph_(std::move(graph)), ports_(graph_.tensors.size()), filter_counts_(graph_.tensors.size()) {
  int64_t floats = 0;
  for (const Tensor& tensor : graph_.tensors)
    floats += int64_t{tensor.count()} * (tensor.is_constant() ? 1 : largest_batch);
  if (floats > int64_t{1} << 29) fail("training would need over 4 GB; use a smaller batch, window or model");
  place_parameters();
  connect(largest_batch, random);
}

void Network::place_parameters() {
  for (const Node& node : graph_.nodes) {
    if (is<Dense, Conv, Recurrent>(node.op)) filter_counts_[node.inputs[1]] = graph_.operand(node, 1).shape[0];
    if (is<Recurrent>(node.op)) filter_counts_[node.inputs[3]] = graph_.operand(node, 3).shape[0];
  }
  const auto count = round_up<size_t>(weights_in(graph_), kSlack);
  parameters_ = Floats(count);
  gradients_ = Floats(count);
  decayed_ = Floats(count);
  size_t offset = 0;
  for (size_t id = 0; id < ports_.size(); ++id) {
    const std::span<const float> values = graph_.tensors[id].values<float>();
    if (values.empty()) continue;
    ports_[id] = {&parameters_[offset], &gradients_[offset], values.size()};
    transpose(values.data(), values.size(), std::max(filter_counts_[id], 1), ports_[id].values);
    std::fill_n(&decayed_[offset], values.size(), filter_counts_[id] > 0 ? 1.0F : 0.0F);
    offset += values.size();
  }
}

void Network::connect(int largest_batch, Random& random) {
  const std::vector<int> uses = graph_.use_counts();
  std::vector<int> stage_of(ports_.size(), -1);
  std::vector<int> readers(ports_.size());
  const size_t input_size = graph_.input().count();
  ports_[graph_.inputs[0]] = {allocate(input_size * largest_batch), nullptr, input_size};

  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const Node& node = graph_.nodes[index];
    const TensorId first = node.inputs[0];
    if (is<Reshape>(node.op) && uses[first] == 1) {
      ports_[node.output] = ports_[first];
      stage_of[node.output] = stage_of[first];
      continue;
    }
    Wiring wiring{graph_, node, {}, {}, range_of(node.op), largest_batch, random};
    bool needs_gradients = learns(node);
    for (const TensorId id : node.inputs) {
      Port& port = wiring.operands.emplace_back(ports_[id]);
      if (stage_of[id] < 0 || port.gradients == nullptr) continue;
      needs_gradients = true;
      if (readers[id]++ > 0)
        port.gradients = stages_[stage_of[id]].more_gradients.emplace_back(allocate(port.count(largest_batch)));
    }

    TensorId result = node.output;
    const auto next_takes_result = [&]<class Op>(Op) {
      return index + 1 < graph_.nodes.size() && is<Op>(graph_.nodes[index + 1].op) &&
             graph_.nodes[index + 1].inputs[0] == result && uses[result] == 1;
    };
    // A ReLU that follows is done as the result is stored.
    if (is<BatchNorm, Limited, Windowed>(node.op) && !is_limited(wiring.range) && next_takes_result(Clamp{})) {
      wiring.range = range_of(graph_.nodes[++index].op);
      result = graph_.nodes[index].output;
    }
    const size_t size = graph_.result(node).count();
    wiring.result = {allocate(size * largest_batch), needs_gradients ? allocate(size * largest_batch) : nullptr, size};
    std::unique_ptr<Layer> layer = within("layer " + node.name, [&] {
      std::unique_ptr<Layer> made = make_window_layer(wiring);
      if (!made) made = make_pointwise_layer(wiring);
      if (!made) made = make_recurrent_layer(wiring);
      if (!made) fail("{} has no gradient, so it cannot be trained through", name_of(node.op));
      return made;
    });
    Range cut_off = wiring.range;
    // Max pooling keeps its input's values, so the cut can be made on its smaller result.
    if (is<MaxPool>(node.op) && !is_limited(cut_off) && uses[first] == 1 && stage_of[first] >= 0) {
      cut_off = std::exchange(stages_[stage_of[first]].cut_off, kUnlimited);
    }
    ports_[result] = wiring.result;
    stage_of[result] = static_cast<int>(stages_.size());
    stages_.push_back({std::move(layer), result, wiring.result, cut_off});
  }
}

void Network::round_like(const Graph& integer) {
  for (Stage& stage : stages_) {
    const Tensor& stored = integer.tensors[stage.id];
    stage.step = stored.scale();
    const auto real = [&](double value) { return static_cast<float>(value - stored.zero_point) * stage.step; };
    stage.cut_off = {std::max(stage.cut_off.low, real(lowest_of(stored.type))),
                     std::min(stage.cut_off.high, real(highest_of(stored.type)))};
  }
}

void Network::forward(int batch, bool learning) {
  for (const Stage& stage : stages_) {
    stage.layer->forward(batch, learning);
    if (stage.step == 0) continue;
    for (float& value : std::span(stage.result.values, stage.result.count(batch)))
      value = std::clamp(std::rint(value / stage.step) * stage.step, stage.cut_off.low, stage.cut_off.high);
  }
}

void Network::backward(int batch) {
  const ArrayMath& math = fastest_array_math();
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const Port& result = stage->result;
    if (result.gradients == nullptr) continue;
    for (const float* more : stage->more_gradients) math.add_into(result.count(batch), more, result.gradients);
    if (is_limited(stage->cut_off))
      math.clamp_backward(result.count(batch), result.values, stage->cut_off, result.gradients);
    stage->layer->backward(batch);
  }
}

Graph Network::to_graph() const {
  Graph graph = graph_;
  for (size_t id = 0; id < ports_.size(); ++id) {
    const std::span<float> values = edit_as<float>(graph.tensors[id].data);
    if (values.empty()) continue;
    transpose(ports_[id].values, values.size(), values.size() / std::max(filter_counts_[id], 1), values.data());
  }
  return graph;
}

}  // namespace smidge::training
