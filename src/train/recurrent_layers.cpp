// Training passes of GRU and LSTM, by backpropagation through the whole window.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "graph/padded_input.h"
#include "train/layer.h"
#include "train/recurrent_math.h"

namespace smidge::training {
namespace {

// Ports hold [batch, time, values]. The layer's own arrays are [time, batch, values], so that a step is one block, and
// all that a step adds to the gradients is done while that block is in the first cache.
//
// What a step reads is joined into one row, {1, input, hidden state, 1}, and the biases and weights into one matrix in
// the same order. So a bias is a weight like any other, and an LSTM's sums are a single product.
class RecurrentLayer : public Layer {
 public:
  explicit RecurrentLayer(const Wiring& wiring)
      : Layer(wiring),
        is_gru_(is<Gru>(wiring.node.op)),
        steps_(wiring.graph.operand(wiring.node, 0).shape[0]),
        kept_steps_(wiring.graph.result(wiring.node).shape[0]),
        inputs_(wiring.graph.operand(wiring.node, 0).channels()),
        units_(wiring.graph.result(wiring.node).channels()),
        width_(static_cast<int>(wiring.operands[2].size)),
        largest_batch_(wiring.largest_batch),
        parameters_{wiring.operands[2], wiring.operands[1], wiring.operands[3], wiring.operands[4]} {
    const int64_t rows = int64_t{steps_ + 1} * largest_batch_;
    if (rows * (row_size_ + kept_size_ + units_) > int64_t{1} << 29)
      fail("training it would need over 2 GB; use a smaller batch, window or layer");
    joined_ = Floats(rows * row_size_);
    std::ranges::fill(joined_.span(), 1.0F);
    for (int row = 0; row < largest_batch_; ++row) std::fill_n(hidden_at(0)[row], units_, 0.0F);
    gates_ = Floats(rows * kept_size_);
    cells_ = Floats(is_gru_ ? 0 : rows * units_);
    // An LSTM's two biases are added up in the last row. A GRU keeps the sums of its input and its state apart.
    const size_t sums = static_cast<size_t>(largest_batch_) * width_;
    if (is_gru_) parts_.push_back({0, 1 + inputs_, Floats(sums)});
    const int first = is_gru_ ? 1 + inputs_ : 1;
    parts_.push_back({first, row_size_ - first, Floats(sums)});
  }

  void forward(int batch, bool /*learning*/) override {
    float* next = weights_.data();
    for (const Port& port : parameters_) next = std::copy_n(port.values, port.size, next);
    if (!is_gru_) math_.add_into(width_, weights_.data(), next - width_);
    for (int time = 0; time < steps_; ++time) {
      const Rows joined = block(joined_, time, row_size_);
      gate_math_.copy(batch, inputs_, {x_.values + time * inputs_, x_.size}, {joined.first + 1, joined.stride});
      const GateStep step = step_at(time, batch, y_.values);
      for (const Part& part : parts_) {
        // Those with the state go straight to their last place, so that the wait for memory passes during the product.
        const bool has_state = &part == &parts_.back();
        multiply_({.a = joined.first + part.first,
                   .a_rows = joined_rows_.data(),
                   .a_columns = columns_.data(),
                   .b = &weights_[gate_rows_[part.first]],
                   .b_stride = width_,
                   .c = has_state ? step.gates.first : part.sums.data(),
                   .c_rows = has_state ? kept_rows_.data() : gate_rows_.data(),
                   .rows = batch,
                   .depth = part.count,
                   .columns = width_});
      }
      (is_gru_ ? gate_math_.gru : gate_math_.lstm)(step);
    }
  }

  void backward(int batch) override {
    for (const Source* source : {&input_, &state_})
      math_.transpose(source->count, width_, source->weights, source->by_gate.data());
    std::ranges::fill(hidden_gradients_.span(), 0.0F);
    std::ranges::fill(cell_gradients_.span(), 0.0F);
    for (int time = steps_ - 1; time >= 0; --time) {
      (is_gru_ ? gate_math_.gru_backward : gate_math_.lstm_backward)(step_at(time, batch, y_.gradients));
      learn(time, batch);
      if (x_.gradients != nullptr) pass_back(parts_.front(), batch, input_, x_.gradients + time * inputs_, false);
      if (time > 0) pass_back(parts_.back(), batch, state_, hidden_gradients_.data(), is_gru_);
    }
    if (!is_gru_) std::copy_n(&weight_gradients_[gate_rows_[row_size_ - 1]], width_, weight_gradients_.data());
    const float* next = weight_gradients_.data();
    for (const Port& port : parameters_) {
      std::copy_n(next, port.size, port.gradients);
      next += port.size;
    }
  }

