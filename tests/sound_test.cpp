// Augmentation, weak labels, thresholds and label sets.
#include <cmath>
#include <numeric>

#include "data/label_sets.h"
#include "support/graphs.h"
#include "support/properties.h"
#include "train/fine_tuning.h"
#include "train/metrics.h"
#include "train/presence.h"

namespace smidge {
namespace {

constexpr int kHushBands = 16;
constexpr float kHush = -60;

// Decibels of steady noise, with a call of ten rows at `call` unless that is negative.
void add_spectra(Dataset& dataset, int label, int rows, int call, Random& random) {
  std::vector<float> values = normal_values(static_cast<size_t>(rows) * kHushBands, random);
  for (float& value : values) value += kHush;
  for (int row = call; call >= 0 && row < call + 10; ++row) values[row * kHushBands + 4 + 6 * label] += 40;
  dataset.segments.push_back({dataset.recordings.size(), 0, static_cast<size_t>(rows), label});
  dataset.recordings.push_back({.channels = kHushBands, .samples = values});
}

RC_GTEST_PROP(Effects, PowersAddAsTheyDoInAir, ()) {
  const float first = static_cast<float>(*rc::gen::inRange(-8000, 2000)) / 100;
  float second = first + static_cast<float>(*rc::gen::inRange(-4000, 4000)) / 100;
  float sum = first;
  effects::add_power({&sum, 1, 1}, {&second, 1, 1}, 3);
  RC_ASSERT(std::abs(sum - 10 * std::log10(std::pow(10, first / 10) + std::pow(10, (second + 3) / 10))) < 0.1);
}

TEST(Effects, BandsMoveWithinTheirOwnChannel) {
  std::vector<float> values = {1, 2, 3, 4, 5, 6};
  effects::shift_bands({values.data(), 1, 6, 3}, 1);
  EXPECT_THAT(values, ElementsAre(1, 1, 2, 4, 4, 5));
  effects::shift_bands({values.data(), 1, 6, 3}, -2);
  EXPECT_THAT(values, ElementsAre(2, 2, 2, 5, 5, 5));
}

TEST(WeakLabels, OnlyWindowsWithTheCallAreDrawnFromAMostlySilentRecording) {
  Random random(1);
  Dataset dataset{.labels = {"a", "b"}};
  add_spectra(dataset, 0, 2000, 700, random);
  add_spectra(dataset, 1, 200, -1, random);
  const std::vector<Activity> sparse = activity_in(dataset, dataset.segments[0], 50);
  EXPECT_EQ(std::pair(sparse[680], sparse[100]), std::pair(Activity::kSounding, Activity::kSilent));
  EXPECT_EQ(std::ranges::count(activity_in(dataset, dataset.segments[1], 50), Activity::kSilent), 0);

  const std::vector<Example> examples = cut_windows(dataset, dataset.segments, {50, 25});
  const Augmentation settings{.input = InputKind::kDecibels, .skips_silence = true, .bands = kHushBands, .floor = -100};
  training::Augmenter augmenter(dataset, examples, 50, settings, random);
  std::vector<float> window(size_t{50} * kHushBands);
  int with_call = 0;
  for (int i = 0; i < 200; ++i) {
    augmenter.draw(dataset.segments[0], window.data());
    with_call += std::ranges::max(window) > kHush + 30 ? 1 : 0;
  }
  EXPECT_GT(with_call, 180);  // by chance it would be 6
}

// The samples on either side of the training segments are not numbers, and would show in any window.
RC_GTEST_PROP(Augmentation, NeverReadsOutsideTheTrainingSegments, (uint16_t seed)) {
  Random random(seed);
  const int window = random.between(1, 30);
  const int rows = window + random.between(0, 20);
  Dataset dataset{.labels = {"a", "none"}};
  for (int label = 0; label < 2; ++label) {
    add_spectra(dataset, label, rows + 2, -1, random);
    std::vector<float>& values = dataset.recordings.back().samples;
    std::fill_n(values.begin(), kHushBands, NAN);
    std::fill_n(values.rbegin(), kHushBands, NAN);
    ++dataset.segments.back().begin;
    --dataset.segments.back().end;
  }
  Augmentation settings{.input = static_cast<InputKind>(random.below(3))};
  for (const AugmentationKey& key : augmentation_keys()) {
    if (key.needs <= settings.input) settings.*key.amount = random.uniform(0, key.most);
  }
  if (settings.input == InputKind::kDecibels) {
    settings.skips_silence = true;
    settings.bands = kHushBands / random.between(1, 2);
    settings.floor = -80;
    settings.white_noise = normal_values(static_cast<size_t>(window) * kHushBands, random);
  }
  const std::vector<Example> examples = cut_windows(dataset, dataset.segments, {window, window});
  training::Augmenter augmenter(dataset, examples, window, settings, random);
  std::vector<float> values(static_cast<size_t>(window) * kHushBands);
  for (int i = 0; i < 20; ++i) {
    const training::Mixture mixture = augmenter.draw(dataset.segments[i % 2], values.data());
    RC_ASSERT(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }));
    RC_ASSERT(mixture.share >= 0.5F && (mixture.second != nullptr || mixture.share == 1));
  }
}

