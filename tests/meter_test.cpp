// The mean bank, the meter that follows a band classifier, and the straight-line code of tiny networks.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analysis/sea_state.h"
#include "device/metering.h"
#include "features/front_end.h"
#include "graph/executor.h"
#include "support/commands.h"
#include "support/graphs.h"

namespace smidge {
namespace {

constexpr double kMeterRate = 12.5;

std::vector<float> wave_of(int length, double hertz, double amplitude, double mean = 0, double second = 0) {
  std::vector<float> samples(length);
  for (int n = 0; n < length; ++n) {
    const double angle = 2 * std::numbers::pi * hertz / kMeterRate * n;
    samples[n] = static_cast<float>(mean + amplitude * (std::sin(angle) + second * std::sin(2 * angle + 1)));
  }
  return samples;
}

std::vector<double> through_bank(const std::string& lengths, const std::vector<double>& samples, int channels,
                                 Type type) {
  const int rows = static_cast<int>(samples.size()) / channels;
  const Graph bank = make_front_end({"meanbank " + lengths}, {type, {rows, channels}, {1}}, kMeterRate);
  return to_doubles(type, run_cases(bank, from_doubles(type, samples)));
}

TEST(MeanBank, FollowsItsDefinitionWhileItsTotalsWrapRound) {
  Random random(1);
  for (const Type type : {Type::kInt16, Type::kInt32}) {
    constexpr int kRows = 150'000;
    std::vector<double> x(size_t{2} * kRows);
    for (double& value : x) value = std::round(random.uniform(0.5, 1) * highest_of(type));
    const std::vector<double> filtered = through_bank("2 64", x, 2, type);
    for (int trial = 0; trial < 500; ++trial) {
      const int n = random.between(63, kRows - 1);
      const int column = random.between(0, 3);
      const int length = column % 2 == 0 ? 2 : 64;
      double sum = 0;
      for (int i = 0; i < length; ++i) sum += (i < length / 2 ? 1 : -1) * x[2 * (n - i) + column / 2];
      ASSERT_NEAR(filtered[4 * (n - 63) + column], sum / length, 0.5);
    }
  }
  EXPECT_THAT(error_of([] { through_bank("4 12", std::vector<double>(20), 1, Type::kInt16); }),
              HasSubstr("12 is not one of 2, 4, 8"));
}

// Table 2 of the ocean study: where the gain falls to 0.5 and to 0.875 of its peak, above and below.
TEST(MeanBank, HasThePublishedEdges) {
  const std::vector<std::array<double, 4>> table = {{4.191, 0.782, 3.178, 1.573}, {2.083, 0.391, 1.573, 0.788},
                                                    {1.044, 0.189, 0.788, 0.394}, {0.521, 0.099, 0.394, 0.197},
                                                    {0.262, 0.048, 0.197, 0.098}, {0.130, 0.024, 0.098, 0.049},
                                                    {0.066, 0.012, 0.049, 0.025}, {0.033, 0.007, 0.025, 0.013},
                                                    {0.017, 0.004, 0.013, 0.007}, {0.008, 0.002, 0.007, 0.004}};
  std::vector<double> impulse(4095);
  impulse[2047] = 0x1p24;
  const std::vector<double> responses = through_bank("4 8 16 32 64 128 256 512 1024 2048", impulse, 1, Type::kInt32);
  for (int filter = 0; filter < 10; ++filter) {
    const int length = 4 << filter;
    std::vector<double> taps(length);
    for (int n = 0; n < length; ++n) taps[n] = responses[10 * n + filter] * 0x1p-24;
    std::vector<double> grid(1000);
    for (int i = 0; i < 1000; ++i) grid[i] = 0.002 * i / length;
    std::vector<double> gains;
    for (const std::complex<double>& sum : fourier_sums(taps, grid)) gains.push_back(std::abs(sum));
    const double peak = std::ranges::max(gains);
    EXPECT_NEAR(peak, 0.745, 0.03);
    for (int column = 0; column < 4; ++column) {
      const auto passes = [&](double gain) { return gain >= (column < 2 ? 0.5 : 0.875) * peak; };
      const auto low = std::ranges::find_if(gains, passes);
      const auto edge = column % 2 == 1 ? low : std::find_if_not(low, gains.end(), passes);
      // The table has three decimals, and is itself a few percent off in places.
      EXPECT_NEAR(grid[edge - gains.begin()] * kMeterRate, table[filter][column], 0.001 + 0.05 * table[filter][column])
          << static_cast<char>('A' + filter) << ", column " << column;
    }
  }
}

TEST(MeanBank, CostsTheSameForEachSampleAtAnyLength) {
  const auto cycles = [](int length) {
    Graph graph = make_front_end({fmt::format("meanbank {}", length)}, {Type::kInt16, {length + 63, 1}, {1}}, 0);
    const int outputs = graph.output().count();
    graph.outputs = {graph.add_node("flat", Reshape{{outputs}}, graph.outputs)};
    const Model model{graph, Signal{.hop = 64, .labels = Texts(outputs, "a")}};
    return static_cast<double>(verify(model, "m0plus").stream.value_or(FormCost{}).cycles);
  };
  const double shortest = cycles(4);
  EXPECT_GT(shortest, 0);
  EXPECT_NEAR(cycles(2048), shortest, 0.15 * shortest);
}

// Its classifier always picks the first of two bands, which is from `low` to twice that.
Model meter_of(double low, Type type) {
  Graph graph;
  const TensorId input = graph.add_input({type, {32, 1}, {1}});
  const TensorId zero = graph.add_tensor(float_constant({1}, std::vector<float>(1)));
  const TensorId silence = graph.add_node("silence", Scale{}, {input, zero, zero});
  graph.tensors[silence] = {Type::kInt16, {32, 1}, {1}};
  const TensorId pair = graph.add_node("pair", MaxPool{{.y = {16, 16}}}, {silence});
  graph.tensors[pair] = {Type::kInt16, {2, 1}, {1}};
  graph.outputs = {pair};
  return {graph, Signal{.rate = kMeterRate,
                        .hop = 32,
                        .labels = {"a", "b"},
                        .band_edges = {low, 2 * low, 2 * low, 2.1 * low},
                        .fit_span = 512}};
}

TEST(Meter, FindsAnyWaveInItsBandBesideAHarmonic) {
  Random random(2);
  for (int trial = 0; trial < 80; ++trial) {
    const Type type = trial % 2 == 0 ? Type::kInt16 : Type::kInt32;
    const double low = 0.049 * (1 << random.between(0, 3));
    const double hertz = low * random.uniform(1, 2);
    const double amplitude = 60 * std::pow(highest_of(type) / 200, random.uniform());
    const double mean = random.uniform(-1, 1) * std::min(highest_of(type) / 2, 1e4 * amplitude);
    const WaveReading last = run_meter(meter_of(low, type), wave_of(4000, hertz, amplitude, mean, 0.5)).back();
    SCOPED_TRACE(fmt::format("{} Hz, {} about {}", hertz, amplitude, mean));
    EXPECT_NEAR(last.frequency, hertz, 0.005 * hertz);
    EXPECT_NEAR(last.amplitude, amplitude, 0.04 * amplitude);
    EXPECT_NEAR(last.mean, mean, 0.04 * amplitude);
  }
}

TEST(Meter, FollowsAJumpToAnywhereInItsBand) {
  const Model model = meter_of(0.197, Type::kInt16);
  Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const double before = random.uniform(0.197, 0.394);
    const double after = random.uniform(0.197, 0.394);
    std::vector<float> samples = wave_of(random.between(1000, 1100), before, 500, 0, 0.3);
    for (const float sample : wave_of(1500, after, 500, 0, random.uniform(0, 0.5))) samples.push_back(sample);
    EXPECT_NEAR(run_meter(model, samples).back().frequency, after, 0.01 * after) << "from " << before;
  }
}

TEST(Meter, FollowsAChangeAndFallsSilentWithTheWaves) {
  std::vector<float> samples = wave_of(2000, 0.22, 500);
  for (const float sample : wave_of(2000, 0.36, 900, 300)) samples.push_back(sample);
  samples.resize(7000, 300);
  const std::vector<WaveReading> readings = run_meter(meter_of(0.197, Type::kInt16), samples);
  const auto at = [&](size_t end) { return *std::ranges::lower_bound(readings, end, {}, &WaveReading::end); };
  EXPECT_NEAR(at(1950).frequency, 0.22, 0.002);
  EXPECT_NEAR(at(2800).frequency, 0.36, 0.004);
  EXPECT_NEAR(at(2800).amplitude, 900, 25);
  EXPECT_EQ(readings.back().amplitude, 0);
  EXPECT_NEAR(readings.back().mean, 300, 1);
}

TEST(Meter, RunListsItsReadingsAndStartsAfreshAfterAGap) {
  const TemporaryFolder folder;
  const Model model = meter_of(0.197, Type::kInt16);
  const std::vector<std::vector<float>> stretches = {wave_of(70'000, 0.22, 500), wave_of(2000, 0.36, 900, 300)};
  write_file(folder.path() / "model.smidge", serialize_model(model));
  write_file(folder.path() / "log.csv",
             fmt::format("{}\nNA\n{}\n", fmt::join(stretches[0], "\n"), fmt::join(stretches[1], "\n")));
  std::vector<WaveReading> expected = run_meter(model, stretches[0]);
  std::ranges::copy(run_meter(model, stretches[1]), std::back_inserter(expected));
  const nlohmann::json result = json_of({"run", folder.path() / "model.smidge", folder.path() / "log.csv"});
  size_t count = 0;
  for (const nlohmann::json& decision : result["decisions"]) {
    if (decision["frequency"].is_null()) continue;
    ASSERT_EQ(decision["frequency"], expected.at(count).frequency);
    ASSERT_EQ(decision["amplitude"], expected[count].amplitude);
    ASSERT_EQ(decision["mean"], expected[count++].mean);
  }
  EXPECT_EQ(count, expected.size());
}

TEST(Meter, EqualsTheHostOnEachCoreAndAtFullScale) {
  for (const auto& [core, type] : {std::pair("m0plus", Type::kInt16), {"m0plus", Type::kInt32}, {"m4", Type::kInt16}}) {
    const Model model = meter_of(0.098, type);
    std::vector<Bytes> runs = waves_for_meter(model);
    runs.push_back(random_cases(model.graph, 40));
    runs.push_back(encode_samples(model, wave_of(1500, 0.14, 1e12)));
    const std::optional<MeterCost> cost = profile_meter(model, compile(model, {{bare_core(core)}}), runs);
    EXPECT_GT(cost.value_or(MeterCost{}).verified_readings, 100) << core;
  }
}

TEST(Meter, ItsBandsSurviveTheModelFileAndAreCheckedThere) {
  Model model = meter_of(0.1, Type::kInt16);
  Signal signal = model.signal.value_or(Signal{});
  EXPECT_EQ(parse_model(serialize_model(model)).signal.value_or(Signal{}).band_edges, signal.band_edges);
  for (const double edge : {0.0, 1e-9, 0.3, std::nan("")}) {
    signal.band_edges[0] = edge;
    model.signal = signal;
    EXPECT_THAT(error_of([&] { parse_model(serialize_model(model)); }), HasSubstr("bands do not match")) << edge;
  }
}

Model tiny_model(const Texts& layers, int window, int outputs, uint64_t seed, Graph* real = nullptr) {
  const Graph network = float_network(layers, window, 1, outputs, seed);
  if (real != nullptr) *real = network;
  const Tensor input{Type::kInt16, {window, 1}, {0x1p-9F}};
  return {quantize_on_noise(
              network, {.precision = Precision::kInt16, .input = input, .wide_outputs = true, .for_unrolling = true})
              .graph};
}

// The random cases span the inputs' whole range, so they saturate too.
TEST(Unrolled, EqualsTheReferenceOnRandomShapes) {
  Random random(3);
  for (int seed = 1; seed <= 8; ++seed) {
    const int window = random.between(1, 70);
    const int width = random.between(1, std::min(12, 300 / window));
    const Texts layers = {fmt::format("dense {} {}", width, seed % 3 == 0 ? "batchnorm" : "relu batchnorm")};
    const Model model = tiny_model(layers, window, random.between(1, std::min(40, 200 / width)), seed);
    const Firmware firmware = compile(model, {{bare_core("m0plus"), Goal::kSpeed}});
    EXPECT_THAT(firmware.files.at("model.cpp"), HasSubstr("model_unrolled_1(")) << to_string(model.graph);
    EXPECT_EQ(profile(model, firmware, random_cases(model.graph, 30, seed)).verified_cases, 30);
  }
}

TEST(Unrolled, KeepsTheFunctionAndLeavesLargerNetworksAlone) {
  Graph real;
  const Model tiny = tiny_model({"dense 5 relu batchnorm", "dense 5 relu batchnorm"}, 32, 7, 1, &real);
  EXPECT_TRUE(std::ranges::none_of(tiny.graph.nodes, [](const Node& node) { return is<Scale>(node.op); }));
  Random random(4);
  const std::vector<float> values = normal_values(size_t{32} * 50, random);
  Cases cases;
  for (size_t i = 0; i < 50; ++i) cases.push_back(std::span(values).subspan(32 * i, 32));
  EXPECT_GT(output_snr(simplify(real), tiny.graph, cases), 30);
  EXPECT_TRUE(is<Scale>(tiny_model({"dense 20 relu"}, 32, 7, 1).graph.nodes[0].op));
}

}  // namespace
}  // namespace smidge
