// TensorFlow Lite's WHILE, which is how Keras writes a recurrent layer. Its counters are constants, so each pass
// through the body can be read in turn. If every pass is the same GRU or LSTM step, the loop becomes that operator;
// otherwise it is unrolled.
#include <algorithm>
#include <utility>

#include "import/match_cell.h"
#include "import/recurrent.h"
#include "import/tflite_loop_body.h"
#include "passes/passes.h"

namespace smidge::importing {
namespace {

using Values = std::vector<Value>;

// A pass as a graph of its own, from the states and a row of the sequence to the states and the lists' rows.
struct Trace {
  Graph step;
  std::vector<std::pair<size_t, int>> reads;  // the variable and axis of each row that it gathers
  int read_row = 0;
  std::vector<int> written_rows;

  [[nodiscard]] bool is_same_step(const Trace& other) const {
    const auto same = [](const Tensor& a, const Tensor& b) {
      return a.shape == b.shape && a.is_encoded_like(b) && a.data == b.data;
    };
    const auto same_node = [](const Node& a, const Node& b) {
      const auto same_setting = [](const Setting& x, const Setting& y) {
        return x.name == y.name && x.values == y.values;
      };
      return a.inputs == b.inputs && a.op.index() == b.op.index() &&
             std::ranges::equal(settings_of(a.op), settings_of(b.op), same_setting);
    };
    return reads == other.reads && step.outputs == other.step.outputs &&
           std::ranges::equal(step.tensors, other.step.tensors, same) &&
           std::ranges::equal(step.nodes, other.step.nodes, same_node);
  }
};

class Loop {
 public:
  explicit Loop(const TfliteNode& node)
      : node_(node), builder_(node.builder), name_(node.builder.name()), plan_(plan_loop(node)) {
    for (size_t i = 0; i < node.operands.size(); ++i) first_.push_back(node[i]);
  }

  Values read() {
    trace_all();
    const std::optional<MatchedCell> cell = fitting_cell();
    return cell ? as_operator(*cell) : unrolled();
  }

 private:
  // The variables in another builder: constants as they are, and unknowns for the rest.
  Values stand_ins(Builder& scratch) {
    Values variables(first_.size());
    const auto like = [&](size_t i) {
      const Tensor& held = builder_.tensor(first_[i]);
      return Tensor{held.type, first_[i].shape, held.scales, held.zero_point};
    };
    for (const size_t i : plan_.states) variables[i] = scratch.input(like(i));
    for (const size_t i : plan_.counters) variables[i] = scratch.constant(like(i).type, first_[i].shape, known_[i]);
    for (const LoopList& list : plan_.lists) variables[list.variable] = scratch.input(like(list.variable));
    for (const size_t i : plan_.fixed) {
      Tensor tensor = like(i);
      if (builder_.is_constant(first_[i])) tensor.data = from_doubles(tensor.type, known_[i]);
      node_.reader.file().spend(std::ssize(tensor.data) / 1024);
      variables[i] = builder_.is_constant(first_[i]) ? scratch.constant(tensor) : scratch.input(tensor);
      variables[i].steps = first_[i].steps;
    }
    return variables;
  }

  bool goes_on(Builder& scratch, const Values& variables) const {
    TfliteReader condition(node_.reader.file(), node_.op.options_as_While()->condition(), scratch, name_);
    return within("its condition, which must depend on counters alone", [&] {
      condition.start(variables);
      for (size_t i = 0; i < condition.count(); ++i) condition.read(i);
      if (condition.outputs().size() != 1) fail("it needs one result");
      return !scratch.is_zero(scratch.real_constant(condition.value(condition.outputs()[0])));
    });
  }

