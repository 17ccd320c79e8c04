// The builder's bookkeeping, and the operations that only move values.
#include "import/builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "graph/executor.h"
#include "graph/shapes.h"

namespace smidge::importing {
namespace {

// Axes of size 1 can go anywhere without moving a value.
std::vector<int> long_axes(const Shape& shape, std::vector<int> order) {
  std::erase_if(order, [&](int axis) { return shape[axis] == 1; });
  return order;
}

std::vector<int> strides_by_axis(const Value& value) {
  const std::vector<int> by_place = strides_of(permuted(value.shape, value.order));
  std::vector<int> strides(by_place.size());
  for (size_t place = 0; place < strides.size(); ++place) strides[value.order[place]] = by_place[place];
  return strides;
}

}  // namespace

std::vector<int> in_order(size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> permuted(const std::vector<int>& items, const std::vector<int>& order) {
  std::vector<int> result(order.size());
  std::ranges::transform(order, result.begin(), [&](int index) { return items[index]; });
  return result;
}

int Builder::axis_of(int axis, int rank) {
  if (axis < -rank || axis >= rank) fail("a tensor of {} axes has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

void Builder::begin(std::string name, std::optional<Tensor> result) {
  name_ = std::move(name);
  result_ = std::move(result);
}

Value Builder::input(Tensor tensor) {
  const Shape shape = tensor.shape;
  return {graph_.add_input(std::move(tensor)), shape, in_order(shape.size())};
}

Value Builder::constant(Tensor tensor) {
  count_constant(std::ssize(tensor.data));
  // An empty list, such as the shape of a scalar, gets one value that nothing reads.
  const Shape shape = tensor.shape;
  if (shape == Shape{0}) tensor = {tensor.type, {1}, {}, 0, Bytes(size_of(tensor.type))};
  if (!tensor.is_constant()) fail("a constant of shape {} has no values", to_string(shape));
  return {graph_.add_tensor(std::move(tensor)), shape, in_order(shape.size())};
}

Value Builder::constant(Type type, Shape shape, const std::vector<double>& values) {
  return constant({type, std::move(shape), {}, 0, from_doubles(type, values)});
}

void Builder::output(const Value& value) {
  graph_.outputs.push_back(meant(value, in_order(value.shape.size()), value.shape));
}

Graph Builder::finish() {
  std::erase_if(graph_.nodes, [&](const Node& node) { return graph_.result(node).is_constant(); });
  return std::move(graph_);
}

void Builder::describe_input(const Value& value, float scale, int zero_point) {
  // Any rearranged copies of it so far are encoded alike, and have no scale either.
  std::set<TensorId> alike = {value.id};
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    if (alike.contains(node->output)) alike.insert(node->inputs.begin(), node->inputs.end());
  }
  for (const TensorId id : alike) {
    graph_.tensors[id].scales = {scale};
    graph_.tensors[id].zero_point = zero_point;
  }
}

TensorId Builder::add(Operator op, std::vector<TensorId> operands, const std::optional<Tensor>& encoding) {
  if (graph_.tensors.size() > 8 * kMostNodes)
    fail("the model has too many layers; the limit is {}", with_commas(kMostNodes));
  // Scales by channel would not follow their values through most operators.
  if (graph_.tensors[operands[0]].scales.size() > 1) fail("only weights may have a scale for each channel");
  const TensorId id = graph_.add_node(name_, std::move(op), std::move(operands));
  if (encoding) graph_.tensors[id].encode_like(*encoding);
  return folded(id);
}

TensorId Builder::folded(TensorId id) {
  for (; settled_nodes_ < graph_.nodes.size(); ++settled_nodes_) {
    const Node& node = graph_.nodes[settled_nodes_];
    if (!graph_.has_only_constants(node)) continue;
    count_constant(graph_.result(node).bytes());
    graph_.tensors[node.output].data = evaluate_constant(graph_, node);
  }
  return id;
}

void Builder::count_constant(int64_t bytes) {
  constexpr int64_t kMostBytes = int64_t{1} << 29;
  constant_bytes_ += bytes;
  if (constant_bytes_ > kMostBytes) fail("the model's constants come to more than {}", format_bytes(kMostBytes));
}

TensorId Builder::compute(Operator op, std::vector<TensorId> operands) {
  return add(std::move(op), std::move(operands), result_);
}

TensorId Builder::stored(const Value& value, const std::vector<int>& order, const Shape& shape) {
  if (long_axes(value.shape, order) != long_axes(value.shape, value.order)) {
    const TensorId moved =
        add(Rearrange{permuted(value.shape, order), permuted(strides_by_axis(value), order)}, {value.id});
    return graph_.tensors[moved].shape == shape ? moved : add(Reshape{shape}, {moved});
  }
  return tensor(value).shape == shape ? value.id : add(Reshape{shape}, {value.id});
}

TensorId Builder::meant(const Value& value, const std::vector<int>& order, const Shape& shape) {
  const TensorId id = stored(value, order, shape);
  return value.as_real ? add(Convert{}, {id}, Tensor{}) : id;
}

TensorId Builder::meant(const Value& value) { return meant(value, value.order, Shape(tensor(value).shape)); }

std::vector<double> Builder::numbers(const Value& value) {
  if (!is_constant(value)) fail("one of its settings is computed from the input, and must be a constant");
  if (value.shape == Shape{0}) return {};
  const Tensor& values = graph_.tensors[stored(value, in_order(value.shape.size()), value.shape)];
  return to_doubles(values.type, values.data);
}

std::vector<int> Builder::integers(const Value& value) {
  std::vector<int> values;
  for (const double number : numbers(value)) values.push_back(static_cast<int>(std::clamp(number, -0x1p30, 0x1p30)));
  return values;
}

Value Builder::real_constant(const Value& value) {
  if (is_constant(value) && is_float(tensor(value).type)) return value;
  std::vector<double> real = numbers(value);
  const Tensor& held = tensor(value);
  const std::vector<float> steps = value.steps.empty() ? std::vector{held.scale()} : value.steps;
  if (steps.size() > 1 && (value.shape.empty() || std::ssize(steps) != value.shape[0]))
    fail("its weights need one scale, or one for each output");
  for (size_t i = 0; i < real.size(); ++i)
    real[i] = (real[i] - held.zero_point) * steps[i / (real.size() / steps.size())];
  return constant(Type::kFloat32, value.shape, real);
}

bool Builder::is_zero(const Value& value) {
  return is_constant(value) &&
         std::ranges::all_of(numbers(value), [&](double number) { return number == tensor(value).zero_point; });
}

Value Builder::reshape(const Value& value, Shape shape) {
  const int64_t count = element_count(value.shape);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = static_cast<int>(count / std::max<int64_t>(element_count(shape), 1));
  }
  if (element_count(shape) != count) fail("{} cannot be reshaped to {}", to_string(value.shape), to_string(shape));
  check_size(shape);
  Value result = value;
  result.shape = shape;
  result.order = in_order(shape.size());
  const std::vector<int> old_axes = long_axes(value.shape, in_order(value.shape.size()));
  const std::vector<int> new_axes = long_axes(shape, result.order);
  const std::vector<int> in_memory = long_axes(value.shape, value.order);
  if (in_memory == old_axes) return result;
  if (permuted(value.shape, old_axes) != permuted(shape, new_axes)) {
    result.id = stored(value, in_order(value.shape.size()), value.shape);
    return result;
  }
  // Only axes of size 1 come or go, so the others keep their places in memory.
  std::erase_if(result.order, [&](int axis) { return shape[axis] > 1; });
  for (const int axis : in_memory)
    result.order.push_back(new_axes[std::ranges::find(old_axes, axis) - old_axes.begin()]);
  return result;
}

Value Builder::transpose(Value value, const std::vector<int>& axes) {
  std::vector<int> sources(axes.size());
  std::ranges::transform(axes, sources.begin(), [&](int axis) { return axis_of(axis, value.rank()); });
  if (!std::ranges::is_permutation(sources, value.order))
    fail("{} is not an order of {} axes", to_string(axes), value.rank());
  value.shape = permuted(value.shape, sources);
  for (int& axis : value.order) axis = static_cast<int>(std::ranges::find(sources, axis) - sources.begin());
  return value;
}

Value Builder::squeeze(const Value& value, const std::vector<int>& axes) {
  Shape shape = value.shape;
  for (const int axis : axes) shape[axis_of(axis, value.rank())] = 0;
  std::erase(shape, axes.empty() ? 1 : 0);
  return reshape(value, shape);
}

Value Builder::unsqueeze(const Value& value, const std::vector<int>& axes) {
  std::set<int> places;
  for (const int axis : axes) places.insert(axis_of(axis, value.rank() + static_cast<int>(axes.size())));
  if (places.size() != axes.size()) fail("it names an axis twice");
  Shape shape = value.shape;
  for (const int place : places) shape.insert(shape.begin() + place, 1);
  return reshape(value, shape);
}

Value Builder::slice(const Value& value, int axis, int begin, int end, int step) {
  axis = axis_of(axis, value.rank());
  if (step == 0) fail("its step is 0");
  const int size = value.shape[axis];
  const auto position = [&](int index) {
    return std::clamp(index < 0 ? index + size : index, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  };
  const int span = (position(end) - position(begin)) * (step > 0 ? 1 : -1);
  Value result = value;
  result.shape[axis] = span > 0 ? 1 + (span - 1) / std::abs(step) : 0;
  if (result.shape[axis] == size && step > 0) return value;
  if (result.shape == Shape{0}) return constant(tensor(value).type, {0}, {});
  check_size(result.shape);
  std::vector<int> strides = strides_by_axis(value);
  const int offset = position(begin) * strides[axis];
  strides[axis] *= result.shape[axis] > 1 ? step : 0;
  result.id = add(Rearrange{permuted(result.shape, value.order), permuted(strides, value.order), offset}, {value.id});
  return result;
}

Value Builder::reverse(const Value& value, int axis) {
  const int size = value.shape[axis_of(axis, value.rank())];
  return size == 1 ? value : slice(value, axis, -1, -size - 1, -1);
}

std::vector<Value> Builder::split(const Value& value, int axis, const std::vector<int>& sizes) {
  const int size = value.shape[axis_of(axis, value.rank())];
  if (std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != size || sizes.empty() || std::ranges::min(sizes) < 1) {
    fail("an axis of {} cannot be split into {}", size, to_string(sizes));
  }
  std::vector<Value> parts;
  for (int begin = 0; parts.size() < sizes.size(); begin += sizes[parts.size() - 1])
    parts.push_back(slice(value, axis, begin, begin + sizes[parts.size()]));
  return parts;
}

Value Builder::gather(const Value& value, const Value& indices, int axis) {
  axis = axis_of(axis, value.rank());
  std::vector<Value> parts;
  for (const int index : integers(indices)) {
    if (index < -value.shape[axis] || index >= value.shape[axis])
      fail("an axis of {} has no index {}", value.shape[axis], index);
    parts.push_back(slice(value, axis, index, index == -1 ? value.shape[axis] : index + 1));
  }
  Shape shape = value.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return reshape(concat(parts, axis), shape);
}

Value Builder::expand(const Value& value, const Shape& shape) {
  const Shape full = broadcast_shape(value.shape, shape);
  if (element_count(full) == element_count(value.shape)) return reshape(value, full);
  const TensorId plain = stored(value, in_order(value.shape.size()), value.shape);
  return {add(Rearrange{full, broadcast_strides(value.shape, full.size())}, {plain}), full, in_order(full.size()),
          value.as_real};
}

Value Builder::tile(Value value, const std::vector<int>& repeats) {
  if (repeats.size() != value.shape.size()) fail("it needs a count for each axis");
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] < 1) fail("it repeats an axis {} times", repeats[axis]);
    Shape shape = value.shape;
    const auto outer = static_cast<int>(element_count({shape.begin(), shape.begin() + axis}));
    const Value repeated = expand(reshape(value, {outer, 1, -1}), {1, repeats[axis], 1});
    shape[axis] = -1;
    value = reshape(repeated, shape);
  }
  return value;
}

