// Models from other tools, against the outputs that those tools gave. tests/models holds the scripts that made them.
#include "import/import.h"

#include "data/npy.h"
#include "import/recurrent.h"
#include "project/inference.h"
#include "support/graphs.h"
#include "support/hostile.h"
#include "support/models.h"

namespace smidge {
namespace {

// A QDQ model's reference works in floats between the roundings, so it may land a step away.
double tolerance_of(const Graph& graph, size_t output, const Path& file) {
  const Tensor& tensor = graph.tensors[graph.outputs[output]];
  if (file.stem().string().ends_with("_qdq")) return 1.01 * graph.operand(graph.nodes.back(), 0).scale();
  // An integer LSTM rounds less than TensorFlow Lite's. TensorFlow Lite Micro is this far off on the first two.
  if (file.stem() == "pump_lstm_fused_int8") return 32;
  if (file.stem() == "trained_lstm_int8" || file.stem() == "fused_stacked_int8") return 3;
  return is_float(tensor.type) ? 1e-4 : 0;
}

void expect_reference_outputs(const Path& file, const std::optional<Target>& target) {
  const Model model = load_model(file);
  const Bytes results = Runner(model, target).run(cases_beside(file, model.graph));
  for (size_t i = 0; i < model.graph.outputs.size(); ++i) {
    const Array expected = read_npy(array_beside(file, "out", i));
    const Array actual = output_array(model.graph, results, i);
    EXPECT_EQ(std::pair(actual.type, actual.shape), std::pair(expected.type, expected.shape));
    EXPECT_THAT(to_doubles(actual.type, actual.data),
                testing::Pointwise(testing::DoubleNear(tolerance_of(model.graph, i, file)),
                                   to_doubles(expected.type, expected.data)))
        << file << " output " << i << " on "
        << (target ? target->board.title() + " for " + name_of(target->goal) : "the host");
  }
}

class OwnModel : public testing::TestWithParam<Path> {};

TEST_P(OwnModel, GivesTheReferenceOutputsEverywhere) {
  expect_reference_outputs(GetParam(), std::nullopt);
  // Recurrent models are here for their import; their kernels are tried on every core elsewhere.
  if (testing::Value(GetParam().stem().string(), testing::ContainsRegex("loop|fused|unrolled|gru|lstm|recurrent"))) {
    expect_reference_outputs(GetParam(), Target{bare_core("m4")});
    return;
  }
  for (const Core& core : all_cores()) expect_reference_outputs(GetParam(), Target{{.core = core}});
  for (const char* core : {"m0plus", "m4"}) expect_reference_outputs(GetParam(), Target{bare_core(core), Goal::kRam});
}

TEST_P(OwnModel, IsRefusedWhenCutAndSurvivesAnyDamage) {
  const std::string format = GetParam().extension().string().substr(1);
  const std::string bytes = read_file(GetParam());
  Random random(1);
  for (int attempt = 0; attempt < 20; ++attempt) {
    EXPECT_FALSE(try_model(format, bytes.substr(0, random.below(bytes.size() * 9 / 10))));
    std::string changed = bytes;
    changed[random.below(bytes.size())] = static_cast<char>(random.next());
    EXPECT_NO_THROW(try_model(format, changed));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, OwnModel, testing::ValuesIn(models_in(own_models())),
                         [](const auto& each) { return each.param.stem().string(); });

TEST(RealDataModels, GiveTheReferenceOutputs) {
  SKIP_WITHOUT_SHARED();
  const std::vector<Path> files = models_in(shared("models"));
  for (const Path& file : files) expect_reference_outputs(file, std::nullopt);
  EXPECT_GE(files.size(), 36);
}

std::string replaced(std::string bytes, const std::string& from, const std::string& to) {
  return bytes.replace(bytes.find(from), from.size(), to);
}

TEST(Importing, NamesEveryMissingOperatorAndItsNode) {
  // In the file, a node's operator is field 4, with its length before it.
  const std::string bytes =
      replaced(replaced(read_file(own_models() / "torch_signal.onnx"), "\x22\x04Relu", "\x22\x04Selu"),
               "\x22\x07Sigmoid", "\x22\x07Softmix");
  EXPECT_THAT(error_of([&] { import_onnx(bytes); }),
              testing::ContainsRegex("Selu in node [0-9]+ \\(/2/Relu\\)\n  Softmix in node [0-9]+ \\(/10/Sigmoid\\)"));
}

TEST(Importing, RefusesACycle) {
  const std::string bytes =
      replaced(read_file(own_models() / "torch_signal.onnx"), "\x0a\x10/1/Conv_output_0", "\x0a\x10/4/Conv_output_0");
  EXPECT_THAT(error_of([&] { import_onnx(bytes); }), AllOf(HasSubstr("Relu in node"), HasSubstr("cycle")));
}

std::vector<std::string> operators_after_passes(const char* name) {
  std::vector<std::string> kinds;
  for (const Node& node : simplify(load_model(own_models() / name).graph).nodes) {
    if (!is<Reshape>(node.op)) kinds.push_back(name_of(node.op));
  }
  return kinds;
}

TEST(Importing, AChannelsFirstModelIsTransposedOnlyAtItsInput) {
  EXPECT_EQ(std::ranges::count(operators_after_passes("torch_image.onnx"), "rearrange"), 1);
}

TEST(Importing, AQdqModelRunsInIntegers) {
  const Graph graph = load_model(own_models() / "torch_image_qdq.onnx").graph;
  for (const Node& node : graph.nodes) {
    if (is<Dense, Conv>(node.op)) {
      EXPECT_EQ(graph.result(node).type, Type::kInt8) << node.name;
    }
  }
}

TEST(Importing, PaddingAndActivationsAreFusedThroughKerasReshapes) {
  EXPECT_THAT(operators_after_passes("odd_conv1d_f32.tflite"),
              ElementsAre("conv", "max_pool", "conv", "dense", "softmax"));
  EXPECT_EQ(std::ranges::count(operators_after_passes("odd_causal_int8.tflite"), "pad"), 0);
}

TEST(Importing, RecurrentLayersAreOneOperatorEachWithNothingAroundThem) {
  EXPECT_THAT(operators_after_passes("loop_stacked_f32.tflite"), ElementsAre("gru", "lstm", "gru", "dense"));
  EXPECT_THAT(operators_after_passes("loop_one_step_f32.tflite"), ElementsAre("lstm", "gru"));
  EXPECT_THAT(operators_after_passes("loop_repeated_f32.tflite"), ElementsAre("gru", "rearrange", "lstm"));
  EXPECT_THAT(operators_after_passes("fused_stacked_int8.tflite"), ElementsAre("lstm", "lstm"));
  EXPECT_THAT(operators_after_passes("torch_gru_stacked.onnx"), ElementsAre("gru", "gru", "dense"));
}

TEST(Importing, ALoopIsRecognisedByWhatItComputes) {
  EXPECT_THAT(operators_after_passes("loop_other_cell_f32.tflite"), ElementsAre("rearrange", "gru"));
  EXPECT_THAT(operators_after_passes("loop_old_keras_f32.tflite"), ElementsAre("rearrange", "gru", "lstm"));
  for (const char* name : {"unrolled_cells_f32.tflite", "unrolled_states_f32.tflite", "torch_rnn_unrolled.onnx"})
    EXPECT_THAT(operators_after_passes(name), testing::Each(testing::Not(testing::AnyOf("gru", "lstm")))) << name;
}

TEST(Importing, ARecurrentLayerRunsAndStoresOnlyTheStepsThatAreRead) {
  const auto steps_in_and_out = [](const char* name) {
    const Graph graph = simplify(load_model(own_models() / name).graph);
    std::vector<std::pair<int, int>> steps;
    for (const Node& node : graph.nodes) {
      if (is<Recurrent>(node.op)) steps.emplace_back(graph.operand(node, 0).shape[0], graph.result(node).shape[0]);
    }
    return steps;
  };
  using testing::Pair;
  EXPECT_THAT(steps_in_and_out("loop_both_ways_f32.tflite"),
              testing::UnorderedElementsAre(Pair(7, 7), Pair(7, 7), Pair(7, 1), Pair(7, 1)));
  // The last step of a backward layer is the first that it computes.
  EXPECT_THAT(steps_in_and_out("torch_lstm_both_ways.onnx"),
              ElementsAre(Pair(7, 7), Pair(7, 7), Pair(7, 1), Pair(1, 1)));
}

TEST(Importing, NamesWhatARecurrentLayerCannotDo) {
  const std::string bytes = read_file(own_models() / "recurrent_variants.onnx");
  EXPECT_THAT(error_of([&] { import_onnx(replaced(bytes, "HardSigmoid", "SoftSigmoid")); }),
              AllOf(HasSubstr("LSTM in node 5"), HasSubstr("'softsigmoid' is not supported; use Sigmoid")));
  EXPECT_THAT(error_of([] { importing::check_unrolling(5000, 16, "it has peepholes"); }),
              AllOf(HasSubstr("because it has peepholes, and its 5,000 steps"), HasSubstr("fewer steps")));
}

}  // namespace
}  // namespace smidge
