#include "graph/sliding.h"

#include "features/extraction.h"
#include "features/front_end.h"
#include "graph/streaming.h"
#include "support/graphs.h"
#include "support/testing.h"

namespace smidge {
namespace {

// Feeds the signal in pieces of random lengths, and returns how many stages were shared.
size_t expect_same_as_separate_runs(const Graph& graph, int hop, Random& random) {
  constexpr size_t kWindows = 23;
  const Tensor& input = graph.input();
  const size_t step = static_cast<size_t>(hop) * input.bytes() / input.shape[0];
  Bytes signal((kWindows - 1) * step + input.bytes());
  input.encode(normal_values(signal.size() / size_of(input.type), random, 0.3), signal);
  Bytes cases;
  for (size_t i = 0; i < kWindows; ++i) std::copy_n(&signal[i * step], input.bytes(), std::back_inserter(cases));

  const SlidingGraph sliding(graph, hop);
  SlidingGraph::Position position;
  Bytes results;
  for (size_t windows = 0, given = 0; windows < kWindows;) {
    windows = std::min(windows + 1 + random.below(9), kWindows);
    const size_t end = (windows - 1) * step + input.bytes();
    const Bytes more = sliding.advance(position, std::span(signal).subspan(given, end - given));
    results.insert(results.end(), more.begin(), more.end());
    EXPECT_EQ(results.size(), windows * graph.output().bytes());
    given = end;
  }
  EXPECT_TRUE(results == run_cases(graph, cases)) << "hop " << hop << "\n" << to_string(graph);
  return sliding.shared_stages();
}

TEST(Sliding, EqualsSeparateRunsOnRandomNetworks) {
  const std::vector<std::string> kinds = {"conv 4 3 relu",     "conv 8 4 stride=2", "conv 5 2 dilation=3", "maxpool 2",
                                          "depthwise 3",       "conv 6 1 stride=2", "conv 4 3 same",       "gru 4",
                                          "avgpool 3 stride=1"};
  Random random(1);
  size_t shared = 0;
  for (int round = 0; round < 60; ++round) {
    std::vector<std::string> layers(random.between(1, 4));
    for (std::string& layer : layers) layer = kinds[random.below(kinds.size())];
    layers.emplace_back(round % 3 == 0 ? "flatten" : "mean");
    const int window = random.between(90, 130);
    const int channels = random.between(1, 3);
    const Graph graph =
        round % 2 == 0 ? float_network(layers, window, channels) : signal_model(layers, window, channels, 1).graph;
    shared += expect_same_as_separate_runs(graph, total_stride(graph) * random.between(1, 4), random);
    expect_same_as_separate_runs(graph, random.between(1, window), random);
  }
  EXPECT_GT(shared, 60);
}

TEST(Sliding, SharesFramesAndConvolutionsOnlyWhereWindowsOverlap) {
  Random random(2);
  const Graph front_end = make_front_end({"decimate 2", "movingmean 3", "logmel 12 frame=128 hop=64"},
                                         {Type::kInt16, {4000, 1}, {0x1p-15F}}, 16'000);
  const Graph graph = attach(
      front_end, float_network({"conv 4 3x3 relu", "conv 4 3x3 stride=2", "mean"}, front_end.output().shape[0], 12));
  const size_t all = expect_same_as_separate_runs(graph, 512, random);
  EXPECT_GE(all, 6);
  EXPECT_EQ(expect_same_as_separate_runs(graph, 384, random), all - 1);
  EXPECT_EQ(expect_same_as_separate_runs(graph, 4000, random), 0);
}

TEST(HostKernels, EncodeSamplesAsTensorsDo) {
  Random random(3);
  std::vector<float> values = normal_values(5000, random, 0.5);
  for (int half_steps = -70'000; half_steps <= 70'000; half_steps += 7) {
    const float value = static_cast<float>(half_steps) * 0x1p-16F;
    values.insert(values.end(), {value, std::nextafter(value, 0.0F), 1e30F * value});
  }
  for (const float scale : {0x1p-15F, 1.0F, 0.003F}) {
    const Tensor tensor{Type::kInt16, {static_cast<int>(values.size())}, {scale}};
    Bytes expected(tensor.bytes());
    Bytes made(tensor.bytes());
    tensor.encode(values, expected);
    encode_on_host(tensor, values, made);
    EXPECT_TRUE(made == expected) << scale;
  }
}

}  // namespace
}  // namespace smidge
