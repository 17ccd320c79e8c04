// The operators of a graph. Each names itself, and lists its settings in `fields` for the model file and for printing.
// Tensors are channels last, with no batch axis. Operands are listed in the order that a node holds them.
#pragma once

#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "base/array.h"
#include "graph/signal_operators.h"
#include "nn/curves.h"

namespace smidge {

// The real range that a result is held to: a fused ReLU is {0, highest}.
struct Limits {
  float low = std::numeric_limits<float>::lowest();
  float high = std::numeric_limits<float>::max();

  bool operator==(const Limits&) const = default;
  void fields(auto&& visit) { visit("low", low), visit("high", high); }
};

// How a kernel moves along one axis.
struct Slide {
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  [[nodiscard]] int extent() const { return (kernel - 1) * dilation + 1; }
  // Fails unless every setting is positive, or for padding zero, and far from overflowing.
  void check() const;
  // Pads so that there are ceil(input / stride) outputs, with any odd pixel after.
  void pad_to_same(int input);
  bool operator==(const Slide&) const = default;
};

// A kernel over [time, channels] uses y alone; one over [height, width, channels] uses both.
struct Windowed {
  Slide y;
  Slide x;
  Limits limits;

  void fields(auto&& visit) {
    visit("kernel_y", y.kernel), visit("stride_y", y.stride), visit("dilation_y", y.dilation);
    visit("pad_top", y.pad_before), visit("pad_bottom", y.pad_after);
    visit("kernel_x", x.kernel), visit("stride_x", x.stride), visit("dilation_x", x.dilation);
    visit("pad_left", x.pad_before), visit("pad_right", x.pad_after);
    limits.fields(visit);
  }
};

struct Limited {
  Limits limits;
  void fields(auto&& visit) { limits.fields(visit); }
};

struct Plain {
  void fields(auto&& /*visit*/) {}
};

// input [..., depth], weights [units, depth], bias [units]
struct Dense : Limited {
  static constexpr const char* kName = "dense";
};

// input, weights [filters, kernel_y, kernel_x, channels / groups], bias [filters]. Depthwise has a group a channel.
struct Conv : Windowed {
  static constexpr const char* kName = "conv";
  int groups = 1;
  void fields(auto&& visit) { Windowed::fields(visit), visit("groups", groups); }
};

struct MaxPool : Windowed {
  static constexpr const char* kName = "max_pool";
};

struct AveragePool : Windowed {
  static constexpr const char* kName = "average_pool";
};

// Removes the axes from `first` to `last`.
struct Reduced {
  int first = 0;
  int last = 0;
  void fields(auto&& visit) { visit("first", first), visit("last", last); }
};

struct Mean : Reduced {
  static constexpr const char* kName = "mean";
};

// Of all its input's values, times the gain.
struct RootMeanSquare {
  static constexpr const char* kName = "rms";
  float gain = 1;
  void fields(auto&& visit) { visit("gain", gain); }
};

// input, gain, offset, mean, variance: each [channels]. It exists only until training ends.
struct BatchNorm {
  static constexpr const char* kName = "batch_norm";
  float epsilon = 1e-5F;
  void fields(auto&& visit) { visit("epsilon", epsilon); }
};

// input, gain [channels], offset [channels]. Gain and offset are real numbers in an integer graph too.
struct Scale : Limited {
  static constexpr const char* kName = "scale";
};

// input [time, channels], gain [2 channels], offset [2 channels]. Like Scale, on every sample but the first, with each
// channel's change since the sample before as further channels. Those are held to +-reach, so that a high gain can
// show tremors that would otherwise vanish beside the signal's whole range.
struct Detail {
  static constexpr const char* kName = "detail";
  float reach = 1;
  void fields(auto&& visit) { visit("reach", reach); }
};

// It exists only until training ends.
struct Dropout {
  static constexpr const char* kName = "dropout";
  float rate = 0;
  void fields(auto&& visit) { visit("rate", rate); }
};

// a, b: broadcast as NumPy does
struct Broadcasting : Limited {};

struct Add : Broadcasting {
  static constexpr const char* kName = "add";
};

struct Subtract : Broadcasting {
  static constexpr const char* kName = "subtract";
};

struct Multiply : Broadcasting {
  static constexpr const char* kName = "multiply";
};

// a where that is not negative, and elsewhere a times the slope b.
struct Prelu : Broadcasting {
  static constexpr const char* kName = "prelu";
};

// ReLU, ReLU6 and their kin.
struct Clamp : Limited {
  static constexpr const char* kName = "clamp";
};

struct LeakyRelu {
  static constexpr const char* kName = "leaky_relu";
  float slope = 0.01F;  // below zero
  void fields(auto&& visit) { visit("slope", slope); }
};

// A function of one value. Its `function()`, from runtime/nn/curves.h, is all that it needs at every word length.
struct Curved : Plain {};

struct HardSwish : Curved {
  static constexpr const char* kName = "hard_swish";
  [[nodiscard]] nn::HardSwish function() const { return {}; }
};

struct Elu : Curved {
  static constexpr const char* kName = "elu";
  float alpha = 1;  // it tends to -alpha below zero
  void fields(auto&& visit) { visit("alpha", alpha); }
  [[nodiscard]] nn::Elu function() const { return {alpha}; }
};

struct Gelu : Curved {
  static constexpr const char* kName = "gelu";
  int uses_tanh = 0;
  void fields(auto&& visit) { visit("uses_tanh", uses_tanh); }
  [[nodiscard]] nn::Gelu function() const { return {uses_tanh != 0 ? 1.0F : 0.0F}; }
};

// The same real numbers, in the output's own type, scale and zero point.
struct Convert {
  static constexpr const char* kName = "convert";
  int halves_to_even = 0;  // from float, as ONNX rounds; otherwise away from zero
  void fields(auto&& visit) { visit("halves_to_even", halves_to_even); }
};

struct Sigmoid : Plain {
  static constexpr const char* kName = "sigmoid";
};

struct Tanh : Plain {
  static constexpr const char* kName = "tanh";
};

// Along the last axis.
struct Softmax {
  static constexpr const char* kName = "softmax";
  float beta = 1;
  void fields(auto&& visit) { visit("beta", beta); }
};

// The int32 index of the first largest value along the last axis.
struct Argmax : Plain {
  static constexpr const char* kName = "argmax";
};

struct Reshape {
  static constexpr const char* kName = "reshape";
  Shape shape;
  void fields(auto&& visit) { visit("shape", shape); }
};

// A slice, a transposition or a repetition: output[i, j, ...] = input[offset + i strides[0] + j strides[1] + ...].
struct Rearrange {
  static constexpr const char* kName = "rearrange";
  Shape shape;
  std::vector<int> strides;
  int offset = 0;
  void fields(auto&& visit) { visit("shape", shape), visit("strides", strides), visit("offset", offset); }
};

// Adds this many of a real value before and after each axis.
struct Pad {
  static constexpr const char* kName = "pad";
  std::vector<int> before;
  std::vector<int> after;
  float value = 0;
  void fields(auto&& visit) { visit("before", before), visit("after", after), visit("value", value); }
};

// a, b
struct Concat {
  static constexpr const char* kName = "concat";
  int axis = 0;
  void fields(auto&& visit) { visit("axis", axis); }
};

// input [time, channels]; the input's weights [gates * units, channels] and bias; the state's weights
// [gates * units, units] and bias. Those four are real numbers in an integer graph too. The state starts as zeros.
struct Recurrent {
  int every_step = 1;  // gives [time, units], or else only the last step as [1, units]
  void fields(auto&& visit) { visit("every_step", every_step); }
};

// Its gates are update, reset and candidate. The reset gate scales the state's part of the candidate, with its bias.
struct Gru : Recurrent {
  static constexpr const char* kName = "gru";
  static constexpr int kGates = 3;
};

// Its gates are input, forget, candidate and output.
struct Lstm : Recurrent {
  static constexpr const char* kName = "lstm";
  static constexpr int kGates = 4;
  float cell_limit = std::numeric_limits<float>::max();
  int feeds_output = 0;  // the next step sees the rounded int8 output, as in TensorFlow Lite
  void fields(auto&& visit) {
    Recurrent::fields(visit), visit("cell_limit", cell_limit), visit("feeds_output", feeds_output);
  }
};

using Operator = std::variant<Dense, Conv, MaxPool, AveragePool, Mean, BatchNorm, Scale, Detail, Dropout, Add, Subtract,
                              Multiply, Prelu, Clamp, LeakyRelu, HardSwish, Elu, Gelu, Convert, Sigmoid, Tanh, Softmax,
                              Argmax, Reshape, Rearrange, Pad, Concat, RootMeanSquare, Gru, Lstm, Fir, Biquads,
                              MovingMeans, MeanBank, Levels, Ratios, Fourier, LogBands, CosineTransform, Covariance>;

// The operator as its base or its own type T, or null if it is something else.
template <class T, class AnyOperator>
auto* as(AnyOperator& op) {
  using Result = std::conditional_t<std::is_const_v<AnyOperator>, const T, T>;
  return std::visit(
      []<class Held>(Held& held) -> Result* {
        if constexpr (std::is_base_of_v<T, Held>) return &held;
        return nullptr;
      },
      op);
}

template <class... Kinds>
bool is(const Operator& op) {
  return ((as<Kinds>(op) != nullptr) || ...);
}

// Each output value depends on the input value at the same place alone.
inline bool is_elementwise(const Operator& op) {
  return is<BatchNorm, Scale, Dropout, Clamp, LeakyRelu, Curved, Convert, Sigmoid, Tanh>(op);
}

// The output is encoded as the inputs are.
inline bool keeps_encoding(const Operator& op) {
  return is<MaxPool, AveragePool, Dropout, Reshape, Rearrange, Pad, Concat>(op);
}

// Its results lie within +-1, so an integer output has the one encoding that `fixed_encoding` gives.
inline bool has_fixed_range(const Operator& op) { return is<Sigmoid, Tanh, Softmax>(op); }

// It carries values from one row to the next in memory of its own.
inline bool has_state(const Operator& op) { return is<Recurrent, Biquads, MovingMeans>(op); }

// The limits of an operator that can take a ReLU into itself, or null.
Limits* limits_of(Operator& op);
inline const Limits* limits_of(const Operator& op) { return limits_of(const_cast<Operator&>(op)); }

std::string name_of(const Operator& op);

// One of each, with its default settings.
const std::vector<Operator>& all_operators();

// An operator's settings by name, leaving out those at their defaults.
struct Setting {
  std::string name;
  std::vector<double> values;
};
std::vector<Setting> settings_of(Operator op);
Operator make_operator(const std::string& name, const std::vector<Setting>& settings);

}  // namespace smidge
