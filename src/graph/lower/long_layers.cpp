// Rules for the layers of an int32 model.
#include "nn/long_layers.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "graph/shapes.h"

namespace smidge::lowering {
namespace {

#define SMIDGE_LONG(function, ...) SMIDGE_KERNEL("nn/long_layers.h", function, __VA_ARGS__)

nn::Multiplier long_multiplier(double factor) {
  const nn::Multiplier raised = to_multiplier(std::ldexp(std::abs(factor), 31), 31 + nn::kLargestLongShift - 1);
  return {factor < 0 ? -raised.mantissa : raised.mantissa, raised.shift - 31};
}

class LongRules {
 public:
  explicit LongRules(const Layer& layer)
      : layer_(layer), ratio_(static_cast<double>(layer.input.scale()) / layer.output.scale()) {}

  Kernel operator()(const Dense& op) const { return convolve(op.limits); }
  Kernel operator()(const Conv& op) const { return convolve(op.limits); }

  Kernel operator()(const MaxPool& op) const {
    layer_.expect_same_encoding();
    return SMIDGE_KERNEL("nn/pooling.h", max_pool, window(), operand(0), encoding(op.limits), Result{});
  }
  Kernel operator()(const AveragePool& op) const {
    layer_.expect_same_encoding();
    return SMIDGE_LONG(average_pool_long, window(), operand(0), encoding(op.limits), Result{});
  }
  Kernel operator()(const Mean& op) const {
    const nn::Reduction shape = reduction_of(layer_.input.shape, op);
    return SMIDGE_LONG(mean_long, shape, operand(0), long_multiplier(ratio_ / shape.count), encoding(), Result{});
  }
  Kernel operator()(const RootMeanSquare& op) const {
    return SMIDGE_LONG(root_mean_square_long, count(), operand(0), long_multiplier(op.gain * ratio_), encoding(),
                       Result{});
  }

  Kernel operator()(const Add& op) const { return add(1, op.limits); }
  Kernel operator()(const Subtract& op) const { return add(-1, op.limits); }
  Kernel operator()(const Multiply& op) const {
    return SMIDGE_LONG(multiply_long, broadcast_of(layer_.graph, layer_.node), operand(0), operand(1),
                       long_multiplier(ratio_ * tensor(1).scale()), encoding(op.limits), Result{});
  }
  Kernel operator()(const Prelu& op) const {
    return SMIDGE_LONG(prelu_long, broadcast_of(layer_.graph, layer_.node), operand(0), operand(1),
                       long_multiplier(ratio_), long_multiplier(ratio_ * tensor(1).scale()), encoding(op.limits),
                       Result{});
  }

  Kernel operator()(const Clamp& op) const { return requantize(1, op.limits); }
  Kernel operator()(const LeakyRelu& op) const { return requantize(op.slope, {}); }
  Kernel operator()(const Convert& /*op*/) const { return requantize(1, {}); }
  Kernel operator()(const Sigmoid& /*op*/) const { return curve(nn::kLongSigmoid); }
  Kernel operator()(const Tanh& /*op*/) const { return curve(nn::kLongTanh); }
  Kernel operator()(const HardSwish& /*op*/) const { return curve(nn::kLongHardSwish); }
  Kernel operator()(const Softmax& op) const {
    if (!(op.beta > 0)) fail("its beta must be above 0");
    const int classes = layer_.input.channels();
    return SMIDGE_LONG(softmax_long, count() / classes, classes, operand(0), scales(op.beta), Result{});
  }

  Kernel operator()(const Gru& /*op*/) const { return recur(Gru::kGates, 1); }
  Kernel operator()(const Lstm& op) const {
    if (!(op.cell_limit > 0)) fail("the limit of its cells must be above 0");
    return recur(Lstm::kGates, std::min<double>(op.cell_limit, 1024));
  }

 private:
  using Result = Out<int32_t>;

  [[nodiscard]] const Tensor& tensor(size_t index) const { return layer_.graph.operand(layer_.node, index); }
  [[nodiscard]] int count() const { return layer_.input.count(); }
  [[nodiscard]] nn::Window window() const { return window_of(layer_.graph, layer_.node); }
  [[nodiscard]] nn::Encoding encoding(const Limits& limits = {}) const { return encoding_of(layer_.output, limits); }

