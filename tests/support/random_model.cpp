// Grows a graph by trial: a layer is drawn with little care, and kept if Smidge accepts it and its output varies.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "graph/encoding.h"
#include "graph/shapes.h"
#include "graph/streaming.h"
#include "support/graphs.h"

namespace smidge {
namespace {

class RandomModel : RandomLayers {
 public:
  explicit RandomModel(uint64_t seed) : RandomLayers(seed), is_stream_(one_in(4)), starts_real_(one_in(5)) {}

  Model make() {
    add_inputs();
    // These have tuned kernels, or make branches meet.
    const std::vector<Operator> common = {Conv{}, Conv{}, Conv{}, Dense{}, MaxPool{}, Add{}, Concat{}};
    for (const size_t count = random_.between(3, 5); graph_.nodes.size() < count;) {
      const Operator op = one_of(one_in(4) ? common : all_operators());
      for (int trial = 0; trial < 4 && !kept([&] { add_layer(op); }); ++trial) continue;
    }
    if (is_stream_) add_classifier();
    choose_outputs();
    if (starts_real_) make_integer();
    if (!is_stream_) return {graph_};
    const int window = graph_.input().shape[0];
    const int hop = std::min(window, random_.between(1, 5) * (one_in(4) ? 1 : total_stride(graph_)));
    return {graph_, Signal{.hop = hop, .labels = {"a", "b", "c"}}};
  }

 private:
  using Operands = std::vector<TensorId>;

  bool one_in(int count) { return random_.below(count) == 0; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[random_.below(choices.size())];
  }
  float real(double low, double high) { return static_cast<float>(random_.uniform(low, high)); }
  int axis() { return random_.between(0, std::max(static_cast<int>(in_.shape.size()) - 1, 0)); }
  TensorId reals(const Shape& shape, double deviation) {
    return graph_.add_tensor(float_constant(shape, normal_values(element_count(shape), random_, deviation)));
  }
  TensorId doubles(const Shape& shape, const std::vector<double>& values) {
    return graph_.add_tensor({Type::kFloat64, shape, {}, 0, to_bytes(values)});
  }

  void add_inputs() {
    Type type = one_of<Type>({Type::kInt8, Type::kInt8, Type::kInt8, Type::kInt16, Type::kInt16, Type::kInt32});
    if (is_stream_) type = one_in(4) ? Type::kInt32 : Type::kInt16;
    if (starts_real_) type = Type::kFloat32;
    const int channels = pick({1, 2, 3, 4, 4, 5, 6, 7, 8, 13, 16});
    Shape shape = {random_.between(1, 11), random_.between(1, 7), channels};
    if (is_stream_ || one_in(3)) shape = {random_.between(2, 40), channels};
    if (!is_stream_ && one_in(12)) shape = one_in(2) ? Shape{random_.between(1, 300)} : Shape{2, 3, 3, channels};
    do graph_.add_input(encoded(type, shape));
    while (!is_stream_ && one_in(6));
  }

  // An int32 activation spans what an int16 one does.
  Tensor encoded(Type type, const Shape& shape) {
    Tensor tensor = activation(type == Type::kUint8 ? Type::kInt8 : type, shape);
    if (type == Type::kUint8) tensor = {type, shape, tensor.scales, tensor.zero_point + 128};
    if (type == Type::kInt32) tensor.scales[0] /= 65536;
    return tensor;
  }

