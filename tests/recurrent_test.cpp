// GRU and LSTM: integers beside floats, on the emulator, and as streams. tests/train_test.cpp checks their gradients.
#include "graph/streaming.h"
#include "support/graphs.h"
#include "support/testing.h"

namespace smidge {
namespace {

using Layers = std::vector<std::string>;

TEST(Recurrent, IntegersFollowFloatsOverAnyNumberOfSteps) {
  Random random(1);
  for (const char* layer : {"gru 13", "lstm 13"}) {
    for (const int steps : {1, 50, 1000}) {
      const Graph real = float_network({layer}, steps, 3);
      std::vector<std::vector<float>> inputs(20);
      for (std::vector<float>& input : inputs) input = normal_values(3 * steps, random);
      const Cases cases(inputs.begin(), inputs.end());
      for (const auto& [precision, decibels] : {std::pair(Precision::kInt8, 30), {Precision::kInt16, 55}}) {
        const Quantized integer = quantize(real, cases, {.precision = precision});
        EXPECT_GT(integer.errors[1].total_snr, decibels) << layer << " over " << steps;
      }
    }
  }
}

TEST(Recurrent, NoInputOverflowsTheSumsOfLargeWeights) {
  for (const char* layer : {"gru 24", "lstm 24"}) {
    Graph real = float_network({layer}, 20, 30);
    for (const size_t operand : {1, 3}) {
      for (float& weight : edit_as<float>(real.tensors[real.nodes[1].inputs[operand]].data)) weight = 3;
    }
    const std::vector<float> high(600, 4);
    const std::vector<float> low(600, -4);
    EXPECT_GT(quantize(real, {high, low}, {.precision = Precision::kInt8}).errors[1].total_snr, 35) << layer;
  }
}

TEST(Recurrent, AreTheSameOnEachCoreWholeAndStreamed) {
  const std::tuple<Layers, int, size_t> cases[] = {
      {{"batchnorm", "gru 16", "dropout 0.2"}, 12, 2},
      {{"lstm 7", "gru 5", "dense 4 relu"}, 7, 3},
      {{"conv 3 4 stride=2", "gru 1", "maxpool 2", "lstm 6", "mean"}, 10, 5},
      {{"lstm 8"}, 1, 2},
      {{"gru 1", "conv 1 3 stride=3", "flatten"}, 12, 3},
      {{"gru 4"}, 24, 2}};
  for (const auto& [layers, hop, streamed] : cases) {
    const Model model = signal_model(layers, 24, 3, hop);
    EXPECT_EQ(streamed_stages(model.graph, hop).size(), streamed) << layers[0];
    for (const char* core : {"m0plus", "m4"})
      EXPECT_EQ(error_of([&] { verify(model, core); }), "no error") << core << " " << layers[0];
  }
  for (const char* core : {"m0plus", "m4"})
    EXPECT_EQ(error_of([&] { verify({float_network({"lstm 5", "gru 7"}, 9, 2)}, core); }), "no error") << core;
}

TEST(Recurrent, AStreamHoldsNoWindowAndFlashDoesNotGrowWithIt) {
  const auto cost = [](int steps) { return verify(signal_model({"gru 16"}, steps, 3, steps / 2), "m4"); };
  const Profile brief = cost(10);
  const Profile lengthy = cost(1000);
  EXPECT_EQ(lengthy.stream.value_or(FormCost{}).state_bytes, brief.stream.value_or(FormCost{}).state_bytes);
  EXPECT_LT(lengthy.stream.value_or(FormCost{}).state_bytes, 300);
  EXPECT_NEAR(lengthy.whole.flash_bytes, brief.whole.flash_bytes, 32);
}

TEST(Speed, RecurrentLayersMeetTheirCyclesAMultiply) {
  for (const auto& [layer, channels] : {std::pair("gru 16", 3), {"lstm 20", 28}}) {
    const Model model{quantize_on_noise(float_network({layer}, 50, channels), {.precision = Precision::kInt8}).graph};
    for (const auto& [core, limit] : {std::pair("m4", 3.2), {"m0plus", 8.2}}) {
      const Profile profile = verify(model, core);
      const LayerCost& cost = profile.layers[1];
      const double each = static_cast<double>(cost.cycles) / static_cast<double>(cost.plan.multiplies);
      EXPECT_LT(each, channels == 3 ? limit : 0.77 * limit) << layer << " " << core;
    }
  }
}

}  // namespace
}  // namespace smidge
