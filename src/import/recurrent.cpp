#include "import/recurrent.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace smidge::importing {
namespace {

// What keeps the layer from being one operator, or nothing.
std::string variant_of(Builder& builder, const RecurrentLayer& layer) {
  const auto is_zero = [&](const Value& value) { return builder.is_zero(value); };
  if (!is<Recurrent>(layer.op)) return "it is neither a GRU nor an LSTM";
  if (!layer.activations.empty()) return "its activations are not sigmoid and tanh";
  if (layer.resets_first) return "it resets its state before weighing it (linear_before_reset = 0)";
  if (layer.sum_limit) return "it clips its gates";
  if (!std::ranges::all_of(layer.peepholes, is_zero)) return "it has peepholes";
  if ((layer.hidden && !is_zero(*layer.hidden)) || (layer.cell && !is_zero(*layer.cell)))
    return "its state does not start as zeros";
  return layer.gives_cell ? "its last cell state is read" : "";
}

// Takes a layer through one step at a time, in plain operators.
class Unroller {
 public:
  Unroller(Builder& builder, const RecurrentLayer& layer, const Shape& state)
      : builder_(builder), layer_(layer), units_(state[1]) {
    const Value zeros = builder.expand(builder.constant(Type::kFloat32, {}, {0}), state);
    hidden_ = layer.hidden.value_or(zeros);
    cell_ = layer.cell.value_or(zeros);
  }

  // From [batch, channels] to [batch, units].
  Value step(const Value& row) {
    const Value from_input = builder_.dense(row, layer_.weights[0], layer_.weights[1], {});
    if (is<Gru>(layer_.op)) return hidden_ = gru(from_input);
    const Value sums = plus(from_input, from_state(hidden_, 0, is<Lstm>(layer_.op) ? Lstm::kGates : 1));
    return hidden_ = is<Lstm>(layer_.op) ? lstm(sums) : activate(kCandidate, sums);
  }

  [[nodiscard]] const Value& cell() const { return cell_; }

 private:
  enum Role : uint8_t { kGate, kCandidate, kCell };

  Value plus(const Value& a, const Value& b) { return builder_.arithmetic(Add{}, a, b); }
  Value times(const Value& a, const Value& b) { return builder_.arithmetic(Multiply{}, a, b); }
  Value gates(const Value& all, int axis, int first, int count = 1) {
    return builder_.slice(all, axis, first * units_, (first + count) * units_);
  }
  Value from_state(const Value& state, int first, int count) {
    return builder_.dense(state, gates(layer_.weights[2], 0, first, count), gates(layer_.weights[3], 0, first, count),
                          {});
  }

  Value activate(Role role, Value sum) {
    if (layer_.sum_limit && role != kCell)
      sum = builder_.elementwise(Clamp{{{-*layer_.sum_limit, *layer_.sum_limit}}}, sum);
    if (!layer_.activations.empty()) return layer_.activations[role](sum);
    return builder_.elementwise(role == kGate ? Operator(Sigmoid{}) : Tanh{}, sum);
  }

  Value gru(const Value& from_input) {
    const Value both = activate(kGate, plus(gates(from_input, 1, 0, 2), from_state(hidden_, 0, 2)));
    const Value reset = gates(both, 1, 1);
    const Value recalled =
        layer_.resets_first ? from_state(times(reset, hidden_), 2, 1) : times(reset, from_state(hidden_, 2, 1));
    const Value candidate = activate(kCandidate, plus(gates(from_input, 1, 2), recalled));
    return plus(candidate, times(gates(both, 1, 0), builder_.arithmetic(Subtract{}, hidden_, candidate)));
  }

  Value lstm(const Value& sums) {
    const auto gate = [&](int index, size_t peephole) {
      const Value sum = gates(sums, 1, index);
      return activate(kGate, layer_.peepholes.empty() ? sum : plus(sum, times(cell_, layer_.peepholes[peephole])));
    };
    const Value admit = gate(0, 0);
    const Value kept = times(gate(1, 1), cell_);
    const Value added = times(admit, activate(kCandidate, gates(sums, 1, 2)));
    const float limit = as<Lstm>(layer_.op)->cell_limit;
    cell_ = builder_.arithmetic(Add{{{{-limit, limit}}}}, kept, added);
    const Value show = gate(3, 2);
    return times(show, activate(kCell, cell_));
  }

  Builder& builder_;
  const RecurrentLayer& layer_;
  int units_;
  Value hidden_;
  Value cell_;
};

RecurrentResult unrolled(Builder& builder, const RecurrentLayer& layer, const Value& input, const Shape& state) {
  Unroller unroller(builder, layer, state);
  const int count = input.shape[0];
  std::vector<Value> steps(count);
  Value hidden;
  for (int step = 0; step < count; ++step) {
    const int time = layer.is_backward ? count - 1 - step : step;
    hidden = unroller.step(builder.squeeze(builder.slice(input, 0, time, time + 1), {0}));
    steps[time] = builder.unsqueeze(hidden, {0});
  }
  return {builder.concat(steps, 0), hidden, unroller.cell()};
}

}  // namespace

void check_unrolling(int64_t steps, int64_t nodes, const std::string& reason) {
  if (steps * nodes <= static_cast<int64_t>(kMostNodes)) return;
  fail(
      "it must be unrolled, because {}, and its {} steps would pass the limit of {} layers; export it for fewer steps, "
      "or use a standard GRU or LSTM (docs/importing.md)",
      reason, with_commas(steps), with_commas(kMostNodes));
}

RecurrentResult add_recurrent(Builder& builder, const RecurrentLayer& layer, const Value& input) {
  if (input.rank() != 3) fail("its input needs three axes, and is {}", to_string(input.shape));
  const int gates = is<Lstm>(layer.op) ? Lstm::kGates : (is<Gru>(layer.op) ? Gru::kGates : 1);
  const int units = layer.weights[2].shape.empty() ? 0 : layer.weights[2].shape.back();
  const std::array<Shape, 4> shapes = {
      {{gates * units, input.shape[2]}, {gates * units}, {gates * units, units}, {gates * units}}};
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!builder.is_constant(layer.weights[i])) fail("its weights and biases must be constants");
    if (layer.weights[i].shape != shapes[i])
      fail("it needs weights of {}, and has {}", to_string(shapes[i]), to_string(layer.weights[i].shape));
  }
  const Shape state = {input.shape[1], units};
  for (const std::optional<Value>& first : {layer.hidden, layer.cell}) {
    if (first && first->shape != state)
      fail("its state must be {}, and is {}", to_string(state), to_string(first->shape));
  }
  if (const std::string variant = variant_of(builder, layer); !variant.empty()) {
    if (!builder.is_real(input))
      fail("it cannot run in integers, because {}; import the float model, with --calibrate", variant);
    check_unrolling(input.shape[0], gates == 1 ? 6 : 16, variant);
    return unrolled(builder, layer, input, state);
  }
  const Value rows = layer.is_backward ? builder.reverse(input, 0) : input;
  std::vector<Value> sequences;
  for (int i = 0; i < input.shape[1]; ++i) {
    const Value sequence = builder.squeeze(builder.slice(rows, 1, i, i + 1), {1});
    sequences.push_back(builder.unsqueeze(builder.recurrent(layer.op, sequence, layer.weights), {1}));
  }
  const Value steps = builder.concat(sequences, 1);
  return {layer.is_backward ? builder.reverse(steps, 0) : steps,
          builder.squeeze(builder.slice(steps, 0, -1, input.shape[0]), {0})};
}

}  // namespace smidge::importing
