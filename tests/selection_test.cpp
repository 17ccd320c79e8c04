// The parts of a search that train nothing: the grid, the common split, metrics, selection and costs.
#include "search/selection.h"

#include <set>

#include "base/random.h"
#include "search/costs.h"
#include "support/properties.h"

namespace smidge::search {
namespace {

using testing::DoubleNear;
using testing::Pair;

class Grids : public InFolder {
 protected:
  [[nodiscard]] Grid grid(const std::string& text) const { return read_grid(put("project.toml", text)); }
  [[nodiscard]] std::string refusal(const std::string& text) const {
    return error_of([&] { static_cast<void>(grid(text)); });
  }
};

TEST_F(Grids, AnySettingMayBeAListEvenOneThatIsAListAlready) {
  const Grid all = grid(R"([data]
    simulate = { name = "pump", noise = [0.5, 2] }
    channels = [["acc*"], ["mag_x", "mag_y"]]
    exclude = ["a", "b"]
    [model]
    features = [[], ["highpass 2 Hz", "statistics"]]
    [train]
    balance_classes = [true, false]
    [target]
    board = ["rp2040", "nrf52840"]
    optimize = ["speed", "ram"])");
  EXPECT_THAT(all.axes, ElementsAre("noise", "channels", "features", "balance_classes"));
  ASSERT_EQ(all.candidates.size(), 16);
  EXPECT_THAT(all.candidates[0].values, ElementsAre("0.5", "acc*", "none", "true"));
  const Project last = project_of(all.candidates.back().settings);
  EXPECT_EQ(last.simulation->number("noise"), 2);
  EXPECT_THAT(last.reading.channels, ElementsAre("mag_x", "mag_y"));
  EXPECT_THAT(last.reading.exclude, ElementsAre("a", "b"));
  EXPECT_THAT(*last.features, ElementsAre("highpass 2 Hz", "statistics"));
  EXPECT_FALSE(last.train.balance_classes);
  ASSERT_EQ(all.targets.size(), 4);
  EXPECT_THAT(all.targets[2].values, ElementsAre("nrf52840", "speed"));
  EXPECT_EQ(read_grid(at("project.toml"), "real").candidates.size(), 8) << "the simulator's lists no longer count";
}

TEST_F(Grids, ThePumpExampleHasTwentyFourArchitecturesForEachSensorAndRate) {
  const Grid pump = read_grid(Path(SMIDGE_SOURCE_DIR) / "examples/pump/project.toml");
  ASSERT_EQ(pump.candidates.size(), 3 * 4 * 24);
  EXPECT_THAT(*project_of(pump.candidates[0].settings).layers, ElementsAre("batchnorm", "gru 2", "dropout 0.2"));
  EXPECT_THAT(*project_of(pump.candidates.back().settings).layers,
              ElementsAre("batchnorm", "lstm 64", "dropout 0.2", "lstm 32", "dropout 0.2"));
}

TEST_F(Grids, AVariableThatALineDoesNotUseMakesNoFurtherCandidates) {
  const Grid all = grid(R"(model.layers = ["{depth} x dense {width}"]
    search.vary = { depth = [0, 1], width = [4, 8] })");
  ASSERT_EQ(all.candidates.size(), 3);
  EXPECT_THAT(all.candidates[0].values, ElementsAre("0", "any"));
}

TEST_F(Grids, ValidationOnTheTrainingRecordingsIsPointedOut) {
  const auto notes = [&](const std::string& recordings) {
    return Variants(grid("data.simulate = { name = 'motion', recordings = " + recordings + " }").candidates)
        .sides()
        .notes;
  };
  EXPECT_THAT(notes("2"), ElementsAre(HasSubstr("too kind to choose by")));
  EXPECT_THAT(notes("3"), ElementsAre());
}

TEST_F(Grids, MistakesAreNamedBeforeAnyWork) {
  EXPECT_THAT(refusal("[train]\nbatch = [8, 0]"), HasSubstr("project.toml: line 2: batch: it must be a whole number"));
  EXPECT_THAT(refusal("[train]\nbatch = []"), HasSubstr("line 2: batch"));
  EXPECT_THAT(refusal("[split]\ntest = [0.1, 0.2]"), HasSubstr("run a search for each"));
  EXPECT_THAT(refusal("[model]\nlayers = [\"gru {widht}\"]"), HasSubstr("'widht' has no values"));
  EXPECT_THAT(refusal("[search]\nrepeat = 2"), HasSubstr("did you mean 'repeats'"));
  std::string huge = "[search.vary]\n";
  for (char name = 'a'; name < 'z'; ++name) huge += name + std::string(" = [1, 2, 3]\n");
  EXPECT_THAT(refusal(huge), HasSubstr("over 100,000 candidates"));
  for (const char* text : {"[train]\nbatch = [8, 16]", "[model]\nlayers = [[\"mean\"], []]", "[search]\nrepeats = 2"})
    EXPECT_THAT(error_of([&] { read_project(put("project.toml", text)); }), HasSubstr("use smidge search"));
}

TEST_F(Grids, EveryRateAndWindowIsJudgedOnTheSameStretchesOfTime) {
  const Grid all = grid(R"([data]
    simulate = { name = "motion", recordings = 2, seconds = 30 }
    resample = [50, 25]
    window = ["0.4 s", "4 s"]
    [split]
    by = "time")");
  Variants variants(all.candidates);
  std::set<std::string> fingerprints;
  const auto first = variants.get(all.candidates[0].settings);
  for (const Choice& candidate : all.candidates) {
    const auto variant = variants.get(candidate.settings);
    fingerprints.insert(variant->fingerprint);
    for (const auto side : {&Split::train, &Split::validation, &Split::test}) {
      const Segments& own = variant->split.*side;
      const Segments& expected = first->split.*side;
      ASSERT_EQ(own.size(), expected.size());
      for (size_t i = 0; i < own.size(); ++i) {
        EXPECT_EQ(own[i].recording, expected[i].recording);
        EXPECT_NEAR(own[i].begin / variant->dataset.rate, expected[i].begin / 50.0, 0.021);
        EXPECT_NEAR(own[i].end / variant->dataset.rate, expected[i].end / 50.0, 0.021);
      }
    }
  }
  EXPECT_GE(fingerprints.size(), 2);
}

TEST(Selection, MetricsAreThoseOfTheConfusionMatrix) {
  const std::vector<std::vector<int>> confusion = {{8, 2, 0}, {1, 3, 1}, {0, 0, 5}};
  const Segments segments = {{.label = 0}, {.label = 1}, {.label = 2}};
  std::vector<Example> examples;
  std::vector<float> outputs;
  for (int cell = 0; cell < 9; ++cell) {
    for (int i = 0; i < confusion[cell / 3][cell % 3]; ++i) {
      examples.push_back({nullptr, &segments[cell / 3]});
      for (int label = 0; label < 3; ++label) outputs.push_back(label == cell % 3 ? 1 : 0);
    }
  }
  const auto is = [](const char* name, double value) { return Pair(name, DoubleNear(value, 1e-12)); };
  EXPECT_THAT(metrics_of(score(Task::kClassification, outputs, examples)),
              ElementsAre(is("weighted_f1", (10 * 16.0 / 19 + 5 * 0.6 + 5 * 10.0 / 11) / 20),
                          is("macro_f1", (16.0 / 19 + 0.6 + 10.0 / 11) / 3), is("accuracy", 0.8),
                          is("sensitivity", (0.8 + 0.6 + 1) / 3), is("specificity", (0.9 + 13.0 / 15 + 14.0 / 15) / 3),
                          is("precision", (8.0 / 9 + 0.6 + 5.0 / 6) / 3)));
}

RC_GTEST_PROP(Selection, TheFrontHoldsAllThatNothingBeatsAndThePickIsItsCheapestGoodOne, (uint64_t seed)) {
  Random random(seed);
  std::vector<Point> points(random.between(1, 30));
  for (Point& point : points) point = {random.between(90, 100) / 100.0, 1.0 * random.between(1, 9), random.uniform()};
  const std::vector<size_t> front = pareto_front(points);
  const Point& pick = points[recommend(points, 0.025)];
  const double best = points[front[0]].merit;
  RC_ASSERT(pick.merit >= 0.975 * best);
  for (size_t i = 0; i < points.size(); ++i) {
    const auto matches = std::ranges::count_if(
        front, [&](size_t one) { return points[one].merit >= points[i].merit && points[one].cost <= points[i].cost; });
    RC_ASSERT(matches >= 1);
    RC_ASSERT(matches == 1 || std::ranges::count(front, i) == 0);
    RC_ASSERT(points[i].merit < 0.975 * best || points[i].cost >= pick.cost);
  }
  const std::vector<size_t> order = by_promise(points);
  RC_ASSERT(std::set(order.begin(), order.end()).size() == points.size());
  RC_ASSERT(points[order[0]].merit == best);
}

TEST(Selection, CyclesBecomeTimeEnergyAndBatteryLifeWhereTheBoardHasFigures) {
  const Outcome measured{.whole = {.flash_bytes = 1 << 18, .state_bytes = 100},
                         .stream = {.cycles = 600'000, .wait_cycles = 40'000, .state_bytes = 1000, .stack_bytes = 24},
                         .decision_seconds = 0.25};
  const Board board = find_board("nrf52840");  // 64 MHz, 3.3 mA at 3 V, and 3.16 uA asleep
  const Cost cost = cost_of(measured, board, {.duty_cycle = 0.1});
  EXPECT_EQ(cost.milliseconds, 10);
  EXPECT_EQ(cost.ram_share, 1.0 / 256);
  EXPECT_EQ(cost.flash_share, 0.25);
  EXPECT_NEAR(*cost.microjoules, 99, 1e-9);
  EXPECT_NEAR(*cost.microamps, 0.004 * 3300 + 0.996 * 3.16, 1e-9);
  EXPECT_NEAR(*cost.battery_days, 573.5, 0.1);
  EXPECT_EQ(cost.problem, "");
  EXPECT_THAT(cost_of(measured, board, {.max_milliseconds = 9}).problem, HasSubstr("takes 10 ms"));
  EXPECT_THAT(cost_of(measured, board, {.min_battery_days = 100}).problem, HasSubstr("lasts 69 days"));
  Outcome hurried = measured;
  hurried.decision_seconds = 0.005;
  EXPECT_THAT(cost_of(hurried, board, {}).problem, HasSubstr("cannot keep up"));
  EXPECT_FALSE(cost_of(measured, find_board("rp2040"), {}).microjoules);
  EXPECT_THAT(error_of([] { check_limits_apply(find_board("rp2040"), {.min_battery_days = 1}, 50); }),
              HasSubstr("power of rp2040"));
}

}  // namespace
}  // namespace smidge::search
