// What each TensorFlow Lite operator comes to.
#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "graph/flat.h"
#include "graph/shapes.h"
#include "import/tflite_node.h"

namespace smidge::importing {
namespace {

using Values = std::vector<Value>;
using Source = const TfliteNode&;

Limits limits_from(const tflite::Arithmetic* options) {
  return limits_for(options != nullptr ? options->activation() : 0);
}

int single(Source node, size_t index) {
  const std::vector<int> values = node.integers(index);
  if (values.size() != 1) fail("its operand {} must be one number", index + 1);
  return values[0];
}

Value image(Source node, size_t index) {
  Value value = node[index];
  if (value.rank() != 4) fail("its operand {} needs four axes, and is {}", index + 1, to_string(value.shape));
  return value;
}

template <class Options>
Windowed windowed(const Options& options, const Value& input, Slide y, Slide x) {
  y.stride = options.stride_y();
  x.stride = options.stride_x();
  y.check();
  x.check();
  if (options.padding() == 0) {
    y.pad_to_same(input.shape[1]);
    x.pad_to_same(input.shape[2]);
  }
  return {y, x, limits_for(options.activation())};
}

template <class Options>
Values convolve(Source node, const Options& options, const Value& weights) {
  const Value input = image(node, 0);
  const Conv op{windowed(options, input, {weights.shape[1], 1, options.dilation_y()},
                         {weights.shape[2], 1, options.dilation_x()}),
                input.shape[3] / weights.shape[3]};
  return {node.builder.window(op, input, weights, node.optional(2))};
}

template <class Pool>
Values pool(Source node) {
  const tflite::Pooling& options = required(node.op.options_as_Pool2D());
  return {node.builder.window(Pool{windowed(options, image(node, 0), {options.height()}, {options.width()})}, node[0])};
}

Values fully_connected(Source node) {
  const tflite::FullyConnected* options = node.op.options_as_FullyConnected();
  if (options != nullptr && options->weights_format() != 0) fail("shuffled weights are not supported");
  const Value weights = node[1];
  const bool keeps_axes = (options != nullptr && options->keeps_axes()) || weights.rank() != 2;
  const Value rows = keeps_axes ? node[0] : node.builder.reshape(node[0], {-1, weights.shape[1]});
  return {
      node.builder.dense(rows, weights, node.optional(2), limits_for(options != nullptr ? options->activation() : 0))};
}

Values matrix_product(Source node) {
  const tflite::MatrixProduct* options = node.op.options_as_BatchMatMul();
  if (node[1].rank() < 2 || (options != nullptr && options->transposes_a()))
    fail("only a product of rows with a matrix is supported");
  const Value matrix = node.builder.reshape(node[1], {node[1].shape.rbegin()[1], node[1].shape.back()});
  return {node.builder.dense(
      node[0], options != nullptr && options->transposes_b() ? matrix : Builder::transpose(matrix, {1, 0}), {}, {})};
}

Values divide(Source node) {
  const Value quotient = node.builder.divide(node[0], node[1]);
  const Limits limits = limits_from(node.op.options_as_Div());
  return {limits == Limits{} ? quotient : node.builder.elementwise(Clamp{{limits}}, quotient)};
}

Values convert(Source node) {
  if (node[0].steps.empty()) return {node.builder.convert(node[0], node.results[0])};
  // Weights with a scale for each channel stay as they are: the layer that reads them makes them real.
  return {node[0]};
}

Values reshape(Source node) {
  const std::optional<Value> sizes = node.optional(1);
  if (sizes && sizes->rank() == 1) return {node.builder.reshape(node[0], node.integers(1))};
  return {node.builder.reshape(node[0], copy_of(required(node.op.options_as_Reshape()).values()))};
}

Values strided_slice(Source node) {
  const tflite::Striding& options = required(node.op.options_as_StridedSlice());
  const std::vector<int> begins = node.integers(1);
  const std::vector<int> ends = node.integers(2);
  const std::vector<int> steps = node.integers(3);
  if (begins.size() != ends.size() || begins.size() != steps.size() || begins.size() > kMostAxes ||
      options.is_offset()) {
    fail("its begins, ends and steps do not match");
  }
  Value value = node[0];
  int axis = 0;
  for (int i = 0; i < std::ssize(begins); ++i) {
    const auto has = [&](int mask) { return (mask >> i & 1) != 0; };
    if (has(options.ellipsis_mask())) {
      const int later = static_cast<int>(begins.size()) - i - 1;
      axis = std::max(
          axis, value.rank() - later +
                    std::popcount(static_cast<unsigned>(options.new_axis_mask() >> (i + 1) & ((1 << later) - 1))));
    } else if (has(options.new_axis_mask())) {
      value = node.builder.unsqueeze(value, {axis++});
    } else if (has(options.shrink_mask())) {
      value = node.builder.gather(
          value, node.builder.constant(Type::kInt32, {}, {has(options.begin_mask()) ? 0.0 : begins[i]}), axis);
    } else {
      const int direction = steps[i] > 0 ? 1 : -1;
      value = node.builder.slice(value, axis++, has(options.begin_mask()) ? -direction * kToTheEnd : begins[i],
                                 has(options.end_mask()) ? direction * kToTheEnd : ends[i], steps[i]);
    }
  }
  return {value};
}

Values slice(Source node) {
  const std::vector<int> begins = node.integers(1);
  const std::vector<int> sizes = node.integers(2);
  Value value = node[0];
  if (std::ssize(begins) != value.rank() || sizes.size() != begins.size())
    fail("it needs a begin and a size for each axis");
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (begins[axis] < 0 || sizes[axis] < -1 || sizes[axis] > value.shape[axis] - begins[axis])
      fail("it reaches outside its input");
    value = node.builder.slice(value, axis, begins[axis], sizes[axis] == -1 ? kToTheEnd : begins[axis] + sizes[axis]);
  }
  return {value};
}

Values split_evenly(Source node, const Value& value, int axis) {
  const int count = static_cast<int>(node.results.size());
  return node.builder.split(value, axis, std::vector(count, value.shape[Builder::axis_of(axis, value.rank())] / count));
}

Values split_unevenly(Source node) {
  const int axis = Builder::axis_of(single(node, 2), node[0].rank());
  std::vector<int> sizes = node.integers(1);
  const int64_t stated = std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  std::ranges::replace(sizes, -1, static_cast<int>(node[0].shape[axis] - stated));
  return node.builder.split(node[0], axis, sizes);
}

Values unpack(Source node) {
  const int axis = required(node.op.options_as_Unpack()).axis();
  Values parts = split_evenly(node, node[0], axis);
  for (Value& part : parts) part = node.builder.squeeze(part, {axis});
  return parts;
}

Values join(Source node, int axis, bool on_new_axis) {
  Values parts;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Value part = node.results[0].scales.size() == 1 ? node.builder.convert(node[i], node.results[0]) : node[i];
    parts.push_back(on_new_axis ? node.builder.unsqueeze(part, {axis}) : part);
  }
  return {node.builder.concat(parts, axis)};
}

