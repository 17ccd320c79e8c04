#include "graph/shapes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "graph/signal_results.h"

namespace smidge {
namespace {

nn::Axis axis_of(const Slide& slide, int input) {
  slide.check();
  const int padded = input + slide.pad_before + slide.pad_after;
  if (padded < slide.extent()) {
    fail("its kernel spans {} steps and its input has only {}; use a smaller kernel or a longer input", slide.extent(),
         padded);
  }
  return {input,           (padded - slide.extent()) / slide.stride + 1, slide.kernel, slide.stride, slide.dilation,
          slide.pad_before};
}

class ShapeRules {
 public:
  ShapeRules(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Shape operator()(const Dense& /*op*/) const {
    Shape shape = first_of(3);
    const Shape& weights = graph_.operand(node_, 1).shape;
    if (shape.empty() || weights.empty()) fail("it needs an input and weights with at least one axis");
    expect_constant(1, {weights[0], shape.back()});
    expect_constant(2, {weights[0]});
    shape.back() = weights[0];
    return shape;
  }

  Shape operator()(const Conv& op) const {
    const int channels = image_of(3).back();
    const Shape& weights = graph_.operand(node_, 1).shape;
    if (weights.empty() || op.groups < 1 || channels % op.groups != 0 || weights[0] % op.groups != 0) {
      fail("{} groups do not divide its channels", op.groups);
    }
    expect_constant(1, {weights[0], op.y.kernel, op.x.kernel, channels / op.groups});
    expect_constant(2, {weights[0]});
    return windowed_shape();
  }

  Shape operator()(const Windowed& pool) const {
    image_of(1);
    Shape shape = windowed_shape();
    for (const Slide& slide : {pool.y, pool.x}) {
      if (slide.dilation != 1) fail("pooling cannot be dilated");
      if (std::max(slide.pad_before, slide.pad_after) >= slide.kernel) fail("a window holds nothing but padding");
    }
    return shape;
  }

  Shape operator()(const Reduced& op) const {
    Shape shape = first_of(1);
    if (op.first < 0 || op.first > op.last || op.last >= std::ssize(shape)) {
      fail("its input {} has no axes {} to {}", to_string(shape), op.first, op.last);
    }
    shape.erase(shape.begin() + op.first, shape.begin() + op.last + 1);
    return shape;
  }

  Shape operator()(const BatchNorm& /*op*/) const { return with_channel_constants(5, 1); }
  Shape operator()(const Scale& /*op*/) const { return with_channel_constants(3, 1); }
  Shape operator()(const Detail& /*op*/) const {
    const Shape shape = with_channel_constants(3, 2);
    if (shape.size() != 2 || shape[0] < 2) fail("it needs at least two samples, and its input is {}", to_string(shape));
    return {shape[0] - 1, 2 * shape[1]};
  }

  Shape operator()(const Gru& op) const { return recurrent_shape(op, Gru::kGates); }
  Shape operator()(const Lstm& op) const { return recurrent_shape(op, Lstm::kGates); }

  Shape operator()(const Broadcasting& /*op*/) const {
    const Shape& first = first_of(2);
    return broadcast_shape(first, graph_.operand(node_, 1).shape);
  }

  Shape operator()(const RootMeanSquare& op) const {
    first_of(1);
    if (!(op.gain > 0)) fail("its gain must be above 0");
    return {1};
  }

  Shape operator()(const Argmax& /*op*/) const {
    Shape shape = first_of(1);
    if (!shape.empty()) shape.pop_back();
    return shape;
  }

  Shape operator()(const Reshape& op) const {
    if (element_count(op.shape) != element_count(first_of(1))) {
      fail("{} cannot be reshaped to {}", to_string(first_of(1)), to_string(op.shape));
    }
    return op.shape;
  }

  Shape operator()(const Rearrange& op) const {
    check_size(op.shape);
    if (op.strides.size() != op.shape.size()) fail("it needs a stride for each axis");
    int64_t lowest = op.offset;
    int64_t highest = op.offset;
    for (size_t axis = 0; axis < op.shape.size(); ++axis)
      (op.strides[axis] < 0 ? lowest : highest) += int64_t{op.strides[axis]} * (op.shape[axis] - 1);
    if (lowest < 0 || highest >= element_count(first_of(1)))
      fail("it reaches outside its input {}", to_string(first_of(1)));
    return op.shape;
  }

  Shape operator()(const Pad& op) const {
    Shape shape = first_of(1);
    if (op.before.size() != shape.size() || op.after.size() != shape.size())
      fail("it needs two paddings for each axis");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (std::min(op.before[axis], op.after[axis]) < 0 || std::max(op.before[axis], op.after[axis]) > kMostElements)
        fail("its padding is out of range");
      shape[axis] += op.before[axis] + op.after[axis];
    }
    return shape;
  }

