// Rules for the operators that move values, or store them another way, without changing them.
#include <numeric>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "graph/shapes.h"
#include "nn/activation.h"
#include "nn/convert.h"
#include "nn/memory.h"

namespace smidge::lowering {
namespace {

// Calls make(T{}) with a type as wide as the layer's values.
template <class Make>
Kernel moving(const Layer& layer, Make make) {
  layer.expect_same_encoding();
  return for_type<int8_t, uint8_t, int16_t, int32_t, int64_t, float, double>(layer.input.type, make);
}

Kernel copy(const Layer& layer) {
  return moving(layer,
                [&]<class T>(T) { return SMIDGE_KERNEL("nn/memory.h", copy, layer.input.count(), In<T>{}, Out<T>{}); });
}

}  // namespace

Kernel rule(const Layer& layer, const Dropout& /*op*/) { return copy(layer); }
Kernel rule(const Layer& layer, const Reshape& /*op*/) { return copy(layer); }

Kernel rule(const Layer& layer, const Rearrange& op) {
  const nn::Loops shape = loops_of(op.shape, op.strides, strides_of(op.shape));
  return moving(
      layer, [&]<class T>(T) { return SMIDGE_KERNEL("nn/memory.h", rearrange, shape, In<T>{}, op.offset, Out<T>{}); });
}

Kernel rule(const Layer& layer, const Pad& op) {
  const std::vector<int> strides = strides_of(layer.output.shape);
  const nn::Loops shape = loops_of(layer.input.shape, strides_of(layer.input.shape), strides);
  const int offset = std::inner_product(strides.begin(), strides.end(), op.before.begin(), 0);
  return moving(layer, [&]<class T>(T) {
    const auto make = [&](auto value) {
      return SMIDGE_KERNEL("nn/memory.h", pad, shape, In<T>{}, value, layer.output.count(), offset, Out<T>{});
    };
    if constexpr (std::is_floating_point_v<T>) {
      return make(op.value);
    } else {
      return make(encoding_of(layer.output, {op.value, op.value}).low);
    }
  });
}

Kernel rule(const Layer& layer, const Concat& op) {
  const Tensor& b = layer.graph.operand(layer.node, 1);
  if (!b.is_encoded_like(layer.input)) fail("its operands must have the same type, scale and zero point");
  const int rows = reduction_of(b.shape, {op.axis, op.axis}).outer;
  return moving(layer, [&]<class T>(T) {
    return SMIDGE_KERNEL("nn/memory.h", concatenate, rows, In<T>{0}, layer.input.count() / rows, In<T>{1},
                         b.count() / rows, Out<T>{});
  });
}

Kernel rule(const Layer& layer, const Convert& op) {
  const Tensor& input = layer.input;
  const Tensor& output = layer.output;
  const int count = input.count();
  if (input.type == Type::kInt32 && output.type == Type::kInt64)
    return SMIDGE_KERNEL("nn/convert.h", widen, count, In<int32_t>{}, Out<int64_t>{});
  if (is_float(output.type)) {
    return for_type<int8_t, uint8_t, int16_t, int32_t>(input.type, [&]<class Value>(Value) {
      return for_real(output.type, [&]<class T>(T) {
        return SMIDGE_KERNEL("nn/convert.h", dequantize, count, In<Value>{}, input.zero_point, input.scale(), Out<T>{});
      });
    });
  }
  return for_type<int8_t, uint8_t, int16_t>(output.type, [&]<class Result>(Result) {
    if (input.type == Type::kFloat32) {
      return SMIDGE_KERNEL("nn/convert.h", quantize, count, In<float>{}, output.scale(), op.halves_to_even,
                           encoding_of(output), Out<Result>{});
    }
    return for_type<int8_t, uint8_t, int16_t>(input.type, [&]<class Value>(Value) {
      return SMIDGE_KERNEL(
          "nn/activation.h", requantize, count, In<Value>{}, input.zero_point,
          to_multiplier(static_cast<double>(input.scale()) / output.scale(), 31 - 8 * int{sizeof(Value)}),
          encoding_of(output), Out<Result>{});
    });
  });
}

}  // namespace smidge::lowering
