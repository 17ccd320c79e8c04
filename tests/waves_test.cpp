// Fourier fits, labels from them, sea states, and the ocean examples.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analysis/sea_state.h"
#include "base/random.h"
#include "base/text.h"
#include "project/project.h"
#include "support/commands.h"

namespace smidge {
namespace {

constexpr double kWaveTurn = 2 * std::numbers::pi;

TEST(Harmonics, RecoverAnySeriesInNoise) {
  Random random(1);
  int right_orders = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const double frequency = 0.004 * std::pow(15, random.uniform());
    const double mean = random.uniform(-1e4, 1e4);
    std::vector<double> amplitudes = {100};
    for (int k = random.between(1, 6); k > 1; --k) amplitudes.push_back(random.uniform(15, 130));
    std::vector<float> samples(random.between(512, 600), static_cast<float>(mean));
    for (int k = 1; k <= std::ssize(amplitudes); ++k) {
      const double phase = random.uniform(0, kWaveTurn);
      for (int n = 0; n < std::ssize(samples); ++n)
        samples[n] += static_cast<float>(amplitudes[k - 1] * std::cos(kWaveTurn * k * frequency * n + phase));
    }
    for (float& sample : samples) sample += static_cast<float>(5 * random.normal());
    HarmonicFit fit = fit_harmonics(samples, 0.0039, 0.063, 6);
    SCOPED_TRACE(fmt::format("{} cycles a sample: {}", frequency, fmt::join(amplitudes, ", ")));
    EXPECT_NEAR(fit.frequency, frequency, 2e-5);
    EXPECT_NEAR(fit.mean, mean, 1.5);
    EXPECT_GT(fit.explained, 0.99);
    right_orders += fit.amplitudes.size() == amplitudes.size() ? 1 : 0;
    fit.amplitudes.resize(amplitudes.size());
    EXPECT_THAT(fit.amplitudes, testing::Pointwise(testing::DoubleNear(2), amplitudes));
  }
  EXPECT_GT(right_orders, 94);
  EXPECT_TRUE(fit_harmonics(std::vector<float>(64, 0.1F), 0.02, 0.1, 6).amplitudes.empty());
}

Recording swell(double seconds, double amplitude, double period) {
  Recording recording{.channels = 1, .rate = 2.5};
  for (int n = 0; n < seconds * 2.5; ++n)
    recording.samples.push_back(static_cast<float>(7 + amplitude * std::sin(kWaveTurn * n / 2.5 / period)));
  return recording;
}

TEST(SeaStates, OfASineFollowFromItsAmplitudeAndPeriod) {
  Random random(2);
  for (int trial = 0; trial < 10; ++trial) {
    const double period = random.uniform(2, 14);
    const bool is_acceleration = trial % 2 == 1;
    const double gain = is_acceleration ? std::pow(kWaveTurn / period, 2) : 1;
    const SeaState state =
        sea_states(swell(1800, 100 * gain, period), 0, {.scale = 0.01, .is_acceleration = is_acceleration}).at(0);
    EXPECT_NEAR(state.height, std::sqrt(8), 0.05) << period;
    for (const double found : {state.peak_period, state.mean_period, state.crossing_period})
      EXPECT_NEAR(found, period, 0.025 * period);
    EXPECT_NEAR(state.fits.at(5).fit.frequency, 1 / period, 1e-4);
  }
}

TEST(SeaStates, FollowTheClockAcrossGapsAndLeaveOutDisturbances) {
  Recording recording = swell(4000, 1, 8);
  recording.gaps = {{7500, 7500 + 2.5 * 3600, 7500}};  // an hour is missing after 3,000 s
  for (int n = 4000; n < 4050; ++n) recording.samples[n] *= 50;
  std::vector<std::tuple<double, double, bool>> found;
  for (const SeaState& state : sea_states(recording, 600, {})) {
    found.emplace_back(std::round(state.start), std::round(state.seconds), state.disturbed > 0);
    EXPECT_NEAR(state.height, std::sqrt(8), 0.03);
  }
  using Row = std::tuple<double, double, bool>;
  EXPECT_THAT(found, ElementsAre(Row(0, 1200, false), Row(1200, 1800, true), Row(6600, 1000, false)));
}

class Waves : public InFolder {
 protected:
  static Path example(const std::string& name) { return Path(SMIDGE_SOURCE_DIR "/examples/ocean") / name; }

