// Any model at any word length.
#include <cmath>

#include "import/import.h"
#include "nn/long_math.h"
#include "project/calibrate.h"
#include "project/inference.h"
#include "support/commands.h"
#include "support/graphs.h"
#include "support/models.h"
#include "support/properties.h"

namespace smidge {
namespace {

RC_GTEST_PROP(LongArithmetic, RescalesAsA128BitProductDoes, (int64_t value, int32_t mantissa)) {
  RC_PRE(mantissa != INT32_MIN);
  const int shift = *rc::gen::inRange(-62, nn::kLargestLongShift + 1);
  const __int128_t exact = (((__int128_t{value} * mantissa) >> (30 - shift)) + 1) >> 1;
  const int64_t got = nn::rescale_long(value, {mantissa, shift});
  constexpr int64_t kFar = int64_t{1} << 60;
  RC_ASSERT(std::clamp(got, -kFar, kFar) == static_cast<int64_t>(std::clamp<__int128_t>(exact, -kFar, kFar)));
}

TEST(LongArithmetic, CurvesAreWithinAFewSteps) {
  for (int step = -4000; step <= 4000; ++step) {
    const double x = step / 128.0;
    const int64_t fixed = step * (nn::kLongOne / 128);
    EXPECT_NEAR(std::ldexp(nn::sigmoid_long(fixed), -30), 1 / (1 + std::exp(-x)), 1e-8);
    EXPECT_NEAR(std::ldexp(nn::tanh_long(fixed), -30), std::tanh(x), 2e-8);
  }
}

TEST(Curves, GeluIsAsExactAsItsType) {
  for (int step = -1280; step <= 1280; ++step) {
    const double x = step / 128.0;
    const double exact = x * std::erfc(-x / std::sqrt(2.0)) / 2;
    EXPECT_NEAR(nn::Gelu{0}(x), exact, 1e-13);
    EXPECT_NEAR(nn::Gelu{0}(static_cast<float>(x)), exact, 1e-6);
  }
}

Graph with_every_trainable_layer() {
  return float_network({"detail", "conv 8 3 relu batchnorm", "depthwise 3 same tanh", "add 1 relu", "maxpool 2",
                        "avgpool 2", "gru 5", "lstm 6", "conv 6 1 sigmoid", "mean", "dense 8 softmax"},
                       24, 3);
}

TEST(WordLengths, TheLongOnesMatchFloat32OnHostAndDevice) {
  const Graph graph = with_every_trainable_layer();
  Random random(5);
  const std::vector<float> input = normal_values(graph.input().count(), random);
  for (const Precision precision : {Precision::kInt32, Precision::kFloat64}) {
    const Graph converted = quantize_on_noise(graph, {.precision = precision}).graph;
    for (const Node& node : converted.nodes) EXPECT_EQ(name_of(converted.result(node).type), name_of(precision));
    EXPECT_GT(output_snr(graph, converted, {input}), 100) << name_of(precision);
    for (const char* core : {"m0plus", "m4"})
      EXPECT_EQ(error_of([&] { verify(parse_model(serialize_model({converted})), core); }), "no error");
  }
}

TEST(WordLengths, EveryImportedFloatModelTakesTheLongOnes) {
  int tried = 0;
  for (const Path& file : models_in(own_models())) {
    const Graph graph = load_model(file).graph;
    const auto is_real = [](const Tensor& one) { return one.is_constant() || is_float(one.type); };
    if (graph.inputs.size() > 1 || !std::ranges::all_of(graph.tensors, is_real)) continue;
    const Bytes bytes = cases_beside(file, graph);
    const Cases cases = {view_as<float>(bytes).first(graph.input().count())};
    for (const Precision precision : {Precision::kInt32, Precision::kFloat64}) {
      const Graph converted = calibrate_model(graph, {array_beside(file, "in", 0)}, precision).graph;
      EXPECT_GT(output_snr(graph, converted, cases), 90) << file << " in " << name_of(precision);
    }
    ++tried;
  }
  EXPECT_GT(tried, 5);
}

class WordLengthBuilds : public InFolder {};

TEST_F(WordLengthBuilds, KeepTheirIntegerSamplesAndStream) {
  for (const auto& [task, precision, type] :
       {std::tuple("classification", "float64", "double"), std::tuple("classification", "int32", "int32_t"),
        std::tuple("anomaly", "float32", "float")}) {
    const Path project = put("project.toml", fmt::format(R"([data]
simulate = {{ name = "motion", recordings = 5, seconds = 6 }}
normal = "idle"
[model]
task = "{}"
precision = "{}"
features = ["statistics"]
[train]
epochs = 20
)",
                                                         task, precision));
    const nlohmann::json report = json_of({"build", project, "-o", at("out")});
    EXPECT_GT(report["accuracy"], 0.8) << precision;
    EXPECT_EQ(report["accuracy"], report["float"]["accuracy"]);
    EXPECT_THAT(
        read_file(at("out/firmware/model.h")),
        AllOf(HasSubstr("typedef int16_t model_input_t"), HasSubstr(fmt::format("typedef {} model_output_t", type))));
  }
}

}  // namespace
}  // namespace smidge
