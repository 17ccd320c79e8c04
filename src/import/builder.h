// What the importers share: tensor operations as other frameworks state them, mapped onto Smidge's operators.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace smidge::importing {

// A tensor as the source model sees it. Reshaping and transposing only change this description; values move when an
// operator needs them in another order, so a channels-first model runs channels last from end to end.
struct Value {
  TensorId id = -1;
  Shape shape;
  std::vector<int> order;  // its axes as they lie in memory, outermost first
  bool as_real = false;    // it is stored as integers, and the model means their real values
  // For constants: the scales of integer weights by channel, or of the integers that a float constant was made from.
  std::vector<float> steps;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
};

// Operators on constants alone are worked out at once, so shape arithmetic leaves nothing behind.
class Builder {
 public:
  // The nodes that follow get this name. Those that compute new values get the encoding of `result`, if given.
  void begin(std::string name, std::optional<Tensor> result = std::nullopt);

  [[nodiscard]] const std::string& name() const { return name_; }

  Value input(Tensor tensor);
  Value constant(Tensor tensor);
  Value constant(Type type, Shape shape, const std::vector<double>& values);
  void output(const Value& value);
  Graph finish();

  [[nodiscard]] const Tensor& tensor(const Value& value) const { return graph_.tensors[value.id]; }
  [[nodiscard]] bool is_constant(const Value& value) const { return tensor(value).is_constant(); }
  [[nodiscard]] bool is_real(const Value& value) const { return value.as_real || is_float(tensor(value).type); }
  // Of a constant, as stored. Integers are held to +-2^30, which still means "to the end".
  std::vector<double> numbers(const Value& value);
  std::vector<int> integers(const Value& value);
  // A constant as the float32 values that it stands for. Scales by channel run along its first axis.
  Value real_constant(const Value& value);
  bool is_zero(const Value& value);
  // Gives a graph input the scale and zero point that the model states only later.
  void describe_input(const Value& value, float scale, int zero_point);

  // A size of -1 takes what is left.
  Value reshape(const Value& value, Shape shape);
  static Value transpose(Value value, const std::vector<int>& axes);
  // With no axes named, all those of size 1 go.
  Value squeeze(const Value& value, const std::vector<int>& axes);
  Value unsqueeze(const Value& value, const std::vector<int>& axes);
  // As Python's begin:end:step.
  Value slice(const Value& value, int axis, int begin, int end, int step = 1);
  Value reverse(const Value& value, int axis);
  std::vector<Value> split(const Value& value, int axis, const std::vector<int>& sizes);
  Value gather(const Value& value, const Value& indices, int axis);
  Value expand(const Value& value, const Shape& shape);
  Value tile(Value value, const std::vector<int>& repeats);
  Value pad(const Value& value, const std::vector<int>& before, const std::vector<int>& after, float fill);
  Value concat(const std::vector<Value>& values, int axis);

  Value elementwise(const Operator& op, const Value& value);
  Value convert(const Value& value, Tensor encoding, bool halves_to_even = false);
  Value arithmetic(const Operator& op, const Value& a, const Value& b);
  Value linear(const Value& value, double gain, double offset, const Limits& limits = {});
  Value divide(const Value& a, const Value& b);
  Value softmax(const Value& value, int axis, float beta);
  Value argmax(const Value& value, int axis, Type type);
  enum class Reducing : uint8_t { kMean, kMax };
  Value reduce(Reducing kind, const Value& value, const std::vector<int>& axes, bool keep_axes);

  // For shape arithmetic. Folding takes two constants, and gives the first one's type.
  Value shape_of(const Value& value, Type type);
  Value fold(const Value& a, const Value& b, double (*operation)(double, double));
  Value product_of(const Value& list, bool as_list);
  Value cast(const Value& value, Type type);

  // Along the last axis, with weights [units, depth].
  Value dense(const Value& value, const Value& weights, const std::optional<Value>& bias, const Limits& limits);
  // Over [batch, height, width, channels], with weights as Conv has them.
  Value window(Operator op, const Value& value, const std::optional<Value>& weights = {},
               const std::optional<Value>& bias = {});
  // A Gru or Lstm over [time, channels], with its four real constants.
  Value recurrent(const Operator& op, const Value& sequence, const std::vector<Value>& weights);

  // Counts a negative axis from the end, and fails if there is no such axis.
  static int axis_of(int axis, int rank);

 private:
  TensorId add(Operator op, std::vector<TensorId> operands, const std::optional<Tensor>& encoding = std::nullopt);
  // Works out the new nodes that read only constants, and returns `id`.
  TensorId folded(TensorId id);
  void count_constant(int64_t bytes);
  TensorId compute(Operator op, std::vector<TensorId> operands);
  // The values in this order of axes and this shape, as they are stored, or as the model means them.
  TensorId stored(const Value& value, const std::vector<int>& order, const Shape& shape);
  TensorId meant(const Value& value, const std::vector<int>& order, const Shape& shape);
  TensorId meant(const Value& value);
  std::vector<TensorId> weights_and_bias(const Value& input, const Value& weights, const Shape& shape,
                                         const std::optional<Value>& bias);

  Graph graph_;
  std::string name_;
  std::optional<Tensor> result_;
  int64_t constant_bytes_ = 0;
  size_t settled_nodes_ = 0;
};

std::vector<int> in_order(size_t count);

// items[order[0]], items[order[1]] and so on.
std::vector<int> permuted(const std::vector<int>& items, const std::vector<int>& order);

}  // namespace smidge::importing