Values concatenate(Source node) {
  const tflite::Joining& options = required(node.op.options_as_Concatenation());
  const Values joined = join(node, options.axis(), false);
  return options.activation() == 0
             ? joined
             : Values{node.builder.elementwise(Clamp{{limits_for(options.activation())}}, joined[0])};
}

// From rows of (before, after) that start at this axis.
std::pair<std::vector<int>, std::vector<int>> margins(const std::vector<int>& pairs, int first_axis, int rank) {
  if (pairs.size() % 2 != 0 || first_axis + std::ssize(pairs) / 2 > rank) fail("its paddings do not match its input");
  std::vector<int> before(rank);
  std::vector<int> after(rank);
  for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after)[first_axis + i / 2] = pairs[i];
  return {before, after};
}

Values pad(Source node) {
  const auto [before, after] = margins(node.integers(1), 0, node[0].rank());
  return {node.builder.pad(node[0], before, after, node.optional(2) ? node.scalar(2) : 0)};
}

// Keras wraps a dilated convolution in this pair when the converter cannot fuse them. Blocks cover one or two axes.
std::vector<int> blocks_of(Source node) {
  std::vector<int> blocks = node.integers(1);
  if (blocks.empty() || blocks.size() > 2 || node[0].rank() != std::ssize(blocks) + 2 || element_count(blocks) < 1 ||
      element_count(blocks) > 4096) {
    fail("its blocks do not match its input");
  }
  blocks.resize(2, 1);
  return blocks;
}