 private:
  // A stretch of the joined row, and the sums that it gives. Going back, they become their gradients.
  struct Part {
    int first;
    int count;
    Floats sums;
  };

  // The input or the state, as gradients go back to it.
  struct Source {
    int count;
    const float* weights;   // [count, width]
    Floats by_gate;         // transposed
    std::vector<int> rows;  // where each example's gradients start
  };

  [[nodiscard]] Source source_at(int first, int count, size_t stride) const {
    return {count, &weights_[gate_rows_[first]], Floats(static_cast<size_t>(count) * width_),
            multiples(largest_batch_, static_cast<int>(stride))};
  }

  [[nodiscard]] Rows block(const Floats& array, int time, size_t size) const {
    return {array.size() == 0 ? nullptr : &array[size * time * largest_batch_], size};
  }
  // Before the step; the first is all zeros.
  [[nodiscard]] Rows hidden_at(int time) const {
    const Rows joined = block(joined_, time, row_size_);
    return {joined.first + 1 + inputs_, joined.stride};
  }

  [[nodiscard]] GateStep step_at(int time, int batch, float* output) const {
    const int kept = time - (steps_ - kept_steps_);
    return {.rows = batch,
            .units = units_,
            .sums = block(parts_.front().sums, 0, width_),
            .state_sums = block(parts_.back().sums, 0, width_),
            .gates = block(gates_, time, kept_size_),
            .before = is_gru_ ? hidden_at(time) : block(cells_, time, units_),
            .cells = block(cells_, time + 1, units_),
            .hidden = hidden_at(time + 1),
            .output = {kept >= 0 ? output + kept * units_ : nullptr, y_.size},
            .hidden_gradients = block(hidden_gradients_, 0, units_),
            .cell_gradients = block(cell_gradients_, 0, units_)};
  }

  void learn(int time, int batch) const {
    const float* joined = block(joined_, time, row_size_).first;
    for (const Part& part : parts_) {
      multiply_({.a = joined + part.first,
                 .a_rows = columns_.data(),
                 .a_columns = joined_rows_.data(),
                 .b = part.sums.data(),
                 .b_stride = width_,
                 .c = &weight_gradients_[gate_rows_[part.first]],
                 .c_rows = gate_rows_.data(),
                 .rows = part.count,
                 .depth = batch,
                 .columns = width_,
                 .resumes = time < steps_ - 1});
    }
  }

  void pass_back(const Part& part, int batch, const Source& source, float* to, bool adds) const {
    multiply_({.a = part.sums.data(),
               .a_rows = gate_rows_.data(),
               .a_columns = columns_.data(),
               .b = source.by_gate.data(),
               .b_stride = source.count,
               .c = to,
               .c_rows = source.rows.data(),
               .rows = batch,
               .depth = width_,
               .columns = source.count,
               .resumes = adds});
  }

  void (*multiply_)(const Product&) = fastest_product_math().multiply;
  const RecurrentMath& gate_math_ = fastest_recurrent_math();
  bool is_gru_;
  int steps_;
  int kept_steps_;
  int inputs_;
  int units_;
  int width_;  // of all the gates
  int largest_batch_;
  int row_size_ = inputs_ + units_ + 2;
  int kept_size_ = kKeptGates * units_;
  std::array<Port, 4> parameters_;  // in the joined order
  std::vector<int> columns_ = multiples(std::max(width_, row_size_), 1);
  std::vector<int> joined_rows_ = multiples(largest_batch_, row_size_);
  std::vector<int> gate_rows_ = multiples(std::max(largest_batch_, row_size_), width_);
  std::vector<int> kept_rows_ = multiples(largest_batch_, kept_size_);
  Floats weights_{static_cast<size_t>(row_size_) * width_};
  Floats weight_gradients_{weights_.size()};
  Source input_ = source_at(1, inputs_, x_.size);
  Source state_ = source_at(1 + inputs_, units_, units_);
  std::vector<Part> parts_;
  Floats hidden_gradients_{static_cast<size_t>(largest_batch_) * units_};
  Floats cell_gradients_{hidden_gradients_.size()};
  Floats joined_;
  Floats gates_;
  Floats cells_;
};

}  // namespace

std::unique_ptr<Layer> make_recurrent_layer(const Wiring& wiring) {
  return is<Recurrent>(wiring.node.op) ? std::make_unique<RecurrentLayer>(wiring) : nullptr;
}

}  // namespace smidge::training
