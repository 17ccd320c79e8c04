// Rules for functions of one value, and for softmax. The tables are made here, so devices only look results up.
#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/lower/curves.h"
#include "nn/activation.h"
#include "nn/softmax.h"

namespace smidge::lowering {
namespace {

template <int kIntegerBits>
using Fixed = gemmlowp::FixedPoint<int32_t, kIntegerBits>;

// `function` maps an int8 input, less its zero point, to the stored result.
template <class Function>
Kernel tabulate(const Layer& layer, Function function) {
  const nn::Encoding encoding = encoding_of(layer.output);
  return for_activation(layer.output.type, [&]<class Result>(Result) {
    std::vector<Result> table;
    for (int value = INT8_MIN; value <= INT8_MAX; ++value) {
      table.push_back(
          static_cast<Result>(std::clamp(function(value - layer.input.zero_point), encoding.low, encoding.high)));
    }
    return SMIDGE_KERNEL("nn/activation.h", look_up, layer.input.count(), In<int8_t>{}, table, Out<Result>{});
  });
}

// The inputs beyond which a fixed-point number with this many integer bits would overflow.
int input_radius(int integer_bits, const nn::Multiplier& multiplier) {
  return static_cast<int>(std::min(std::ldexp((1 << integer_bits) - 1, 31 - integer_bits - multiplier.shift), 1e6));
}

void expect_fixed_encoding(const Layer& layer) {
  const Tensor fixed = fixed_encoding(layer.node.op, layer.input.type);
  if (layer.output.type != fixed.type || std::abs(layer.output.scale() / fixed.scale() - 1) > 1e-3 ||
      layer.output.zero_point != fixed.zero_point) {
    fail("its output must be {} with scale 1/{} and zero point {}", name_of(fixed.type), 1 / fixed.scale(),
         fixed.zero_point);
  }
}

// The stored value nearest to a real function's result.
int nearest_result(const Layer& layer, double (*function)(double), double input) {
  const double steps = function(input * layer.input.scale()) / layer.output.scale();
  return static_cast<int>(std::clamp(std::round(steps), -1e6, 1e6)) + layer.output.zero_point;
}

// `curve` maps Q4.27 to Q0.31, of which TensorFlow Lite's output keeps `bits` fractional bits. An output that is
// encoded in any other way gets the nearest value to the `real` function.
template <class Curve>
Kernel saturating_int8(const Layer& layer, int bits, int zero_point, Curve curve, double (*real)(double)) {
  if (!layer.output.is_encoded_like({Type::kInt8, {}, {std::ldexp(1.0F, -bits)}, zero_point})) {
    return tabulate(layer, [&](int value) { return nearest_result(layer, real, value); });
  }
  const nn::Multiplier to_fixed = to_multiplier(std::ldexp(static_cast<double>(layer.input.scale()), 27), 62);
  const int radius = input_radius(4, to_fixed);
  return tabulate(layer, [&](int value) {
    if (std::abs(value) >= radius) return value > 0 ? INT8_MAX : INT8_MIN;
    return nn::shift_rounding(curve(Fixed<4>::FromRaw(nn::rescale(value, to_fixed))).raw(), 31 - bits) + zero_point;
  });
}

nn::SigmoidInput sigmoid_input(const Layer& layer) {
  if (layer.input.type != Type::kInt16) fail_on_type(layer.input.type);
  expect_fixed_encoding(layer);
  double multiplier = layer.input.scale() * 12288.0;
  if (multiplier > INT16_MAX) fail("its input's scale of {:g} is too coarse", layer.input.scale());
  int shift = 0;
  for (; multiplier <= INT16_MAX / 2.0 && shift < 30; ++shift) multiplier *= 2;
  return {static_cast<int32_t>(multiplier), shift};
}

// Each entry is raised by about half of the gap between the curve and its chord, which balances the interpolation's
// error. The last one is 1, as nearly as 16 bits allow.
std::vector<uint16_t> sigmoid_table() {
  const auto curve = [](double entry) { return 65536 / (1 + std::exp(-entry / 24)); };
  std::vector<uint16_t> table(256, UINT16_MAX);
  for (int i = 0; i < 255; ++i) {
    const double gap = curve(i) - (curve(i - 0.5) + curve(i + 0.5)) / 2;
    table[i] = static_cast<uint16_t>(std::lround(curve(i) + 0.48 * gap));
  }
  return table;
}

// 513 samples of a function in steps of `unit`, for inputs scale * (q - zero_point) over all int16 q.
std::vector<int16_t> interpolation_table(float scale, int zero_point, const std::function<float(float)>& function,
                                         float unit = 2.0F / 65535) {
  const float first = scale * static_cast<float>(INT16_MIN - zero_point);
  const float last = scale * static_cast<float>(INT16_MAX - zero_point);
  const float step = (last - first) / 512;
  const float steps_per_unit = 65536 / (unit * INT16_MAX - unit * INT16_MIN);
  const auto steps_at = [&](float input) { return function(input) * steps_per_unit; };
  const auto stored = [](float value) {
    return static_cast<int16_t>(std::fmin(std::fmax(value, -32768.0F), 32767.0F));
  };
  std::vector<int16_t> table;
  for (int i = 0; i < 512; ++i) {
    const float input = first + static_cast<float>(i) * step;
    const float sample = std::round(steps_at(input));
    const float chord_middle = std::round((steps_at(first + static_cast<float>(i + 1) * step) + sample) / 2);
    table.push_back(stored(sample - std::round((chord_middle - std::round(steps_at(input + step / 2))) / 2)));
  }
  table.push_back(stored(std::round(steps_at(last))));
  return table;
}

std::vector<int32_t> exponential_table(double step) {
  const nn::Multiplier to_fixed = to_multiplier(std::min(std::ldexp(step, 26), 0x1p31 - 1), 31);
  std::vector<int32_t> table(256);
  for (int difference = 0; difference <= std::min(255, input_radius(5, to_fixed)); ++difference) {
    table[255 - difference] = exp_on_negative_values(Fixed<5>::FromRaw(nn::rescale(-difference, to_fixed))).raw();
  }
  return table;
}

// TensorFlow Lite works this out in 16 bits: x in the output's scale, times a gate that rises from -3 to 3.
int hard_swish_int8(const Layer& layer, int value) {
  const auto narrowed = [](float factor) {
    const nn::Multiplier wide = to_multiplier(factor);
    return nn::Multiplier{std::min((wide.mantissa >> 15) + 1, 0xffff) >> 1, wide.shift};
  };
  const auto times = [](int a, int b) { return (a * b + (1 << 14)) >> 15; };
  const auto raised = [](int a, int bits) {
    return static_cast<int>(std::clamp<int64_t>(a * (int64_t{1} << bits), INT16_MIN, INT16_MAX));
  };
  const float fine_scale = layer.input.scale() / 128;
  const nn::Multiplier to_output = narrowed(fine_scale / layer.output.scale());
  const nn::Multiplier to_gate = narrowed(fine_scale / (3.0F / 32768));
  if (to_output.shift > 0) fail("its output's scale is too fine");
  const int fine = value * 128;
  const int gate = to_gate.shift > 0 ? raised(times(raised(fine, to_gate.shift - 1), to_gate.mantissa), 1)
                                     : nn::shift_rounding(times(fine, to_gate.mantissa), -to_gate.shift);
  return nn::shift_rounding((gate + 32768) / 2 * times(fine, to_output.mantissa) / 32768, -to_output.shift) +
         layer.output.zero_point;
}

}  // namespace

Kernel rule(const Layer& layer, const LeakyRelu& op) {
  const int count = layer.input.count();
  if (layer.is_float())
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/activation.h", leaky_relu_float, count, In<T>{}, op.slope, Out<T>{});
    });
  const nn::Multiplier above = to_multiplier(layer.input.scale() / layer.output.scale(), 15);
  nn::Multiplier below = to_multiplier(layer.input.scale() * std::abs(op.slope) / layer.output.scale(), 15);
  if (op.slope < 0) below.mantissa = -below.mantissa;
  const nn::Encoding encoding = encoding_of(layer.output);
  if (layer.input.type == Type::kInt8) {
    return tabulate(layer,
                    [&](int value) { return nn::encode(nn::rescale(value, value >= 0 ? above : below), encoding); });
  }
  if (layer.input.type != Type::kInt16) fail_on_type(layer.input.type);
  return for_activation(layer.output.type, [&]<class Result>(Result) {
    return SMIDGE_KERNEL("nn/activation.h", leaky_relu_int16, count, In<int16_t>{}, above, below, encoding,
                         Out<Result>{});
  });
}

