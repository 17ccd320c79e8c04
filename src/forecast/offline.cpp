#include "forecast/offline.h"

#include <Eigen/Cholesky>

#include "base/parallel.h"
#include "base/random.h"

namespace smidge::forecast {
namespace {

// Each example is the label of the one before, as far as the learner can tell: it is due, and differs by that change.
void train_output(const Learner& learner, size_t index, std::vector<Example> examples, int epochs, State& state) {
  const learn::Forecaster forecaster = learner.view();
  const learn::Output& output = learner.outputs[index];
  const auto counts = [&](float value) {
    return static_cast<int32_t>(std::lround(std::clamp<double>(value / learner.steps[output.channel], -32767, 32767)));
  };
  State slot(forecaster.slot_words());
  learn::Waiting<int32_t>& waiting = learn::part_at<learn::Waiting>(slot.data());
  std::vector<learn::Scaler<int32_t>> inputs(forecaster.network.inputs);
  int32_t* head = &state[forecaster.head_at(static_cast<int32_t>(index))];
  int32_t change = 0;
  Random random(learner.seed + index);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    random.shuffle(examples);
    for (const Example& example : examples) {
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i].value = example.inputs[i];
      const int32_t reading = counts(example.reading);
      waiting.reading = reading - change;
      learn::forecast_one(forecaster.network, output, head, slot.data(), inputs.data(), 1, reading, true);
      waiting.due = 1;
      change = counts(example.label) - reading;
    }
  }
}

}  // namespace

Ridge::Ridge(std::span<const Example> examples, int inputs) : weights_(inputs + 1) {
  constexpr double kPenalty = 10;
  Eigen::MatrixXd products = kPenalty * Eigen::MatrixXd::Identity(inputs + 1, inputs + 1);
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(inputs + 1);
  Eigen::VectorXd row = Eigen::VectorXd::Ones(inputs + 1);
  for (const Example& example : examples) {
    for (int i = 0; i < inputs; ++i) row[i] = example.inputs[i] / double{learn::kUnit};
    products.selfadjointView<Eigen::Lower>().rankUpdate(row);
    sums += row * static_cast<double>(example.label - example.reading);
  }
  Eigen::Map<Eigen::VectorXd>(weights_.data(), inputs + 1) = products.ldlt().solve(sums);
}

float Ridge::forecast(const int16_t* inputs, float reading) const {
  double change = weights_.back();
  for (size_t i = 0; i + 1 < weights_.size(); ++i) change += weights_[i] * inputs[i] / learn::kUnit;
  return reading + static_cast<float>(change);
}

State train_on_host(const Learner& learner, const std::vector<std::vector<Example>>& examples, const State& scaled_by,
                    int epochs) {
  const learn::Forecaster forecaster = learner.view();
  State state = learner.start();
  state.resize(forecaster.learned_words());
  std::copy_n(scaled_by.begin(), forecaster.head_at(0), state.begin());
  take_in_turn(examples.size(), [&](size_t i) {
    train_output(learner, i, examples[i], epochs, state);
    // In its own street it has yet to beat "no change".
    learn::Head<int32_t>& head = head_of(forecaster, state, i);
    head.forecast = learn::kMissing;
    head.lead = learn::kDoubt;
    head.fresh_starts = 0;
  });
  return state;
}

}  // namespace smidge::forecast