Value Builder::pad(const Value& value, const std::vector<int>& before, const std::vector<int>& after, float fill) {
  if (before.size() != value.shape.size() || after.size() != before.size()) fail("it needs two paddings for each axis");
  if (std::ranges::count(before, 0) + std::ranges::count(after, 0) == 2 * value.rank()) return value;
  // In the shape that a convolution takes, so that the two can be fused.
  std::vector<int> kept = value.order;
  const auto is_idle = [&](int axis) { return value.shape[axis] == 1 && before[axis] == 0 && after[axis] == 0; };
  std::erase_if(kept, is_idle);
  Pad op{permuted(before, kept), permuted(after, kept), fill};
  Shape shape = permuted(value.shape, kept);
  if (op.before.back() != 0 || op.after.back() != 0) {
    shape.push_back(1);
    op.before.push_back(0);
    op.after.push_back(0);
  }
  Value result = value;
  result.id = add(op, {stored(value, value.order, shape)});
  for (int axis = 0; axis < value.rank(); ++axis) result.shape[axis] += before[axis] + after[axis];
  return result;
}

Value Builder::concat(const std::vector<Value>& values, int axis) {
  std::vector<Value> parts = values;
  if (parts.empty()) fail("it has nothing to join");
  std::erase_if(parts, [](const Value& part) { return part.shape == Shape{0}; });
  if (parts.empty()) return values[0];
  axis = axis_of(axis, parts[0].rank());
  const bool all_alike =
      std::ranges::all_of(parts, [&](const Value& part) { return tensor(part).is_encoded_like(tensor(parts[0])); });
  const std::vector<int> order = parts[0].order;
  const int place = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  Value result{.shape = parts[0].shape, .order = order, .as_real = all_alike && parts[0].as_real};
  std::vector<TensorId> ids;
  for (const Value& part : parts) {
    if (part.rank() != result.rank())
      fail("{} and {} cannot be joined", to_string(result.shape), to_string(part.shape));
    ids.push_back(all_alike ? stored(part, order, permuted(part.shape, order))
                            : meant(part, order, permuted(part.shape, order)));
  }
  result.id = folded(graph_.add_concat(name_, ids, place));
  result.shape[axis] = tensor(result).shape[place];
  return result;
}

}  // namespace smidge::importing
