// Rules for scaling by channel and for arithmetic between tensors.
#include "nn/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/lower/rules.h"
#include "graph/shapes.h"
#include "nn/scale.h"

namespace smidge::lowering {
namespace {

// Calls make(A{}, B{}, Result{}) with the types of an integer layer's two operands and its output.
template <class Make>
Kernel for_operand_types(const Layer& layer, Make make) {
  return for_activation(layer.input.type, [&](auto a) {
    return for_activation(layer.graph.operand(layer.node, 1).type, [&](auto b) {
      return for_activation(layer.output.type, [&](auto result) { return make(a, b, result); });
    });
  });
}

Kernel sum(const Layer& layer, float sign_of_b, const Limits& limits) {
  const nn::Loops shape = broadcast_of(layer.graph, layer.node);
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/arithmetic.h", add_float, shape, In<T>{0}, In<T>{1}, sign_of_b, bounds_of(limits),
                           Out<T>{});
    });
  }
  return for_operand_types(layer, [&]<class A, class B, class Result>(A, B, Result) {
    return SMIDGE_KERNEL("nn/arithmetic.h", add, shape, In<A>{0}, In<B>{1}, addition_of(layer.graph, layer.node),
                         Out<Result>{});
  });
}

nn::Multiplication multiplication_of(const Layer& layer, const Limits& limits) {
  const Tensor& b = layer.graph.operand(layer.node, 1);
  return {layer.input.zero_point, b.zero_point, to_multiplier(layer.input.scale() * b.scale() / layer.output.scale()),
          encoding_of(layer.output, limits)};
}

// output = (input * gain + offset) >> shift for one channel.
struct FixedLine {
  int32_t gain;
  int64_t offset;
  int8_t shift;
};

// The line slope * input + intercept at the finest shift that keeps every value below `room`.
FixedLine fix_line(double slope, double intercept, double largest_input, double room) {
  const double reach = std::abs(slope) * largest_input + std::abs(intercept) + 1;
  const int shift = std::min(std::ilogb(room / reach), std::ilogb(0x1p30 / std::max(std::abs(slope), 1e-30)));
  if (shift < 0) return {0, 0, -1};
  const double gain = std::round(std::ldexp(slope, shift));
  // Rounding the gain tilts the line. Tilt it about the input that gives 0, which is where the data lies.
  const double pivot = slope == 0 ? 0 : std::clamp(-intercept / slope, -largest_input, largest_input);
  const double offset = std::ldexp(intercept + 0.5, shift) + (std::ldexp(slope, shift) - gain) * pivot;
  return {static_cast<int32_t>(gain), static_cast<int64_t>(std::floor(offset)), static_cast<int8_t>(shift)};
}

template <class Wide>
Kernel integer_scale(const Layer& layer, const std::vector<FixedLine>& lines, const Limits& limits) {
  std::vector<int32_t> gains;
  std::vector<Wide> offsets;
  std::vector<int8_t> shifts;
  for (const FixedLine& line : lines) {
    if (line.shift < 0) fail("its gain or offset is too large for its scales");
    gains.push_back(line.gain);
    offsets.push_back(static_cast<Wide>(line.offset));
    shifts.push_back(line.shift);
  }
  const int channels = layer.input.channels();
  const int rows = layer.input.count() / channels;
  return for_type<int8_t, int16_t, int32_t>(layer.input.type, [&]<class Value>(Value) {
    return for_type<int8_t, int16_t, int32_t>(layer.output.type, [&]<class Result>(Result) {
      if (is<Detail>(layer.node.op)) {
        return SMIDGE_KERNEL("nn/scale.h", detail, rows, channels, In<Value>{}, gains, offsets, shifts,
                             encoding_of(layer.output), encoding_of(layer.output, limits), Out<Result>{});
      }
      return SMIDGE_KERNEL("nn/scale.h", scale, rows, channels, In<Value>{}, gains, offsets, shifts,
                           encoding_of(layer.output, limits), Out<Result>{});
    });
  });
}

