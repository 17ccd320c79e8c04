// Random layers seldom have the shapes and sums that lie at the edges of the host's shortcuts.
#include "graph/executor.h"
#include "support/graphs.h"
#include "support/testing.h"

namespace smidge {
namespace {

struct SquareCase {
  Shape input;
  int filters;
};

const SquareCase kSquareCases[] = {
    {{5, 5, 16}, 8}, {{8, 8, 32}, 16}, {{7, 10, 21}, 9}, {{18, 13, 17}, 20}, {{9, 6, 33}, 70}};

std::vector<double> output_using(const Graph& graph, const Bytes& input, Executor::Using kernels) {
  Bytes output(graph.output().bytes());
  Executor(graph, kernels).run_case(input, output);
  return to_doubles(graph.output().type, output);
}

void expect_reference(const Graph& graph, const Bytes& input) {
  EXPECT_THAT(
      output_using(graph, input, Executor::Using::kTunedKernels),
      testing::Pointwise(testing::DoubleNear(5e-5), output_using(graph, input, Executor::Using::kReferenceKernels)))
      << to_string(graph);
}

TEST(HostKernels, ConvolveInt8InSquaresExactly) {
  for (const auto& [shape, filters] : kSquareCases) {
    RandomLayers layers(filters);
    layers.add_typical_convolution(shape, filters, 3);
    Graph graph = layers.model().graph;
    expect_reference(graph, random_cases(graph, 1));
    *limits_of(graph.nodes[0].op) = {};
    graph.tensors[graph.outputs[0]].zero_point = 9;
    expect_reference(graph, random_cases(graph, 1));
  }
}

// Every weight is the lowest, and every input at one extreme. Each channel's bias cancels its sum, so any error shows.
void expect_exact_at_extremes(const Shape& shape, int filters, int kernel) {
  for (const int input : {INT8_MIN, INT8_MAX}) {
    RandomLayers layers(1);
    layers.add_typical_convolution(shape, filters, kernel);
    Graph graph = layers.model().graph;
    *limits_of(graph.nodes[0].op) = {};
    Tensor& weights = graph.tensors[graph.nodes[0].inputs[1]];
    std::ranges::fill(weights.data, std::byte{0x80});
    const int zero_point = graph.tensors[graph.inputs[0]].zero_point = -1 - input;
    const double sum = -128.0 * (input - zero_point) * weights.count() / filters;
    graph.tensors[graph.nodes[0].inputs[2]].data = from_doubles(Type::kInt32, std::vector<double>(filters, 40 - sum));
    Tensor& output = graph.tensors[graph.outputs[0]];
    output.scales = {4 * graph.input().scale() * std::ranges::max(weights.scales)};
    output.zero_point = 0;
    expect_reference(graph, Bytes(graph.input().bytes(), static_cast<std::byte>(input)));
  }
}

TEST(HostKernels, AreExactAtTheLargestSums) {
  expect_exact_at_extremes({6, 6, 226}, 8, 3);  // just within what squares hold
  expect_exact_at_extremes({6, 6, 240}, 8, 3);
  expect_exact_at_extremes({1, 1, 203}, 43, 1);  // in half bytes
}

TEST(HostKernels, ConvolveFloatsInSquares) {
  Random random(1);
  for (const auto& [shape, filters] : kSquareCases) {
    Graph graph;
    Conv op{{{3}, {3}}};
    if (filters != 20) op.y.pad_to_same(shape[0]);
    op.x.pad_to_same(shape[1]);
    const int depth = 9 * shape[2];
    graph.outputs = {graph.add_node(
        "conv", op,
        {graph.add_input({Type::kFloat32, shape}),
         graph.add_tensor(float_constant({filters, 3, 3, shape[2]},
                                         normal_values(int64_t{depth} * filters, random, 1 / std::sqrt(depth)))),
         graph.add_tensor(float_constant({filters}, normal_values(filters, random)))})};
    expect_reference(graph, random_cases(graph, 1));
  }
}

}  // namespace
}  // namespace smidge
