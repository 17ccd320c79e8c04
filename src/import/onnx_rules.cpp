// What each ONNX operator comes to.
#include <algorithm>
#include <numeric>

#include "import/onnx_node.h"

namespace smidge::importing {
namespace {

using Values = std::vector<Value>;
using Source = const OnnxNode&;

Value real(Source node, double value) { return node.builder.constant(Type::kFloat32, {}, {value}); }

Values constant(Source node) {
  if (node.attributes.size() != 1) fail("it needs exactly one value");
  const auto& [name, attribute] = *node.attributes.begin();
  if (attribute.tensor) return {*attribute.tensor};
  return {node.builder.constant(name.starts_with("value_int") ? Type::kInt64 : Type::kFloat32,
                                Shape(name.ends_with('s') ? 1 : 0, static_cast<int>(attribute.numbers.size())),
                                attribute.numbers)};
}

Values constant_of_shape(Source node) {
  const std::optional<Value> value = node.has("value") ? node.attributes.at("value").tensor : std::nullopt;
  return {node.builder.expand(node.builder.reshape(value.value_or(real(node, 0)), {}), node.integers(0))};
}

Values shape(Source node) {
  const Value sizes = node.builder.shape_of(node[0], Type::kInt64);
  return {node.builder.slice(sizes, 0, node.integer("start", 0), node.integer("end", kToTheEnd))};
}

Values reshape(Source node) {
  Shape sizes = node.integers(1);
  const Shape old = node[0].shape;
  for (size_t axis = 0; axis < std::min(sizes.size(), old.size()); ++axis) {
    if (sizes[axis] == 0 && node.integer("allowzero", 0) == 0) sizes[axis] = old[axis];
  }
  return {node.builder.reshape(node[0], sizes)};
}

Value flattened(Source node, int axis) {
  const Shape sizes = node[0].shape;
  if (axis != std::ssize(sizes)) axis = Builder::axis_of(axis, node[0].rank());
  return node.builder.reshape(node[0], {static_cast<int>(element_count({sizes.begin(), sizes.begin() + axis})), -1});
}

Values transpose(Source node) {
  const std::vector<int> axes = in_order(node[0].shape.size());
  return {Builder::transpose(node[0], node.list("perm", {axes.rbegin(), axes.rend()}))};
}

Values slice(Source node) {
  const std::vector<int> begins = node.list_or_operand("starts", 1);
  const std::vector<int> ends = node.list_or_operand("ends", 2);
  const std::vector<int> axes = node.optional(3) ? node.integers(3) : node.list("axes", in_order(begins.size()));
  const std::vector<int> steps = node.optional(4) ? node.integers(4) : std::vector(begins.size(), 1);
  if (ends.size() != begins.size() || axes.size() != begins.size() || steps.size() != begins.size())
    fail("its starts, ends, axes and steps do not match");
  Value value = node[0];
  for (size_t i = 0; i < axes.size(); ++i) value = node.builder.slice(value, axes[i], begins[i], ends[i], steps[i]);
  return {value};
}

Values split(Source node) {
  const int axis = Builder::axis_of(node.integer("axis", 0), node[0].rank());
  std::vector<int> sizes = node.list_or_operand("split", 1);
  if (sizes.empty()) {
    const int count = static_cast<int>(node.output_count);
    sizes.assign(count, divide_up(node[0].shape[axis], count));
    sizes.back() = node[0].shape[axis] - (count - 1) * sizes[0];
  }
  return node.builder.split(node[0], axis, sizes);
}

Values concat(Source node) {
  Values parts;
  for (size_t i = 0; i < node.operands.size(); ++i) parts.push_back(node[i]);
  return {node.builder.concat(parts, node.integer("axis", 0))};
}

Values pad(Source node) {
  if (node.text("mode", "constant") != "constant")
    fail("only padding with a constant is supported, not '{}'", node.text("mode", ""));
  Value value = node[0];
  const std::vector<int> pads = node.list_or_operand("pads", 1);
  const std::vector<int> axes = node.optional(3) ? node.integers(3) : in_order(value.shape.size());
  if (pads.size() != 2 * axes.size()) fail("it needs two paddings for each axis");
  std::vector<int> before(value.rank());
  std::vector<int> after(value.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = Builder::axis_of(axes[i], value.rank());
    const int last = pads[axes.size() + i];
    value =
        node.builder.slice(value, axis, std::max(-pads[i], 0), last < 0 ? last : kToTheEnd);  // negative padding crops
    before[axis] = std::max(pads[i], 0);
    after[axis] = std::max(last, 0);
  }
  return {node.builder.pad(value, before, after,
                           node.optional(2) ? node.scalar(2) : static_cast<float>(node.number("value", 0)))};
}

template <Builder::Reducing kKind>
Values reduce(Source node) {
  std::vector<int> axes = node.list_or_operand("axes", 1);
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) axes = in_order(node[0].shape.size());
  return {node.builder.reduce(kKind, node[0], axes, node.integer("keepdims", 1) != 0)};
}

Values sum(Source node) {
  const Value mean = reduce<Builder::Reducing::kMean>(node)[0];
  const int64_t count = element_count(node[0].shape) / element_count(mean.shape);
  return {node.builder.arithmetic(Multiply{}, mean, real(node, static_cast<double>(count)))};
}

template <Builder::Reducing kKind>
Values pool_globally(Source node) {
  if (node[0].rank() < 3) fail("its input {} has no spatial axis", to_string(node[0].shape));
  const std::vector<int> axes = in_order(node[0].shape.size());
  return {node.builder.reduce(kKind, node[0], {axes.begin() + 2, axes.end()}, true)};
}

Values clip(Source node) {
  const auto limit = [&](size_t index, const char* name, float otherwise) {
    return node.optional(index) ? node.scalar(index) : static_cast<float>(node.number(name, otherwise));
  };
  return {node.builder.elementwise(Clamp{{{limit(1, "min", Limits().low), limit(2, "max", Limits().high)}}}, node[0])};
}

Values elu(Source node) {
  return {node.builder.elementwise(Elu{{}, static_cast<float>(node.number("alpha", 1))}, node[0])};
}

Values gelu(Source node) {
  return {node.builder.elementwise(Gelu{{}, node.text("approximate", "none") == "tanh" ? 1 : 0}, node[0])};
}

Values hard_sigmoid(Source node) {
  return {node.builder.linear(node[0], node.number("alpha", 0.2), node.number("beta", 0.5), {0, 1})};
}

// Before version 13, it took in every axis from the named one on.
Values softmax(Source node) {
  if (node.opset >= 13) return {node.builder.softmax(node[0], node.integer("axis", -1), 1)};
  return {node.builder.reshape(node.builder.softmax(flattened(node, node.integer("axis", 1)), -1, 1), node[0].shape)};
}

Values argmax(Source node) {
  if (node.integer("select_last_index", 0) != 0) fail("select_last_index is not supported");
  const int axis = node.integer("axis", 0);
  const Value indices = node.builder.argmax(node[0], axis, Type::kInt64);
  return {node.integer("keepdims", 1) != 0 ? indices : node.builder.squeeze(indices, {axis})};
}

Values identity(Source node) { return {node[0]}; }

template <class Op>
Values elementwise(Source node) {
  return {node.builder.elementwise(Op{}, node[0])};
}

template <class Op>
Values arithmetic(Source node) {
  return {node.builder.arithmetic(Op{}, node[0], node[1])};
}

// Exporters work out paddings and sizes with these, on constants.
Values equal(Source node) {
  return {node.builder.fold(node[0], node[1], [](double a, double b) { return a == b ? 1.0 : 0.0; })};
}

Values where(Source node) {
  const auto kept = [](double value, double condition) { return condition != 0 ? value : 0; };
  const auto dropped = [](double value, double condition) { return condition != 0 ? 0 : value; };
  return {node.builder.arithmetic(Add{}, node.builder.fold(node[1], node[0], kept),
                                  node.builder.fold(node[2], node[0], dropped))};
}

}  // namespace

