// The builder's operations that compute new values.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "graph/shapes.h"
#include "import/builder.h"

namespace smidge::importing {
namespace {

// The value's order with one axis, or a set of them, moved to be innermost.
std::vector<int> with_innermost(std::vector<int> order, const std::vector<int>& axes) {
  std::stable_partition(order.begin(), order.end(), [&](int axis) { return std::ranges::count(axes, axis) == 0; });
  return order;
}

}  // namespace

Value Builder::elementwise(const Operator& op, const Value& value) {
  return {compute(op, {meant(value)}), value.shape, value.order};
}

Value Builder::convert(const Value& value, Tensor encoding, bool halves_to_even) {
  // Integers that stand for reals are converted directly.
  if (tensor(value).is_encoded_like(encoding)) return {value.id, value.shape, value.order};
  return {add(Convert{halves_to_even ? 1 : 0}, {value.id}, std::move(encoding)), value.shape, value.order};
}

Value Builder::fold(const Value& a, const Value& b, double (*operation)(double, double)) {
  const Shape shape = broadcast_shape(a.shape, b.shape);
  std::vector<double> values = numbers(expand(a, shape));
  std::ranges::transform(values, numbers(expand(b, shape)), values.begin(), operation);
  return constant(tensor(a).type, shape, values);
}

Value Builder::shape_of(const Value& value, Type type) {
  return constant(type, {value.rank()}, {value.shape.begin(), value.shape.end()});
}

Value Builder::product_of(const Value& list, bool as_list) {
  const std::vector<double> factors = numbers(list);
  if (list.rank() > 1) fail("only the product of a list of sizes is supported");
  return constant(tensor(list).type, Shape(as_list ? 1 : 0, 1),
                  {std::accumulate(factors.begin(), factors.end(), 1.0, std::multiplies())});
}

Value Builder::cast(const Value& value, Type type) {
  if (is_real(value) && is_float(type)) return value;
  if (!is_constant(value)) {
    if (is_real(value) || !tensor(value).scales.empty()) fail("only constants and plain integers can be cast");
    return convert(value, {type});
  }
  std::vector<double> values = numbers(value);
  for (double& number : values) number = is_float(type) ? number : std::trunc(number);
  return constant(type, value.shape, values);
}

Value Builder::arithmetic(const Operator& op, const Value& a, const Value& b) {
  if (!is_real(a) && tensor(a).scales.empty() && is_constant(a) && is_constant(b)) {
    if (is<Add>(op)) return fold(a, b, [](double x, double y) { return x + y; });
    if (is<Subtract>(op)) return fold(a, b, [](double x, double y) { return x - y; });
    if (is<Multiply>(op)) return fold(a, b, [](double x, double y) { return x * y; });
  }
  const Shape shape = broadcast_shape(a.shape, b.shape);
  const auto raised = [&](const Value& value) { return unsqueeze(value, in_order(shape.size() - value.shape.size())); };
  const bool a_leads =
      std::pair(element_count(a.shape), !is_constant(a)) >= std::pair(element_count(b.shape), !is_constant(b));
  const Value leader = raised(a_leads ? a : b);
  const Value follower = raised(a_leads ? b : a);
  Shape leader_shape = permuted(leader.shape, leader.order);
  Shape follower_shape = permuted(follower.shape, leader.order);
  // Where it can, the larger keeps the shape that it has, so that the layer that made it can absorb this one.
  const Shape own = tensor(leader).shape;
  const auto count = static_cast<int>(element_count(follower.shape));
  const auto last_long = std::find_if(leader_shape.rbegin(), leader_shape.rend(), [](int size) { return size > 1; });
  const bool by_channel = last_long != leader_shape.rend() && !own.empty() && count == own.back() &&
                          count == *last_long && count == follower_shape.rbegin()[last_long - leader_shape.rbegin()];
  if (leader.shape == shape && (follower.shape == shape || count == 1 || by_channel)) {
    follower_shape = follower.shape == shape ? own : Shape(count == 1 ? 0 : 1, count);
    leader_shape = own;
  }
  std::vector<TensorId> operands = {meant(leader, leader.order, leader_shape),
                                    meant(follower, leader.order, follower_shape)};
  if (follower.steps.size() == 1) {
    Tensor hinted = graph_.tensors[operands[1]];
    hinted.scales = follower.steps;
    operands[1] = constant(std::move(hinted)).id;
  }
  if (!a_leads) std::swap(operands[0], operands[1]);
  return {compute(op, operands), shape, leader.order};
}

Value Builder::linear(const Value& value, double gain, double offset, const Limits& limits) {
  const Value scaled = arithmetic(Multiply{}, value, constant(Type::kFloat32, {}, {gain}));
  return arithmetic(Add{{{limits}}}, scaled, constant(Type::kFloat32, {}, {offset}));
}

Value Builder::divide(const Value& a, const Value& b) {
  if (!is_real(a)) return fold(a, b, [](double x, double y) { return y == 0 ? 0 : std::trunc(x / y); });
  if (!is_constant(b)) fail("only division by a constant is supported");
  std::vector<double> reciprocals = numbers(b);
  for (double& value : reciprocals) value = 1 / value;
  return arithmetic(Multiply{}, a, constant(Type::kFloat32, b.shape, reciprocals));
}

Value Builder::softmax(const Value& value, int axis, float beta) {
  axis = axis_of(axis, value.rank());
  const std::vector<int> order = with_innermost(value.order, {axis});
  const bool as_it_is = tensor(value).channels() == value.shape[axis];
  return {compute(Softmax{beta}, {meant(value, order, as_it_is ? tensor(value).shape : permuted(value.shape, order))}),
          value.shape, order};
}

Value Builder::argmax(const Value& value, int axis, Type type) {
  axis = axis_of(axis, value.rank());
  Value result{.shape = value.shape, .order = with_innermost(value.order, {axis})};
  result.id = add(Argmax{}, {stored(value, result.order, permuted(value.shape, result.order))});
  result.shape[axis] = 1;
  return convert(result, {type});
}

Value Builder::reduce(Reducing kind, const Value& value, const std::vector<int>& axes, bool keep_axes) {
  if (axes.empty()) return value;
  Value result{.shape = value.shape, .order = value.order};
  std::vector<int> reduced;
  for (const int axis : axes) result.shape[reduced.emplace_back(axis_of(axis, value.rank()))] = 1;
  // As [outer, count, inner], which needs the reduced axes side by side in memory.
  const auto blocks = [&] {
    Shape sizes = {1, 1, 1};
    for (const int axis : result.order) {
      const bool is_reduced = result.shape[axis] != value.shape[axis];
      if (is_reduced && sizes[2] > 1) return Shape();
      sizes[is_reduced ? 1 : (sizes[1] > 1 ? 2 : 0)] *= value.shape[axis];
    }
    return sizes;
  };
  if (blocks().empty()) result.order = with_innermost(result.order, reduced);
  const Shape sizes = blocks();
  if (kind == Reducing::kMean) {
    result.id = compute(Mean{{1, 1}}, {meant(value, result.order, sizes)});
  } else {
    result.id = add(MaxPool{{{}, {sizes[1]}}}, {stored(value, result.order, sizes)});
    result.as_real = value.as_real;
  }
  return keep_axes ? result : squeeze(result, reduced);
}

std::vector<TensorId> Builder::weights_and_bias(const Value& input, const Value& weights, const Shape& shape,
                                                const std::optional<Value>& bias) {
  if (!is_constant(weights) || (bias && !is_constant(*bias))) fail("its weights and bias must be constants");
  const int filters = shape[0];
  if (weights.steps.size() > 1 && std::ssize(weights.steps) != filters)
    fail("its weights need one scale, or one for each output");
  // A model whose weights alone are integers runs in float.
  const Value used = is_real(input) ? real_constant(weights) : weights;
  Tensor values = graph_.tensors[stored(used, in_order(used.shape.size()), shape)];
  if (!used.steps.empty()) values.scales = used.steps;
  const Type sum_type =
      is_real(input) ? Type::kFloat32 : (tensor(input).type == Type::kInt16 ? Type::kInt64 : Type::kInt32);
  const Value offsets =
      bias ? expand(reshape(*bias, {-1}), {filters}) : constant(sum_type, {filters}, std::vector<double>(filters));
  return {constant(std::move(values)).id, stored(offsets, {0}, {filters})};
}

Value Builder::dense(const Value& value, const Value& weights, const std::optional<Value>& bias, const Limits& limits) {
  if (weights.rank() != 2 || value.shape.empty() || value.shape.back() != weights.shape[1]) {
    fail("an input of {} does not suit weights of {}", to_string(value.shape), to_string(weights.shape));
  }
  Value result{.shape = value.shape, .order = with_innermost(value.order, {value.rank() - 1})};
  const int depth = std::exchange(result.shape.back(), weights.shape[0]);
  const Shape rows = tensor(value).channels() == depth && !tensor(value).shape.empty()
                         ? tensor(value).shape
                         : Shape{tensor(value).count() / depth, depth};
  std::vector<TensorId> operands = weights_and_bias(value, weights, weights.shape, bias);
  operands.insert(operands.begin(), meant(value, result.order, rows));
  result.id = compute(Dense{{limits}}, operands);
  return result;
}

Value Builder::recurrent(const Operator& op, const Value& sequence, const std::vector<Value>& weights) {
  std::vector<TensorId> operands = {meant(sequence, in_order(sequence.shape.size()), sequence.shape)};
  for (const Value& part : weights) operands.push_back(stored(part, in_order(part.shape.size()), part.shape));
  const TensorId id = compute(op, operands);
  return {id, graph_.tensors[id].shape, in_order(2)};
}

Value Builder::window(Operator op, const Value& value, const std::optional<Value>& weights,
                      const std::optional<Value>& bias) {
  if (value.rank() != 4 || (weights && weights->rank() != 4))
    fail("it needs tensors of four axes, and its input is {}", to_string(value.shape));
  if (value.shape[0] > 1) {
    std::vector<Value> images;
    images.reserve(value.shape[0]);
    for (int i = 0; i < value.shape[0]; ++i) images.push_back(window(op, slice(value, 0, i, i + 1), weights, bias));
    return concat(images, 0);
  }
  // A signal that was wrapped as an image becomes [time, channels] again.
  Windowed& slides = *as<Windowed>(op);
  const auto is_idle = [&](int axis, const Slide& slide) {
    return value.shape[axis] == 1 && slide.kernel == 1 && slide.pad_before == 0 && slide.pad_after == 0;
  };
  const bool no_height = is_idle(1, slides.y);
  const bool no_width = !no_height && is_idle(2, slides.x);
  Shape shape(value.shape.begin() + 1, value.shape.end());
  if (weights && (weights->shape[1] != slides.y.kernel || weights->shape[2] != slides.x.kernel))
    fail("its weights do not match its kernel");
  if (no_height) slides.y = slides.x;
  if (no_height || no_width) {
    slides.x = {};
    shape.erase(shape.begin() + (no_height ? 0 : 1));
  }
  std::vector<TensorId> operands;
  if (weights)
    operands = weights_and_bias(value, *weights,
                                {weights->shape[0], slides.y.kernel, slides.x.kernel, weights->shape[3]}, bias);
  Value result{.order = in_order(4), .as_real = value.as_real && is<MaxPool>(op)};
  operands.insert(operands.begin(),
                  result.as_real ? stored(value, in_order(4), shape) : meant(value, in_order(4), shape));
  result.id = weights ? compute(op, operands) : add(op, operands);
  result.shape = tensor(result).shape;
  if (no_height || no_width) result.shape.insert(result.shape.begin() + (no_height ? 0 : 1), 1);
  result.shape.insert(result.shape.begin(), 1);
  return result;
}

}  // namespace smidge::importing