Kernel tabulated_curve(const Layer& layer, const std::function<double(double)>& curve) {
  const auto in_floats = [&](float input) { return static_cast<float>(curve(input)); };
  const float scale = layer.input.scale();
  if (layer.input.type == Type::kInt8) {
    return tabulate(layer, [&](int value) {
      const float steps = in_floats(scale * static_cast<float>(value)) * (1 / layer.output.scale());
      return static_cast<int>(std::round(std::fmin(std::fmax(steps, -1e6F), 1e6F))) + layer.output.zero_point;
    });
  }
  if (layer.input.type != Type::kInt16) fail_on_type(layer.input.type);
  return SMIDGE_KERNEL("nn/activation.h", look_up_int16, layer.input.count(), In<int16_t>{},
                       interpolation_table(scale, 0, in_floats, layer.output.scale()), Out<int16_t>{});
}

Kernel rule(const Layer& layer, const HardSwish& op) {
  if (layer.input.type != Type::kInt8 || layer.output.type != Type::kInt8) return curve_rule(layer, op.function());
  return tabulate(layer, [&](int value) { return hard_swish_int8(layer, value); });
}

Kernel rule(const Layer& layer, const Clamp& op) {
  const int count = layer.input.count();
  if (layer.is_float()) {
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/activation.h", clamp_float, count, In<T>{}, bounds_of(op.limits), Out<T>{});
    });
  }
  const nn::Multiplier multiplier = to_multiplier(layer.input.scale() / layer.output.scale(), 15);
  const nn::Encoding encoding = encoding_of(layer.output, op.limits);
  if (layer.input.type == Type::kInt8) {
    return tabulate(layer, [&](int value) { return nn::encode(nn::rescale(value, multiplier), encoding); });
  }
  if (layer.input.type != Type::kInt16) fail_on_type(layer.input.type);
  return for_activation(layer.output.type, [&]<class Result>(Result) {
    return SMIDGE_KERNEL("nn/activation.h", requantize, count, In<int16_t>{}, 0, multiplier, encoding, Out<Result>{});
  });
}

