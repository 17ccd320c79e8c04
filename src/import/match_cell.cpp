// Every value of the graph is worked out as a formula: a sum of weighted products of two atoms, where an atom is 1, a
// value of an input, or the sigmoid or tanh of another formula. That form is the same for any order of operators, so
// the cell's equations can be read off it.
#include "import/match_cell.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "graph/shapes.h"
#include "passes/moves.h"

namespace smidge::importing {
namespace {

constexpr int kOne = 0;
using Term = std::pair<int, int>;  // two atoms, the lower first
using Formula = std::map<Term, double>;
using Formulas = std::vector<Formula>;

// Thrown where the graph turns out to be something else.
struct Mismatch {};

void expect(bool holds) {
  if (!holds) throw Mismatch{};
}

Term product(int a, int b) { return {std::min(a, b), std::max(a, b)}; }

struct Atom {
  enum class Kind : uint8_t { kConstant, kInput, kSigmoid, kTanh };
  Kind kind = Kind::kConstant;
  Formula argument;
};

class Algebra {
 public:
  explicit Algebra(const Graph& graph) : graph_(graph), atoms_(1), values_(graph.tensors.size()) {
    for (const TensorId id : graph.inputs) {
      first_atoms_.push_back(static_cast<int>(atoms_.size()));
      spend(graph.tensors[id].count());
      for (int i = 0; i < graph.tensors[id].count(); ++i) values_[id].push_back(new_atom({Atom::Kind::kInput}));
    }
    for (const Node& node : graph.nodes) {
      expect(graph.result(node).type == Type::kFloat32 &&
             (limits_of(node.op) == nullptr || *limits_of(node.op) == Limits{}));
      spend(graph.result(node).count());
      values_[node.output] = evaluate(node);
    }
  }

  [[nodiscard]] int first_atom(size_t input) const { return first_atoms_[input]; }
  [[nodiscard]] const Atom& atom(int index) const { return atoms_[index]; }

  const Formulas& value(TensorId id) {
    const Tensor& tensor = graph_.tensors[id];
    expect(tensor.type == Type::kFloat32);
    if (tensor.is_constant() && values_[id].empty()) {
      spend(tensor.count());
      for (const float number : tensor.values<float>()) values_[id].push_back({{{kOne, kOne}, number}});
    }
    return values_[id];
  }

 private:
  // Enough for a cell of 1 MB in int8, which is more than a microcontroller holds.
  void spend(int64_t terms) { expect((terms_ += terms) < 8'000'000); }

  Formula new_atom(Atom atom) {
    spend(std::ssize(atom.argument));
    atoms_.push_back(std::move(atom));
    return {{{kOne, static_cast<int>(atoms_.size()) - 1}, 1}};
  }

  void add(Formula& sum, const Formula& part, double factor) {
    spend(std::ssize(part));
    for (const auto& [term, weight] : part) sum[term] += factor * weight;
  }

  Formula multiply(const Formula& a, const Formula& b) {
    spend(std::ssize(a) * std::ssize(b));
    Formula result;
    for (const auto& [left, left_weight] : a) {
      for (const auto& [right, right_weight] : b) {
        std::array all = {left.first, left.second, right.first, right.second};
        std::ranges::sort(all);
        expect(all[1] == kOne);
        result[{all[2], all[3]}] += left_weight * right_weight;
      }
    }
    return result;
  }

  Formulas dense(const Node& node) {
    const Formulas& input = value(node.inputs[0]);
    const Formulas& biases = value(node.inputs[2]);
    expect(graph_.operand(node, 1).type == Type::kFloat32);
    const std::span<const float> weights = graph_.operand(node, 1).values<float>();
    const size_t depth = graph_.operand(node, 0).channels();
    Formulas sums;
    for (size_t row = 0; row < input.size(); row += depth) {
      for (size_t unit = 0; unit < biases.size(); ++unit) {
        Formula& sum = sums.emplace_back(biases[unit]);
        for (size_t i = 0; i < depth; ++i) add(sum, input[row + i], weights[unit * depth + i]);
      }
    }
    return sums;
  }

  Formulas evaluate(const Node& node) {
    if (is<Dense>(node.op)) return dense(node);
    const Shape& shape = graph_.result(node).shape;
    Formulas results(element_count(shape));
    for (int i = 0; i < std::ssize(results); ++i) {
      if (passes::only_moves(node.op)) {
        const passes::Place source = passes::source_of(graph_, node, i);
        add(results[i], value(source.tensor)[source.index], 1);
      } else if (is<Sigmoid, Tanh>(node.op)) {
        results[i] = new_atom({is<Tanh>(node.op) ? Atom::Kind::kTanh : Atom::Kind::kSigmoid, value(node.inputs[0])[i]});
      } else {
        expect(is<Add, Subtract, Multiply>(node.op));
        const auto operand = [&](size_t index) -> const Formula& {
          const std::vector<int> strides = broadcast_strides(graph_.operand(node, index).shape, shape.size());
          return value(node.inputs[index])[passes::strided_index(shape, strides, i)];
        };
        if (is<Multiply>(node.op)) {
          results[i] = multiply(operand(0), operand(1));
        } else {
          add(results[i], operand(0), 1);
          add(results[i], operand(1), is<Add>(node.op) ? 1 : -1);
        }
      }
    }
    return results;
  }

