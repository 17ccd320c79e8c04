// How the kernels walk their tensors: the windows, strides and loops that shapes.h declares.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/shapes.h"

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

}  // namespace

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
