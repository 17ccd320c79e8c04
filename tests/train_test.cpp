#include <cmath>
#include <numeric>

#include "support/graphs.h"
#include "support/testing.h"
#include "train/architecture.h"
#include "train/baseline.h"
#include "train/loss.h"
#include "train/network.h"

namespace smidge {
namespace {

using Layers = std::vector<std::string>;

// Each list starts with a layer that learns, so that the gradient passed back by the rest is checked too.
class Gradients : public testing::TestWithParam<Layers> {};

TEST_P(Gradients, MatchFiniteDifferences) {
  constexpr int kBatch = 5;
  Random random(1);
  Random dropout(2);
  training::Network network(float_network(GetParam(), 11, 3), kBatch, dropout);
  std::ranges::copy(normal_values(network.input().count(kBatch), random), network.input().values);
  const std::span<float> parameters = network.parameters().span();
  for (float& value : parameters) value += static_cast<float>(0.1 * random.uniform());
  const std::vector<float> direction = normal_values(network.output().count(kBatch), random);
  const std::vector<float> start(parameters.begin(), parameters.end());
  const auto loss_with = [&](size_t index, float change) {
    std::ranges::copy(start, parameters.begin());
    parameters[index] += change;
    dropout = Random(2);
    network.forward(kBatch, true);
    return std::inner_product(direction.begin(), direction.end(), network.output().values, 0.0);
  };
  loss_with(0, 0);
  std::ranges::copy(direction, network.output().gradients);
  network.backward(kBatch);

  const size_t fixed = 2 * network.to_graph().result(network.to_graph().nodes[0]).channels();  // the input's scaling
  int checked = 0;
  for (size_t i = fixed; i < parameters.size(); i += 1 + parameters.size() / 400) {
    const double gradient = network.gradients()[i];
    double least_error = 1e9;
    // A step may cross a ReLU's corner on one side, and a small one drowns in rounding, so one of several must agree.
    for (const float step : {1e-2F, 2e-3F, 3e-4F}) {
      for (const auto& [from, to] : {std::pair(-step, step), std::pair(0.0F, step), std::pair(-step, 0.0F)}) {
        least_error = std::min(least_error, std::abs((loss_with(i, to) - loss_with(i, from)) / (to - from) - gradient));
      }
    }
    ASSERT_LT(least_error, 3e-3 + 3e-3 * std::abs(gradient)) << "parameter " << i << " has gradient " << gradient;
    checked += std::abs(gradient) > 0.03 ? 1 : 0;
  }
  EXPECT_GT(checked, 10);
}

TEST_P(Gradients, ComeWithTheSameOutputsAsTheReferenceKernels) {
  Random random(1);
  training::Network network(float_network(GetParam(), 11, 3), 1, random);
  for (float& value : network.parameters().span()) value += static_cast<float>(0.1 * random.uniform());
  const std::vector<float> input = normal_values(33, random);
  std::ranges::copy(input, network.input().values);
  network.forward(1, false);
  const Graph graph = network.to_graph();
  EXPECT_THAT(std::vector(network.output().values, network.output().values + 3),
              testing::Pointwise(testing::FloatNear(1e-4F), Executor(graph).run_real(input)));
}

INSTANTIATE_TEST_SUITE_P(
    EachLayer, Gradients,
    testing::Values(Layers{"conv 2 1", "gru 5", "gru 19"}, Layers{"conv 3 2", "lstm 17", "batchnorm", "lstm 4", "mean"},
                    Layers{"dense 70", "dense 19", "dense 40"}, Layers{"detail", "conv 5 3", "conv 17 3 stride=2 same"},
                    Layers{"conv 4 1", "conv 6 1", "conv 3 2 dilation=3"},
                    Layers{"conv 3 2x2 same", "conv 9 3x2 stride=2x1 dilation=1x2 same"},
                    Layers{"conv 19 2", "depthwise 3 stride=2 same relu"}, Layers{"conv 3 2x2", "depthwise 2x2"},
                    Layers{"conv 5 2 relu", "maxpool 3 stride=2 same"},
                    Layers{"conv 8 2x2 same relu", "maxpool 2x2", "conv 4 2x1 relu", "maxpool 2x1"},
                    Layers{"conv 4 2x2", "avgpool 3x2 stride=2 same", "mean"},
                    Layers{"conv 21 3 batchnorm relu", "dense 4 batchnorm"}, Layers{"dense 9", "dropout 0.3"},
                    Layers{"conv 4 1", "conv 4 3 same relu", "conv 4 3 same", "add 2 relu", "add 3"},
                    Layers{"dense 6 sigmoid", "dense 6 tanh", "relu6"}, Layers{"conv 5 3 softmax"}));

// Classes differ in pitch alone, so a window's mean and spread tell nothing. The target is the pitch.
Dataset tones(Task task, const std::vector<int>& counts, uint64_t seed = 1) {
  Random random(seed);
  Dataset dataset{.task = task};
  for (int label = 0; label < std::ssize(counts); ++label) {
    if (task == Task::kClassification) dataset.labels.push_back(std::to_string(label));
    for (int i = 0; i < counts[label]; ++i) {
      const double pitch = 0.5 + 0.5 * label + random.uniform(0, 0.3);
      std::vector<float> samples = normal_values(96, random, 0.1);
      for (size_t t = 0; t < samples.size(); ++t)
        samples[t] += static_cast<float>(std::sin(pitch * static_cast<double>(t)));
      dataset.segments.push_back({dataset.recordings.size(), 0, samples.size(), task == Task::kRegression ? 0 : label,
                                  static_cast<float>(1000 + 100 * pitch)});
      dataset.recordings.push_back({.channels = 1, .samples = samples});
    }
  }
  return dataset;
}

constexpr Framing kFraming{32, 16};

Trained train_on(const Dataset& dataset, const TrainSettings& settings, const Segments& validation = {}) {
  const Graph graph = float_network({"conv 8 5 batchnorm relu", "mean", "dropout 0.05"}, 32, 1,
                                    std::max<int>(static_cast<int>(dataset.labels.size()), 1), settings.seed);
  return train(graph, dataset, dataset.segments, validation, kFraming, settings);
}

Scores score_on(const Graph& graph, const Dataset& dataset) {
  const std::vector<Example> examples = cut_windows(dataset, dataset.segments, kFraming);
  return score(dataset.task, predict(graph, examples), examples);
}

TEST(Training, LearnsWhatTheBaselineCannotUnderEverySchedule) {
  const Dataset known = tones(Task::kClassification, {20, 20, 20});
  const Dataset unknown = tones(Task::kClassification, {10, 10, 10}, 2);
  for (const RateSchedule schedule : {RateSchedule::kCosine, RateSchedule::kConstant, RateSchedule::kPlateau}) {
    EXPECT_GT(
        score_on(train_on(known, {.epochs = 40, .learning_rate = 0.02, .schedule = schedule}).graph, unknown).accuracy,
        0.95)
        << name_of(schedule);
  }
  EXPECT_LT(score_baseline(known, cut_windows(known, known.segments, kFraming),
                           cut_windows(unknown, unknown.segments, kFraming), 32)
                .accuracy,
            0.6);
}

TEST(Training, RegressesInTheTargetsOwnUnits) {
  const Scores scores =
      score_on(train_on(tones(Task::kRegression, {20, 20, 20}), {.epochs = 60, .learning_rate = 0.02}).graph,
               tones(Task::kRegression, {10, 10, 10}, 2));
  EXPECT_LT(scores.rmse, scores.deviation / 5);
}

TEST(Training, TheSameSeedGivesTheSameBytes) {
  const Dataset dataset = tones(Task::kClassification, {8, 8});
  const auto bytes = [&](uint64_t seed) {
    return serialize_model({train_on(dataset, {.epochs = 3, .seed = seed}).graph});
  };
  EXPECT_EQ(bytes(5), bytes(5));
  EXPECT_NE(bytes(5), bytes(6));
}

TEST(Training, StopsEarlyAndKeepsTheBestEpoch) {
  const Dataset dataset = tones(Task::kClassification, {10, 10});
  Segments mislabelled = dataset.segments;
  for (Segment& segment : mislabelled) segment.label = 1 - segment.label;
  const Trained trained =
      train_on(dataset, {.epochs = 100, .learning_rate = 0.02, .patience = 4, .refit = false}, mislabelled);
  EXPECT_EQ(trained.epochs.size(), trained.best_epoch + 4);
  EXPECT_LT(score_on(trained.graph, dataset).accuracy, 0.9);
}

TEST(Training, NamesTheSettingWhenItDiverges) {
  EXPECT_THAT(error_of([] {
                train_on(tones(Task::kRegression, {10, 10}), {.learning_rate = 1000, .weight_decay = 10});
              }),
              HasSubstr("learning_rate"));
}

TEST(Losses, HaveTheGradientsOfTheirValuesAndWeighRareClasses) {
  for (const Task task : {Task::kClassification, Task::kRegression}) {
    const Dataset dataset = tones(task, {3, 1});
    const std::vector<Example> batch = cut_windows(dataset, dataset.segments, {96, 1});
    training::Loss loss(dataset, batch, {.label_smoothing = 0}, 4);
    const size_t width = task == Task::kRegression ? 1 : 2;
    const training::Floats outputs(4 * width);
    const training::Floats gradients(4 * width);
    const auto value = [&](size_t index, float output) {
      training::Tally tally;
      outputs[index] = output;
      loss.measure({outputs.data(), gradients.data(), width}, batch, tally);
      return tally.loss / tally.weight;
    };
    for (size_t i = 0; i < outputs.size(); ++i) {
      const double slope = (value(i, 0.01F) - value(i, -0.01F)) / 0.02;
      value(i, 0);
      EXPECT_NEAR(gradients[i], slope, 1e-3);
    }
    if (task == Task::kClassification) {
      EXPECT_FLOAT_EQ(gradients[7], 3 * gradients[0]);
    }
  }
}

TEST(Architecture, ABadLayerIsNamedWithItsFix) {
  const auto error = [](const Layers& layers) { return error_of([&] { float_network(layers, 10, 2); }); };
  EXPECT_THAT(error({"dense 4", "dnse 4"}), AllOf(HasSubstr("layer 2"), HasSubstr("did you mean 'dense'")));
  EXPECT_THAT(error({"conv 4 11"}), HasSubstr("spans 11 steps and its input has only 10"));
  EXPECT_THAT(error({"conv 4"}), HasSubstr("kernel size is missing"));
  EXPECT_THAT(error({"conv 4 3 strid=2"}), HasSubstr("'strid=2' does not belong"));
  EXPECT_THAT(error({"conv 4 3", "add 1"}), HasSubstr("'same'"));
  EXPECT_THAT(error({"dense 1000000", "dense 1000000"}), HasSubstr("must hold"));
}

TEST(Architecture, TheDefaultSuitsAnyWindow) {
  for (const int window : {1, 2, 15, 16, 17, 40, 128, 513, 16'000}) {
    for (const int channels : {1, 6, 40})
      EXPECT_LT(weights_in(float_network(default_layers(window, channels), window, channels)), 28'000) << window;
  }
}

}  // namespace
}  // namespace smidge
