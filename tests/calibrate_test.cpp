// Float models that are hard to make integer.
#include "project/calibrate.h"

#include <cmath>

#include "data/npy.h"
#include "project/inference.h"
#include "support/commands.h"
#include "support/graphs.h"
#include "support/models.h"

namespace smidge {
namespace {

class Calibrating : public InFolder {
 protected:
  // Random weights, each multiplied by gain(its filter, its input channel).
  TensorId weighted(const Operator& op, TensorId input, const Shape& shape,
                    const std::function<double(int, int)>& gain) {
    std::vector<float> weights =
        normal_values(element_count(shape), random_, std::sqrt(shape[0] / static_cast<double>(element_count(shape))));
    for (int i = 0; i < std::ssize(weights); ++i)
      weights[i] *= static_cast<float>(gain(i / (static_cast<int>(weights.size()) / shape[0]), i % shape.back()));
    const std::vector<float> bias(shape[0]);
    return graph_.add_node("layer" + std::to_string(graph_.nodes.size()), op,
                           {input, graph_.add_tensor(float_constant(shape, weights)),
                            graph_.add_tensor(float_constant({shape[0]}, bias))});
  }

  // Calibrates on 64 cases, and returns the signal-to-noise ratio on 32 others.
  double snr(Precision precision, const std::function<float()>& draw) {
    const int size = graph_.input().count();
    std::vector<float> values(size_t{96} * size);
    std::ranges::generate(values, draw);
    put("cases.npy", serialize_npy({Type::kFloat32, {64, size}, to_bytes(std::span(values).first(size_t{64} * size))}));
    result_ = calibrate_model(graph_, {at("cases.npy")}, precision);
    Cases unseen;
    for (size_t i = 64; i < 96; ++i) unseen.emplace_back(std::span(values).subspan(i * size, size));
    return output_snr(graph_, result_.graph, unseen);
  }
  double snr(Precision precision) {
    return snr(precision, [&] { return static_cast<float>(random_.normal()); });
  }

  Graph graph_;
  Random random_{1};
  Quantized result_;
};

TEST_F(Calibrating, DepthwiseChannelsAThousandTimesApart) {
  const auto spread = [](int channel) { return std::pow(1000, channel / 7.0 - 1); };
  TensorId x = weighted(Conv{{.limits = {.low = 0}}}, graph_.add_input({.shape = {6, 6, 4}}), {8, 1, 1, 4},
                        [](int, int) { return 1; });
  x = weighted(Conv{{{3}, {3}, {.low = 0}}, 8}, x, {8, 3, 3, 1}, [&](int filter, int) { return spread(filter); });
  graph_.outputs = {weighted(Conv{}, x, {5, 1, 1, 8}, [&](int, int channel) { return 1 / spread(channel); })};
  EXPECT_GT(snr(Precision::kInt8), 25);
  EXPECT_GT(snr(Precision::kInt16), 35);
}

TEST_F(Calibrating, BranchesAHundredTimesApart) {
  const TensorId input = graph_.add_input({.shape = {16}});
  const TensorId loud = weighted(Dense{}, input, {8, 16}, [](int, int) { return 100; });
  const TensorId quiet = weighted(Dense{}, input, {8, 16}, [](int, int) { return 1; });
  graph_.outputs = {graph_.add_node("sum", Add{}, {loud, quiet})};
  EXPECT_GT(snr(Precision::kInt8), 25);
  // Here the quiet branch counts as much as the loud one.
  graph_.outputs = {weighted(Dense{}, graph_.add_node("join", Concat{}, {loud, quiet}), {4, 16},
                             [](int, int channel) { return channel < 8 ? 0.01 : 1; })};
  EXPECT_GT(snr(Precision::kInt8), 25);
  EXPECT_GT(snr(Precision::kAutomatic), 25);
}

TEST_F(Calibrating, InputsInUnitsAThousandTimesApart) {
  graph_.outputs = {weighted(Dense{}, graph_.add_input({.shape = {4}}), {3, 4},
                             [](int, int channel) { return channel == 0 ? 0.001 : 1; })};
  int drawn = 0;
  EXPECT_GT(
      snr(Precision::kAutomatic, [&] { return static_cast<float>(random_.normal() * (drawn++ % 4 == 0 ? 1000 : 1)); }),
      22);
  EXPECT_EQ(result_.graph.input().type, Type::kInt16);
}

TEST_F(Calibrating, AMeanOverAThousandMostlyZeroValues) {
  const TensorId active = graph_.add_node("relu", Clamp{{{.low = 0}}}, {graph_.add_input({.shape = {1000, 2}})});
  graph_.outputs = {graph_.add_node("mean", Mean{}, {active})};
  const auto sparse = [&] { return random_.below(200) == 0 ? static_cast<float>(random_.uniform(1, 5)) : 0.0F; };
  EXPECT_GT(snr(Precision::kInt8, sparse), 20);
  EXPECT_GT(snr(Precision::kInt16, sparse), 60);
}

TEST_F(Calibrating, EveryImportedFloatModelBecomesIntegerFirmware) {
  for (const Path& file : models_in(own_models())) {
    const Graph real = load_model(file).graph;
    if (file.stem().string().ends_with("_qdq") ||
        (file.extension() == ".tflite" && !file.stem().string().ends_with("_f32")))
      continue;
    std::vector<Path> data(real.inputs.size());
    for (size_t i = 0; i < data.size(); ++i) data[i] = array_beside(file, "in", i);
    for (const auto& [precision, least] : {std::pair(Precision::kInt8, 15), std::pair(Precision::kInt16, 25)}) {
      // An unrolled loop rounds its state at every step, which int8 does not survive for long.
      if (precision == Precision::kInt8 && real.nodes.size() > 100) continue;
      const Quantized quantized = calibrate_model(real, data, precision);
      for (const LayerError& error : quantized.errors) {
        EXPECT_FALSE(is_float(error.type)) << file;
        EXPECT_GT(error.total_snr, size_of(error.type) > 2 ? 5 : least)
            << file << " " << error.name << " " << name_of(precision);
      }
      EXPECT_EQ(error_of([&] { verify({quantized.graph}, "m0plus"); }), "no error") << file;
    }
  }
}

TEST_F(Calibrating, TheCommandsReportByLayerAndSaveTheModel) {
  const Path file = own_models() / "odd_conv1d_f32.tflite";
  const Path cases = array_beside(file, "in", 0);
  const nlohmann::json report = json_of({"compile", file, "--calibrate", cases, "--core", "m0plus", "-o", at("out")});
  EXPECT_EQ(report["quantization"]["layers"].size(), 4);
  EXPECT_THAT(read_file(at("out/model.h")), HasSubstr("typedef int8_t model_input_t"));
  json_of({"run", at("out/model.smidge"), cases, "-o", at("real.npy")});
  EXPECT_THAT(to_doubles(Type::kFloat32, read_npy(at("real.npy")).data),
              testing::Pointwise(testing::DoubleNear(0.05),
                                 to_doubles(Type::kFloat32, read_npy(array_beside(file, "out", 0)).data)));

  std::string recording;
  for (int i = 0; i < 200; ++i) recording += std::to_string(std::sin(i)) + ",0.5,-1\n";
  put("recordings/a.csv", recording);
  EXPECT_TRUE(json_of({"profile", file, "--calibrate", at("recordings"), "--precision", "int16", "--core", "m4"})
                  .contains("quantization"));
  EXPECT_THAT(failure_of({"profile", own_models() / "odd_conv1d_int8.tflite", "--calibrate", cases, "--core", "m4"}),
              HasSubstr("for float32 models"));
}

}  // namespace
}  // namespace smidge
