#include "graph/shapes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "graph/signal_results.h"

namespace smidge {
namespace {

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

}  // namespace smidge