Values space_to_batch(Source node) {
  const std::vector<int> blocks = blocks_of(node);
  const auto [before, after] = margins(node.integers(2), 1, node[0].rank());
  const Value padded = node.builder.pad(node[0], before, after, 0);
  Shape shape = padded.shape;
  shape[0] = -1;
  for (int axis = 1; axis + 1 < padded.rank(); ++axis) shape[axis] /= blocks[axis - 1];
  const Value tiled = node.builder.reshape(
      padded, {padded.shape[0], shape[1], blocks[0], padded.rank() == 4 ? shape[2] : 1, blocks[1], shape.back()});
  return {node.builder.reshape(Builder::transpose(tiled, {2, 4, 0, 1, 3, 5}), shape)};
}

Values batch_to_space(Source node) {
  const std::vector<int> blocks = blocks_of(node);
  Shape shape = node[0].shape;
  const Value tiled = node.builder.reshape(
      node[0], {blocks[0], blocks[1], -1, shape[1], shape.size() == 4 ? shape[2] : 1, shape.back()});
  shape[0] = -1;
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis) shape[axis] *= blocks[axis - 1];
  Value value = node.builder.reshape(Builder::transpose(tiled, {2, 3, 0, 4, 1, 5}), shape);
  const auto [before, after] = margins(node.integers(2), 1, value.rank());
  for (int axis = 1; axis + 1 < value.rank(); ++axis)
    value = node.builder.slice(value, axis, before[axis], std::max(shape[axis] - after[axis], 0));
  return {value};
}

template <Builder::Reducing kKind>
Values reduce(Source node) {
  const tflite::Reducing* options = node.op.options_as_Reducer();
  return {node.builder.reduce(kKind, node[0], node.integers(1), options != nullptr && options->keeps_axes())};
}

Values gather(Source node) {
  const tflite::Gathering* options = node.op.options_as_Gather();
  if (options != nullptr && options->batch_axes() != 0) fail("batch axes are not supported");
  return {node.builder.gather(node[0], node[1], options != nullptr ? options->axis() : 0)};
}

template <class Op>
Values elementwise(Source node) {
  return {node.builder.elementwise(Op{}, node[0])};
}

Values gelu(Source node) {
  const tflite::Approximating* options = node.op.options_as_Gelu();
  return {node.builder.elementwise(Gelu{{}, options != nullptr && options->is_approximate() ? 1 : 0}, node[0])};
}

Values clamp(Source node, const Limits& limits) { return {node.builder.elementwise(Clamp{{limits}}, node[0])}; }

template <class Op>
Values arithmetic(Source node, const tflite::Arithmetic* options) {
  return {node.builder.arithmetic(Op{{{limits_from(options)}}}, node[0], node[1])};
}

Values reverse(Source node) {
  Value value = node[0];
  for (const int axis : node.integers(1)) value = node.builder.reverse(value, axis);
  return {value};
}

// Loops count their steps with these, on constants.
template <class Test>
Values test(Source node) {
  if (!node.builder.tensor(node[0]).scales.empty()) fail("only plain numbers can be compared");
  return {node.builder.fold(node[0], node[1], [](double a, double b) { return Test()(a, b) ? 1.0 : 0.0; })};
}

}  // namespace

Limits limits_for(int activation) {
  constexpr std::array<Limits, 4> kLimits = {{{}, {.low = 0}, {-1, 1}, {0, 6}}};
  if (activation < 0 || activation >= std::ssize(kLimits))
    fail("its fused activation, number {}, is not supported", activation);
  return kLimits[activation];
}