Kernel rule(const Layer& layer, const Sigmoid& /*op*/) {
  const int count = layer.input.count();
  if (layer.is_float())
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/activation.h", sigmoid_float, count, In<T>{}, Out<T>{});
    });
  if (layer.input.type == Type::kInt8) {
    return saturating_int8(
        layer, 8, INT8_MIN, [](Fixed<4> x) { return gemmlowp::logistic(x); },
        [](double x) { return 1 / (1 + std::exp(-x)); });
  }
  return SMIDGE_KERNEL("nn/activation.h", sigmoid_int16, count, In<int16_t>{}, sigmoid_input(layer), sigmoid_table(),
                       Out<int16_t>{});
}

Kernel rule(const Layer& layer, const Tanh& /*op*/) {
  const int count = layer.input.count();
  if (layer.is_float())
    return for_real(layer.output.type,
                    [&]<class T>(T) { return SMIDGE_KERNEL("nn/activation.h", tanh_float, count, In<T>{}, Out<T>{}); });
  if (layer.input.type == Type::kInt8)
    return saturating_int8(
        layer, 7, 0, [](Fixed<4> x) { return gemmlowp::tanh(x); }, [](double x) { return std::tanh(x); });
  return SMIDGE_KERNEL("nn/activation.h", tanh_int16, count, In<int16_t>{}, sigmoid_input(layer), sigmoid_table(),
                       Out<int16_t>{});
}

Kernel rule(const Layer& layer, const Softmax& op) {
  const int count = layer.input.channels();
  const int rows = layer.input.count() / count;
  if (!(op.beta > 0)) fail("its beta must be above 0");
  if (layer.is_float())
    return for_real(layer.output.type, [&]<class T>(T) {
      return SMIDGE_KERNEL("nn/softmax.h", softmax_float, rows, count, In<T>{}, op.beta, Out<T>{});
    });
  if (count > 4095) fail("a sum over {} classes can overflow; the limit is 4,095", count);
  const double step = static_cast<double>(op.beta) * layer.input.scale();
  if (layer.input.type == Type::kInt8) {
    expect_fixed_encoding(layer);
    return SMIDGE_KERNEL("nn/softmax.h", softmax_int8, rows, count, In<int8_t>{}, exponential_table(step),
                         Out<int8_t>{});
  }
  if (layer.input.type != Type::kInt16) fail_on_type(layer.input.type);
  expect_fixed_encoding(layer);
  return SMIDGE_KERNEL(
      "nn/softmax.h", softmax_int16, rows, count, In<int16_t>{}, to_multiplier(step / (10.0 / 65535), 15),
      interpolation_table(10.0F / 65535, INT16_MAX, [](float x) { return std::exp(x); }),
      interpolation_table(1.0F / 65535, INT16_MIN, [](float x) { return 1 / (1 + x); }), Out<int16_t>{});
}

}  // namespace smidge::lowering
