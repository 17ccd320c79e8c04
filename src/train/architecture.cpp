#include "train/architecture.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "base/words.h"
#include "graph/shapes.h"

namespace smidge {
namespace {

// "5" or "3x3".
std::vector<int> parse_sizes(const std::string& word) {
  std::vector<int> sizes;
  for (const std::string& part : split(word, "x")) sizes.push_back(parse_count(part));
  if (sizes.empty() || sizes.size() > 2) fail("'{}' is not a size such as 5 or 3x3", word);
  return sizes;
}

std::map<std::string, Operator> activations() {
  return {{"relu", Clamp{{{.low = 0}}}},
          {"relu6", Clamp{{{0, 6}}}},
          {"sigmoid", Sigmoid{}},
          {"tanh", Tanh{}},
          {"softmax", Softmax{}}};
}

// Whether one of these layers works along time before a dense layer has flattened it.
bool needs_time(std::span<const std::string> layers) {
  constexpr std::array kAlongTime = {"gru",     "lstm", "conv",    "depthwise", "maxpool",
                                     "avgpool", "mean", "meanmax", "flatten",   "add"};
  for (const std::string& layer : layers) {
    Words words(layer);
    const std::string kind = words.empty() ? "" : words.take_next("");
    if (kind == "dense") break;
    if (std::ranges::count(kAlongTime, kind) > 0) return true;
  }
  return false;
}

class NetworkBuilder {
 public:
  NetworkBuilder(int window, const std::vector<ChannelSummary>& channels, bool with_detail, uint64_t seed)
      : random_(seed) {
    std::vector<float> gains;
    std::vector<float> offsets;
    for (const ChannelSummary& channel : channels) {
      // A channel that never changed teaches nothing, so later changes in it must not count either.
      gains.push_back(channel.high > channel.low ? static_cast<float>(1 / channel.deviation) : 0);
      offsets.push_back(static_cast<float>(-channel.mean * gains.back()));
    }
    // The changes saturate at five times a small one, which is about where a sensor at rest stops.
    constexpr float kReach = 1.5F;
    for (size_t i = 0; i < channels.size() && with_detail; ++i) {
      gains.push_back(channels[i].small_change > 0 ? kReach / 5 / channels[i].small_change : 0);
      offsets.push_back(0);
    }
    const Shape shape = {static_cast<int>(gains.size())};
    current_ = graph_.add_input({.shape = {window, static_cast<int>(channels.size())}});
    append("input", with_detail ? Operator(Detail{kReach}) : Scale{},
           {graph_.add_tensor(float_constant(shape, gains)), graph_.add_tensor(float_constant(shape, offsets))});
    results_.push_back(current_);
  }

  // A recurrent layer gives every step if `time_is_needed` later, and otherwise only its last.
  void add(const std::string& description, bool time_is_needed) {
    time_is_needed_ = time_is_needed;
    Words words(description);
    const std::string kind = words.take_next("the kind of layer");
    name_ = fmt::format("{}_{}", kind, results_.size());
    if (activations().contains(kind)) {
      append(name_, activations().at(kind));
    } else if (const auto found = kinds().find(kind); found != kinds().end()) {
      (this->*found->second)(words);
    } else {
      std::vector<std::string> names = keys_of(kinds());
      for (const auto& [name, op] : activations()) names.push_back(name);
      fail("there is no layer '{}'; did you mean '{}'?", kind, nearest(kind, names));
    }
    while (!words.empty()) {
      const std::string word = words.take_next("");
      if (word == "batchnorm") {
        append_batch_norm(name_ + "_batchnorm");
      } else if (activations().contains(word)) {
        append(fmt::format("{}_{}", name_, word), activations().at(word));
      } else {
        fail("'{}' does not belong here; see docs/project-file.md for what {} takes", word, kind);
      }
    }
    results_.push_back(current_);
  }

  Graph finish(int outputs) {
    name_ = "output";
    append_dense(outputs == kReconstruction ? graph_.tensors[results_[0]].count() : outputs);
    if (outputs == kReconstruction) append("errors", Add{}, {results_[0]});  // the layers learn the input's negative
    graph_.outputs = {current_};
    return std::move(graph_);
  }