const std::map<std::string, TfliteRule>& tflite_rules() {
  static const std::map<std::string, TfliteRule> rules = {
      {"CONV_2D", [](Source node) { return convolve(node, required(node.op.options_as_Conv2D()), image(node, 1)); }},
      {"DEPTHWISE_CONV_2D",
       [](Source node) {
         return convolve(node, required(node.op.options_as_DepthwiseConv2D()),
                         Builder::transpose(image(node, 1), {3, 1, 2, 0}));
       }},
      {"FULLY_CONNECTED", fully_connected},
      {"BATCH_MATMUL", matrix_product},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", tflite_lstm},
      {"WHILE", tflite_while},
      {"MAX_POOL_2D", pool<MaxPool>},
      {"AVERAGE_POOL_2D", pool<AveragePool>},
      {"MEAN", reduce<Builder::Reducing::kMean>},
      {"REDUCE_MAX", reduce<Builder::Reducing::kMax>},
      {"REDUCE_PROD",
       [](Source node) { return Values{node.builder.product_of(node[0], !node.results[0].shape.empty())}; }},

      {"ADD", [](Source node) { return arithmetic<Add>(node, node.op.options_as_Add()); }},
      {"SUB", [](Source node) { return arithmetic<Subtract>(node, node.op.options_as_Sub()); }},
      {"MUL", [](Source node) { return arithmetic<Multiply>(node, node.op.options_as_Mul()); }},
      {"DIV", divide},
      {"LESS", test<std::less<>>},
      {"LESS_EQUAL", test<std::less_equal<>>},
      {"GREATER", test<std::greater<>>},
      {"GREATER_EQUAL", test<std::greater_equal<>>},
      {"LOGICAL_AND", test<std::logical_and<>>},
      {"MAXIMUM", [](Source node) { return Values{node.bounded(true)}; }},
      {"MINIMUM", [](Source node) { return Values{node.bounded(false)}; }},

      {"RELU", [](Source node) { return clamp(node, {.low = 0}); }},
      {"RELU6",
       [](Source node) {
         return clamp(node, {0, 6});
       }},
      {"RELU_N1_TO_1",
       [](Source node) {
         return clamp(node, {-1, 1});
       }},
      {"RELU_0_TO_1",
       [](Source node) {
         return clamp(node, {0, 1});
       }},
      {"LEAKY_RELU",
       [](Source node) {
         return Values{node.builder.elementwise(LeakyRelu{required(node.op.options_as_LeakyRelu()).value()}, node[0])};
       }},
      {"PRELU", [](Source node) { return arithmetic<Prelu>(node, nullptr); }},
      {"HARD_SWISH", elementwise<HardSwish>},
      {"ELU", elementwise<Elu>},
      {"GELU", gelu},
      {"LOGISTIC", elementwise<Sigmoid>},
      {"TANH", elementwise<Tanh>},
      {"SOFTMAX",
       [](Source node) {
         return Values{node.builder.softmax(node[0], -1, required(node.op.options_as_Softmax()).value())};
       }},
      {"ARG_MAX",
       [](Source node) {
         const int axis = single(node, 1);
         return Values{node.builder.squeeze(node.builder.argmax(node[0], axis, node.results[0].type), {axis})};
       }},
      {"QUANTIZE", convert},
      {"DEQUANTIZE", convert},
      {"CAST", [](Source node) { return Values{node.builder.cast(node[0], node.results[0].type)}; }},

      {"RESHAPE", reshape},
      {"SQUEEZE",
       [](Source node) {
         const tflite::Sizes* options = node.op.options_as_Squeeze();
         return Values{node.builder.squeeze(node[0], copy_of(options != nullptr ? options->values() : nullptr))};
       }},
      {"EXPAND_DIMS", [](Source node) { return Values{node.builder.unsqueeze(node[0], {single(node, 1)})}; }},
      {"TRANSPOSE", [](Source node) { return Values{Builder::transpose(node[0], node.integers(1))}; }},
      {"STRIDED_SLICE", strided_slice},
      {"SLICE", slice},
      {"REVERSE_V2", reverse},
      {"GATHER", gather},
      {"SPLIT", [](Source node) { return split_evenly(node, node[1], single(node, 0)); }},
      {"SPLIT_V", split_unevenly},
      {"UNPACK", unpack},
      {"CONCATENATION", concatenate},
      {"PACK", [](Source node) { return join(node, required(node.op.options_as_Pack()).axis(), true); }},
      {"PAD", pad},
      {"PADV2", pad},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"BATCH_TO_SPACE_ND", batch_to_space},
      {"BROADCAST_TO", [](Source node) { return Values{node.builder.expand(node[0], node.integers(1))}; }},
      {"TILE", [](Source node) { return Values{node.builder.tile(node[0], node.integers(1))}; }},
      {"FILL", [](Source node) { return Values{node.builder.expand(node[1], node.integers(0))}; }},
      {"SHAPE", [](Source node) { return Values{node.builder.shape_of(node[0], node.results[0].type)}; }},
  };
  return rules;
}

}  // namespace smidge::importing