  bool kept(const std::function<void()>& add) {
    const Graph before = graph_;
    try {
      add();
      graph_.outputs = {graph_.nodes.back().output};
      check_graph(graph_);
      if (graph_.output().count() <= 1200 && work_in(graph_, graph_.nodes.back()) <= 40'000 && varies()) return true;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the draw does not suit the operator
    }
    graph_ = before;
    return false;
  }

  // A layer that is constant or saturated would hide a fault in those before it.
  bool varies() const {
    const Bytes results = run_cases(graph_, hard_cases(graph_));
    const std::vector<double> values = to_doubles(graph_.output().type, results);
    return std::set(values.begin(), values.end()).size() >= std::clamp<size_t>(values.size() / 8, 3, 12) &&
           !std::equal(results.begin() + graph_.output().bytes(), results.end(), results.begin());
  }

  void add_layer(Operator op) {
    const std::vector<TensorId> ids = graph_.activations();
    input_ = one_in(is_stream_ ? 8 : 3) ? one_of(ids) : ids.back();
    in_ = graph_.tensors[input_];
    if (in_.shape.empty() || (starts_real_ && is<Convert, Argmax>(op))) fail("no such layer");
    if (is<Dense, Conv>(op)) return add_filters(op);
    Operands operands = std::visit([&](auto& held) { return draw(held); }, op);
    operands.insert(operands.begin(), input_);
    if (operands.size() == 2 && is<Broadcasting, Concat>(op) && one_in(2)) std::swap(operands[0], operands[1]);
    Tensor& result = finish(op, operands);
    if (!starts_real_ && !keeps_encoding(op) && !is<SignalOperator, Argmax>(op)) encode_result(op, result);
    if (Limits* own = limits_of(graph_.nodes.back().op)) *own = limits(result);
  }

  void encode_result(const Operator& op, Tensor& result) {
    Type type = in_.type;
    if (is<Convert>(op) || one_in(8)) type = one_of<Type>({Type::kInt8, Type::kUint8, Type::kInt16, Type::kInt32});
    if (is<Clamp>(op) && one_in(2)) return;  // so that it can be fused
    result = encoded(type, result.shape);
    if (is<Recurrent>(op)) result.scales[0] /= 6;
    if (has_fixed_range(op)) result.encode_like(fixed_encoding(op, type));
  }

  void add_filters(Operator op) {
    Shape shape = {pick({1, 2, 3, 4, 5, 7, 8, 13, 16}), in_.channels()};
    if (Conv* conv = as<Conv>(op)) {
      draw(*conv, false);
      conv->groups = pick({1, 1, 1, 1, 2, in_.channels(), in_.channels(), in_.channels()});
      if (conv->groups > 1) shape[0] = conv->groups * pick({1, 1, 1, 2, 3});
      shape = {shape[0], conv->y.kernel, conv->x.kernel, in_.channels() / conv->groups};
    }
    add_filters(op, shape);
  }

  void add_filters(const Operator& op, const Shape& shape) {
    check_size(shape);
    if (in_.type != Type::kInt32) {
      add_weighted(op, input_, shape, true);
      return;
    }
    const auto count = static_cast<size_t>(element_count(shape));
    LongFilters filters;
    filters.add(normal_values(count, random_, std::sqrt(shape[0] / static_cast<double>(count))),
                normal_values(shape[0], random_, in_.scale() * 1e8), in_.scale());
    finish(op, {input_, graph_.add_tensor({Type::kInt32, shape, filters.scales, 0, to_bytes(filters.weights)}),
                graph_.add_tensor({Type::kInt64, {shape[0]}, {}, 0, to_bytes(filters.bias)})});
  }

  // Another activation of a shape that `suits`, or a constant of the given shape.
  TensorId partner(const std::function<bool(const Tensor&)>& suits, Tensor constant) {
    std::vector<TensorId> ids = graph_.activations();
    std::erase_if(ids, [&](TensorId id) { return !suits(graph_.tensors[id]); });
    if (ids.size() > 1) std::erase(ids, input_);
    if (ids[0] != input_ || one_in(3)) return one_of(ids);
    constant.data.resize(constant.bytes());
    constant.encode(normal_values(constant.count(), random_), constant.data);
    return graph_.add_tensor(std::move(constant));
  }

  // Each of these draws an operator's settings, and returns its operands after the first.
  template <class Op>
  Operands draw(Op& op) {
    if constexpr (std::is_base_of_v<Windowed, Op>) draw(op, true);
    if constexpr (std::is_base_of_v<Framed, Op>) draw_frames(op);
    if constexpr (std::is_base_of_v<Broadcasting, Op>) return {broadcast_partner()};
    if constexpr (std::is_base_of_v<Recurrent, Op>) return draw_cell(op, Op::kGates);
    if constexpr (std::is_base_of_v<MovingMeans, Op>) op.lengths = {pick({2, 3, 4, 8}), pick({1, 2, 4, 5})};
    return {};
  }

  void draw(Windowed& op, bool is_pooling) {
    op.y = slide(in_.shape[0], is_pooling);
    if (is_stream_ && !one_in(4)) op.y.pad_before = op.y.pad_after = 0;
    if (in_.shape.size() == 3) op.x = slide(in_.shape[1], is_pooling);
  }

  template <class Op>
  void draw_frames(Op& op) {
    op.frame = pick({3, 7, 8, 12, 16, 32, in_.shape[0]});
    op.hop = random_.between(1, op.frame);
    if constexpr (std::is_base_of_v<Spectral, Op>) op.taper = static_cast<Taper>(random_.below(3));
    if constexpr (std::is_same_v<LogBands, Op>) {
      op.spacing = static_cast<BandSpacing>(random_.below(5));
      op.count = random_.between(1, 4);
      op.low = real(0, 0.1);
      op.rate = 8000;
    }
  }

  TensorId broadcast_partner() {
    Shape shape = in_.shape;
    for (int& size : shape) size = one_in(2) ? 1 : size;
    const auto suits = [&](const Tensor& other) {
      return other.shape.size() == shape.size() &&
             std::ranges::equal(other.shape, in_.shape, [](int a, int b) { return a == b || a == 1 || b == 1; });
    };
    return partner(suits, encoded(in_.type, shape));
  }

  Operands draw_cell(Recurrent& op, int gates) {
    op.every_step = pick({0, 1, 1});
    const int units = random_.between(1, 5);
    const int rows = gates * units;
    return {reals({rows, in_.channels()}, 0.2), reals({rows}, 0.3), reals({rows, units}, 0.4), reals({rows}, 0.3)};
  }

  Operands draw(Concat& op) {
    op.axis = axis();
    const auto suits = [&](Tensor other) {
      if (other.shape.size() == in_.shape.size()) other.shape[op.axis] = in_.shape[op.axis];
      return other.shape == in_.shape && other.is_encoded_like(in_);
    };
    // A branch of its own, since few activations are encoded alike by chance.
    if (one_in(2) && size_of(in_.type) <= 2 && op.axis + 1 == std::ssize(in_.shape)) {
      Tensor& branch = add_weighted(Dense{}, input_, {pick({1, 3, 4}), in_.channels()}, false);
      branch.encode_like(in_);
    }
    Tensor constant = in_;
    constant.shape[op.axis] = random_.between(1, 3);
    return {partner(suits, constant)};
  }

  Operands draw(Mean& op) {
    std::tie(op.first, op.last) = std::minmax({axis(), axis()});
    return {};
  }
  Operands draw(LeakyRelu& op) {
    op.slope = real(-0.3, 0.6);
    return {};
  }
  Operands draw(Gelu& op) {
    op.uses_tanh = pick({0, 1});
    return {};
  }
  Operands draw(Softmax& op) {
    op.beta = real(0.2, 2);
    return {};
  }
  Operands draw(Scale& /*op*/) { return {reals({in_.channels()}, 1), reals({in_.channels()}, 1)}; }
  Operands draw(Detail& /*op*/) { return {reals({2 * in_.channels()}, 1), reals({2 * in_.channels()}, 1)}; }
  Operands draw(BatchNorm& /*op*/) {
    const Shape shape = {in_.channels()};
    return {reals(shape, 1), reals(shape, 1), reals(shape, 1),
            graph_.add_tensor(float_constant(shape, std::vector(shape[0], real(0.5, 2))))};
  }

  Operands draw(Reshape& op) {
    const int last = pick({in_.channels(), in_.count(), in_.count() / in_.shape[0], 2, 3});
    const int middle = pick({1, 2, 3});
    op.shape = one_in(2) ? Shape{in_.count() / last, last} : Shape{in_.count() / last / middle, middle, last};
    return {};
  }

  // Slices, reversals and a transposition at once.
  Operands draw(Rearrange& op) {
    op = {in_.shape, strides_of(in_.shape)};
    for (size_t i = 0; i < op.shape.size(); ++i) {
      if (one_in(2)) continue;
      const int first = random_.between(0, op.shape[i] - 1);
      const int step = pick({1, 1, 2, -1});
      op.offset += first * op.strides[i];
      op.strides[i] *= step;
      op.shape[i] = step < 0 ? first + 1 : divide_up(op.shape[i] - first, step);
    }
    const int one = axis();
    const int other = axis();
    std::swap(op.shape[one], op.shape[other]);
    std::swap(op.strides[one], op.strides[other]);
    return {};
  }

  Operands draw(Pad& op) {
    for (std::vector<int>* side : {&op.before, &op.after}) {
      for (size_t i = 0; i < in_.shape.size(); ++i) side->push_back(pick({0, 0, 1, 2}));
    }
    op.value = one_in(2) ? 0 : real(-1, 1);
    return {};
  }

  Operands draw(Fir& op) {
    op.stride = random_.between(1, 3);
    const std::vector<float> taps = normal_values(random_.between(1, 9), random_, 0.4);
    return {doubles({static_cast<int>(taps.size())}, {taps.begin(), taps.end()})};
  }
  Operands draw(Biquads& /*op*/) {
    std::vector<double> sections(one_in(2) ? 5 : 10);
    for (double& value : sections) value = random_.uniform(-0.9, 0.9);
    return {doubles({static_cast<int>(sections.size() / 5), 5}, sections)};
  }
  Operands draw(CosineTransform& op) {
    op.length = pick({in_.channels(), in_.channels(), 2, 3});
    op.kept = random_.between(1, op.length);
    return {};
  }

  void add_classifier() {
    const auto add = [&] {
      input_ = one_in(20) ? one_of(graph_.activations()) : graph_.nodes.back().output;
      input_ = graph_.add_node("flat", Reshape{{graph_.tensors[input_].count()}}, {input_});
      in_ = graph_.tensors[input_];
      add_filters(Dense{}, {3, in_.count()});
    };
    while (!kept(add)) continue;
  }

  // A stream has one. Otherwise they are all that nothing reads, and now and then another.
  void choose_outputs() {
    if (is_stream_) return;
    graph_.outputs.clear();
    const std::vector<int> uses = graph_.use_counts();
    for (const Node& node : graph_.nodes) {
      if (uses[node.output] == 0 || one_in(8)) graph_.outputs.push_back(node.output);
    }
  }

  void make_integer() {
    QuantizeSettings settings{one_of<Precision>({Precision::kInt8, Precision::kInt16, Precision::kInt32})};
    if (is_stream_ && settings.precision != Precision::kInt32)
      settings.input = {Type::kInt16, graph_.input().shape, {0x1p-14F}};
    settings.wide_outputs = one_in(2);
    graph_ = quantize_on_noise(graph_, settings).graph;
  }

  bool is_stream_;
  bool starts_real_;
  TensorId input_ = 0;  // of the layer that is being drawn
  Tensor in_;
};

}  // namespace

Model random_model(uint64_t seed) {
  if (seed % 40 != 1) return RandomModel(seed).make();
  // Chance would never draw the tiny networks that become straight-line code.
  Random random(seed);
  const Tensor samples{Type::kInt16, {random.between(1, 7), random.between(1, 3)}, {0x1p-14F}};
  const Graph real = float_network({"dense " + std::to_string(random.between(1, 15)) + " relu"}, samples.shape[0],
                                   samples.shape[1], random.between(1, 5), seed);
  return {quantize_on_noise(real, {.precision = Precision::kInt16, .input = samples, .for_unrolling = true}).graph};
}

}  // namespace smidge
