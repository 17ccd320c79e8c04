// Rules for the operators that gather many values into one: convolution, pooling and reductions.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "graph/shapes.h"
#include "nn/convolution.h"
#include "nn/distance.h"
#include "nn/pooling.h"
#include "nn/reduce.h"

namespace smidge::lowering {
namespace {

Kernel convolution(const Layer& layer, const Limits& limits) {
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/convolution.h", convolve_float, window_of(layer.graph, layer.node), In<T>{}, In<T>{1},
                           In<T>{2}, bounds_of(limits), Out<T>{});
    });
  }
  const IntegerConv conv = integer_conv(layer.graph, layer.node);
  return for_activation(conv.output_type, [&]<class Result>(Result) {
    const auto make = [&]<class Value, class Sum>(Value, Sum) {
      return SMIDGE_KERNEL("nn/convolution.h", convolve, conv.window, In<Value>{}, conv.zero_point, In<int8_t>{1},
                           In<Sum>{2}, conv.multipliers, conv.encoding, Out<Result>{});
    };
    if (conv.input_type == Type::kInt8) return make(int8_t{}, int32_t{});
    return conv.sum_type == Type::kInt32 ? make(int16_t{}, int32_t{}) : make(int16_t{}, int64_t{});
  });
}

// Calls make(T{}, window, limits) with the limits in the form that T takes.
template <class Make>
Kernel pooling(const Layer& layer, const Limits& limits, Make make) {
  layer.expect_same_encoding();
  const nn::Window window = window_of(layer.graph, layer.node);
  if (layer.is_float())
    return for_real(layer.input.type, [&](auto value) { return make(value, window, bounds_of(limits)); });
  return for_activation(layer.input.type,
                        [&](auto value) { return make(value, window, encoding_of(layer.output, limits)); });
}

void check_sum_fits(const Tensor& input, int64_t count) {
  const double largest = std::max(highest_of(input.type) - input.zero_point, input.zero_point - lowest_of(input.type));
  if (!is_float(input.type) && static_cast<double>(count) * (largest + 1) > INT32_MAX) {
    fail("a sum of {} {} values can overflow 32 bits; pool in two stages", count, name_of(input.type));
  }
}

}  // namespace

Kernel rule(const Layer& layer, const Dense& op) { return convolution(layer, op.limits); }
Kernel rule(const Layer& layer, const Conv& op) { return convolution(layer, op.limits); }

Kernel rule(const Layer& layer, const MaxPool& op) {
  return pooling(layer, op.limits, []<class T>(T, const nn::Window& window, const auto& limits) {
    return SMIDGE_KERNEL("nn/pooling.h", max_pool, window, In<T>{}, limits, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const AveragePool& op) {
  check_sum_fits(layer.input, int64_t{op.y.kernel} * op.x.kernel);
  return pooling(layer, op.limits, []<class T>(T, const nn::Window& window, const auto& limits) {
    return SMIDGE_KERNEL("nn/pooling.h", average_pool, window, In<T>{}, limits, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const Mean& op) {
  const nn::Reduction shape = reduction_of(layer.input.shape, op);
  if (layer.is_float())
    return for_real(layer.output.type,
                    [&]<class T>(T) { return SMIDGE_KERNEL("nn/reduce.h", mean_float, shape, In<T>{}, Out<T>{}); });
  check_sum_fits(layer.input, shape.count);
  // The count is divided into the mantissa, which is first raised as far as it can be without overflowing.
  nn::Multiplier multiplier = to_multiplier(static_cast<double>(layer.input.scale()) / layer.output.scale());
  const int raised = std::min<int>(static_cast<int>(std::bit_width<uint32_t>(shape.count)) - 1, 31 + multiplier.shift);
  multiplier = {static_cast<int32_t>((int64_t{multiplier.mantissa} << raised) / shape.count),
                multiplier.shift - raised};
  return for_activation(layer.input.type, [&]<class Value>(Value) {
    return for_activation(layer.output.type, [&]<class Result>(Result) {
      return SMIDGE_KERNEL("nn/reduce.h", mean, shape, In<Value>{}, layer.input.zero_point, multiplier,
                           encoding_of(layer.output), Out<Result>{});
    });
  });
}

Kernel rule(const Layer& layer, const RootMeanSquare& op) {
  const int count = layer.input.count();
  if (layer.is_float())
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/distance.h", root_mean_square_float, count, In<T>{}, op.gain, Out<T>{});
    });
  const nn::Multiplier multiplier = to_multiplier(
      std::ldexp(static_cast<double>(op.gain) * layer.input.scale() / layer.output.scale(), -nn::kRootBits), 0);
  return for_activation(layer.input.type, [&]<class Value>(Value) {
    return for_activation(layer.output.type, [&]<class Result>(Result) {
      return SMIDGE_KERNEL("nn/distance.h", root_mean_square, count, In<Value>{}, layer.input.zero_point,
                           divisor_of(count, 32), multiplier, encoding_of(layer.output), Out<Result>{});
    });
  });
}

Kernel rule(const Layer& layer, const Argmax& /*op*/) {
  if (layer.output.type != Type::kInt32) fail_on_type(layer.output.type);
  return for_type<int8_t, int16_t, int32_t, float, double>(layer.input.type, [&]<class T>(T) {
    return SMIDGE_KERNEL("nn/reduce.h", argmax, layer.output.count(), layer.input.channels(), In<T>{}, Out<int32_t>{});
  });
}

}  // namespace smidge::lowering
