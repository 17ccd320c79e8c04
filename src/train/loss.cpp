#include "train/loss.h"

#include <algorithm>
#include <cmath>

#include "data/angles.h"

namespace smidge::training {

Loss::Loss(const Dataset& dataset, const std::vector<Example>& examples, const TrainSettings& settings,
           int largest_batch)
    : task_(dataset.task),
      smoothing_(static_cast<float>(settings.label_smoothing)),
      class_weights_(dataset.labels.size(), 1),
      probabilities_(dataset.labels.size() * largest_batch) {
  const auto count = static_cast<double>(examples.size());
  if (task_ == Task::kRegression) {
    double mean = 0;
    double variance = 0;
    for (const Example& example : examples) mean += example.segment->target / count;
    for (const Example& example : examples) variance += std::pow(example.segment->target - mean, 2) / count;
    target_mean_ = static_cast<float>(mean);
    if (variance > 0) target_deviation_ = static_cast<float>(std::sqrt(variance));
  } else if (settings.balance_classes && !class_weights_.empty() && task_ != Task::kMultilabel) {
    std::vector<double> counts(class_weights_.size());
    for (const Example& example : examples) ++counts[example.segment->label];
    std::ranges::transform(counts, class_weights_.begin(), [&](double own) {
      return static_cast<float>(count / static_cast<double>(counts.size()) / std::max(own, 1.0));
    });
  }
}

void Loss::measure(const Port& output, std::span<const Example> batch, Tally& tally) {
  if (task_ == Task::kAnomaly) return mean_square(output, static_cast<int>(batch.size()), tally);
  if (task_ == Task::kAngle) return chord(output, batch, tally);
  task_ == Task::kRegression ? squared_error(output, batch, tally) : cross_entropy(output, batch, tally);
}

// The tally counts the loss against the true label alone; smoothing only shapes the gradient.
void Loss::cross_entropy(const Port& output, std::span<const Example> batch, Tally& tally) {
  const auto classes = static_cast<int>(output.size);
  fastest_array_math().softmax(static_cast<int>(batch.size()), classes, output.values, 1, probabilities_.data());
  const float floor = smoothing_ / static_cast<float>(classes);
  for (size_t i = 0; i < batch.size(); ++i) {
    const int label = batch[i].segment->label;
    const float weight = class_weights_[label];
    const float share = weight / static_cast<float>(batch.size());
    const float* probability = &probabilities_[i * classes];
    float* gradient = output.gradients + i * classes;
    for (int c = 0; c < classes; ++c) gradient[c] = share * (probability[c] - floor);
    gradient[label] -= share * (1 - smoothing_);
    tally.loss -= weight * std::log(probability[label] + 1e-30F);
    tally.weight += weight;
    tally.correct += std::max_element(probability, probability + classes) == probability + label ? 1 : 0;
  }
}

void Loss::squared_error(const Port& output, std::span<const Example> batch, Tally& tally) const {
  for (size_t i = 0; i < batch.size(); ++i) {
    const float error = output.values[i] - (batch[i].segment->target - target_mean_) / target_deviation_;
    output.gradients[i] = 2 * error / static_cast<float>(batch.size());
    tally.loss += error * error;
    tally.weight += 1;
  }
}

// The distance to the angle's point on the unit circle, so that 359 degrees lies next to 1. It is not squared, so that
// a few wrong labels do not pull the rest; only its tip is rounded.
void Loss::chord(const Port& output, std::span<const Example> batch, Tally& tally) {
  constexpr double kRounding = 0.02;
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::complex<double> miss =
        std::complex<double>(output.values[2 * i], output.values[2 * i + 1]) - unit_vector(batch[i].segment->target);
    const double distance = std::sqrt(std::norm(miss) + kRounding * kRounding);
    const std::complex<double> gradient = miss / (distance * static_cast<double>(batch.size()));
    output.gradients[2 * i] = static_cast<float>(gradient.real());
    output.gradients[2 * i + 1] = static_cast<float>(gradient.imag());
    tally.loss += distance - kRounding;
    tally.weight += 1;
  }
}

void Loss::mean_square(const Port& output, int batch, Tally& tally) {
  const size_t count = output.count(batch);
  for (size_t i = 0; i < count; ++i) output.gradients[i] = 2 * output.values[i] / static_cast<float>(count);
  tally.loss += fastest_array_math().sum_of_squares(count, output.values);
  tally.weight += static_cast<double>(count);
}

void Loss::restore_units(Graph& graph) const {
  if (task_ != Task::kRegression) return;
  const TensorId gain = graph.add_tensor(float_constant({1}, {&target_deviation_, 1}));
  const TensorId offset = graph.add_tensor(float_constant({1}, {&target_mean_, 1}));
  graph.outputs[0] = graph.add_node("units", Scale{}, {graph.outputs[0], gain, offset});
}

}  // namespace smidge::training