  Shape operator()(const Concat& op) const {
    Shape shape = first_of(2);
    const Shape& other = graph_.operand(node_, 1).shape;
    const bool has_axis = op.axis >= 0 && op.axis < std::ssize(shape) && other.size() == shape.size();
    const int own = has_axis ? std::exchange(shape[op.axis], other[op.axis]) : 0;
    if (!has_axis || shape != other)
      fail("{} and {} cannot be joined along axis {}", to_string(first_of(2)), to_string(other), op.axis);
    shape[op.axis] += own;
    return shape;
  }

  // The rest must be known to keep their input's shape. One that was merely forgotten would overrun its output.
  template <class Op>
  requires(!std::is_base_of_v<Windowed, Op> && !std::is_base_of_v<Reduced, Op> &&
           !std::is_base_of_v<Broadcasting, Op>) Shape
  operator()(const Op& /*op*/) const {
    if (!is_elementwise(node_.op) && !is<Softmax>(node_.op))
      fail("{} needs a rule in graph/shapes.cpp, or a place in is_elementwise", Op::kName);
    return first_of(1);
  }

 private:
  // The first operand's shape, once it is known that there are `count` operands.
  const Shape& first_of(size_t count) const {  // NOLINT(modernize-use-nodiscard): also called only to check
    if (node_.inputs.size() != count) fail("it takes {} operands, not {}", count, node_.inputs.size());
    return graph_.operand(node_, 0).shape;
  }

  const Shape& image_of(size_t count) const {  // NOLINT(modernize-use-nodiscard)
    const Shape& shape = first_of(count);
    if (shape.size() != 2 && shape.size() != 3) {
      fail("it needs [time, channels] or [height, width, channels], but its input is {}", to_string(shape));
    }
    return shape;
  }

  void expect_constant(size_t index, const Shape& shape) const {
    const Tensor& tensor = graph_.operand(node_, index);
    if (!tensor.is_constant() || tensor.shape != shape) {
      fail("operand {} must be a constant of shape {}, and has shape {}", index + 1, to_string(shape),
           to_string(tensor.shape));
    }
  }

  void expect_real_constant(size_t index, const Shape& shape) const {
    expect_constant(index, shape);
    if (graph_.operand(node_, index).type != Type::kFloat32) fail("operand {} must be float32", index + 1);
  }

  [[nodiscard]] Shape recurrent_shape(const Recurrent& op, int gates) const {
    const Shape& shape = first_of(5);
    if (shape.size() != 2) fail("it needs [time, channels], but its input is {}", to_string(shape));
    const int units = graph_.operand(node_, 3).channels();
    constexpr int kWidest = 1 << 15;
    if (std::max(units, shape[1]) > kWidest) fail("it has more than {} units or inputs", kWidest);
    expect_real_constant(1, {gates * units, shape[1]});
    expect_real_constant(3, {gates * units, units});
    for (const size_t bias : {2, 4}) expect_real_constant(bias, {gates * units});
    return {op.every_step != 0 ? shape[0] : 1, units};
  }

  [[nodiscard]] Shape with_channel_constants(size_t count, int for_each_channel) const {
    const Shape& shape = first_of(count);
    for (size_t i = 1; i < count; ++i)
      expect_real_constant(i, {for_each_channel * graph_.operand(node_, 0).channels()});
    return shape;
  }