const std::map<std::string, OnnxRule>& onnx_rules() {
  using Reducing = Builder::Reducing;
  static const std::map<std::string, OnnxRule> rules = {
      {"Conv", onnx_conv},
      {"Gemm", onnx_gemm},
      {"MatMul", onnx_matmul},
      {"RNN", onnx_rnn},
      {"GRU", onnx_gru},
      {"LSTM", onnx_lstm},
      {"BatchNormalization", onnx_batch_norm},
      {"MaxPool", onnx_max_pool},
      {"AveragePool", onnx_average_pool},
      {"GlobalAveragePool", pool_globally<Reducing::kMean>},
      {"GlobalMaxPool", pool_globally<Reducing::kMax>},
      {"ReduceMean", reduce<Reducing::kMean>},
      {"ReduceMax", reduce<Reducing::kMax>},
      {"ReduceSum", sum},
      {"ReduceProd",
       [](Source node) { return Values{node.builder.product_of(node[0], node.integer("keepdims", 1) != 0)}; }},

      {"Add", arithmetic<Add>},
      {"Sub", arithmetic<Subtract>},
      {"Mul", arithmetic<Multiply>},
      {"Div", [](Source node) { return Values{node.builder.divide(node[0], node[1])}; }},
      {"Neg", [](Source node) { return Values{node.builder.arithmetic(Multiply{}, node[0], real(node, -1))}; }},
      {"Max", [](Source node) { return Values{node.bounded(true)}; }},
      {"Min", [](Source node) { return Values{node.bounded(false)}; }},
      {"Equal", equal},
      {"Where", where},

      {"Relu", [](Source node) { return Values{node.builder.elementwise(Clamp{{{.low = 0}}}, node[0])}; }},
      {"Clip", clip},
      {"LeakyRelu",
       [](Source node) {
         return Values{node.builder.elementwise(LeakyRelu{static_cast<float>(node.number("alpha", 0.01))}, node[0])};
       }},
      {"PRelu", arithmetic<Prelu>},
      {"HardSwish", elementwise<HardSwish>},
      {"Elu", elu},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"Sigmoid", elementwise<Sigmoid>},
      {"Tanh", elementwise<Tanh>},
      {"Softmax", softmax},
      {"ArgMax", argmax},
      {"QuantizeLinear", onnx_quantize},
      {"DequantizeLinear", onnx_dequantize},
      {"Cast", [](Source node) { return Values{node.builder.cast(node[0], onnx_type(node.integer("to", 0)))}; }},

      {"Identity", identity},
      {"Dropout", identity},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Shape", shape},
      {"Reshape", reshape},
      {"Flatten", [](Source node) { return Values{flattened(node, node.integer("axis", 1))}; }},
      {"Squeeze", [](Source node) { return Values{node.builder.squeeze(node[0], node.list_or_operand("axes", 1))}; }},
      {"Unsqueeze",
       [](Source node) { return Values{node.builder.unsqueeze(node[0], node.list_or_operand("axes", 1))}; }},
      {"Transpose", transpose},
      {"Slice", slice},
      {"Gather", [](Source node) { return Values{node.builder.gather(node[0], node[1], node.integer("axis", 0))}; }},
      {"Split", split},
      {"Concat", concat},
      {"Pad", pad},
      {"Tile", [](Source node) { return Values{node.builder.tile(node[0], node.integers(1))}; }},
      {"Expand", [](Source node) { return Values{node.builder.expand(node[0], node.integers(1))}; }},
  };
  return rules;
}

}  // namespace smidge::importing
