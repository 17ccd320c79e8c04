// Every tuned kernel must equal the reference bit for bit; `verify` throws when one does not.
#include <cstdlib>

#include "features/front_end.h"
#include "graph/addition_estimate.h"
#include "graph/encoding.h"
#include "graph/shapes.h"
#include "support/graphs.h"
#include "support/testing.h"

namespace smidge {
namespace {

// SMIDGE_SEEDS asks for a longer search than the suite has time for.
int seed_count() {
  const char* setting = std::getenv("SMIDGE_SEEDS");
  return setting != nullptr ? std::stoi(setting) : 4;
}

class Tuned : public testing::TestWithParam<std::tuple<std::string, Type>> {
 protected:
  static void check(int layers, const std::function<void(RandomLayers&, Type)>& add) {
    const auto& [core, type] = GetParam();
    for (int seed = 0; seed < (type == Type::kInt8 ? seed_count() : divide_up(seed_count(), 4)); ++seed) {
      RandomLayers random(seed);
      for (int i = 0; i < layers; ++i) add(random, type);
      EXPECT_EQ(error_of([&, &core = core] { verify(random.model(), core, static_cast<Goal>(seed % 4)); }), "no error")
          << "seed " << seed << "\n"
          << to_string(random.model().graph);
    }
  }
};

TEST_P(Tuned, ConvolutionEqualsTheReference) {
  check(16, [](RandomLayers& layers, Type type) { layers.add_convolution(type); });
}
TEST_P(Tuned, DepthwiseEqualsTheReference) {
  check(16, [](RandomLayers& layers, Type type) { layers.add_convolution(type, true); });
}
TEST_P(Tuned, DenseEqualsTheReference) { check(12, &RandomLayers::add_dense); }
TEST_P(Tuned, PoolingEqualsTheReference) { check(16, &RandomLayers::add_pooling); }
TEST_P(Tuned, SumEqualsTheReference) { check(12, &RandomLayers::add_sum); }
TEST_P(Tuned, FunctionsEqualTheReference) { check(16, &RandomLayers::add_function); }

INSTANTIATE_TEST_SUITE_P(OnEachCore, Tuned,
                         testing::Combine(testing::Values("m0plus", "m4"),
                                          testing::Values(Type::kInt8, Type::kInt16, Type::kFloat32)),
                         [](const auto& each) {
                           return std::get<0>(each.param) + "_" + name_of(std::get<1>(each.param));
                         });

TEST(HostKernels, EqualTheReference) {
  for (int seed = 0; seed < 20 * seed_count(); ++seed) {
    const Type type = std::array{Type::kInt8, Type::kInt8, Type::kInt16, Type::kFloat32}[seed % 4];
    RandomLayers layers(seed);
    layers.add_convolution(type);
    layers.add_convolution(type, true);
    layers.add_dense(type);
    layers.add_pooling(type);
    layers.add_sum(type);
    const Graph graph = layers.model().graph;
    const Bytes input = random_cases(graph, 1, seed);
    Bytes ignored(bytes_of(graph, graph.outputs));
    Executor tuned(graph);
    Executor reference(graph, Executor::Using::kReferenceKernels);
    tuned.run_case(input, ignored);
    reference.run_case(input, ignored);
    for (const Node& node : graph.nodes) {
      const Type made = graph.result(node).type;
      ASSERT_THAT(to_doubles(made, tuned.values(node.output)),
                  testing::Pointwise(testing::DoubleNear(1e-4), to_doubles(made, reference.values(node.output))))
          << "seed " << seed << " " << node.name << "\n"
          << to_string(graph);
    }
  }
}

TEST(AdditionEstimate, GivesTheExactInt16SumWhereverItHasNoDoubt) {
  Random random(1);
  constexpr int kCount = 20'000;
  std::vector<int16_t> a(kCount, INT16_MIN);
  std::vector<int16_t> b(kCount, INT16_MIN);
  for (int i = 1; i < kCount; ++i) {
    a[i] = static_cast<int16_t>(static_cast<int16_t>(random.next()) >> random.below(6));
    b[i] = static_cast<int16_t>(static_cast<int16_t>(random.next()) >> random.below(6));
  }
  int estimated = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Graph graph;
    const auto tensor = [&] {
      const double power = 2 * random.normal();  // whole powers make ties
      return Tensor{
          Type::kInt16, {kCount}, {static_cast<float>(std::exp2(trial % 5 == 0 ? std::round(power) : power))}};
    };
    const Node node{.op = trial % 2 == 0 ? Operator(Add{}) : Operator(Subtract{}),
                    .inputs = {graph.add_input(tensor()), graph.add_input(tensor())},
                    .output = graph.add_tensor(tensor())};
    const nn::Addition exact = addition_of(graph, node);
    const std::optional<nn::AdditionEstimate> estimate = estimate_addition(exact, Type::kInt16);
    if (!estimate) continue;
    ++estimated;
    std::vector<int16_t> expected(kCount);
    std::vector<int16_t> actual(kCount);
    nn::add(broadcast_of(graph, node), a.data(), b.data(), exact, expected.data());
    nn::add_estimated(broadcast_of(graph, node), a.data(), b.data(), exact, *estimate, actual.data());
    ASSERT_EQ(actual, expected) << "trial " << trial;
  }
  EXPECT_GT(estimated, 150);
}

Model mixed_model() {
  RandomLayers layers(99);
  for (const Type type : {Type::kInt8, Type::kInt8, Type::kInt16}) {
    layers.add_convolution(type);
    layers.add_convolution(type, true);
    layers.add_dense(type);
    layers.add_pooling(type);
    layers.add_sum(type);
    layers.add_function(type);
  }
  return layers.model();
}

TEST(Toolchains, GiveTheSameBytesAtEveryOptimisation) {
  const std::vector<std::string> gcc = strict_gcc();
  const std::vector<std::string> clang = strict_clang();
  const Model streaming =
      signal_model({"detail", "conv 6 3 stride=2 relu", "maxpool 2", "gru 3", "lstm 4", "mean"}, 24, 3, 8);
  const Model features{make_front_end({"lowpass 1 kHz", "decimate 2 taps=7", "mfcc 4 bands=6 frame=64", "statistics"},
                                      {Type::kInt16, {200, 1}}, 8000)};
  for (const char* core : {"m0plus", "m4", "m7"}) {
    for (const Toolchain& toolchain :
         {Toolchain{gcc, "-O0"}, {gcc, "-Os"}, {gcc, "-O3"}, {clang, "-O0"}, {clang, "-Oz"}, {clang, "-O2"}}) {
      for (const Model& model : {mixed_model(), streaming, features}) {
        EXPECT_EQ(error_of([&] { verify(model, core, Goal::kBalanced, toolchain); }), "no error")
            << core << " " << toolchain.compiler[0] << " " << toolchain.optimization;
      }
    }
  }
}

TEST(Speed, PointwiseConvolutionMeetsItsCyclesAMultiply) {
  RandomLayers layers(1);
  layers.add_typical_convolution({25, 5, 64}, 64, 1);
  EXPECT_LE(verify(layers.model(), "m4").whole.cycles, 1.15 * 512'000);
  EXPECT_LE(verify(layers.model(), "m0plus").whole.cycles, 3.3 * 512'000);
}

TEST(CostModel, IsWithinATenthOfTheEmulator) {
  RandomLayers layers(2);
  layers.add_typical_convolution({10, 10, 32}, 32, 1);
  layers.add_typical_convolution({12, 12, 16}, 16, 3);
  layers.add_typical_convolution({9, 7, 5}, 13, 3);
  layers.add_typical_convolution({1, 1, 200}, 50, 1);
  layers.add_typical_convolution({11, 9, 24}, 24, 3, true);
  for (const char* core : {"m0plus", "m4"}) {
    for (const LayerCost& layer : verify(layers.model(), core).layers) {
      EXPECT_NEAR(layer.plan.estimated_cycles / static_cast<double>(layer.cycles), 1, 0.1)
          << core << " " << layer.plan.name;
    }
  }
}

}  // namespace
}  // namespace smidge