  // Reads the next pass, if there is one, and moves the counters on.
  std::optional<Trace> trace() {
    Builder scratch;
    Values variables = stand_ins(scratch);
    if (!goes_on(scratch, variables)) return std::nullopt;
    Trace traced;
    const auto gather_row = [&](TfliteReader& body, size_t position) {
      const tflite::Operator& op = body.op(position);
      const std::vector<int> operands = operands_of(body, position);
      const std::vector<int> results = TfliteReader::indices(op.outputs());
      const tflite::Gathering* options = op.options_as_Gather();
      if (body.kind_of(op) != "GATHER" || operands.size() != 2 || results.size() != 1 ||
          (options != nullptr && options->batch_axes() != 0))
        return false;
      const auto sequence =
          std::ranges::find_if(plan_.fixed, [&](size_t i) { return body.inputs()[i] == operands[0]; });
      const Value index = body.value(operands[1]);
      if (sequence == plan_.fixed.end() || index.rank() != 0) return false;
      const Value& whole = variables[*sequence];
      const int axis = Builder::axis_of(options != nullptr ? options->axis() : 0, whole.rank());
      const Value row = scratch.gather(whole, index, axis);
      traced.reads.emplace_back(*sequence, axis);
      traced.read_row = scratch.integers(index)[0];
      const Tensor held = scratch.tensor(row);
      body.define(results[0], scratch.input({held.type, row.shape, held.scales, held.zero_point}));
      return true;
    };
    LoopPass pass(node_, plan_, scratch, name_);
    pass.run(variables, gather_row);
    for (const size_t i : plan_.counters) {
      if (variables[i].shape != first_[i].shape) fail("one of its counters changes shape");
      known_[i] = scratch.numbers(variables[i]);
    }
    for (const size_t i : plan_.states) {
      if (variables[i].shape != first_[i].shape) fail("one of its states changes shape");
      scratch.output(variables[i]);
    }
    for (const LoopList& list : plan_.lists) {
      const auto [row, value] = pass.written(list, first_[list.variable].shape);
      traced.written_rows.push_back(row);
      scratch.output(value);
    }
    traced.step = scratch.finish();
    passes::remove_unused(traced.step);
    // Of the inputs after the states, only the row stays, unless the body reads the others some other way.
    const std::vector<int> uses = traced.step.use_counts();
    std::vector<TensorId>& inputs = traced.step.inputs;
    inputs.erase(std::remove_if(inputs.begin() + std::ssize(plan_.states), inputs.end() - std::ssize(traced.reads),
                                [&](TensorId id) { return uses[id] == 0; }),
                 inputs.end() - std::ssize(traced.reads));
    return traced;
  }

  void trace_all() {
    known_.resize(first_.size());
    for (const size_t i : plan_.counters) known_[i] = builder_.numbers(first_[i]);
    for (const size_t i : plan_.fixed) {
      if (builder_.is_constant(first_[i])) known_[i] = builder_.numbers(first_[i]);
    }
    written_rows_.resize(plan_.lists.size());
    for (std::optional<Trace> traced = trace(); traced; traced = trace()) {
      if (read_rows_.empty()) trace_ = *traced;
      repeats_ = repeats_ && traced->is_same_step(trace_);
      read_rows_.push_back(traced->read_row);
      for (size_t i = 0; i < plan_.lists.size(); ++i) written_rows_[i].push_back(traced->written_rows[i]);
      if (!repeats_) check_unrolling(std::ssize(read_rows_), std::ssize(trace_.step.nodes) + 1, "its steps differ");
    }
  }

  // The distance between rows that lie evenly, or 0.
  static int stride_of(const std::vector<int>& rows) {
    const int stride = rows.size() > 1 ? rows[1] - rows[0] : 1;
    const bool is_uneven =
        std::ranges::adjacent_find(rows, [&](int a, int b) { return b - a != stride; }) != rows.end();
    return is_uneven || std::ranges::min(rows) < 0 ? 0 : stride;
  }

  [[nodiscard]] bool is_read(size_t variable) const {
    return node_.reader.is_read(TfliteReader::indices(node_.op.outputs())[variable]);
  }

  // The cell that can stand for the whole loop. Otherwise `obstacle_` says why there is none.
  std::optional<MatchedCell> fitting_cell() {
    obstacle_ = "its body is not a GRU (with reset_after) or an LSTM, with sigmoid and tanh and in floats";
    if (!repeats_ || trace_.reads.size() != 1 || stride_of(read_rows_) == 0) return std::nullopt;
    std::optional<MatchedCell> cell = match_cell(trace_.step, plan_.states.size());
    if (!cell) return std::nullopt;
    obstacle_ = "its state does not start as zeros";
    for (const size_t state : {cell->hidden, cell->cell}) {
      if (!builder_.is_zero(first_[plan_.states[state]])) return std::nullopt;
    }
    obstacle_ = "more than its hidden state is read";
    for (size_t i = 0; i < cell->is_hidden.size(); ++i) {
      const size_t states = plan_.states.size();
      if (!cell->is_hidden[i] && is_read(i < states ? plan_.states[i] : plan_.lists[i - states].variable))
        return std::nullopt;
    }
    return cell;
  }

