#include <algorithm>

#include "graph/encoding.h"
#include "graph/shapes.h"
#include "passes/channels.h"
#include "passes/passes.h"

namespace smidge::passes {
namespace {

// The stored values that a channel can take.
struct Span {
  int low;
  int high;
};

Span output_span(const IntegerConv& conv, int channel, Span input) {
  if (conv.window.y.is_padded() || conv.window.x.is_padded())
    input = {std::min(input.low, conv.zero_point), std::max(input.high, conv.zero_point)};
  const SumRange products = sum_range(conv.filter(channel), input.low - conv.zero_point, input.high - conv.zero_point);
  const std::optional<Response> response = response_of(conv, channel, products);
  if (!response) return {conv.encoding.low, conv.encoding.high};
  return {(*response)(response->sums.low), (*response)(response->sums.high)};
}

// The one value that each channel can have where it reaches the consumer, if there is only one.
std::vector<std::optional<int>> constant_channels(const Graph& graph, const ChannelPath& path) {
  const IntegerConv first = integer_conv(graph, graph.nodes[path.producer]);
  std::vector<Span> spans(first.bias.size());
  for (int c = 0; c < std::ssize(spans); ++c) {
    spans[c] = output_span(
        first, c, {static_cast<int>(lowest_of(first.input_type)), static_cast<int>(highest_of(first.input_type))});
  }
  for (const size_t index : path.between) {
    const Node& node = graph.nodes[index];
    const Tensor& input = graph.operand(node, 0);
    const Tensor& output = graph.result(node);
    const std::optional<IntegerConv> depthwise =
        is<Conv>(node.op) ? std::optional(integer_conv(graph, node)) : std::nullopt;
    for (int c = 0; c < std::ssize(spans); ++c) {
      Span& span = spans[c];
      if (depthwise) {
        span = output_span(*depthwise, c, span);
      } else if (is<Pad>(node.op)) {
        span = {std::min(span.low, input.zero_point), std::max(span.high, input.zero_point)};
      } else if (is<Mean>(node.op)) {
        const bool is_zero = span.low == input.zero_point && span.high == input.zero_point;
        span = is_zero ? Span{output.zero_point, output.zero_point}
                       : Span{encoding_of(output).low, encoding_of(output).high};
      } else if (const Windowed* pool = as<Windowed>(node.op)) {
        const nn::Encoding limits = encoding_of(output, pool->limits);
        span = {std::clamp(span.low, limits.low, limits.high), std::clamp(span.high, limits.low, limits.high)};
      }
    }
  }
  std::vector<std::optional<int>> values(spans.size());
  std::ranges::transform(spans, values.begin(),
                         [](Span span) { return span.low == span.high ? std::optional(span.low) : std::nullopt; });
  return values;
}

// Keeps the blocks of `size` items whose channel is kept.
template <class T>
void keep_blocks(std::vector<T>& items, size_t size, const std::vector<bool>& kept) {
  size_t count = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (kept[i / size % kept.size()]) items[count++] = items[i];
  }
  items.resize(count);
}

class Pruner {
 public:
  Pruner(Graph& graph, const ChannelPath& path)
      : graph_(graph), path_(path), channels_(graph.result(graph.nodes[path.producer]).channels()) {}

  void run() {
    const IntegerConv consumer = integer_conv(graph_, graph_.nodes[path_.consumer]);
    const std::vector<std::optional<int>> constants = constant_channels(graph_, path_);
    const bool is_padded = consumer.window.y.is_padded() || consumer.window.x.is_padded();
    kept_.assign(channels_, false);
    for (size_t i = 0; i < consumer.weights.size(); ++i) {
      const std::optional<int>& constant = constants[i % channels_];
      // At a padded border, a constant other than zero would count for less than elsewhere.
      if (consumer.weights[i] != 0 && (!constant || (is_padded && *constant != consumer.zero_point)))
        kept_[i % channels_] = true;
    }
    // Whole words of channels are quicker than a few channels fewer. Two stay in any case, because a dense layer with
    // one scale rounds its multiplier in another way.
    count_ = static_cast<int>(std::ranges::count(kept_, true));
    for (int c = 0; c < channels_ && (count_ < 2 || (count_ % 4 != 0 && channels_ % 4 == 0)); ++c) {
      count_ += kept_[c] ? 0 : 1;
      kept_[c] = true;
    }
    if (count_ == channels_) return;

    std::vector<double> bias(consumer.bias.begin(), consumer.bias.end());
    for (size_t i = 0; i < consumer.weights.size(); ++i) {
      if (!kept_[i % channels_])
        bias[i / consumer.depth()] +=
            consumer.weights[i] * (constants[i % channels_].value_or(0) - consumer.zero_point);
    }
    if (std::ranges::any_of(bias, [](double value) { return std::abs(value) > INT32_MAX; })) return;
    prune(bias);
  }

 private:
  void shrink(Shape& shape) const { shape.back() = shape.back() / channels_ * count_; }

  void prune_filters(Node& node) {
    for (const size_t operand : {1, 2}) {
      Tensor& tensor = graph_.own_operand(node, operand);
      keep_blocks(tensor.data, tensor.data.size() / channels_, kept_);

      if (tensor.scales.size() > 1) keep_blocks(tensor.scales, 1, kept_);
      tensor.shape[0] = count_;
    }
  }

  void prune(const std::vector<double>& bias) {
    prune_filters(graph_.nodes[path_.producer]);
    shrink(graph_.tensors[graph_.nodes[path_.producer].output].shape);
    for (const size_t index : path_.between) {
      Node& node = graph_.nodes[index];
      Shape& shape = graph_.tensors[node.output].shape;
      shrink(shape);
      if (Reshape* reshape = as<Reshape>(node.op)) reshape->shape = shape;
      if (Conv* depthwise = as<Conv>(node.op)) {
        depthwise->groups = count_;
        prune_filters(node);
      }
    }
    Node& consumer = graph_.nodes[path_.consumer];
    Tensor& weights = graph_.own_operand(consumer, 1);
    keep_blocks(weights.data, 1, kept_);
    shrink(weights.shape);
    Tensor& offsets = graph_.own_operand(consumer, 2);
    offsets.data = from_doubles(offsets.type, bias);
  }

  Graph& graph_;
  const ChannelPath& path_;
  int channels_;
  int count_ = 0;
  std::vector<bool> kept_;
};

bool can_prune(const Graph& graph, const ChannelPath& path) {
  const auto mixes_all = [&](size_t index) {
    return is<Dense>(graph.nodes[index].op) || as<Conv>(graph.nodes[index].op)->groups == 1;
  };
  const Tensor& made = graph.result(graph.nodes[path.producer]);
  const auto whole_pixels = [&](size_t index) {
    return graph.result(graph.nodes[index]).channels() % made.channels() == 0;
  };
  return size_of(made.type) <= 2 && made.channels() > 2 && mixes_all(path.producer) && mixes_all(path.consumer) &&
         std::ranges::all_of(path.between, whole_pixels);
}

}  // namespace

void remove_dead_channels(Graph& graph) {
  const auto passes = [&](const Node& node) { return keeps_channels(graph, node) || is_depthwise(graph, node); };
  std::vector<ChannelPath> paths = channel_paths(graph, passes);
  std::erase_if(paths, [&](const ChannelPath& path) { return !can_prune(graph, path); });
  // Going forwards, lost inputs may make a filter constant. Going back, lost filters may leave an input unread.
  for (int round = 0; round < 2; ++round) {
    for (const ChannelPath& path : paths) Pruner(graph, path).run();
    std::ranges::reverse(paths);
  }
}

}  // namespace smidge::passes