// For Detail, the limits are those of the changes.
Kernel scale_channels(const Layer& layer, const Affine& affine, const Limits& limits) {
  const Tensor& input = layer.input;
  const Tensor& output = layer.output;
  if (is_float(input.type) && output.type == input.type) {
    const int rows = input.count() / input.channels();
    if (is<Detail>(layer.node.op)) {
      return for_real(layer.output.type, [&]<class T>(T) {
        return SMIDGE_KERNEL("nn/scale.h", detail_float, rows, input.channels(), In<T>{}, affine.gains, affine.offsets,
                             bounds_of({}), bounds_of(limits), Out<T>{});
      });
    }
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/scale.h", scale_float, rows, input.channels(), In<T>{}, affine.gains, affine.offsets,
                           bounds_of(limits), Out<T>{});
    });
  }
  if (is_float(input.type)) fail_on_type(input.type);
  const auto fit = [&](double room) {
    std::vector<FixedLine> lines;
    for (int channel = 0; channel < output.channels(); ++channel) {
      const bool is_change = channel >= input.channels();  // it has no zero point, and twice the range
      const double slope = static_cast<double>(affine.gains[channel]) * input.scale() / output.scale();
      const double intercept = static_cast<double>(affine.offsets[channel]) / output.scale() + output.zero_point -
                               (is_change ? 0 : slope * input.zero_point);
      lines.push_back(fix_line(slope, intercept, (highest_of(input.type) + 1) * (is_change ? 2 : 1), room));
    }
    return lines;
  };
  // 32 bits serve if they leave each gain enough digits; the gain's error is then far below the output's own.
  const std::vector<FixedLine> narrow = fit(0x1.fp30);
  const bool precise = std::ranges::all_of(narrow, [](const FixedLine& line) {
    return line.shift >= 0 && (std::abs(line.gain) >= 1 << 11 || line.shift >= 18);
  });
  return precise && input.type != Type::kInt32 && output.type != Type::kInt32
             ? integer_scale<int32_t>(layer, narrow, limits)
             : integer_scale<int64_t>(layer, fit(0x1p61), limits);
}

Affine operands_of(const Layer& layer) {
  const std::span<const float> gains = layer.graph.operand(layer.node, 1).values<float>();
  const std::span<const float> offsets = layer.graph.operand(layer.node, 2).values<float>();
  return {{gains.begin(), gains.end()}, {offsets.begin(), offsets.end()}};
}

}  // namespace

Kernel rule(const Layer& layer, const BatchNorm& /*op*/) {
  return scale_channels(layer, affine_of(layer.graph, layer.node), {});
}

Kernel rule(const Layer& layer, const Scale& op) { return scale_channels(layer, operands_of(layer), op.limits); }
Kernel rule(const Layer& layer, const Detail& op) {
  return scale_channels(layer, operands_of(layer), {-op.reach, op.reach});
}

Kernel rule(const Layer& layer, const Add& op) { return sum(layer, 1, op.limits); }
Kernel rule(const Layer& layer, const Subtract& op) { return sum(layer, -1, op.limits); }

Kernel rule(const Layer& layer, const Multiply& op) {
  const nn::Loops shape = broadcast_of(layer.graph, layer.node);
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/arithmetic.h", multiply_float, shape, In<T>{0}, In<T>{1}, bounds_of(op.limits),
                           Out<T>{});
    });
  }
  return for_operand_types(layer, [&]<class A, class B, class Result>(A, B, Result) {
    return SMIDGE_KERNEL("nn/arithmetic.h", multiply, shape, In<A>{0}, In<B>{1}, multiplication_of(layer, op.limits),
                         Out<Result>{});
  });
}

Kernel rule(const Layer& layer, const Prelu& op) {
  const nn::Loops shape = broadcast_of(layer.graph, layer.node);
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/arithmetic.h", prelu_float, shape, In<T>{0}, In<T>{1}, bounds_of(op.limits), Out<T>{});
    });
  }
  return for_operand_types(layer, [&]<class A, class B, class Result>(A, B, Result) {
    const nn::Multiplier above = to_multiplier(layer.input.scale() / layer.output.scale(), 30 - 8 * int{sizeof(A)});
    return SMIDGE_KERNEL("nn/arithmetic.h", prelu, shape, In<A>{0}, In<B>{1}, above,
                         multiplication_of(layer, op.limits), Out<Result>{});
  });
}

}  // namespace smidge::lowering
