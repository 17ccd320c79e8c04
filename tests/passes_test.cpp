#include <algorithm>

#include "graph/shapes.h"
#include "project/inference.h"
#include "support/graphs.h"
#include "support/models.h"

namespace smidge {
namespace {

// A slice of one axis, in either direction.
Rearrange random_slice(Shape shape, Random& random) {
  std::vector<int> strides = strides_of(shape);
  const size_t axis = random.below(shape.size());
  const int first = static_cast<int>(random.below(shape[axis]));
  const bool is_backward = random.below(2) == 0;
  const int offset = first * strides[axis];
  shape[axis] = 1 + static_cast<int>(random.below(is_backward ? first + 1 : shape[axis] - first));
  strides[axis] *= is_backward ? -1 : 1;
  return {shape, strides, offset};
}

TEST(Passes, MovesAroundRecurrentLayersFoldAndEveryResultStays) {
  int shortened = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Graph graph;
    const TensorId input = graph.add_input({.shape = {4, 2}});
    const auto layer = [&] {
      std::vector<TensorId> operands = {input};
      for (const Shape& shape : {Shape{9, 2}, Shape{9}, Shape{9, 3}, Shape{9}})
        operands.push_back(graph.add_tensor(float_constant(shape, normal_values(element_count(shape), random))));
      const TensorId steps = graph.add_node("gru", Gru{}, operands);
      return seed % 5 < 2 ? steps
                          : graph.add_node("reshape", Reshape{{seed % 5 == 2 ? 2 : 4, seed % 5 == 2 ? 6 : 3}}, {steps});
    };
    TensorId id = graph.add_node("join", Concat{static_cast<int>(seed % 2)}, {layer(), layer()});
    for (uint64_t step = 0; step <= seed % 3; ++step) {
      const Shape shape = graph.tensors[id].shape;
      if (random.below(4) == 0) id = graph.add_node("reshape", Reshape{{shape[1], shape[0]}}, {id});
      id = graph.add_node("slice", random_slice(graph.tensors[id].shape, random), {id});
      if (step == seed % 3 || random.below(4) == 0) graph.outputs.push_back(id);
    }
    const Graph folded = simplify(graph);
    check_graph(folded);
    const Bytes cases = to_bytes(normal_values(8, random));
    ASSERT_EQ(run_cases(folded, cases), run_cases(graph, cases)) << seed;
    for (const Node& node : folded.nodes) shortened += is<Gru>(node.op) && as<Gru>(node.op)->every_step == 0 ? 1 : 0;
  }
  EXPECT_GT(shortened, 50);
}

TEST(Passes, DeadFiltersGoAndEveryResultStays) {
  int64_t before = 0;
  int64_t after = 0;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const char* middle = std::array{"depthwise 3 same relu", "maxpool 2", "depthwise 2"}[seed % 3];
    Graph real = float_network({"conv 12 3 relu", middle, seed % 2 == 0 ? "conv 7 3 same relu" : "conv 8 1 relu",
                                seed % 5 == 0 ? "mean" : "avgpool 2", "dense 9 relu"},
                               20, 3, 3, seed);
    Random random(seed);
    for (const Node& node : real.nodes) {
      if (!is<Dense, Conv>(node.op)) continue;
      const std::span<float> weights = edit_as<float>(real.tensors[node.inputs[1]].data);
      const std::span<float> bias = edit_as<float>(real.tensors[node.inputs[2]].data);
      for (size_t filter = 0; filter < bias.size(); ++filter) {
        bias[filter] = static_cast<float>(0.3 * random.normal());
        if (random.below(2) == 0)
          std::ranges::fill(weights.subspan(filter * weights.size() / bias.size(), weights.size() / bias.size()), 0);
      }
    }
    const Graph graph =
        quantize_on_noise(real, {.precision = seed % 7 == 0 ? Precision::kInt16 : Precision::kInt8}).graph;
    const Graph pruned = simplify(graph);
    check_graph(pruned);
    const Bytes cases = random_cases(graph, 8);
    ASSERT_EQ(run_cases(pruned, cases), run_cases(graph, cases)) << seed;
    before += weights_in(graph);
    after += weights_in(pruned);
  }
  EXPECT_LT(after, before * 2 / 3);
}

TEST(Passes, ConstantsAreFolded) {
  Graph graph;
  const TensorId input = graph.add_input({.shape = {2}});
  const TensorId gain =
      graph.add_node("gain", Clamp{{{.low = 0}}}, {graph.add_tensor(float_constant({2}, std::vector<float>{-1, 3}))});
  graph.outputs = {graph.add_node("product", Multiply{}, {gain, input})};
  const Graph simple = simplify(graph);
  ASSERT_EQ(simple.nodes.size(), 1);
  EXPECT_THAT(Executor(simple).run_real(std::vector<float>{5, 7}), ElementsAre(0, 21));
}

TEST(RowByRow, NeedsLessRamForTheSameResults) {
  const Model model = {quantize_on_noise(float_network({"conv 16 3x3 same relu", "depthwise 3x3 same stride=2 relu",
                                                        "conv 24 3x2 same dilation=2 relu", "maxpool 3x3 stride=2 same",
                                                        "conv 8 3x3 stride=3 same", "mean"},
                                                       41, 23),
                                         {.precision = Precision::kInt8})
                           .graph};
  for (const char* core : {"m0plus", "m4", "portable"}) {
    EXPECT_LT(verify(model, core, Goal::kRam).whole.ram_bytes(),
              verify(model, core, Goal::kSpeed).whole.ram_bytes() / 2)
        << core;
  }
}

TEST(RowByRow, FusesAConvolutionWithItsPoolingByDefault) {
  const Model model = {quantize_on_noise(float_network({"conv 16 3x3 relu", "maxpool 2x2", "mean"}, 30, 30),
                                         {.precision = Precision::kInt8})
                           .graph};
  const Profile cost = verify(model, "m4");
  EXPECT_EQ(cost.layers[1].plan.op, "conv+max_pool");
  EXPECT_LT(cost.whole.ram_bytes(), 28 * 28 * 16 / 2);
}

TEST(Speed, SizeOptimisationInTheUsersBuildCostsLittle) {
  for (const char* name : {"odd_residual_int8.tflite", "odd_excited_int8.tflite", "odd_dense_int8.tflite"}) {
    const Model model = load_model(own_models() / name);
    for (const char* core : {"m0plus", "m4"}) {
      EXPECT_LT(verify(model, core, Goal::kBalanced, {.optimization = "-Os"}).whole.cycles,
                1.05 * verify(model, core).whole.cycles)
          << name << " " << core;
    }
  }
}

}  // namespace
}  // namespace smidge
