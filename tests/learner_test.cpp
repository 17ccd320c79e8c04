#include "forecast/learner.h"

#include <set>

#include "base/random.h"
#include "support/checked_word.h"
#include "support/properties.h"

namespace smidge::forecast {
namespace {

TEST(SegmentTable, ReproducesThePapersCheckValue) {
  // Its 2^14 signals span (-10, 10) in 64 segments, of which it gives the 27th.
  std::vector<learn::Segment> segments(64);
  segments[26] = {247'808, 238};
  EXPECT_EQ(learn::look_up({segments.data(), 8, nullptr}, 6811), 284'698);
  const FittedTable fitted = fit_slope_table({.bits = 14, .range = 10});
  EXPECT_NEAR(learn::look_up(fitted.view(), learn::folded(6811 - 8192)) / fitted.peak, 0.5276, 0.001);
}

double slope_table_error(const TableSettings& settings) {
  const FittedTable table = fit_slope_table(settings);
  EXPECT_LE(std::ssize(table.segments), settings.segments);
  const int half = 1 << (settings.bits - 1);
  double error = 0;
  for (int signal = -half; signal < half; ++signal) {
    const double level = 1 / (1 + std::exp(-(signal + 0.5) * settings.range / half));
    const double found = learn::look_up(table.view(), learn::folded(signal)) / table.peak;
    error = std::max(error, std::abs(found - 4 * level * (1 - level)));
  }
  EXPECT_NEAR(error, table.error, 1e-9);
  return error;
}

TEST(SegmentTable, IsWithinATenthOfAPercentAndUnequalSegmentsHalveIt) {
  EXPECT_LT(slope_table_error({.segments = 64}), 0.001);
  EXPECT_GT(slope_table_error({.segments = 32}), 0.002);
  EXPECT_LT(slope_table_error({.segments = 32, .unequal = true}), 0.001);
  EXPECT_DOUBLE_EQ(fit_slope_table({.gain = 0.25}).peak, fit_slope_table({}).peak / 4);
  EXPECT_THAT(error_of([] { fit_slope_table({.segments = 48}); }), HasSubstr("powers of two"));
}

RC_GTEST_PROP(SegmentTable, NoNearbyLineHasASmallerLargestError, ()) {
  const TableSettings settings{.bits = 10, .range = 1.0 * *rc::gen::inRange(4, 11), .segments = 16};
  const FittedTable table = fit_slope_table(settings);
  const int address = *rc::gen::inRange(0, 4);
  const auto error_with = [&](int more_offset, int more_slope) {
    const learn::Segment& segment = table.segments[address];
    double error = 0;
    for (int i = 0; i < 32; ++i) {
      const double exact = 4 * table.peak * sigmoid_slope((32 * address + i + 0.5) * settings.range / 512);
      error = std::max(error, std::abs(segment.offset + more_offset + (segment.slope + more_slope) * i - exact));
    }
    return error;
  };
  RC_ASSERT(error_with(0, 0) <= error_with(*rc::gen::inRange(-40, 41), *rc::gen::inRange(-2, 3)) + 1e-9);
}

TEST(SegmentTable, GivesNeuronsBothCurvesForEverySum) {
  for (const FittedTable& table : {fit_neuron_table(64, false), fit_neuron_table(48, true)}) {
    for (int position = -4000; position < 4000; ++position) {
      const int32_t activation = learn::activation_of(table.view(), position * 1024);
      const double signal = kBeta * (position + 0.5) / 256;
      ASSERT_NEAR(learn::slope_of(activation) / table.peak, 4 * sigmoid_slope(signal), 0.001) << position;
      ASSERT_NEAR(learn::level_of(activation) / 65536.0, std::tanh(signal / 2) / 2, 0.001) << position;
    }
  }
}

// It forecasts the first of two channels.
Learner two_channel_learner(int horizon, int neurons = 4) {
  Learner learner;
  learner.inputs = {{0, learn::kLongestShift}, {1, learn::kLongestShift}, {0, 0}};
  learner.outputs = {{0, horizon, 4000, -1, 7}};
  learner.neurons = neurons;
  learner.table = fit_neuron_table(64, false);
  return learner;
}

struct TestSensor {
  explicit TestSensor(int horizon) : learner(two_channel_learner(horizon)), state(learner.start()) {}

  learn::Head<int32_t> push(int64_t time, int first, int second) {
    const std::array readings = {static_cast<int16_t>(first), static_cast<int16_t>(second)};
    push_row(learner, state, time, readings.data());
    return head_of(learner.view(), state, 0);
  }

  // The next reading is `gain` times the second channel, which is noise. Returns the error against that of "no change".
  double run(int steps, double gain) {
    double errors = 0;
    double changes = 0;
    for (int i = 0; i < steps; ++i) {
      const int noise = random.between(-1000, 1000);
      const int forecast = push(++now, reading, noise).forecast;
      const auto next = static_cast<int>(gain * noise);
      errors += std::pow(forecast - next, 2);
      changes += std::pow(std::exchange(reading, next) - next, 2);
    }
    return std::sqrt(errors / changes);
  }

  learn::Head<int32_t> head() { return head_of(learner.view(), state, 0); }

  Learner learner;
  State state;
  Random random{1};
  int64_t now = 0;
  int reading = 0;
};

RC_GTEST_PROP(Learner, LearnsExactlyWhenAReadingIsAHorizonAfterAnother, ()) {
  const int horizon = *rc::gen::inRange(1, 30);
  Random random(*rc::gen::arbitrary<uint64_t>());
  TestSensor sensor(horizon);
  std::set<int64_t> waiting;
  Station station;
  int64_t time = UINT32_MAX - 200;
  for (int row = 0; row < 400; ++row) {
    const double luck = random.uniform();
    const int passed = luck < 0.7 ? 1 : (luck < 0.98 ? random.between(1, horizon + 2) : random.between(-horizon, 0));
    if (passed <= 0) waiting.clear();
    station.times.push_back(time += passed);
    const bool is_missing = random.uniform() < 0.1;
    const bool is_due = !is_missing && waiting.contains(time - horizon);
    // Readings follow the time, so a label is four times the horizon above its own input's reading, and no other.
    learn::Head<int32_t>& head = head_of(sensor.learner.view(), sensor.state, 0);
    head.gain = 512 << 15;
    head.recent_change = 0;
    const auto reading = static_cast<int>((time - UINT32_MAX) * 4);
    sensor.push(time, is_missing ? learn::kMissing : reading, row);
    RC_ASSERT(head.recent_change == (is_due ? (4 * horizon) * (4 * horizon) / 8 : 0));
    RC_ASSERT((head.forecast == learn::kMissing) == is_missing);
    if (!is_missing) waiting.insert(time);
  }
  const std::vector<int64_t> later = station.rows_after(horizon);
  for (size_t row = 0; row < later.size(); ++row) {
    size_t end = row;
    while (end + 1 < later.size() && station.times[end + 1] > station.times[end] &&
           station.times[end] < station.times[row] + horizon)
      ++end;
    RC_ASSERT(later[row] == (station.times[end] == station.times[row] + horizon ? static_cast<int64_t>(end) : -1));
  }
}

TEST(Learner, TheInputThatWaitedIsTheOneThatItLearnsFrom) {
  constexpr int kHorizon = 5;
  TestSensor sensor(kHorizon);
  std::vector<int> noise(12'000);
  for (int& value : noise) value = sensor.random.between(-1000, 1000);
  double errors = 0;
  int count = 0;
  for (int time = kHorizon; time < std::ssize(noise); time += sensor.random.between(1, 2)) {
    const int forecast = sensor.push(time, noise[time - kHorizon], noise[time]).forecast;
    if (time < 10'000) continue;
    errors += std::pow(forecast - noise[time], 2);
    ++count;
  }
  EXPECT_LT(std::sqrt(errors / count), 150);  // "no change" has 816
}

TEST(Learner, ForecastsNoChangeUntilItDoesBetter) {
  TestSensor sensor(1);
  int trusted = 0;
  for (int time = 1, walk = 0; time <= 5000; ++time) {
    walk += sensor.random.between(-100, 100);
    const learn::Head<int32_t> head = sensor.push(time, walk, sensor.random.between(-1000, 1000));
    trusted += head.lead > 0 ? 1 : 0;
    if (head.lead <= 0) {
      ASSERT_EQ(head.forecast, walk);
    }
  }
  EXPECT_LT(trusted, 500);
  EXPECT_LT(sensor.head().pace, learn::kFullPace / 3);
}

TEST(Learner, NoticesNewSurroundingsAndLearnsAgain) {
  TestSensor sensor(1);
  sensor.run(40'000, 1);
  EXPECT_LT(sensor.run(500, 1), 0.15);
  EXPECT_EQ(sensor.head().fresh_starts, 0);
  sensor.run(600, -1);
  EXPECT_EQ(sensor.head().fresh_starts, 1);
  EXPECT_LT(sensor.run(500, -1), 0.25);
}

TEST(Learner, LearnsATargetThatIsReadAtEveryOtherStep) {
  for (const int phase : {0, 1}) {
    TestSensor sensor(2);
    int forecast = 0;
    for (int time = phase; time < 4000 + phase; ++time)
      forecast = sensor.push(time, time % 2 == 0 ? 500 * (time % 4) : learn::kMissing, 0).forecast;
    if (phase == 0) forecast = sensor.push(4000, 0, 0).forecast;
    EXPECT_NEAR(forecast, 1000, 100);
  }
}

TEST(Learner, OutlastsAStuckSensorAndASpike) {
  TestSensor sensor(1);
  sensor.run(5000, 1);
  for (int i = 0; i < 20'000; ++i) sensor.push(++sensor.now, 700, -300);
  EXPECT_EQ(sensor.head().forecast, 700);
  sensor.run(1000, 1);
  EXPECT_LT(sensor.run(1000, 1), 0.25);
  for (int i = 0; i < 3; ++i) sensor.push(++sensor.now, INT16_MAX, -INT16_MAX);
  sensor.run(10, 1);
  EXPECT_LT(sensor.run(1000, 1), 0.25);
}

// Spells of full-scale swings, silence, rare spikes, missing readings and small noise.
void check_for_overflow(Learner learner, int steps) {
  learner.outputs[0].rate = 1 << 13;
  learner.outputs[0].level = 0;
  State state = learner.start();
  std::vector<checked::Word> checked(state.begin(), state.end());
  Random random(steps);
  for (int time = 0, kind = 0; time < steps; ++time) {
    if (time % 300 == 0) kind = random.between(0, 5);
    const int swing = time % 2 == 0 ? INT16_MAX : -INT16_MAX;
    const auto reading = [&] {
      const std::array kinds = {swing,
                                swing < 0 && time % 50 == 1 ? swing : INT16_MAX,
                                0,
                                random.between(INT16_MIN, INT16_MAX),
                                random.uniform() < 0.5 ? learn::kMissing : 5,
                                random.between(-9, 9)};
      return static_cast<int16_t>(kinds[kind]);
    };
    const std::array readings = {reading(), reading()};
    push_row(learner, state, time, readings.data());
    ASSERT_NO_THROW(learn::push(learner.view(), checked.data(), time, readings.data())) << time;
  }
  EXPECT_TRUE(std::ranges::equal(state, checked, {}, {}, &checked::Word::value));
}

TEST(Learner, NeverOverflowsInTenYearsOfHostileHours) { check_for_overflow(two_channel_learner(3, 2), 87'660); }

// Every weight is as far out as the sweep lets it get, and every input the same.
TEST(Learner, NeverOverflowsAtTheLargestWeightsOfTheLargestNets) {
  for (const auto& [size, weight] : {std::pair(32, 24), std::pair(64, 12)}) {
    Learner learner = two_channel_learner(1, size);
    learner.inputs.assign(size, {0, 0});
    learner.trained = learner.start();
    const learn::Forecaster forecaster = learner.view();
    for (int i = 0; i < forecaster.network.weights(); ++i) {
      const bool is_bias = i % forecaster.network.row() == size;
      learner.trained[forecaster.head_at(0) + learn::kHeadWords + i] = is_bias ? 1 << 28 : weight << 26;
    }
    for (int i = 0; i < size; ++i) learner.trained[learn::kClockWords + learn::kScalerWords * i + 1] = learn::kMostGain;
    check_for_overflow(learner, 200);
  }
}

TEST(Learner, IsAsGoodAfterTenYearsAsAfterOne) {
  TestSensor sensor(1);
  sensor.run(8766, 1);
  const double early = sensor.run(2000, 1);
  sensor.run(9 * 8766, 1);
  EXPECT_LE(sensor.run(2000, 1), early * 1.1);
}

}  // namespace
}  // namespace smidge::forecast