  [[nodiscard]] Path unpacked(const std::string& name) const {
    if (std::filesystem::exists(shared("data/ocean") / name)) return shared("data/ocean") / name;
    succeed({"tar", "-xf", shared("data/ocean") / (name + ".tar.xz"), "-C", at("")});
    return at(name);
  }

  // Its frequency doubles halfway.
  static std::string log_of(const std::string& header, int rows) {
    std::string text = header + "\n";
    for (int n = 0; n < rows; ++n) {
      const double z = 300 * std::sin(kWaveTurn * (2 * n < rows ? 0.15 : 0.3) * n / 2.5);
      text += fmt::format("{:.1f},{},{:.1f}\n", 1'700'000'100 + n / 2.5, n % 7, z);
    }
    return text;
  }

  Dataset labelled(const std::string& fundamental, const std::string& data = "resample = 5 \n window = 32") {
    Project project = read_project(
        put("p.toml", fmt::format("[data]\npath = 'logs'\n{}\nfundamental = {{ {} }}", data, fundamental)));
    return obtain_dataset(project, project.task);
  }
};

TEST_F(Waves, UnlabelledLogsGetTheirBandsAndSplitByTime) {
  put("logs/0001_FLT.csv", log_of("time(s),outx(mm),outz(mm)", 6000));
  put("logs/0001_LOC.csv", "a,b\n1,2\n");
  const Dataset dataset = labelled("edges = [0.1, 0.2, 0.4, 0.5]");
  EXPECT_THAT(dataset.labels, ElementsAre("0.1 to 0.2 Hz", "0.2 to 0.4 Hz"));
  EXPECT_THAT(dataset.notes, testing::Contains(HasSubstr("left out: 0.4 to 0.5 Hz")));
  for (const Segment& segment : dataset.segments) EXPECT_NEAR(segment.target, segment.begin < 6000 ? 0.15 : 0.3, 0.002);
  const Split split = split_dataset(dataset, {}, 32);
  EXPECT_EQ(split.method, "by group");
  Segments train = split.train;
  EXPECT_EQ(cut_away(train, split.test, 1, [](const Segment& one) { return one.recording; }), 0);
}

TEST_F(Waves, BadBandsAndLogsAreExplained) {
  put("logs/a.csv", log_of("time(s),x,heave", 2000));
  const auto error = [&](const auto&... texts) { return error_of([&] { labelled(texts...); }); };
  EXPECT_THAT(error("edges = [0.2, 0.1, 0.4]"), HasSubstr("line 5: edges: each must be higher"));
  EXPECT_THAT(error("edges = [0.1, 0.2, 0.6]"), HasSubstr("at most 2.5 times"));
  EXPECT_THAT(error("edges = [0.1, 0.2, 0.4], names = ['a', 'A']"),
              HasSubstr("2 bands, so it needs as many different"));
  EXPECT_THAT(error("edges = [0.1, 0.2, 0.4], span = 32"), HasSubstr("a span of at least 50"));
  EXPECT_THAT(error("edges = [0.1, 0.2, 0.4]", ""), HasSubstr("need a rate of 3.2 Hz"));
  put("logs/a.csv", log_of("time(s),x,y", 2000));
  EXPECT_THAT(error("edges = [0.1, 0.2, 0.4]"), HasSubstr("has 2 channels: x, y; name the one"));
}

TEST_F(Waves, EachSimulatorHasKeysOfItsOwn) {
  const auto read = [&](const std::string& keys) {
    return read_project(put("p.toml", "[data]\nsimulate = { " + keys + " }")).simulation.value_or(SimulationSettings{});
  };
  const SimulationSettings settings = read("snr = -3, model = 'JONSWAP', name = 'waves'");
  EXPECT_EQ(std::tuple(settings.number("snr"), settings.choice("model"), settings.count("recordings")),
            std::tuple(-3, "jonswap", 360));
  EXPECT_THAT(error_of([&] { read("name = 'pump', snr = 3"); }), HasSubstr("line 2: snr: this key is unknown"));
  EXPECT_THAT(error_of([&] { read("name = 'waves', recordings = 1.5"); }),
              HasSubstr("recordings: '1.5' is not a whole"));
  EXPECT_THAT(error_of([&] { simulate(read("name = 'waves', seconds = 1e7")); }),
              HasSubstr("lower recordings, seconds"));
}

TEST_F(Waves, AnalysisFindsASimulatedSeasHeightAndPeak) {
  succeed({"smidge", "simulate", "waves", "-o", at("sea"), "--model", "jonswap", "--recordings", "2", "--seconds",
           "3600", "--rate", "2.5", "--frequency", "0.125", "--height", "2000", "--snr", "40"});
  const nlohmann::json report = json_of({"analyze", "waves", at("sea"), "-o", at("out")});
  EXPECT_EQ(report["intervals"], 4);
  EXPECT_NEAR(report["hm0"], 2, 0.06);
  EXPECT_NEAR(report["tp"], 8, 0.3);
  EXPECT_NEAR(report["tm01"], 0.834 * 8, 0.15);  // the usual ratio for this spectrum
  EXPECT_THAT(failure_of({"simulate", "waves", "-o", at("x"), "--snr", "loud"}, 2), HasSubstr("--snr: 'loud' is not"));
}

TEST_F(Waves, AnalysisKeepsTimesAndNamesAndSparesTheLogs) {
  put("logs/=<b>.csv", log_of("time(s),x,heave(cm)", 6000));
  succeed({"smidge", "analyze", "waves", at("logs"), "-o", at("out")});
  const Texts rows = split(read_file(at("out/waves.csv")), "\n");
  ASSERT_EQ(rows.size(), 3);
  EXPECT_THAT(rows[1],
              AllOf(testing::Not(testing::StartsWith("=")), HasSubstr(",2023-11-14T22:15:00.000Z,0.00,900,8.4")));
  EXPECT_THAT(rows[2], HasSubstr(",2023-11-14T22:30:00.000Z,900.00,1500,8.4"));
  EXPECT_THAT(read_file(at("out/waves.html")), HasSubstr(R"("kind":"heat")"));
  EXPECT_THAT(failure_of({"analyze", "waves", at("logs"), "-o", at("logs/out")}, 2), HasSubstr("among the logs"));
  EXPECT_THAT(failure_of({"analyze", "waves", put("short.csv", log_of("time(s),x,z", 400)), "-o", at("out")}),
              HasSubstr("never has the 200 s"));
  EXPECT_THAT(failure_of({"analyze", "waves", put("bare.csv", "z\n1\n2\n"), "-o", at("out")}),
              HasSubstr("give --rate"));
}

TEST_F(Waves, TheStudysNetsKeepToTheirCycles) {
  for (const auto& [name, most] : {std::pair("one-stage.toml", 600), {"two-stage.toml", 1200}}) {
    const nlohmann::json report = json_of({"build", example(name), "-o", at(name)});
    EXPECT_LE(report["cycles"], most);
    EXPECT_NEAR(report["accuracy"], report["float"]["accuracy"], 0.01);
    EXPECT_GT(report["accuracy"], report["majority_accuracy"]);
  }
}

TEST_F(Waves, TheInstrumentKeepsToItsBudgetAndScoresNewLogs) {
  const nlohmann::json meter = json_of({"build", example("project.toml"), "-o", at("out")})["meter"];
  EXPECT_LE(meter["cycles"], 500);
  EXPECT_LE(meter["flash_bytes"], 8192);
  EXPECT_LE(meter["ram_bytes"], 2048);
  succeed({"smidge", "simulate", "waves", "-o", at("new"), "--recordings", "14", "--seed", "7"});
  EXPECT_GT(json_of({"eval", at("out/model.smidge"), at("new")})["accuracy"], 0.85);
  const nlohmann::json report =
      json_of({"analyze", "waves", at("new"), "--model", at("out/model.smidge"), "-o", at("a")});
  EXPECT_LT(report["meter"]["against_fit"]["frequency_error"], 0.01);
  EXPECT_LT(report["meter"]["against_fit"]["amplitude_error"], 0.03);
}

using RealDataWaves = Waves;

TEST_F(RealDataWaves, BuoysLogsOpenAsTheyAre) {
  SKIP_WITHOUT_SHARED();
  // The medians of the buoy's own figures for these half hours.
  const nlohmann::json waverider = json_of({"analyze", "waves", unpacked("waverider"), "-o", at("a")});
  EXPECT_NEAR(waverider["hm0"], 3.32, 0.02 * 3.32);
  EXPECT_NEAR(waverider["tp"], 12.5, 0.7);
  const nlohmann::json wafo = json_of({"analyze", "waves", unpacked("wafo"), "-o", at("b")});
  EXPECT_NEAR(wafo["hm0"], 1.9, 0.05);
  EXPECT_NEAR(wafo["tm02"], 4.0, 0.1);
  const nlohmann::json spotter =
      json_of({"build", example("project.toml"), "--data", unpacked("spotter"), "-o", at("c")});
  EXPECT_LT(spotter["meter"]["against_fit"]["frequency_error"], 0.13);
}

}  // namespace
}  // namespace smidge
