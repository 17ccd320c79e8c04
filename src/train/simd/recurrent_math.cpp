#include "train/recurrent_math.h"

#include <initializer_list>

#include "base/lanes.h"

namespace smidge::training::SMIDGE_ISA {
namespace {

// 2^f is a polynomial for |f| up to a half, and the whole octaves go straight into the exponent.
template <class L>
typename L::Floats sigmoid(typename L::Floats x) {
  using Floats = typename L::Floats;
  using Ints = typename L::Ints;
  const Floats octaves = L::clamp(x * -1.44269504F, -60, 60);
  const Ints exponent = __builtin_convertvector(octaves + 127.5F, Ints);
  const Floats r = (octaves - __builtin_convertvector(exponent - 127, Floats)) * 0.693147181F;
  const Floats series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120)))));
  return 1 / (1 + series * reinterpret_cast<Floats>(exponent << 23));
}

template <class L>
typename L::Floats tanh(typename L::Floats x) {
  return 2 * sigmoid<L>(2 * x) - 1;
}

// A vector of units in one row of the batch.
template <class Vectors>
struct Place {
  using L = Vectors;
  int unit;  // offset in a [rows, units] array
  int gate;  // of the first gate, in a [rows, gates, units] one
  int units;
  int left;

  [[nodiscard]] auto get(const float* array) const { return L::load(array + unit); }
  [[nodiscard]] auto get(const float* array, int which) const { return L::load(array + gate + which * units); }
  void put(float* array, typename L::Floats values) const { L::store(array + unit, values, left); }
  void put(float* array, int which, typename L::Floats values) const {
    L::store(array + gate + which * units, values, left);
  }
};

template <class Work>
void for_each_place(const GateStep& step, int gates, Work work) {
  const int rows = step.rows;
  const int units = step.units;
  simd::SMIDGE_ISA::for_each_block(units, [&]<class L>(L, int first, int left) {
    for (int row = 0; row < rows; ++row) work(Place<L>{row * units + first, row * gates * units + first, units, left});
  });
}

void gru(const GateStep& given) {
  const GateStep step = given;  // a copy, which the stores are known not to touch
  for_each_place(step, 3, [&]<class L>(const Place<L>& at) {
    const auto update = sigmoid<L>(at.get(step.gates, 0) + at.get(step.state_sums, 0));
    const auto reset = sigmoid<L>(at.get(step.gates, 1) + at.get(step.state_sums, 1));
    const auto candidate = tanh<L>(at.get(step.gates, 2) + reset * at.get(step.state_sums, 2));
    at.put(step.gates, 0, update);
    at.put(step.gates, 1, reset);
    at.put(step.gates, 2, candidate);
    at.put(step.hidden, candidate + update * (at.get(step.before) - candidate));
  });
}

void gru_backward(const GateStep& given) {
  const GateStep step = given;
  for_each_place(step, 3, [&](const auto& at) {
    const auto update = at.get(step.gates, 0);
    const auto reset = at.get(step.gates, 1);
    const auto candidate = at.get(step.gates, 2);
    const auto gradient = at.get(step.hidden_gradients);
    const auto of_candidate = gradient * (1 - update) * (1 - candidate * candidate);
    const auto of_update = gradient * (at.get(step.before) - candidate) * update * (1 - update);
    const auto of_reset = of_candidate * at.get(step.state_sums, 2) * reset * (1 - reset);
    for (float* sums : {step.gates, step.state_sums}) {
      at.put(sums, 0, of_update);
      at.put(sums, 1, of_reset);
    }
    at.put(step.gates, 2, of_candidate);
    at.put(step.state_sums, 2, of_candidate * reset);
    at.put(step.hidden_gradients, gradient * update);
  });
}

void lstm(const GateStep& given) {
  const GateStep step = given;
  for_each_place(step, 4, [&]<class L>(const Place<L>& at) {
    const auto admit = sigmoid<L>(at.get(step.gates, 0));
    const auto keep = sigmoid<L>(at.get(step.gates, 1));
    const auto candidate = tanh<L>(at.get(step.gates, 2));
    const auto show = sigmoid<L>(at.get(step.gates, 3));
    const auto cell = keep * at.get(step.before) + admit * candidate;
    at.put(step.gates, 0, admit);
    at.put(step.gates, 1, keep);
    at.put(step.gates, 2, candidate);
    at.put(step.gates, 3, show);
    at.put(step.cells, cell);
    at.put(step.hidden, show * tanh<L>(cell));
  });
}

void lstm_backward(const GateStep& given) {
  const GateStep step = given;
  for_each_place(step, 4, [&]<class L>(const Place<L>& at) {
    const auto admit = at.get(step.gates, 0);
    const auto keep = at.get(step.gates, 1);
    const auto candidate = at.get(step.gates, 2);
    const auto show = at.get(step.gates, 3);
    const auto squashed = tanh<L>(at.get(step.cells));
    const auto gradient = at.get(step.hidden_gradients);
    const auto of_cell = at.get(step.cell_gradients) + gradient * show * (1 - squashed * squashed);
    at.put(step.gates, 0, of_cell * candidate * admit * (1 - admit));
    at.put(step.gates, 1, of_cell * at.get(step.before) * keep * (1 - keep));
    at.put(step.gates, 2, of_cell * admit * (1 - candidate * candidate));
    at.put(step.gates, 3, gradient * squashed * show * (1 - show));
    at.put(step.cell_gradients, of_cell * keep);
    at.put(step.hidden_gradients, typename L::Floats{});
  });
}

}  // namespace

const RecurrentMath& recurrent_math() {
  static constexpr RecurrentMath kMath = {gru, gru_backward, lstm, lstm_backward};
  return kMath;
}

}  // namespace smidge::training::SMIDGE_ISA