 private:
  using Method = void (NetworkBuilder::*)(Words&);
  static const std::map<std::string, Method>& kinds() {
    static const std::map<std::string, Method> methods = {{"dense", &NetworkBuilder::dense},
                                                          {"conv", &NetworkBuilder::conv},
                                                          {"depthwise", &NetworkBuilder::depthwise},
                                                          {"gru", &NetworkBuilder::recurrent<Gru>},
                                                          {"lstm", &NetworkBuilder::recurrent<Lstm>},
                                                          {"maxpool", &NetworkBuilder::pool<MaxPool>},
                                                          {"avgpool", &NetworkBuilder::pool<AveragePool>},
                                                          {"mean", &NetworkBuilder::mean},
                                                          {"meanmax", &NetworkBuilder::mean_and_max},
                                                          {"batchnorm", &NetworkBuilder::batch_norm},
                                                          {"dropout", &NetworkBuilder::dropout},
                                                          {"add", &NetworkBuilder::add_earlier},
                                                          {"flatten", &NetworkBuilder::flatten},
                                                          {"detail", &NetworkBuilder::detail}};
    return methods;
  }

  [[nodiscard]] Shape shape() const { return graph_.tensors[current_].shape; }

  void append(const std::string& name, Operator op, std::vector<TensorId> more = {}) {
    more.insert(more.begin(), current_);
    current_ = graph_.add_node(name, std::move(op), std::move(more));
  }

  TensorId filled(int count, float value) {
    return graph_.add_tensor(float_constant({count}, std::vector(count, value)));
  }

  // Uniform weights that keep the variance of their input, times a gain.
  TensorId random_weights(const Shape& weight_shape, double gain = 1) {
    check_size(weight_shape);
    std::vector<float> weights(element_count(weight_shape));
    const double limit = gain * std::sqrt(3.0 * weight_shape[0] / static_cast<double>(weights.size()));
    for (float& weight : weights) weight = static_cast<float>(random_.uniform(-limit, limit));
    return graph_.add_tensor(float_constant(weight_shape, weights));
  }

  void append_weighted(Operator op, const Shape& weight_shape) {
    append(name_, std::move(op), {random_weights(weight_shape), filled(weight_shape[0], 0)});
  }

  void append_flatten() {
    if (shape().size() > 1) append(name_ + "_flatten", Reshape{{graph_.tensors[current_].count()}});
  }

  void append_dense(int units) {
    append_flatten();
    append_weighted(Dense{}, {units, shape()[0]});
  }

  void append_batch_norm(const std::string& name) {
    const int channels = shape().back();
    append(name, BatchNorm{}, {filled(channels, 1), filled(channels, 0), filled(channels, 0), filled(channels, 1)});
  }

  // A 2-D kernel over [time, channels] treats it as a one-channel image.
  void read_window(Words& words, Windowed& op, bool is_pooling) {
    const std::string size = words.take_next("the kernel size");
    const std::vector<int> kernel = parse_sizes(size);
    const std::vector<int> stride = parse_sizes(words.take_option("stride").value_or(is_pooling ? size : "1"));
    const std::vector<int> dilation = parse_sizes(is_pooling ? "1" : words.take_option("dilation").value_or("1"));
    const bool same = words.take_flag("same");
    if (shape().size() == 1) fail("it needs a time axis, which an earlier layer removed");
    if (kernel.size() == 2 && shape().size() == 2) append(name_ + "_image", Reshape{{shape()[0], shape()[1], 1}});
    op.y = {kernel.front(), stride.front(), dilation.front()};
    if (kernel.size() == 2) op.x = {kernel.back(), stride.back(), dilation.back()};
    op.y.check();
    op.x.check();
    if (same) op.y.pad_to_same(shape()[0]);
    if (same && kernel.size() == 2) op.x.pad_to_same(shape()[1]);
  }

  void detail(Words& /*words*/) {
    if (results_.size() > 1) fail("it must be the first layer");  // where the constructor has already made it
  }
  void dense(Words& words) { append_dense(parse_count(words.take_next("the number of units"))); }
  void flatten(Words& /*words*/) { append_flatten(); }
  void batch_norm(Words& /*words*/) { append_batch_norm(name_); }

