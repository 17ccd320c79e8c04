// The one rule for all the operators that a function in runtime/nn/curves.h defines.
#pragma once

#include <concepts>

#include "graph/lower/rules.h"

namespace smidge::lowering {

// For int8 and int16 inputs, with the tables that TensorFlow Lite would make.
Kernel tabulated_curve(const Layer& layer, const std::function<double(double)>& curve);

template <class Function>
Kernel curve_rule(const Layer& layer, const Function& curve) {
  const int count = layer.input.count();
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/curves.h", curve_float, count, In<T>{}, curve, Out<T>{});
    });
  }
  if (layer.output.type != layer.input.type) fail_on_type(layer.output.type);
  if (layer.input.type != Type::kInt32) return tabulated_curve(layer, curve);
  return SMIDGE_KERNEL("nn/curves.h", curve_int32, count, In<int32_t>{}, layer.input.scale(), curve,
                       layer.output.scale(), Out<int32_t>{});
}

template <std::derived_from<Curved> Op>
Kernel rule(const Layer& layer, const Op& op) {
  return curve_rule(layer, op.function());
}

}  // namespace smidge::lowering
