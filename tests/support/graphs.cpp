#include "support/graphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/encoding.h"
#include "train/architecture.h"

namespace smidge {

std::vector<float> normal_values(size_t count, Random& random, double deviation) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(deviation * random.normal());
  return values;
}

Graph float_network(const std::vector<std::string>& layers, int window, int channels, int outputs, uint64_t seed) {
  const ChannelSummary standard{.deviation = 1, .low = -4, .high = 4, .small_change = 0.3F};
  return make_network(layers, window, std::vector(channels, standard), outputs, seed);
}

Quantized quantize_on_noise(const Graph& graph, const QuantizeSettings& settings) {
  Random random(7);
  std::vector<std::vector<float>> inputs(16);
  for (std::vector<float>& input : inputs) input = normal_values(bytes_of(graph, graph.inputs) / sizeof(float), random);
  return quantize(graph, {inputs.begin(), inputs.end()}, settings);
}

Model signal_model(const std::vector<std::string>& layers, int window, int channels, int hop,
                   const std::vector<std::string>& labels) {
  const Tensor samples{Type::kInt16, {window, channels}, {0x1p-14F}};
  const Graph real = float_network(layers, window, channels, static_cast<int>(labels.size()));
  return {quantize_on_noise(real, {.precision = Precision::kInt8, .input = samples, .wide_outputs = true}).graph,
          Signal{.rate = 50, .hop = hop, .labels = labels}};
}

Tensor RandomLayers::activation(Type type, Shape shape) {
  if (is_float(type)) return {type, std::move(shape)};
  const int zero_point =
      type == Type::kInt8 ? pick({-128, 0, 127, random_.between(-128, 127), random_.between(-20, 20)}) : 0;
  return {type,
          std::move(shape),
          {static_cast<float>(random_.uniform(0.01, 0.1) / (type == Type::kInt8 ? 1 : 256))},
          zero_point};
}

Slide RandomLayers::slide(int input, bool is_pooling) {
  Slide slide{pick({1, 1, 2, 3, 3, 3, 4, 5}), pick({1, 1, 1, 2, 2, 3}), is_pooling ? 1 : pick({1, 1, 1, 1, 2, 3})};
  if (slide.extent() > input || random_.below(2) == 0) slide.pad_to_same(input);
  return slide;
}

Limits RandomLayers::limits(const Tensor& output) {
  const float span = is_float(output.type) ? 1 : output.scale() * static_cast<float>(highest_of(output.type));
  switch (random_.below(6)) {
    case 0:
    case 1: return {.low = 0};
    case 2: return {0, span / 2};
    case 3: return {-span / 3, span / 2};
    default: return {};
  }
}

Tensor& RandomLayers::finish(const Operator& op, const std::vector<TensorId>& operands) {
  return graph_
      .tensors[graph_.outputs.emplace_back(graph_.add_node(fmt::format("layer{}", graph_.nodes.size()), op, operands))];
}

Tensor& RandomLayers::add_weighted(const Operator& op, TensorId input, const Shape& weight_shape, bool extreme) {
  const Tensor in = graph_.tensors[input];
  const int filters = weight_shape[0];
  const int64_t depth = element_count(weight_shape) / filters;
  if (is_float(in.type)) {
    return finish(
        op,
        {input,
         graph_.add_tensor(float_constant(weight_shape, normal_values(depth * filters, random_, 1 / std::sqrt(depth)))),
         graph_.add_tensor(float_constant({filters}, normal_values(filters, random_)))});
  }
  const bool wide = in.type == Type::kInt16;
  const int style = extreme ? pick({0, 0, 0, 0, 1, 2, 3}) : 0;  // trained, saturated, with dead filters, coarse
  std::vector<double> weights(depth * filters);
  for (double& weight : weights)
    weight =
        style == 1 ? pick({-128, -127, -127, 127, 127, 127, 127}) : std::clamp(40 * random_.normal(), -127.0, 127.0);
  Tensor output = activation(extreme && random_.below(8) == 0 ? (wide ? Type::kInt8 : Type::kInt16) : in.type, {});
  const double typical_sum = std::sqrt(depth) * (style == 1 ? 127 : 40) * highest_of(in.type);
  std::vector<float> scales;
  std::vector<double> bias;
  for (int filter = 0; filter < filters; ++filter) {
    double factor = highest_of(output.type) / typical_sum * random_.uniform(0.3, 2);
    if (style == 3) factor = std::exp2(std::round(std::log2(factor)) + pick({0, 0, 4, 8}));  // powers of two make ties
    bias.push_back(typical_sum * random_.normal() / 2);
    if (style == 2 && random_.below(3) == 0) {
      if (random_.below(2) == 0) std::fill_n(&weights[filter * depth], depth, 0);
      factor *= std::exp2(-pick({6, 10, 14, 18}));
      bias.back() = std::clamp(20 * random_.normal() / factor, -1e9, 1e9);
    }
    scales.push_back(static_cast<float>(std::min(factor, 64.0) * output.scale() / in.scale()));
  }
  if (extreme && random_.below(5) == 0) scales.resize(1);
  const Type sum = wide && (random_.below(2) == 0 || depth > 400) ? Type::kInt64 : Type::kInt32;
  Tensor& result =
      finish(op, {input, graph_.add_tensor({Type::kInt8, weight_shape, scales, 0, from_doubles(Type::kInt8, weights)}),
                  graph_.add_tensor({sum, {filters}, {}, 0, from_doubles(sum, bias)})});
  output.shape = result.shape;
  result = output;
  if (extreme) *limits_of(graph_.nodes.back().op) = limits(result);
  return result;
}