  [[nodiscard]] In<int32_t> operand(size_t index) const {
    if (tensor(index).type != Type::kInt32) fail("it mixes int32 and {} tensors", name_of(tensor(index).type));
    return {index};
  }

  [[nodiscard]] nn::LongScales scales(double gain = 1) const {
    return {long_multiplier(gain * layer_.input.scale() * nn::kLongOne),
            long_multiplier(1.0 / nn::kLongOne / layer_.output.scale()), encoding()};
  }

  [[nodiscard]] Kernel convolve(const Limits& limits) const {
    const In<int32_t> weights = operand(1);
    const Tensor& bias = tensor(2);
    if (bias.type != Type::kInt64) fail("with int32 weights it needs an int64 bias");
    const size_t depth = tensor(1).count() / bias.count();
    std::vector<nn::Multiplier> multipliers;
    for (int filter = 0; filter < bias.count(); ++filter) {
      int64_t total = 0;
      for (const int64_t weight : tensor(1).values<int32_t>().subspan(filter * depth, depth)) total += std::abs(weight);
      if (total > int64_t{1} << 31 || std::abs(static_cast<double>(bias.values<int64_t>()[filter])) > 0x1p61)
        fail("the sum for output {} can overflow 64 bits", filter);
      multipliers.push_back(long_multiplier(ratio_ * tensor(1).scale(filter)));
    }
    return for_type<int16_t, int32_t>(layer_.input.type, [&]<class T>(T) {
      return SMIDGE_LONG(convolve_long, window(), In<T>{}, weights, In<int64_t>{2}, multipliers, encoding(limits),
                         Result{});
    });
  }

  [[nodiscard]] Kernel add(double sign_of_b, const Limits& limits) const {
    return SMIDGE_LONG(add_long, broadcast_of(layer_.graph, layer_.node), operand(0), long_multiplier(ratio_),
                       operand(1), long_multiplier(sign_of_b * tensor(1).scale() / layer_.output.scale()),
                       encoding(limits), Result{});
  }

  [[nodiscard]] Kernel requantize(double slope, const Limits& limits) const {
    return for_type<int16_t, int32_t>(layer_.input.type, [&]<class T>(T) {
      return SMIDGE_LONG(requantize_long, count(), In<T>{}, long_multiplier(ratio_), long_multiplier(slope * ratio_),
                         encoding(limits), Result{});
    });
  }

  [[nodiscard]] Kernel curve(nn::LongCurve kind) const {
    return SMIDGE_LONG(curve_long, count(), operand(0), int32_t{kind}, scales(), Result{});
  }

  [[nodiscard]] Kernel recur(int gates, double cell_limit) const {
    const nn::RecurrentShape shape = recurrent_shape_of(layer_);
    LongFilters filters;
    std::vector<nn::Multiplier> multipliers;
    for (const size_t first : {1, 3}) {
      const double step = first == 1 ? layer_.input.scale() : 1.0 / nn::kLongOne;
      filters.add(tensor(first).values<float>(), tensor(first + 1).values<float>(), step);
      for (size_t i = multipliers.size(); i < filters.scales.size(); ++i)
        multipliers.push_back(long_multiplier(step * filters.scales[i] * nn::kLongOne));
    }
    return SMIDGE_LONG(recurrent_long, shape, gates, operand(0), filters.weights, filters.bias, multipliers,
                       static_cast<int32_t>(std::ldexp(cell_limit, nn::kLongCellBits)), scales(),
                       Call::Scratch{4 * shape.units}, Call::State{8 * shape.units}, Result{});
  }

  const Layer& layer_;
  double ratio_;  // of the input's step to the output's
};

}  // namespace

std::optional<Kernel> long_rule(const Layer& layer) {
  if (layer.output.type != Type::kInt32) return std::nullopt;
  return std::visit(
      [&]<class Op>(const Op& op) -> std::optional<Kernel> {
        if constexpr (std::is_invocable_v<LongRules, Op>) return LongRules(layer)(op);
        return std::nullopt;
      },
      layer.node.op);
}

}  // namespace smidge::lowering