TEST(Augmentation, RefusesWhatMakesNoSenseForTheInput) {
  Augmentation settings{.input = InputKind::kSamples};
  set_amounts(settings, {{"gain", 3}, {"pitch", 0}}, false);
  EXPECT_THAT(amounts_of(settings), ElementsAre(std::pair<const std::string, double>("gain", 3)));
  EXPECT_THAT(error_of([&] {
                set_amounts(settings, {{"pitch", 0.1}}, false);
              }),
              HasSubstr("pitch under [augment] needs features in decibels"));
}

TEST(Thresholds, FollowTheValidationDataOfEachClass) {
  // The model passes its input on. The first class is given too readily, and the second too seldom.
  Graph graph = float_network({}, 1, 2, 2);
  graph.nodes.back().inputs[1] = graph.add_tensor(float_constant({2, 2}, std::vector<float>{1, 0, 0, 1}));
  Dataset dataset{.recordings = {{.channels = 2}}, .labels = {"a", "b"}};
  for (size_t i = 0; i < 400; ++i) {
    const bool is_first = i % 2 == 0;
    dataset.recordings[0].samples.insert(dataset.recordings[0].samples.end(),
                                         {is_first ? 3.0F : 0.5F, is_first ? -4.0F : -1.5F});
    dataset.segments.push_back({0, i, i + 1, is_first ? 0 : 1});
  }
  const std::vector<float> thresholds = choose_thresholds(graph, dataset, dataset.segments, {}, false);
  EXPECT_THAT(thresholds, ElementsAre(testing::Ge(0.5), testing::Lt(-1.5)));
  fold_thresholds(graph, thresholds, -1);
  const std::vector<float> logits = predict(graph, cut_windows(dataset, dataset.segments, {}));
  for (size_t i = 0; i < 4; ++i) EXPECT_EQ(logits[i] > 0, i == 0 || i == 3) << i;
}

TEST(Thresholds, OneClearCallDecidesARecording) {
  const Segments segments = {{.label = 0}, {.label = 1}};
  const std::vector<Example> examples = {{nullptr, &segments.front()},
                                         {nullptr, &segments.front()},
                                         {nullptr, &segments.front()},
                                         {nullptr, &segments.back()}};
  const Scores scores =
      score(Task::kClassification, std::vector<float>{3, -3, 0, -3, -1, 0, -3, -1, 0, -3, -1, 0}, examples, 2);
  EXPECT_EQ(scores.accuracy, 0.25);
  EXPECT_EQ(scores.recording_accuracy, 1);
  EXPECT_EQ(scores.recording_accuracy_with_none, 0.5);
}

