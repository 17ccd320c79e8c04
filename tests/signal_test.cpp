// The signal operators, against their definitions in floating point, librosa and SciPy, and on the emulator.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "data/npy.h"
#include "features/extraction.h"
#include "features/front_end.h"
#include "graph/executor.h"
#include "graph/streaming.h"
#include "support/graphs.h"
#include "support/hostile.h"
#include "support/testing.h"
#include "train/metrics.h"

namespace smidge {
namespace {

using std::numbers::pi;
using testing::DoubleNear;
using testing::Pointwise;
using Values = std::vector<double>;

Graph front_end(const std::vector<std::string>& features, Shape shape, Type type = Type::kInt16, float scale = 1) {
  return make_front_end(features, {type, std::move(shape), {scale}}, 16'000);
}

// Real values of one output, from stored ones of the input.
Values run(const Graph& graph, const Values& samples, size_t output = 0) {
  Executor executor(graph);
  std::ranges::copy(from_doubles(graph.input().type, samples), executor.values(graph.inputs[0]).begin());
  executor.run();
  const Tensor& result = graph.tensors[graph.outputs[output]];
  Values values = to_doubles(result.type, executor.values(graph.outputs[output]));
  for (double& value : values) value *= result.scale();
  return values;
}

Values stored(const std::string& name) {
  const Array array = read_npy(Path(SMIDGE_SOURCE_DIR "/tests/signals") / (name + ".npy"));
  return to_doubles(array.type, array.data);
}

Values quarter(const Values& values, int index) {
  const auto size = std::ssize(values) / 4;
  return {values.begin() + index * size, values.begin() + (index + 1) * size};
}

double largest_difference(const Values& a, const Values& b) {
  EXPECT_EQ(a.size(), b.size());
  double largest = 0;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

Values noise(int count, double reach, Random& random) {
  Values values(count);
  for (double& value : values) value = std::round(random.uniform(-reach, reach));
  return values;
}

TEST(Spectra, MatchLibrosaAtEveryLevelAndInSilence) {
  const std::tuple<const char*, const char*, double> cases[] = {
      {"logmel", "logmel 40", 0.05},
      {"logmel_htk", "logmel 24 frame=1024 mel=htk low=100 Hz high=7 kHz window=hamming", 0.05},
      {"mfcc", "mfcc 13", 0.2},
      {"spectrogram", "spectrogram frame=64 hop=512", 0.2}};
  for (const auto& [name, description, tolerance] : cases) {
    const Graph graph = front_end({description}, {1024, 1}, Type::kInt16, 0x1p-15F);
    for (int level = 0; level < 4; ++level) {
      const double error = largest_difference(run(graph, quarter(stored("tone"), level)), quarter(stored(name), level));
      EXPECT_LE(error, tolerance) << name << " at level " << level;
    }
  }
}

TEST(Filters, MatchSciPyToOneStep) {
  const std::pair<const char*, const char*> cases[] = {{"lowpass", "lowpass 1 kHz order=5"},
                                                       {"highpass", "highpass 2000 order=4"},
                                                       {"notch", "notch 1234.5 Hz q=5"},
                                                       {"fir", "lowpass 1500 Hz taps=31"}};
  for (const auto& [name, description] : cases) {
    Values actual = run(front_end({description}, {1024, 1}, Type::kInt16, 0x1p-15F), quarter(stored("tone"), 1));
    actual.resize(200);
    EXPECT_LE(largest_difference(actual, stored(name)), 0.6 * 0x1p-15) << name;
  }
}

TEST(Filters, FollowAStepExactlyAtAVeryLowCorner) {
  Values step(32'768, 1003);
  step[0] = 1000;
  EXPECT_EQ(run(front_end({"lowpass 2 Hz"}, {32'768, 1}), step).back(), 1003);
  EXPECT_EQ(run(front_end({"lowpass 2 Hz"}, {32'768, 1}, Type::kInt32), step).back(), 1003);
  EXPECT_THAT(run(front_end({"highpass 5 Hz order=3"}, {100, 1}), Values(100, 16'384)), testing::Each(0));
}

TEST(Filters, DecimationLeavesNothingAboveTheNewNyquistFrequency) {
  for (const int factor : {2, 3, 8}) {
    const auto peak_at = [&](double cycles) {
      Values tone(2000);
      for (int n = 0; n < std::ssize(tone); ++n) tone[n] = 30'000 * std::sin(2 * pi * cycles / factor * n);
      return std::ranges::max(run(front_end({fmt::format("decimate {}", factor)}, {2000, 1}), tone));
    };
    EXPECT_NEAR(peak_at(0.2813), 30'000, 200);
    for (const double cycles : {0.505, 0.6, 0.93}) EXPECT_LT(peak_at(cycles), 30'000 / 300) << factor << " " << cycles;
  }
}

TEST(Filters, MovingMeansAndTapsFollowTheirDefinitions) {
  Random random(1);
  for (const Type type : {Type::kInt16, Type::kInt32}) {
    const Values x = noise(2 * 300, highest_of(type), random);
    Values means;
    Values filtered;
    for (int n = 99; n < 300; ++n) {
      for (int channel = 0; channel < 2; ++channel) {
        for (const int length : {1, 100, 7}) {
          double sum = 0;
          for (int i = 0; i < length; ++i) sum += x[2 * (n - i) + channel];
          means.push_back(sum / length);
        }
      }
    }
    for (int i = 4; i < std::ssize(x); ++i) filtered.push_back(0.5 * x[i] - 0.25 * x[i - 2] + 0.125 * x[i - 4]);
    EXPECT_LE(largest_difference(run(front_end({"movingmean 1 100 7"}, {300, 2}, type), x), means),
              type == Type::kInt16 ? 0.51 : 2.5);
    EXPECT_LE(largest_difference(run(front_end({"fir 0.5 -0.25 0.125"}, {300, 2}, type), x), filtered), 0.5);
  }
}

TEST(Spectra, TheTransformFollowsItsDefinitionAtEverySize) {
  Random random(2);
  for (const int frame : {1, 8, 13, 32, 64, 100, 256, 400, 1024, 2048, 4096, 8192}) {
    for (const Type type : {Type::kInt16, Type::kInt32}) {
      // Full-scale square waves give the largest sums that there can be.
      Values x = noise(frame, highest_of(type), random);
      const int period = random.between(1, 8);
      for (int n = 0; n < frame && random.below(frame * 3) != 0; ++n)
        x[n] = n / period % 2 == 0 ? lowest_of(type) : highest_of(type);
      const Values bins = run(front_end({fmt::format("fft frame={} window=none", frame)}, {frame, 1}, type), x);
      const int size = static_cast<int>(bins.size()) - 2;
      for (int k = 0; k <= size / 2; k += 1 + size / 256 * random.between(0, 2)) {
        std::complex<double> sum = 0;
        for (int n = 0; n < frame; ++n) sum += std::polar(1.0, -2 * pi * k * n / size) * x[n];
        ASSERT_LE(std::abs(sum - std::complex(bins[2 * k], bins[2 * k + 1])), 2e-4 * size * highest_of(type))
            << frame << " " << k;
      }
    }
  }
}

TEST(Spectra, BandsShareOutAllThePowerButTheMeans) {
  Random random(3);
  const Values x = noise(128, 1000, random);
  const auto total = [&](const char* description, int skipped) {
    const Values levels = run(front_end({description}, {128, 1}), x);
    return std::accumulate(levels.begin() + skipped, levels.end(), 0.0,
                           [](double sum, double level) { return sum + std::pow(10, level / 10); });
  };
  for (const char* bands : {"bands 1", "bands 7", "bands 64", "bands 16 spacing=log", "bands 60 spacing=log"})
    EXPECT_NEAR(total(bands, 0) / total("spectrogram", 1), 1, 0.002) << bands;
}

TEST(Statistics, FollowTheirDefinitions) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const Type type = trial % 2 == 0 ? Type::kInt16 : Type::kInt32;
    const int count = trial < 8 ? 8192 : random.between(2, 600);
    const double reach = highest_of(type) * std::exp2(-random.uniform(0, type == Type::kInt16 ? 13 : 16));
    Values x(count);
    const double offset = random.uniform(-1, 1) * (highest_of(type) - reach);
    const double power = random.uniform(0.2, 6);
    for (double& value : x) value = std::round(offset + reach * (2 * std::pow(random.uniform(), power) - 1));
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / count;
    const auto moment = [&](int order) {
      return std::accumulate(x.begin(), x.end(), 0.0,
                             [&](double sum, double v) { return sum + std::pow(v - mean, order); }) /
             count;
    };
    const double rms = std::sqrt(moment(2));
    const double peak = std::max(std::ranges::max(x) - mean, mean - std::ranges::min(x));
    const Graph graph = front_end({fmt::format("statistics frame={}", count)}, {count, 1}, type);
    const double step = type == Type::kInt16 ? 0.02 : 16;
    EXPECT_THAT(run(graph, x), Pointwise(DoubleNear(step + 1e-3 * rms), {mean, rms, peak})) << trial;
    const double kurtosis = moment(4) / std::pow(rms, 4);
    EXPECT_THAT(run(graph, x, 1),
                Pointwise(DoubleNear(0.02 * kurtosis), {peak / rms, moment(3) / std::pow(rms, 3), kurtosis}))
        << trial;
  }
  const Graph graph = front_end({"statistics"}, {50, 1});
  EXPECT_THAT(run(graph, Values(50, -7)), ElementsAre(-7, 0, 0));
  EXPECT_THAT(run(graph, Values(50, -7), 1), ElementsAre(0, 0, 0));
}

TEST(Spectra, AreTheSameInVectorsOnTheHost) {
  Random random(5);
  for (int trial = 0; trial < 40; ++trial) {
    const int frame = random.between(64, 700);
    const Graph graph = front_end(
        {fmt::format("{} frame={} hop={}", trial % 3 == 0 ? "spectrogram" : "logmel 9", frame, random.between(1, 99))},
        {frame + random.between(0, 400), random.between(1, 3)}, trial % 2 == 0 ? Type::kInt16 : Type::kInt32);
    const Bytes input = from_doubles(graph.input().type, noise(graph.input().count(), std::exp2(trial % 32), random));
    Bytes expected(graph.output().bytes());
    Executor(graph, Executor::Using::kReferenceKernels).run_case(input, expected);
    ASSERT_EQ(run_cases(graph, input), expected) << to_string(graph);
  }
}

// Seeded noise in one recording, with one segment.
Dataset noisy_dataset(int length, int channels) {
  Random random(6);
  Dataset dataset{.recordings = {{.channels = channels}}, .segments = {{.end = static_cast<size_t>(length)}}};
  dataset.recordings[0].samples = normal_values(length * channels, random, 3000);
  return dataset;
}

struct Pipeline {
  std::vector<std::string> features;
  int window;
  int hop;
  size_t streamed;  // stages of the front end
};

const Pipeline kPipelines[] = {{{"mfcc 5 bands=8 frame=64"}, 300, 96, 2},
                               {{"decimate 2 taps=9", "statistics frame=16 hop=8", "bands 3"}, 150, 32, 2},
                               {{"movingmean 3 10", "fft frame=8 hop=12"}, 70, 24, 2},
                               {{"fir 0.5 0.25", "highpass 100 Hz", "movingmean 4", "spectrogram frame=8"}, 61, 25, 4},
                               {{"bandpass 100 3000", "decimate 3"}, 90, 90, 2},
                               {{"lowpass 1000"}, 20, 1, 1},
                               {{"logmel 4 frame=32"}, 100, 21, 0},
                               {{"statistics", "bands 4"}, 40, 20, 0}};

Graph joined_front_end(const Pipeline& pipeline, const Dataset& dataset, Type type) {
  Graph graph = front_end(pipeline.features, {pipeline.window, 2}, type);
  join_outputs(graph, cut_windows(dataset, dataset.segments, {pipeline.window, 50}));
  return graph;
}

TEST(Features, ForTrainingAreThoseOfEachWindowAlone) {
  const Dataset dataset = noisy_dataset(1234, 2);
  for (const Pipeline& pipeline : kPipelines) {
    const Graph graph = joined_front_end(pipeline, dataset, Type::kInt16);
    const Framing framing{pipeline.window, pipeline.hop};
    const Features features = features_of(graph, dataset, dataset.segments, framing, 1);
    std::vector<float> actual;
    for (const Example& example : cut_windows(features.dataset, features.dataset.segments, features.framing))
      actual.insert(actual.end(), example.samples, example.samples + graph.output().count());
    EXPECT_EQ(actual, predict(graph, cut_windows(dataset, dataset.segments, framing))) << pipeline.features[0];
  }
}

TEST(Features, AreTheSameOnEachCoreWholeAndStreamed) {
  const Dataset dataset = noisy_dataset(1234, 2);
  for (const Pipeline& pipeline : kPipelines) {
    for (const auto& [core, type] :
         {std::pair("m4", Type::kInt16), {"m0plus", Type::kInt16}, {"m0plus", Type::kInt32}}) {
      Graph graph = joined_front_end(pipeline, dataset, type);
      const int count = graph.output().count();
      graph.outputs = {graph.add_node("flat", Reshape{{count}}, graph.outputs)};
      EXPECT_EQ(streamed_stages(graph, pipeline.hop).size(), pipeline.streamed) << pipeline.features[0];
      const Model model{graph, Signal{.hop = pipeline.hop, .labels = std::vector<std::string>(count, "a")}};
      EXPECT_EQ(error_of([&, core = core] { verify(parse_model(serialize_model(model)), core); }), "no error")
          << core << " " << pipeline.features[0];
    }
  }
}

TEST(Features, ADamagedModelFileIsRefusedOrRuns) {
  const Dataset dataset = noisy_dataset(1234, 2);
  std::vector<Graph> graphs = {signal_model({"gru 3", "lstm 2"}, 5, 2, 5).graph};
  for (const Pipeline& pipeline : kPipelines) graphs.push_back(joined_front_end(pipeline, dataset, Type::kInt16));
  Random random(7);
  int accepted = 0;
  for (const Graph& graph : graphs) {
    const std::string bytes = serialize_model({graph});
    for (int attempt = 0; attempt < 300; ++attempt) {
      std::string changed = bytes;
      changed[random.below(bytes.size())] = static_cast<char>(random.next());
      accepted += try_model("smidge", changed) ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 2000);
}

TEST(Speed, AFrameOfMfccTakesHalfTheCyclesOfCmsisDsp) {
  const Model model{front_end({"mfcc 13 bands=40"}, {512, 1}, Type::kInt16, 0x1p-15F)};
  for (const auto& [core, cycles] : {std::pair("m4", 78'816 / 2), {"m0plus", 456'558 / 3}}) {
    const FormCost cost = verify(model, core).whole;
    EXPECT_LE(cost.cycles, cycles);
    EXPECT_LE(cost.flash_bytes, 8000);
  }
}

TEST(Features, TheDefaultsSuitAnyRateAndWindow) {
  Random random(8);
  for (int trial = 0; trial < 1000; ++trial) {
    const double rate = std::round(std::exp(random.uniform(std::log(100), std::log(500'000))));
    const auto window = static_cast<int>(std::exp(random.uniform(std::log(32), std::log(48'000))));
    for (const auto& features :
         {audio_features(window, rate), spectral_features(window, rate), spectral_features(window, 0, 16)}) {
      ASSERT_EQ(error_of([&] {
                  make_front_end(features, {Type::kInt16, {window, 1}}, rate);
                }),
                "no error")
          << window << " samples at " << rate;
    }
  }
}

TEST(Features, MistakesAreNamed) {
  const auto error = [](const std::vector<std::string>& features) {
    return error_of([&] { front_end(features, {600, 1}); });
  };
  EXPECT_THAT(error({"logmell 40"}), AllOf(HasSubstr("feature 1"), HasSubstr("logmel'")));
  EXPECT_THAT(error({"logmel 200 frame=256"}), HasSubstr("too many for a frame of 256"));
  EXPECT_THAT(error({"decimate 4", "lowpass 3 kHz"}), AllOf(HasSubstr("feature 2"), HasSubstr("to 2000 Hz")));
  EXPECT_THAT(error({"bands 4", "lowpass 100"}), HasSubstr("filters must come before"));
  EXPECT_THAT(error({"bands 4", "statistics frame=32"}), HasSubstr("share their frames"));
  EXPECT_THAT(error({"fft frame=1024"}), HasSubstr("use a longer window"));
  EXPECT_THAT(error({"biquad 1 0 0 1.9 -0.95"}), HasSubstr("unstable"));
  EXPECT_THAT(error({"mfcc 50"}), HasSubstr("40 values give no more"));
  EXPECT_THAT(error({"fft 512"}), HasSubstr("'512' does not belong"));
  EXPECT_THAT(error_of([] { make_front_end({"logmel 8"}, {Type::kInt16, {600, 1}}, 0); }), HasSubstr("--rate"));
}

}  // namespace
}  // namespace smidge
