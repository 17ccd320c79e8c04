// Training passes of GRU and LSTM, by backpropagation through the whole window.
#include <algorithm>

#include "base/error.h"
#include "graph/padded_input.h"
#include "train/layer.h"
#include "train/recurrent_math.h"

namespace smidge::training {
namespace {

// Ports hold [batch, time, values]. The layer's own arrays are [time, batch, values], so that a step is one block, and
// all that a step adds to the gradients is done while that block is in the first cache.
class RecurrentLayer : public Layer {
 public:
  explicit RecurrentLayer(const Wiring& wiring)
      : Layer(wiring),
        is_gru_(is<Gru>(wiring.node.op)),
        steps_(wiring.graph.operand(wiring.node, 0).shape[0]),
        kept_steps_(wiring.graph.result(wiring.node).shape[0]),
        units_(wiring.graph.result(wiring.node).channels()),
        width_(static_cast<int>(wiring.operands[2].size)),
        largest_batch_(wiring.largest_batch),
        from_input_(wiring.operands[1], wiring.operands[2], multiples(largest_batch_, static_cast<int>(x_.size))),
        from_state_(wiring.operands[3], wiring.operands[4], multiples(largest_batch_, units_)) {
    const int64_t rows = int64_t{steps_ + 1} * largest_batch_;
    if (rows * width_ > int64_t{1} << 28)
      fail("training it would need over 2 GB; use a smaller batch, window or layer");
    gates_ = Floats(rows * width_);
    state_sums_ = Floats(is_gru_ ? rows * width_ : 0);
    hidden_ = Floats(rows * units_);
    cells_ = Floats(is_gru_ ? 0 : rows * units_);
    gate_rows_ = multiples(std::max({largest_batch_, units_, from_input_.count}), width_);
  }

  void forward(int batch, bool /*learning*/) override {
    // An LSTM's two biases are one, which the input's product adds.
    std::copy_n(from_input_.bias.values, width_, sums_.data());
    if (!is_gru_) math_.add_into(width_, from_state_.bias.values, sums_.data());
    for (int time = 0; time < steps_; ++time) {
      const GateStep step = step_at(time, batch);
      project(from_input_, input_at(x_.values, time), batch, sums_.data(), step.gates);
      project(from_state_, hidden_at(time), batch, is_gru_ ? from_state_.bias.values : nullptr, step.state_sums);
      (is_gru_ ? gate_math_.gru : gate_math_.lstm)(step);
      for (int row = 0; row < batch && is_kept(time); ++row)
        std::copy_n(step.hidden + row * units_, units_, output_at(y_.values, time, row));
    }
  }

  void backward(int batch) override {
    for (Projection* part : {&from_input_, &from_state_}) {
      math_.transpose(part->count, width_, part->weights.values, part->by_gate.data());
      std::fill_n(part->weights.gradients, part->weights.size, 0.0F);
      std::fill_n(part->bias.gradients, width_, 0.0F);
    }
    std::ranges::fill(hidden_gradients_.span(), 0.0F);
    std::ranges::fill(cell_gradients_.span(), 0.0F);
    for (int time = steps_ - 1; time >= 0; --time) {
      const GateStep step = step_at(time, batch);
      for (int row = 0; row < batch && is_kept(time); ++row)
        math_.add_into(units_, output_at(y_.gradients, time, row), step.hidden_gradients + row * units_);
      (is_gru_ ? gate_math_.gru_backward : gate_math_.lstm_backward)(step);
      learn(from_input_, input_at(x_.values, time), batch, step.gates);
      learn(from_state_, hidden_at(time), batch, step.state_sums);
      if (x_.gradients != nullptr) pass_back(from_input_, step.gates, batch, input_at(x_.gradients, time), false);
      pass_back(from_state_, step.state_sums, batch, step.hidden_gradients, true);
    }
  }

 private:
  // The weights and bias that take the input, or the state, to the gates.
  struct Projection {
    Projection(const Port& own_weights, const Port& own_bias, std::vector<int> own_rows)
        : weights(own_weights), bias(own_bias), rows(std::move(own_rows)) {}

    Port weights;  // [count, width]
    Port bias;
    std::vector<int> rows;  // where each example's values start
    int count = static_cast<int>(weights.size / bias.size);
    std::vector<int> columns = multiples(count, 1);
    Floats by_gate{weights.size};
  };

  [[nodiscard]] bool is_kept(int time) const { return time >= steps_ - kept_steps_; }
  [[nodiscard]] float* input_at(float* port, int time) const { return port + time * from_input_.count; }
  [[nodiscard]] float* output_at(float* port, int time, int row) const {
    return port + y_.count(row) + (time - steps_ + kept_steps_) * units_;
  }
  [[nodiscard]] float* block(const Floats& array, int time, int size) const {
    return array.size() == 0 ? nullptr : &array[static_cast<size_t>(time) * largest_batch_ * size];
  }
  // Before the step; the first is all zeros.
  [[nodiscard]] float* hidden_at(int time) const { return block(hidden_, time, units_); }

  [[nodiscard]] GateStep step_at(int time, int batch) const {
    return {batch,
            units_,
            block(gates_, time, width_),
            block(is_gru_ ? state_sums_ : gates_, time, width_),
            block(is_gru_ ? hidden_ : cells_, time, units_),
            block(cells_, time + 1, units_),
            hidden_at(time + 1),
            hidden_gradients_.data(),
            cell_gradients_.data()};
  }

  // Without a bias it adds to the sums.
  void project(const Projection& part, const float* values, int batch, const float* bias, float* sums) const {
    multiply_({values, part.rows.data(), part.columns.data(), part.weights.values, width_, sums, gate_rows_.data(),
               batch, part.count, width_, bias, kUnlimited, true});
  }

  void learn(const Projection& part, const float* values, int batch, const float* gradients) const {
    multiply_({values,
               part.columns.data(),
               part.rows.data(),
               gradients,
               width_,
               part.weights.gradients,
               gate_rows_.data(),
               part.count,
               batch,
               width_,
               nullptr,
               {},
               true});
    math_.sum_rows(batch, width_, gradients, sums_.data());
    math_.add_into(width_, sums_.data(), part.bias.gradients);
  }

  void pass_back(const Projection& part, const float* gradients, int batch, float* to, bool adds) const {
    multiply_({gradients,
               gate_rows_.data(),
               gate_columns_.data(),
               part.by_gate.data(),
               part.count,
               to,
               part.rows.data(),
               batch,
               width_,
               part.count,
               nullptr,
               {},
               adds});
  }

  void (*multiply_)(const Product&) = fastest_product_math().multiply;
  const RecurrentMath& gate_math_ = fastest_recurrent_math();
  bool is_gru_;
  int steps_;
  int kept_steps_;
  int units_;
  int width_;  // of all the gates
  int largest_batch_;
  Projection from_input_;
  Projection from_state_;
  std::vector<int> gate_rows_;
  std::vector<int> gate_columns_ = multiples(width_, 1);
  Floats sums_{static_cast<size_t>(width_)};
  Floats hidden_gradients_{static_cast<size_t>(largest_batch_) * units_};
  Floats cell_gradients_{hidden_gradients_.size()};
  Floats gates_;
  Floats state_sums_;
  Floats hidden_;
  Floats cells_;
};

}  // namespace

std::unique_ptr<Layer> make_recurrent_layer(const Wiring& wiring) {
  return is<Recurrent>(wiring.node.op) ? std::make_unique<RecurrentLayer>(wiring) : nullptr;
}

}  // namespace smidge::training
