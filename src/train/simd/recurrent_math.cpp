#include "train/recurrent_math.h"

#include <initializer_list>

#include "base/lanes.h"

namespace smidge::training::SMIDGE_ISA {
namespace {

using simd::SMIDGE_ISA::for_each_block;
using simd::SMIDGE_ISA::kWidest;
using simd::SMIDGE_ISA::Lanes;

// 1 / (1 + 2^octaves). The fraction of an octave goes through a polynomial, and the rest straight into the exponent.
template <class L>
typename L::Floats share_below(typename L::Floats octaves) {
  using Floats = typename L::Floats;
  using Ints = typename L::Ints;
  // Exactly 1 at 0 and 2 at 1, so that the pieces join, and within 4e-6 between.
  const auto power = [](Floats f) {
    return (1 + 0.69303212F * f) + f * f * ((0.24137976F + 0.05203237F * f) + f * f * 0.01355575F);
  };
  octaves = L::clamp(octaves, -60, 60);
  const Ints exponent = __builtin_convertvector(octaves + 127, Ints);
  const Floats fraction = octaves - __builtin_convertvector(exponent - 127, Floats);
  return 1 / (1 + power(fraction) * reinterpret_cast<Floats>(exponent << 23));
}

constexpr float kOctavesInE = 1.44269504F;

template <class L>
typename L::Floats sigmoid(typename L::Floats x) {
  return share_below<L>(x * -kOctavesInE);
}

template <class L>
typename L::Floats tanh(typename L::Floats x) {
  return 2 * share_below<L>(x * (-2 * kOctavesInE)) - 1;
}

// A vector of units in one row of the batch.
template <class L>
struct Place {
  int row;
  int first;
  ptrdiff_t units;
  int left;

  [[nodiscard]] auto get(const Rows& rows, int gate = 0) const { return L::load(rows[row] + first + gate * units); }
  void put(const Rows& rows, typename L::Floats values) const { put(rows, 0, values); }
  void put(const Rows& rows, int gate, typename L::Floats values) const {
    L::store(rows[row] + first + gate * units, values, left);
  }

  void put_hidden(const GateStep& step, typename L::Floats values) const {
    put(step.hidden, values);
    if (step.output.first != nullptr) put(step.output, values);
  }
  [[nodiscard]] auto hidden_gradient(const GateStep& step) const {
    return step.output.first != nullptr ? get(step.hidden_gradients) + get(step.output) : get(step.hidden_gradients);
  }
};

// Whole vectors go along each row, as they lie in memory, and need no test at each store.
template <class Work>
void for_each_place(int rows, int units, Work work) {
  const int whole = units / kWidest * kWidest;
  for (int row = 0; row < rows; ++row) {
    for (int first = 0; first < whole; first += kWidest) work(Place<Lanes<kWidest>>{row, first, units, kWidest});
  }
  for_each_block(units - whole, [&]<class L>(L, int, int left) {
    for (int row = 0; row < rows; ++row) work(Place<L>{row, whole, units, left});
  });
}

// Calls work(step, place), with a copy of the step that the stores are known not to touch.
template <class Work>
[[gnu::flatten]] void for_each_place(const GateStep& given, Work work) {
  const GateStep step = given;
  for_each_place(step.rows, step.units, [&](const auto& at) { work(step, at); });
}

[[gnu::flatten]] void copy(int rows, int count, Rows from, Rows to) {
  for_each_place(rows, count, [=](const auto& at) { at.put(to, at.get(from)); });
}

// Each cell takes two passes, since one sigmoid that waits for another is more than a processor can look past.
void gru(const GateStep& given) {
  for_each_place(given, []<class L>(const GateStep& step, const Place<L>& at) {
    for (const int gate : {0, 1})
      at.put(step.gates, gate, sigmoid<L>(at.get(step.sums, gate) + at.get(step.gates, gate)));
  });
  for_each_place(given, []<class L>(const GateStep& step, const Place<L>& at) {
    const auto candidate = tanh<L>(at.get(step.sums, 2) + at.get(step.gates, 1) * at.get(step.gates, 2));
    at.put_hidden(step, candidate + at.get(step.gates, 0) * (at.get(step.before) - candidate));
    at.put(step.gates, 3, candidate);
  });
}

void gru_backward(const GateStep& given) {
  for_each_place(given, [](const GateStep& step, const auto& at) {
    const auto update = at.get(step.gates, 0);
    const auto reset = at.get(step.gates, 1);
    const auto candidate = at.get(step.gates, 3);
    const auto gradient = at.hidden_gradient(step);
    const auto of_candidate = gradient * (1 - update) * (1 - candidate * candidate);
    const auto of_update = gradient * (at.get(step.before) - candidate) * update * (1 - update);
    const auto of_reset = of_candidate * at.get(step.gates, 2) * reset * (1 - reset);
    for (const Rows& sums : {step.sums, step.state_sums}) {
      at.put(sums, 0, of_update);
      at.put(sums, 1, of_reset);
    }
    at.put(step.sums, 2, of_candidate);
    at.put(step.state_sums, 2, of_candidate * reset);
    at.put(step.hidden_gradients, gradient * update);
  });
}

void lstm(const GateStep& given) {
  for_each_place(given, []<class L>(const GateStep& step, const Place<L>& at) {
    const auto admit = sigmoid<L>(at.get(step.gates, 0));
    const auto keep = sigmoid<L>(at.get(step.gates, 1));
    const auto candidate = tanh<L>(at.get(step.gates, 2));
    const auto show = sigmoid<L>(at.get(step.gates, 3));
    at.put(step.cells, keep * at.get(step.before) + admit * candidate);
    at.put(step.gates, 0, admit);
    at.put(step.gates, 1, keep);
    at.put(step.gates, 2, candidate);
    at.put(step.gates, 3, show);
  });
  for_each_place(given, []<class L>(const GateStep& step, const Place<L>& at) {
    at.put_hidden(step, at.get(step.gates, 3) * tanh<L>(at.get(step.cells)));
  });
}

void lstm_backward(const GateStep& given) {
  for_each_place(given, []<class L>(const GateStep& step, const Place<L>& at) {
    const auto admit = at.get(step.gates, 0);
    const auto keep = at.get(step.gates, 1);
    const auto candidate = at.get(step.gates, 2);
    const auto show = at.get(step.gates, 3);
    const auto squashed = tanh<L>(at.get(step.cells));
    const auto gradient = at.hidden_gradient(step);
    const auto of_cell = at.get(step.cell_gradients) + gradient * show * (1 - squashed * squashed);
    at.put(step.sums, 0, of_cell * (candidate * (admit - admit * admit)));
    at.put(step.sums, 1, of_cell * (at.get(step.before) * (keep - keep * keep)));
    at.put(step.sums, 2, of_cell * (admit * (1 - candidate * candidate)));
    at.put(step.sums, 3, squashed * (gradient * (show - show * show)));
    at.put(step.cell_gradients, of_cell * keep);
  });
}

}  // namespace

const RecurrentMath& recurrent_math() {
  static constexpr RecurrentMath kMath = {copy, gru, gru_backward, lstm, lstm_backward};
  return kMath;
}

}  // namespace smidge::training::SMIDGE_ISA