TEST(LabelSets, AreScoredLabelByLabel) {
  const Segments segments = {{.label = 0, .present = {0, 1}}, {.label = 0, .present = {0}}, {.label = 2}};
  std::vector<Example> examples;
  for (const Segment& segment : segments) examples.push_back({nullptr, &segment});
  const Scores scores = score(Task::kMultilabel, std::vector<float>{1, 1, -1, 1, -1, -1}, examples);
  EXPECT_DOUBLE_EQ(scores.accuracy, 2.0 / 3);
  EXPECT_EQ(std::pair(scores.classes[0].precision, scores.classes[0].recall), std::pair(1.0, 0.5));
  EXPECT_EQ(std::pair(scores.classes[1].precision, scores.classes[1].recall), std::pair(0.5, 1.0));
  EXPECT_THAT(scores.confusion, ElementsAre(ElementsAre(1, 1, 0), ElementsAre(0, 1, 0), ElementsAre(0, 0, 1)));
}

RC_GTEST_PROP(LabelSets, KeepEveryLabelOfEverySampleAndLeaveNoneTooShort, (uint16_t seed)) {
  Random random(seed);
  constexpr size_t kLength = 100;
  Dataset dataset{.segments = {{0, 0, kLength, 1}}, .labels = {"a", "None", "z"}};
  std::vector<std::array<bool, 2>> expected(kLength);
  for (int i = random.between(0, 6); i > 0; --i) {
    const size_t begin = random.below(kLength);
    const size_t end = begin + 1 + random.below(kLength - begin);
    const int label = random.between(0, 1);
    dataset.segments.push_back({0, begin, end, 2 * label});
    for (size_t n = begin; n < end; ++n) expected[n][label] = true;
  }
  gather_label_sets(dataset);
  RC_ASSERT(dataset.labels == Texts({"a", "z"}));
  const size_t window = 1 + random.below(kLength);
  for (const size_t shortest : {size_t{1}, window}) {
    size_t next = 0;
    for (const Segment& piece : with_short_ones_grown(dataset.segments, shortest)) {
      RC_ASSERT(piece.begin == next && piece.length() >= shortest);
      std::array<bool, 2> heard{};
      for (; next < piece.end; ++next) heard = {heard[0] || expected[next][0], heard[1] || expected[next][1]};
      RC_ASSERT(piece.holds(0) == heard[0] && piece.holds(1) == heard[1]);
    }
    RC_ASSERT(next == kLength);
  }
}

TEST(FineTuning, WinsBackWhatAPoorCalibrationClips) {
  Random random(1);
  const Graph real = float_network({"conv 8 3 relu", "conv 8 3 relu", "mean"}, 12, 4);
  const Graph integer = quantize_on_noise(real, {.precision = Precision::kInt8, .wide_outputs = true}).graph;
  // Louder than calibration met.
  const Dataset dataset{.recordings = {{.channels = 4, .samples = normal_values(48'000, random, 3)}},
                        .segments = {{0, 0, 9000}, {0, 9000, 12'000}}};
  const Segments learnt = {dataset.segments[0]};
  const Segments unseen = {dataset.segments[1]};
  const std::vector<Example> test = cut_windows(dataset, unseen, {12, 12});
  const auto error = [&](const Graph& graph) {
    const std::vector<float> exact = predict(real, test);
    return std::inner_product(exact.begin(), exact.end(), predict(graph, test).begin(), 0.0, std::plus(),
                              [](float a, float b) { return (a - b) * (a - b); });
  };
  const Graph tuned = fine_tune(integer, real, cut_windows(dataset, learnt, {12, 12}), 1).value_or(integer);
  EXPECT_LT(error(tuned), 0.7 * error(integer));
  EXPECT_EQ(error_of([&] { verify({tuned}, "m4"); }), "no error");
}

}  // namespace
}  // namespace smidge
