#include "quantize/equalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/channels.h"

namespace smidge {
namespace {

// Some of a consumer's channels, and the layer whose filters make them.
struct Origin {
  size_t producer;
  int first_channel;
};

class Equalizer {
 public:
  Equalizer(Graph& graph, const std::vector<Observed>& observed)
      : graph_(graph), observed_(observed), uses_(graph.use_counts()), producers_(graph.producers()) {}

  bool run() {
    std::vector<std::vector<float>> own_gains(graph_.nodes.size());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (is<Dense, Conv>(graph_.nodes[i].op)) own_gains[i] = equalize(graph_.nodes[i]);
    }
    size_t index = 0;
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (const std::vector<float>& gains = own_gains[index++]; !gains.empty()) {
        const Shape shape = {static_cast<int>(gains.size())};
        node.inputs[0] = graph_.add_node(node.name + "_gains", Scale{},
                                         {node.inputs[0], graph_.add_tensor(float_constant(shape, gains)),
                                          graph_.add_tensor(float_constant(shape, std::vector<float>(gains.size())))});
      }
      graph_.nodes.push_back(std::move(node));
    }
    return changed_;
  }

 private:
  [[nodiscard]] const Node* private_producer(TensorId id) const {
    return uses_[id] == 1 && producers_[id] >= 0 ? &graph_.nodes[producers_[id]] : nullptr;
  }

  // Follows channels back through the layers that a positive gain passes unchanged.
  void trace(TensorId id, int first, int channels, std::vector<Origin>& origins) const {
    const Node* node = private_producer(id);
    if (node == nullptr) return;
    if (is<Reshape>(node->op)) return trace(node->inputs[0], first, channels, origins);
    const Operator& op = node->op;
    const Limits limits = limits_of(op) != nullptr ? *limits_of(op) : Limits{};
    if (graph_.tensors[id].channels() != channels || limits.low > 0 || limits.high < 0) return;
    if (is<Dense, Conv>(op)) return origins.push_back({static_cast<size_t>(producers_[id]), first});
    if (is<Concat>(op) && as<Concat>(op)->axis + 1 == std::ssize(graph_.tensors[id].shape)) {
      const int split = graph_.operand(*node, 0).channels();
      trace(node->inputs[0], first, split, origins);
      trace(node->inputs[1], first + split, channels - split, origins);
    } else if (is<LeakyRelu>(op) ||
               (passes::keeps_channels(graph_, *node) && (limits == Limits{} || limits == Limits{.low = 0}))) {
      trace(node->inputs[0], first, channels, origins);
    }
  }

  std::span<float> own_values(Node& node, size_t operand) {
    return edit_as<float>(graph_.own_operand(node, operand).data);
  }

  [[nodiscard]] size_t channel_of_weight(const Node& consumer, size_t index, size_t channels) const {
    const Tensor& weights = graph_.operand(consumer, 1);
    const Conv* conv = as<Conv>(consumer.op);
    const size_t group = conv == nullptr ? 0 : index / (weights.count() / conv->groups);
    return (group * weights.channels() + index % weights.channels()) % channels;
  }

  [[nodiscard]] std::vector<float> gains_for(const Node& consumer, const std::vector<float>& peaks) const {
    std::vector<float> weight_peaks(peaks.size());
    const std::span<const float> weights = graph_.operand(consumer, 1).values<float>();
    for (size_t i = 0; i < weights.size(); ++i) {
      float& peak = weight_peaks[channel_of_weight(consumer, i, peaks.size())];
      peak = std::max(peak, std::abs(weights[i]));
    }
    const size_t loudest = std::ranges::max_element(peaks) - peaks.begin();
    std::vector<float> gains(peaks.size(), 1);
    for (size_t c = 0; c < peaks.size(); ++c) {
      if (peaks[c] == 0 || weight_peaks[c] == 0) continue;
      // A quiet channel may only have been unlucky in the samples, so it keeps twice the room.
      float gain = peaks[loudest] / peaks[c] / 2;
      // Weights of different channels share a scale, except in a depthwise layer. Then the loss is shared out.
      if (graph_.operand(consumer, 1).channels() > 1)
        gain = std::min(gain, std::sqrt(2 * gain * weight_peaks[c] / std::max(weight_peaks[loudest], 1e-30F)));
      if (gain >= 2) gains[c] = std::min(gain, 1e6F);
    }
    return gains;
  }

  // Raises the channels that it can in their own filters. Returns the gains of the rest, if they are worth a layer.
  std::vector<float> equalize(Node& consumer) {
    TensorId source = consumer.inputs[0];
    while (private_producer(source) != nullptr && is<Reshape>(private_producer(source)->op))
      source = private_producer(source)->inputs[0];
    const int seen = graph_.operand(consumer, 0).channels();
    const int made = graph_.tensors[source].channels();
    // Only a dense layer may see several pixels' channels side by side.
    if (is<Dense>(consumer.op) ? seen % made != 0 : seen != made) source = consumer.inputs[0];
    const std::vector<float>& peaks = observed_[source].channel_peaks;
    std::vector<float> gains = gains_for(consumer, peaks);
    std::vector<float> left_over = gains;
    std::vector<Origin> origins;
    trace(source, 0, static_cast<int>(peaks.size()), origins);
    for (const Origin& origin : origins) {
      Node& producer = graph_.nodes[origin.producer];
      const std::span<float> own = std::span(gains).subspan(origin.first_channel, graph_.result(producer).channels());
      raise_filters(producer, own);
      std::fill_n(&left_over[origin.first_channel], own.size(), 1.0F);
    }
    // A channel that is merely seldom active does not have large weights to make up for it, and gets a small gain.
    constexpr float kWorthALayer = 16;
    const bool needs_layer = std::ranges::max(left_over) >= kWorthALayer;
    for (size_t c = 0; c < gains.size() && !needs_layer; ++c) gains[c] /= left_over[c];
    if (std::ranges::max(gains) == 1) return {};
    changed_ = true;
    const std::span<float> weights = own_values(consumer, 1);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] /= gains[channel_of_weight(consumer, i, gains.size())];
    std::vector<float> layer(needs_layer ? seen : 0);
    for (size_t i = 0; i < layer.size(); ++i) layer[i] = left_over[i % left_over.size()];
    return layer;
  }

  // A gain is lowered where it would take its channel to the layer's limit, as in a ReLU6.
  void raise_filters(Node& producer, std::span<float> gains) {
    const Limits limits = *limits_of(producer.op);
    const float room =
        std::min(limits.high > 0 ? limits.high : Limits().high, limits.low < 0 ? -limits.low : Limits().high);
    const std::vector<float>& peaks = observed_[producer.output].channel_peaks;
    for (size_t c = 0; c < gains.size(); ++c)
      gains[c] = std::max(std::min(gains[c], room / 2 / std::max(peaks[c], 1e-30F)), 1.0F);
    if (std::ranges::max(gains) == 1) return;
    for (const size_t operand : {1, 2}) {
      const std::span<float> values = own_values(producer, operand);
      for (size_t i = 0; i < values.size(); ++i) values[i] *= gains[i / (values.size() / gains.size())];
    }
  }

  Graph& graph_;
  const std::vector<Observed>& observed_;
  std::vector<int> uses_;
  std::vector<int> producers_;
  bool changed_ = false;
};

}  // namespace

bool equalize_channels(Graph& graph, const std::vector<Observed>& observed) { return Equalizer(graph, observed).run(); }

}  // namespace smidge