  void conv(Words& words) {
    const int filters = parse_count(words.take_next("the number of filters"));
    Conv op;
    read_window(words, op, false);
    append_weighted(op, {filters, op.y.kernel, op.x.kernel, shape().back()});
  }

  void depthwise(Words& words) {
    Conv op;
    read_window(words, op, false);
    op.groups = shape().back();
    append_weighted(op, {op.groups, op.y.kernel, op.x.kernel, 1});
  }

  // The units start with memories of every length from a step to the whole window, so that gradients reach its start.
  template <class Cell>
  void recurrent(Words& words) {
    const int units = parse_count(words.take_next("the number of units"));
    if (shape().size() == 1) fail("it needs a time axis, which an earlier layer removed");
    if (shape().size() == 3) append(name_ + "_rows", Reshape{{shape()[0], shape()[1] * shape()[2]}});
    const int width = Cell::kGates * units;
    check_size({width, units});
    std::vector<float> bias(width);
    for (int unit = 0; unit < units; ++unit) {
      const auto keeping = static_cast<float>(std::log(shape()[0]) * unit / units);
      bias[unit] = Cell::kGates == Gru::kGates ? keeping : -keeping;
      if (Cell::kGates == Lstm::kGates) bias[units + unit] = keeping;
    }
    Cell op;
    op.every_step = time_is_needed_ ? 1 : 0;
    append(name_, op,
           {random_weights({width, shape()[1]}), graph_.add_tensor(float_constant({width}, bias)),
            random_weights({width, units}, 0.6), filled(width, 0)});
    if (!time_is_needed_) append_flatten();
  }

  template <class Pool>
  void pool(Words& words) {
    Pool op;
    read_window(words, op, true);
    append(name_, op);
  }

  void mean(Words& /*words*/) {
    if (shape().size() == 1) fail("it needs a time axis, which an earlier layer removed");
    append(name_, Mean{{0, static_cast<int>(shape().size()) - 2}});
  }

  // The mean shows a texture, and the largest value a call that fills little of the window.
  void mean_and_max(Words& words) {
    const Shape whole = shape();
    const TensorId rows = current_;
    mean(words);
    MaxPool pool;
    pool.y.kernel = whole[0];
    if (whole.size() == 3) pool.x.kernel = whole[1];
    const TensorId largest = graph_.add_node(name_ + "_max", pool, {rows});
    append(name_ + "_sum", Add{}, {graph_.add_node(name_ + "_flatten", Reshape{{whole.back()}}, {largest})});
  }

  void dropout(Words& words) {
    const std::optional<double> rate = parse_number(words.take_next("the rate"));
    if (!rate || !(*rate >= 0 && *rate < 1)) fail("the rate must be from 0 to below 1");
    append(name_, Dropout{static_cast<float>(*rate)});
  }

  // "add 2" adds what went into the two layers before it.
  void add_earlier(Words& words) {
    const size_t back = parse_count(words.take_next("the number of layers to bridge"));
    if (back >= results_.size()) fail("there are only {} layers before it", results_.size() - 1);
    const TensorId earlier = results_[results_.size() - 1 - back];
    if (graph_.tensors[earlier].shape != shape()) {
      fail("it would add {} to {}; give the bridged layers 'same' and as many filters as their input has channels",
           to_string(graph_.tensors[earlier].shape), to_string(shape()));
    }
    append(name_, Add{}, {earlier});
  }

  Graph graph_;
  Random random_;
  TensorId current_;
  std::vector<TensorId> results_;  // of the input, and of each description so far
  std::string name_;
  bool time_is_needed_ = false;
};

}  // namespace

Graph make_network(const std::vector<std::string>& layers, int window, const std::vector<ChannelSummary>& channels,
                   int outputs, uint64_t seed) {
  const bool with_detail = !layers.empty() && Words(layers[0]).take_flag("detail");
  if (with_detail && window < 2) fail("the detail layer needs a window of at least two samples");
  NetworkBuilder builder(window, channels, with_detail, seed);
  for (size_t i = 0; i < layers.size(); ++i) {
    within(fmt::format("layer {} (\"{}\")", i + 1, layers[i]),
           [&] { builder.add(layers[i], needs_time(std::span(layers).subspan(i + 1))); });
  }
  return builder.finish(outputs);
}

}  // namespace smidge