void RandomLayers::add_convolution(Type type, bool depthwise) {
  const int channels = pick({1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 40, 70});
  Shape shape = {random_.between(1, 12), random_.between(1, 9), channels};
  Conv op{{slide(shape[0], false), slide(shape[1], false)}};
  if (random_.below(3) == 0) {
    shape = {shape[0], channels};
    op.x = {};
  }
  op.groups = depthwise ? channels : 1;
  const int filters = depthwise ? channels * pick({1, 1, 1, 1, 2, 3}) : pick({1, 2, 3, 4, 5, 7, 8, 13, 16});
  add_weighted(op, graph_.add_input(activation(type, shape)), {filters, op.y.kernel, op.x.kernel, channels / op.groups},
               true);
}

void RandomLayers::add_dense(Type type) {
  const int depth = pick({1, 2, 3, 6, 17, 64, 131, 258, 700, 2100});
  const int units = depth > 200 ? pick({1, 6, 9}) : pick({1, 3, 10, 70, 300});
  add_weighted(Dense{}, graph_.add_input(activation(type, {pick({1, 1, 2, 7}), depth})), {units, depth}, true);
}

void RandomLayers::add_pooling(Type type) {
  const Tensor input =
      activation(type, {random_.between(1, 12), random_.between(1, 12), pick({1, 3, 4, 5, 8, 13, 16})});
  Windowed window{slide(input.shape[0], true), slide(input.shape[1], true), limits(input)};
  if (random_.below(4) == 0) window = {{input.shape[0]}, {input.shape[1]}};
  const int first_axis = random_.between(0, 1);
  const std::vector<Operator> ops = {MaxPool{window}, MaxPool{window}, AveragePool{window},
                                     Mean{{first_axis, random_.between(first_axis, 2)}}};
  Tensor& result = finish(ops[random_.below(ops.size())], {graph_.add_input(input)});
  if (is<Mean>(graph_.nodes.back().op)) result = activation(type, result.shape);
}

void RandomLayers::add_sum(Type type) {
  const Shape shape = {random_.between(1, 20), random_.between(1, 9), pick({1, 3, 4, 16})};
  Shape other = shape;
  if (random_.below(3) == 0) other[random_.below(3)] = 1;
  Tensor a = activation(type, shape);
  Tensor b = activation(type, other);
  Tensor output = activation(type, shape);
  if (!is_float(type) && random_.below(4) == 0) {  // these scales make ties
    b.scales = a.scales;
    output.scales = {2 * a.scale()};
  }
  finish(Add{{{limits(output)}}}, {graph_.add_input(a), graph_.add_input(b)}) = output;
}

void RandomLayers::add_function(Type type) {
  const Tensor input = activation(type, {random_.between(1, 4), pick({1, 2, 7, 12, 100})});
  const std::vector<Operator> ops = {Sigmoid{}, Tanh{}, Softmax{}, Clamp{{limits(input)}}, Argmax{}};
  const Operator& op = ops[random_.below(ops.size())];
  Tensor& result = finish(op, {graph_.add_input(input)});
  if (is<Clamp>(op)) result = activation(type, result.shape);
  if (has_fixed_range(op) && !is_float(type)) result.encode_like(fixed_encoding(op, type));
}

void RandomLayers::add_typical_convolution(const Shape& input, int filters, int kernel, bool depthwise) {
  Conv op{{{kernel}, {kernel}, {.low = 0}}, depthwise ? input[2] : 1};
  op.y.pad_to_same(input[0]);
  op.x.pad_to_same(input[1]);
  add_weighted(op, graph_.add_input({Type::kInt8, input, {0.05F}, -128}),
               {filters, kernel, kernel, input[2] / op.groups}, false)
      .zero_point = -128;
}

Bytes hard_cases(const Graph& graph) {
  Bytes cases = random_cases(graph, 5);
  if (!is_float(graph.input().type)) {
    const size_t size = cases.size() / 5;
    std::fill_n(cases.begin(), size, std::byte{0x80});
    std::fill_n(&cases[4 * size], size, std::byte{0x7f});
    std::swap_ranges(cases.begin(), cases.begin() + static_cast<ptrdiff_t>(size),
                     cases.begin() + static_cast<ptrdiff_t>(3 * size));
  }
  return cases;
}

Profile verify(const Model& model, const std::string& core, Goal goal, const Toolchain& toolchain) {
  return profile(model, compile(model, {{bare_core(core), goal}}), hard_cases(model.graph), toolchain);
}

}  // namespace smidge