  const Graph& graph_;
  std::vector<Atom> atoms_;
  std::vector<int> first_atoms_;  // by input
  std::vector<Formulas> values_;  // by tensor
  int64_t terms_ = 0;
};

// Reads one cell's equations off the formulas, and collects its weights.
class Equations {
 public:
  Equations(const Graph& step, Algebra& algebra, size_t hidden, size_t cell)
      : step_(step),
        algebra_(algebra),
        hidden_(hidden),
        cell_(cell),
        gates_(hidden == cell ? Gru::kGates : Lstm::kGates),
        units_(step.tensors[step.inputs[hidden]].count()),
        inputs_(step.tensors[step.inputs.back()].count()) {
    expect(step.tensors[step.inputs[cell]].count() == units_ && int64_t{units_} * (units_ + inputs_) < 2'000'000);
    const int rows = gates_ * units_;
    for (const Shape& shape : {Shape{rows, inputs_}, Shape{rows}, Shape{rows, units_}, Shape{rows}})
      weights_.push_back(float_constant(shape, std::vector<float>(element_count(shape))));
  }

  MatchedCell read() {
    const Formulas& hidden = algebra_.value(step_.outputs[hidden_]);
    const Formulas& cell = algebra_.value(step_.outputs[cell_]);
    expect(std::ssize(hidden) == units_ && std::ssize(cell) == units_);
    for (int unit = 0; unit < units_; ++unit) {
      if (hidden_ == cell_) {
        read_gru(unit, hidden[unit]);
      } else {
        read_lstm(unit, hidden[unit], cell[unit]);
      }
    }
    MatchedCell matched{hidden_ == cell_ ? Operator(Gru{}) : Lstm{}, weights_, hidden_, cell_};
    for (const TensorId id : step_.outputs) matched.is_hidden.push_back(algebra_.value(id) == hidden);
    return matched;
  }

 private:
  using Kind = Atom::Kind;

  // The first atom of this kind in the formula, other than `but`; or kOne.
  [[nodiscard]] int find(const Formula& formula, Kind kind, int but = kOne) const {
    for (const auto& [term, weight] : formula) {
      for (const int atom : {term.first, term.second}) {
        if (atom != but && algebra_.atom(atom).kind == kind) return atom;
      }
    }
    return kOne;
  }

  // The argument of `atom` must be Wx + b + scaler (Uh + c). Without a scaler, c is left as 0.
  void read_gate(int gate, int unit, int atom, double sign = 1, int scaler = kOne) {
    expect(atom != kOne);
    const int row = gate * units_ + unit;
    for (const auto& [term, weight] : algebra_.atom(atom).argument) {
      const auto put = [&, number = sign * weight](size_t operand, int index) {
        edit_as<float>(weights_[operand].data)[index] = static_cast<float>(number);
      };
      const int input = term.second - algebra_.first_atom(step_.inputs.size() - 1);
      const int state = (scaler == kOne ? term.second : term.first) - algebra_.first_atom(hidden_);
      if (term == Term{kOne, kOne}) {
        put(1, row);
      } else if (term.first == kOne && input >= 0 && input < inputs_) {
        put(0, row * inputs_ + input);
      } else if (term == Term{kOne, scaler}) {
        put(3, row);
      } else {
        expect(state >= 0 && state < units_ && term == product(scaler, algebra_.first_atom(hidden_) + state));
        put(2, row * units_ + state);
      }
    }
  }

  // h = z h + (1 - z) n, or the same with 1 - z, which is the sigmoid of the opposite sum, for z.
  void read_gru(int unit, const Formula& next) {
    const int old = algebra_.first_atom(hidden_) + unit;
    const int update = find(next, Kind::kSigmoid);
    const int candidate = find(next, Kind::kTanh);
    const auto blend = [&](int from, int to) {
      return Formula{{{kOne, from}, 1}, {product(update, from), -1}, {product(update, to), 1}};
    };
    const bool keeps = next == blend(candidate, old);
    expect(keeps || next == blend(old, candidate));
    const int reset = find(algebra_.atom(candidate).argument, Kind::kSigmoid);
    read_gate(0, unit, update, keeps ? 1 : -1);
    read_gate(1, unit, reset);
    read_gate(2, unit, candidate, 1, reset);
  }

  // c = f c + i g, and h = o tanh(c).
  void read_lstm(int unit, const Formula& hidden, const Formula& cell) {
    const int old = algebra_.first_atom(cell_) + unit;
    int keep = find(cell, Kind::kSigmoid);
    int admit = find(cell, Kind::kSigmoid, keep);
    if (!cell.contains(product(keep, old))) std::swap(keep, admit);
    const int candidate = find(cell, Kind::kTanh);
    const int show = find(hidden, Kind::kSigmoid);
    const int squashed = find(hidden, Kind::kTanh);
    expect(cell == Formula{{product(keep, old), 1}, {product(admit, candidate), 1}} &&
           hidden == Formula{{product(show, squashed), 1}} && algebra_.atom(squashed).argument == cell);
    int gate = 0;
    for (const int atom : {admit, keep, candidate, show}) read_gate(gate++, unit, atom);
  }

  const Graph& step_;
  Algebra& algebra_;
  size_t hidden_;
  size_t cell_;
  int gates_;
  int units_;
  int inputs_;
  std::vector<Tensor> weights_;
};

}  // namespace

std::optional<MatchedCell> match_cell(const Graph& step, size_t states) try {
  const std::vector<int> uses = step.use_counts();
  std::vector<size_t> read;
  for (size_t i = 0; i < states; ++i) {
    if (uses[step.inputs[i]] > 0) read.push_back(i);
  }
  expect((read.size() == 1 || read.size() == 2) && step.inputs.size() == states + 1 && uses[step.inputs.back()] > 0);
  Algebra algebra(step);
  try {
    return Equations(step, algebra, read.front(), read.back()).read();
  } catch (const Mismatch&) {
    return Equations(step, algebra, read.back(), read.front()).read();
  }
} catch (const Mismatch&) {
  return std::nullopt;
}

}  // namespace smidge::importing
