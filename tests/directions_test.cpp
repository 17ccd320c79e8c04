// Antenna arrays: the covariance, the classical estimates, angles on the device, and the examples.
#include <cmath>

#include "analysis/bearing.h"
#include "data/angles.h"
#include "features/front_end.h"
#include "graph/executor.h"
#include "signal/angles.h"
#include "simulate/simulate.h"
#include "support/commands.h"
#include "support/graphs.h"
#include "support/properties.h"

namespace smidge {
namespace {

Graph covariance_graph(Type type, int snapshots, int antennas) {
  return make_front_end({"covariance"}, {type, {snapshots, 2 * antennas}, {1}}, 0);
}

std::vector<float> samples_of_bits(size_t count, int bits, Random& random) {
  std::vector<float> samples(count);
  for (float& value : samples) value = static_cast<float>(std::floor(std::ldexp(random.uniform(-1, 1), bits)));
  return samples;
}

RC_GTEST_PROP(Covariance, IsWithinAStepOfTheExactShares, (uint64_t seed)) {
  Random random(seed);
  const int antennas = random.between(2, 8);
  const int snapshots = random.between(1, 300);
  const int bits = random.between(3, 30);
  const std::vector<float> samples = samples_of_bits(size_t{2} * antennas * snapshots, bits, random);
  const auto sum = [&](int a, int b) {
    std::complex<double> total;
    for (size_t at = 0; at < samples.size(); at += size_t{2} * antennas) {
      const auto value = [&](size_t k) { return std::complex<double>(samples[at + 2 * k], samples[at + 2 * k + 1]); };
      total += value(a) * std::conj(value(b));
    }
    return total;
  };
  std::vector<double> exact;
  double total = 1e-9;
  for (int a = 0; a < antennas; ++a) total += exact.emplace_back(sum(a, a).real());
  for (int a = 0; a < antennas; ++a) {
    for (int b = a + 1; b < antennas; ++b) exact.insert(exact.end(), {sum(a, b).real(), sum(a, b).imag()});
  }
  const Graph graph = covariance_graph(bits < 16 ? Type::kInt16 : Type::kInt32, snapshots, antennas);
  const std::vector<float> shares = Executor(graph).run_real(samples);
  for (size_t i = 0; i < exact.size(); ++i) RC_ASSERT(std::abs(shares[i] - exact[i] / total) < 2.5 / 16384);
}

TEST(Covariance, EachCoreEqualsTheHostAtEveryLevel) {
  Random random(3);
  for (const auto& [type, snapshots, antennas] : {std::tuple(Type::kInt16, 37, 3), std::tuple(Type::kInt32, 20, 2)}) {
    const Model model{covariance_graph(type, snapshots, antennas)};
    const Tensor& input = model.graph.input();
    std::vector<float> samples(input.count(), -32768);
    samples.resize(2 * samples.size());
    for (int bits = 1; bits < 8 * size_of(type); ++bits)
      std::ranges::copy(samples_of_bits(input.count(), bits, random), std::back_inserter(samples));
    Bytes cases(samples.size() * size_of(type));
    input.encode(samples, cases);
    for (const char* core : {"m0plus", "m4"})
      EXPECT_EQ(error_of([&] { profile(model, compile(model, {{bare_core(core)}}), cases); }), "no error") << core;
  }
  EXPECT_THAT(error_of([] { covariance_graph(Type::kInt16, 8, 1); }), HasSubstr("2 to 16 complex channels"));
}

RC_GTEST_PROP(Angles, OnTheDeviceAreWithinAHundredthOfADegree, (int32_t x, int32_t y)) {
  RC_PRE(x != 0 || y != 0);
  const int32_t angle = signal::angle_of(x, y);
  RC_ASSERT(angle >= 0 && angle < signal::kFullTurn);
  RC_ASSERT(std::abs(degrees_between(angle / 100.0, degrees_of(x, y))) < 0.01);
}

TEST(Tracks, FollowASteadyTurnThroughNorthAndBridgeAStrayAngle) {
  signal::Track track{.memory = 16};
  Random random(1);
  double squares = 0;
  for (int step = 0; step < 400; ++step) {
    const double truth = 300 + 2.5 * step;
    const double measured = wrap_degrees(truth + (step % 50 == 30 ? 150 : 2 * random.normal()));
    const int32_t angle = signal::follow(track, step % 50 == 40 ? -1 : static_cast<int32_t>(measured * 100));
    squares += std::pow(degrees_between(truth, angle / 100.0), 2);
  }
  EXPECT_LT(std::sqrt(squares / 400), 1.1);
  for (const int32_t elsewhere : {9000, 9000}) EXPECT_NE(signal::follow(track, elsewhere), elsewhere);
  EXPECT_EQ(signal::follow(track, 9000), 9000);
  for (int step = 0; step < 2; ++step) signal::follow(track, -1);
  EXPECT_EQ(signal::follow(track, -1), -1);
}

RC_GTEST_PROP(Bearings, OfAWaveWithoutNoiseAreExact, (uint64_t seed)) {
  Random random(seed);
  const int antennas = random.between(2, 8);
  const AntennaArray array{static_cast<ArrayShape>(random.below(2)), 0.4, random.uniform(-180, 180)};
  const double angle = array.heading + random.uniform(10, array.span(antennas) - 10);
  std::vector<float> samples;
  for (const std::complex<double> value : array.steering(antennas, angle))
    samples.insert(samples.end(), {static_cast<float>(value.real()), static_cast<float>(value.imag())});
  for (const BearingMethod method : {BearingMethod::kBeamformer, BearingMethod::kMusic})
    RC_ASSERT(std::abs(degrees_between(angle, BearingFinder(array, antennas).find(method, samples))) < 0.02);
}

// For two antennas the phase's variance is (1 / snr + 1 / (2 snr^2)) / snapshots, and no estimate can do better.
TEST(SimulatedArrays, HaveTheNoiseThatTheyState) {
  const Simulation made = simulate({"array", 1, {{"antennas", 2}, {"snr", 0}, {"bursts", 4000}}});
  const Dataset dataset = make_dataset(made.labels, made.recordings, Task::kAngle, 0);
  const BearingFinder finder(made.array.value_or(AntennaArray{}), 2);
  double squares = 0;
  double count = 0;
  for (const Segment& burst : dataset.segments) {
    if (std::abs(burst.target - 90) > 45) continue;
    const double found = finder.find(BearingMethod::kBeamformer, {dataset.samples_at(burst, burst.begin), 512});
    squares += std::pow(0.8 * std::numbers::pi * (unit_vector(found) - unit_vector(burst.target)).real(), 2);
    ++count;
  }
  EXPECT_NEAR(squares / count / (1.5 / 128), 1, 0.1);
}

class Directions : public InFolder {
 protected:
  static Path example(const std::string& name) { return SMIDGE_SOURCE_DIR "/examples/doa/" + name; }
  nlohmann::json build(const std::string& name) { return json_of({"build", example(name), "-o", at("out")}); }
  static double accuracy_of(const nlohmann::json& report, const char* method) {
    return report["baselines"][method]["accuracy"];
  }
};

TEST_F(Directions, AnIdealArrayComesWithinAPointOfTheBeamformer) {
  const nlohmann::json report = build("ideal.toml");
  EXPECT_EQ(report["classes"].size(), 40);
  EXPECT_GT(report["accuracy"], accuracy_of(report, "beamformer") - 0.01);
}

TEST_F(Directions, AFlawedArrayIsLearntAsIfItWereCalibrated) {
  const nlohmann::json report = build("project.toml");
  EXPECT_GT(report["accuracy"], accuracy_of(report, "music") + 0.1);
  EXPECT_GT(report["accuracy"], accuracy_of(report, "calibrated_music") - 0.015);
}

TEST_F(Directions, TwoAntennasFitTheirBudgetAndScoreNewFiles) {
  const nlohmann::json report = build("two-antennas.toml");
  EXPECT_GT(report["accuracy"], 0.97);
  EXPECT_LT(report["cycles"], 17'000);
  EXPECT_LT(report["flash_bytes"], 4000);
  json_of(
      {"simulate", "array", "-o", at("new"), "--antennas", "2", "--shape", "linear", "--bursts", "500", "--seed", "2"});
  EXPECT_GT(json_of({"eval", at("out/model.smidge"), at("new")})["accuracy"], 0.95);
}

TEST_F(Directions, ALineIsNotAskedForAFullCircle) {
  EXPECT_THAT(failure_of({"simulate", "array", "-o", at("no"), "--shape", "linear", "--span", "360"}),
              AllOf(HasSubstr("mirror image"), HasSubstr("circular array")));
  json_of({"simulate", "array", "-o", at("round"), "--bursts", "100"});
  const Path project =
      put("line.toml", "[data]\npath = \"round\"\nresolution = 45\narray = { shape = \"linear\", spacing = 0.4 }\n");
  EXPECT_THAT(failure_of({"build", project, "-o", at("out")}),
              AllOf(HasSubstr("simulated_01.npy"), HasSubstr("mirror image")));
}

TEST_F(Directions, EachOccupiedBandIsTrackedAndTheFirmwareAgrees) {
  json_of({"simulate", "array", "-o", at("bursts"), "--bands", "8", "--bursts", "6000"});
  EXPECT_LT(json_of({"build", at("bursts"), "-o", at("out"), "--core", "portable"})["median_error"], 1);
  json_of(
      {"simulate", "array", "-o", at("wide"), "--bands", "8", "--capture", "wide", "--bursts", "40", "--turn", "1"});
  const nlohmann::json found = json_of({"analyze", "directions", at("out/model.smidge"),
                                        at("wide/simulated_wideband.npy"), "--bands", "8", "-o", at("found")});
  const Recording truth = read_recording(at("wide/simulated_truth.csv"), {.time = {"none"}});
  ASSERT_EQ(found["bands"].size(), 3);
  std::string expected;
  for (size_t source = 0; source < 3; ++source) {
    const nlohmann::json& band = found["bands"][source];
    const float* last = &truth.samples[(size_t{38} * 3 + source) * 3];
    EXPECT_EQ(band["band"], last[1]);
    EXPECT_EQ(band["windows"], 39);
    EXPECT_NEAR(degrees_between(band["last_angle"], last[2]), 0, 2);
    expected += fmt::format("{} {}\n", last[1], std::lround(100 * band["last_angle"].get<double>()));
  }
  const Path program = put("main.cpp", R"(#include <stdio.h>
#include "model.h"
model_input_t capture[40 * 1024 * 8];
model_state state;
int main(int, char** arguments) {
  FILE* file = fopen(arguments[1], "rb");
  if (fseek(file, -long{sizeof capture}, SEEK_END) != 0 || fread(capture, sizeof capture, 1, file) != 1) return 1;
  for (int band = 0; band < 8; ++band) {
    model_tracker tracker;
    model_track_reset(&tracker, 16);
    int track = -1;
    for (int at = 0; at + MODEL_CAPTURE_LENGTH(8) <= 40 * 1024; at += 8 * MODEL_HOP) {
      const bool occupied = model_take_band(&state, capture + at * MODEL_CHANNEL_COUNT, 8, band);
      if (occupied) model_run(&state);
      track = model_track(&tracker, occupied ? model_angle(model_output(&state)) : -1);
    }
    if (track >= 0) printf("%d %d\n", band + 1, track);
  }
}
)");
  succeed({"g++", "-std=c++17", "-I", at("out/firmware"), program, at("out/firmware/model.cpp"), "-o", at("program")});
  EXPECT_EQ(succeed({at("program"), at("wide/simulated_wideband.npy")}), expected);
}

TEST_F(Directions, ASweepVariesOneListAtATimeAndPlotsIt) {
  const Path project = put("sweep.toml", R"([data]
simulate = { name = "array", bursts = 1500, snapshots = 16, snr = [-3, 20] }
resolution = 45
[model]
precision = ["int8", "float64"]
[train]
epochs = 10
[search]
sweep = true
repeats = 1
)");
  const nlohmann::json results = json_of({"search", project, "-o", at("out")});
  ASSERT_EQ(results["candidates"].size(), 3);
  EXPECT_EQ(results["recommended"]["number"], 1);
  EXPECT_GT(results["candidates"][1]["baselines"]["MUSIC"], results["candidates"][0]["baselines"]["MUSIC"]);
  EXPECT_THAT(read_file(at("out/search.html")), AllOf(HasSubstr("By snr"), HasSubstr("By precision")));
}

TEST_F(Directions, RealignedAndResteeredDataTeachesAnglesThatItNeverHeld) {
  const AntennaArray array{.spacing = 0.4};
  Random random(2);
  std::string labels = "file,label,first_row,last_row,split\n";
  for (int file = 0; file < 6; ++file) {
    const bool is_test = file == 5;
    std::string rows;
    for (int burst = 0; burst < 100; ++burst) {
      const double angle = is_test ? random.uniform(0, 360) : 20 + 3 * (burst % 2);
      for (const std::complex<double> value : array.steering(5, angle))
        rows += fmt::format("{:.0f},{:.0f},", 900 * value.real() + 20 * random.normal(),
                            900 * value.imag() + 20 * random.normal());
      rows.back() = '\n';
      labels += fmt::format("{}.csv,{},{},{},{}\n", file, angle + (is_test ? 0 : 10 * file), burst + 1, burst + 1,
                            is_test ? "test" : "train");
    }
    put(fmt::format("data/{}.csv", file), rows);
  }
  put("data/labels.csv", labels);
  const Path project = put("project.toml", R"([data]
path = "data"
array = { spacing = 0.4, resteer = true, realign = true }
[model]
task = "angle"
)");
  EXPECT_LT(json_of({"build", project, "-o", at("out")})["median_error"], 2);
}

}  // namespace
}  // namespace smidge