  [[nodiscard]] Shape windowed_shape() const {
    const nn::Window window = window_of(graph_, node_);
    if (graph_.operand(node_, 0).shape.size() == 3) return {window.y.output, window.x.output, window.output_channels};
    if (as<Windowed>(node_.op)->x != Slide{}) fail("its input has no width for a 2-D kernel");
    return {window.y.output, window.output_channels};
  }

  const Graph& graph_;
  const Node& node_;
};

}  // namespace

void check_size(const Shape& shape) {
  if (shape.size() > kMostAxes) fail("a tensor has {} axes; the limit is {}", shape.size(), kMostAxes);
  if (element_count(shape) == 0 || element_count(shape) > kMostElements) {
    fail("a tensor has the shape {}; it must hold 1 to {} values", to_string(shape), with_commas(kMostElements));
  }
}

Shape infer_shape(const Graph& graph, const Node& node) {
  Shape shape =
      is<SignalOperator>(node.op) ? signal_result(graph, node).shape : std::visit(ShapeRules(graph, node), node.op);
  check_size(shape);
  return shape;
}

nn::Window window_of(const Graph& graph, const Node& node) {
  const Tensor& input = graph.operand(node, 0);
  const int channels = input.channels();
  const int filters = is<Dense, Conv>(node.op) ? graph.operand(node, 1).shape[0] : channels;
  const Windowed* op = as<Windowed>(node.op);
  if (op == nullptr) return {axis_of({}, input.count() / channels), axis_of({}, 1), channels, filters, 1};
  const Conv* conv = as<Conv>(node.op);
  return {axis_of(op->y, input.shape[0]), axis_of(op->x, input.shape.size() == 3 ? input.shape[1] : 1), channels,
          filters, conv != nullptr ? conv->groups : channels};
}

Shape broadcast_shape(Shape longer, Shape shorter) {
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  Shape shape = longer;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int& size = shape[longer.size() - shorter.size() + i];
    if (size != shorter[i] && size != 1 && shorter[i] != 1) {
      fail("the shapes {} and {} do not match", to_string(longer), to_string(shorter));
    }
    size = std::max(size, shorter[i]);
  }
  return shape;
}

std::vector<int> strides_of(const Shape& shape) {
  std::vector<int> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::vector<int> broadcast_strides(const Shape& shape, size_t rank) {
  std::vector<int> strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

nn::Loops loops_of(const Shape& shape, const std::vector<int>& steps_a, const std::vector<int>& steps_b) {
  std::vector<nn::Loop> merged;  // innermost first
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    nn::Loop* inner = merged.empty() ? nullptr : &merged.back();
    if (inner != nullptr && int64_t{inner->count} * inner->step_a == steps_a[axis] &&
        int64_t{inner->count} * inner->step_b == steps_b[axis]) {
      inner->count *= shape[axis];
    } else {
      merged.push_back({shape[axis], steps_a[axis], steps_b[axis]});
    }
  }
  if (merged.size() > nn::kLoopDepth) fail("it moves along more than {} separate axes", nn::kLoopDepth);
  merged.resize(nn::kLoopDepth, {1, 0, 0});
  nn::Loops loops{};
  std::ranges::reverse_copy(merged, loops.loops);
  return loops;
}

nn::Loops broadcast_of(const Graph& graph, const Node& node) {
  const Shape& shape = graph.result(node).shape;
  return loops_of(shape, broadcast_strides(graph.operand(node, 0).shape, shape.size()),
                  broadcast_strides(graph.operand(node, 1).shape, shape.size()));
}

nn::Reduction reduction_of(const Shape& shape, const Reduced& axes) {
  nn::Reduction reduction{1, 1, 1};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    (axis < axes.first ? reduction.outer : axis <= axes.last ? reduction.count : reduction.inner) *= shape[axis];
  }
  return reduction;
}

}  // namespace smidge