  // A list after the loop, given the row that each pass wrote.
  Value filled(size_t list, const std::function<Value(int step)>& row_of) {
    const Value& first = first_[plan_.lists[list].variable];
    std::vector<int> writers(first.shape[0], -1);
    for (int step = 0; step < std::ssize(read_rows_); ++step) writers[written_rows_[list][step]] = step;
    Values rows;
    for (int row = 0; row < first.shape[0]; ++row) {
      const Value value = writers[row] < 0 ? builder_.slice(first, 0, row, row + 1) : row_of(writers[row]);
      const Tensor& declared = node_.results[plan_.lists[list].variable];
      rows.push_back(declared.scales.size() == 1 ? builder_.convert(value, declared) : value);
    }
    return builder_.concat(rows, 0);
  }

  Values as_operator(const MatchedCell& cell) {
    builder_.begin(name_);
    const auto [variable, axis] = trace_.reads[0];
    const int count = static_cast<int>(read_rows_.size());
    const int stride = stride_of(read_rows_);
    const int end = read_rows_.back() + (stride > 0 ? 1 : -1);
    const Value rows = builder_.slice(first_[variable], axis, read_rows_[0], end < 0 ? -kToTheEnd : end, stride);
    std::vector<int> axes = in_order(rows.shape.size());
    std::rotate(axes.begin(), axes.begin() + axis, axes.begin() + axis + 1);
    Values weights;
    for (const Tensor& part : cell.weights) weights.push_back(builder_.constant(part));
    const Value steps =
        builder_.recurrent(cell.op, builder_.reshape(Builder::transpose(rows, axes), {count, -1}), weights);
    const auto step_as = [&](int step, size_t output) {
      return builder_.reshape(builder_.slice(steps, 0, step, step + 1),
                              trace_.step.tensors[trace_.step.outputs[output]].shape);
    };

    Values results(first_.size());
    for (const size_t i : plan_.fixed) results[i] = first_[i];
    for (const size_t i : plan_.counters)
      results[i] = builder_.constant(builder_.tensor(first_[i]).type, first_[i].shape, known_[i]);
    for (size_t i = 0; i < plan_.states.size(); ++i) {
      if (cell.is_hidden[i]) results[plan_.states[i]] = step_as(count - 1, i);
    }
    for (size_t i = 0; i < plan_.lists.size(); ++i) {
      const size_t output = plan_.states.size() + i;
      if (!cell.is_hidden[output]) continue;
      const Shape& shape = first_[plan_.lists[i].variable].shape;
      const int order = shape[0] == count ? stride_of(written_rows_[i]) : 0;
      results[plan_.lists[i].variable] = order == 0
                                             ? filled(i, [&](int step) { return step_as(step, output); })
                                             : builder_.reshape(order > 0 ? steps : builder_.reverse(steps, 0), shape);
    }
    return results;
  }

  Values unrolled() {
    if (read_rows_.empty()) return first_;
    check_unrolling(std::ssize(read_rows_), std::ssize(trace_.step.nodes) + 1, obstacle_);
    Values variables = first_;
    std::vector<Values> rows(plan_.lists.size());
    LoopPass pass(node_, plan_, builder_, name_);
    for (size_t step = 0; step < read_rows_.size(); ++step) {
      pass.run(variables);
      for (size_t i = 0; i < rows.size(); ++i)
        rows[i].push_back(pass.written(plan_.lists[i], first_[plan_.lists[i].variable].shape).second);
    }
    builder_.begin(name_);
    for (size_t i = 0; i < rows.size(); ++i)
      variables[plan_.lists[i].variable] = filled(i, [&](int step) { return rows[i][step]; });
    return variables;
  }

  const TfliteNode& node_;
  Builder& builder_;
  std::string name_;
  LoopPlan plan_;
  Values first_;                                // the variables before the first pass
  std::vector<std::vector<double>> known_;      // by variable: the present values of counters and fixed constants
  Trace trace_;                                 // of the first pass
  bool repeats_ = true;                         // every pass is the same step
  std::vector<int> read_rows_;                  // by pass
  std::vector<std::vector<int>> written_rows_;  // by list and pass
  std::string obstacle_;
};

}  // namespace

Values tflite_while(const TfliteNode& node) { return Loop(node).read(); }

}  // namespace smidge::importing
