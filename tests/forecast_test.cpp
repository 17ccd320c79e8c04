#include "base/random.h"
#include "forecast/firmware.h"
#include "forecast/verilog.h"
#include "support/commands.h"

namespace smidge::forecast {
namespace {

Path air_example(const char* name) { return Path(SMIDGE_SOURCE_DIR) / "examples/air" / name; }

class Forecast : public InFolder {
 protected:
  // Runs a shell command in a folder of the test's.
  std::string run_in(const Path& folder, const std::string& command) {
    return succeed({"sh", "-c", "cd \"$0\" && " + command, at(folder)});
  }

  std::string run_bench(const Path& folder, const std::string& name) {
    return run_in(folder, fmt::format("iverilog -o {0} bench/{0}_bench.v -y . && vvp {0}", name));
  }
};

// A net with so many inputs, two horizons, and a log with gaps, missing readings, spikes and a clock that is set back.
std::pair<Learner, Station> rough_case(int inputs, int neurons, bool unequal, int rows) {
  Learner learner;
  learner.channels = {"a */ \"b\"", "c"};
  learner.steps = {1, 1};
  for (int i = 0; i < inputs; ++i)
    learner.inputs.push_back({static_cast<uint8_t>(i % 2), static_cast<uint8_t>(i < 2 ? learn::kLongestShift : i % 5)});
  if (inputs == 3) learner.cycles = {178'956'971};
  learner.outputs = {{0, 1, 8000, 0, 3}, {1, 3, 2000, -1, 3}};
  learner.neurons = neurons;
  learner.table = fit_neuron_table(unequal ? 32 : 64, unequal);
  Station station{"rough", {}, {}};
  Random random(inputs);
  for (int64_t time = 0; std::ssize(station.times) < rows;) {
    station.times.push_back(time += random.uniform() < 0.9 ? 1 : random.between(-2, 5));
    for (const double wave : {std::sin(0.9 * static_cast<double>(time)), random.normal()}) {
      const double luck = random.uniform();
      const double size = luck < 0.02 ? 1e5 : (time % 200 < 170 ? 900 : 0);
      station.values.push_back(luck > 0.95 ? NAN : static_cast<float>(size * wave));
    }
  }
  return {learner, station};
}

TEST_F(Forecast, TheExampleBeatsNoChangeAndMatchesFloat) {
  const nlohmann::json report = json_of({"learn", air_example("project.toml")});
  EXPECT_TRUE(report["simulated"]);
  EXPECT_EQ(report["rmse"].size(), 3);
  ASSERT_EQ(report["forecasts"].size(), 6);
  for (const nlohmann::json& forecast : report["forecasts"]) {
    const nlohmann::json& test = forecast["test"];
    EXPECT_LT(test["local"], 0.95 * test["persistence"].get<double>());
    EXPECT_LT(test["pooled"], 0.95 * test["persistence"].get<double>());
    EXPECT_NEAR(test["local"].get<double>() / test["local_float"].get<double>(), 1, 0.01);
    EXPECT_EQ(forecast["stations"].size(), 4);
    EXPECT_GE(forecast["over_time"].size(), 48);
  }
}

TEST_F(Forecast, ThePapersNetFitsItsBudgets) {
  succeed({"smidge", "simulate", "air", "-o", at("logs"), "--days", "100", "--stations", "1", "--missing", "0"});
  for (const auto& [core, cycles] : {std::pair("m0plus", 4000), std::pair("m4", 1500)}) {
    const nlohmann::json report =
        json_of({"learn", air_example("small.toml"), "--data", at("logs"), "-o", at(core), "--core", core});
    EXPECT_EQ(std::pair(report["inputs"], report["neurons"]), std::pair(nlohmann::json(8), nlohmann::json(15)));
    EXPECT_EQ(report["verified_steps"], 2400);
    EXPECT_LE(report["most_cycles"], cycles);
    EXPECT_LE(report["flash_bytes"], 3072);
    EXPECT_LE(report["ram_bytes"], 1024);
  }
}

TEST_F(Forecast, FirmwareOfAnyShapeEqualsTheHost) {
  const std::vector<std::string> clang = {"clang++", "--target=arm-none-eabi", "-ffreestanding", "-Wall", "-Werror"};
  const std::vector<std::string> gcc = {"arm-none-eabi-g++", "-Wall", "-Wextra", "-Werror"};
  const std::vector<std::tuple<int, int, bool, const char*, Toolchain>> cases = {
      {3, 1, false, "m4", {gcc, "-O0"}},      {7, 17, false, "m33", {clang, "-O2"}},
      {64, 64, false, "m7", {gcc, "-Os"}},    {9, 5, true, "m4", {gcc, "-O3"}},
      {11, 3, true, "m0plus", {gcc, "-Os"}},  {4, 6, false, "m0plus", {gcc, "-O0"}},
      {5, 2, false, "m0plus", {clang, "-Oz"}}};
  for (const auto& [inputs, neurons, unequal, core, toolchain] : cases) {
    const auto [learner, station] = rough_case(inputs, neurons, unequal, 200);
    const Firmware firmware = write_firmware(learner, "air", bare_core(core));
    EXPECT_EQ(error_of([&, &own = learner, &log = station, &tools = toolchain] {
                verify_firmware(own, firmware, log, tools);
              }),
              "no error")
        << inputs;
  }
}

TEST_F(Forecast, TheEmulatorsCheckNoticesAnotherLearner) {
  auto [learner, station] = rough_case(3, 2, false, 50);
  const Firmware firmware = write_firmware(learner, "air", bare_core("m4"));
  ++learner.outputs[1].rate;
  EXPECT_THROW(verify_firmware(learner, firmware, station), Error);
}

TEST_F(Forecast, BuildShipsTrainedFirmwareThatSurvivesAPowerCut) {
  succeed({"smidge", "simulate", "air", "-o", at("logs"), "--days", "60", "--stations", "2"});
  const nlohmann::json report =
      json_of({"build", air_example("small.toml"), "--data", at("logs"), "-o", at("out"), "--core", "portable"});
  EXPECT_EQ(report["rmse"], report["pooled_rmse"]);
  EXPECT_THAT(read_file(at("out/report.html")), HasSubstr("RMSE, % of no change"));
  put("out/firmware/main.c", R"(#include <stdio.h>
#include <string.h>
#include "model.h"
static unsigned char slots[2][MODEL_SLOT_BYTES];
static long power = -1;
static bool get(void* context, uint32_t slot, uint32_t at, void* to, uint32_t count) {
  return memcpy(to, slots[slot] + at, count) != context;
}
static bool set(void* context, uint32_t slot, uint32_t at, const void* from, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    if (power-- == 0) return context;
    slots[slot][at + i] = ((const unsigned char*)from)[i];
  }
  return true;
}
int main(void) {
  static model_state state, saved, found;
  const model_storage storage = {get, set, 0};
  if (model_restore(&state, &storage) || model_is_trusted(&state, 0)) return 1;
  for (uint32_t cut = 0; cut <= MODEL_SLOT_BYTES; ++cut) {
    const int16_t readings[MODEL_READING_COUNT] = {(int16_t)(2000 + cut % 2 * 500)};
    if (!model_save(&state, &storage)) return 2;
    saved = state;
    model_push(&state, cut, readings);
    power = cut;
    model_save(&state, &storage);
    power = -1;
    if (!model_restore(&found, &storage)) return 3;
    if (memcmp(&found, &saved, MODEL_SLOT_BYTES - 16) && memcmp(&found, &state, MODEL_SLOT_BYTES - 16)) return 4;
  }
  printf("trusted %d\n", model_is_trusted(&found, 0));
})");
  EXPECT_EQ(run_in("out/firmware", "gcc -Wall -Werror -O1 main.c model.cpp -o main && ./main"), "trusted 1\n");
}

TEST_F(Forecast, JoinsDailyFilesAndAveragesToThePeriod) {
  put("logs/roof/b.csv", "time,pm,rh\n2024-01-01T02:00:00,7,NA\n2024-01-01T02:20:00,9,NA\n2024-01-01T02:40:00,NA,NA\n");
  put("logs/roof/c.csv", "time,rh,pm\n2024-01-01T00:00:00,1,1\n2024-01-01T00:20:00,2,NA\n2024-01-01T00:40:00,6,3\n");
  put("logs/yard.csv", "time,pm,rh\n2024-01-01T00:00:00,1,1\n2024-01-01T00:20:00,2,2\n");
  ForecastProject project;
  project.path = at("logs");
  project.period = 3600;
  const Logs logs = obtain_logs(project);
  ASSERT_EQ(logs.stations.size(), 2);
  EXPECT_EQ(logs.stations[0].name, "yard");
  EXPECT_EQ(logs.stations[1].name, "roof");
  EXPECT_THAT(logs.stations[1].times, ElementsAre(473'352, 473'354));
  EXPECT_THAT(logs.stations[1].values, ElementsAre(2, 3, 8, testing::IsNan()));
}

TEST_F(Forecast, ErrorsNameTheFix) {
  succeed({"smidge", "simulate", "air", "-o", at("logs"), "--days", "4", "--stations", "1"});
  const auto failure = [&](const std::string& lines) {
    return failure_of(
        {"learn", put("p.toml", "[data]\npath = 'logs'\n[model]\ntask = 'forecast'\n" + lines), "-o", at("out")});
  };
  EXPECT_THAT(failure(""), HasSubstr("the logs have PM2.5, NO2"));
  EXPECT_THAT(failure("targets = 'PM25'"), HasSubstr("PM2.5"));
  EXPECT_THAT(failure("targets = 'NO2'\nhorizons = '90 min'"), HasSubstr("must be a whole number"));
  EXPECT_THAT(failure("targets = 'NO2'\nhorizons = 2000"), HasSubstr("may be 1024"));
  EXPECT_THAT(failure("targets = 'NO2'\nhorizons = 48"), HasSubstr("no two readings of NO2 that are 48 h apart"));
  EXPECT_THAT(failure("targets = 'NO2'\nperiod = '1 min'"), HasSubstr("only every 3600 s"));
  EXPECT_THAT(failure("targets = 'NO2'\n[split]\ntest_from = '2030-01-01'"), HasSubstr("not within the logs"));
  EXPECT_THAT(failure("targets = 'NO2'\nhorizons = 1\n[target]\nmax_ram = 500"), HasSubstr("RAM"));
  EXPECT_THAT(failure("neuron = 3"), AllOf(HasSubstr("p.toml"), HasSubstr("neurons")));
  EXPECT_FALSE(std::filesystem::exists(at("out/report.json")));
}

TEST_F(Forecast, TheTableUnitEqualsTheCppForEverySignal) {
  succeed({"smidge", "table", "-o", at("equal")});
  succeed({"smidge", "table", "-o", at("unequal"), "--unequal", "--segments", "24", "--bits", "12"});
  EXPECT_THAT(run_bench("equal", "table"), HasSubstr("PASS: 16384 signals"));
  EXPECT_THAT(run_bench("unequal", "table"), HasSubstr("PASS: 4096 signals"));

  put("equal/paper.v", R"(module paper;
  wire [13:0] position, address;
  wire [19:0] value;
  smidge_segment_unit #(14, 8, 8, 20) unit (15'd6811, 8'd255, 8'd238, 20'd247808, position, address, value);
  initial #1 $display("%0d %0d", address >> 8, value);
endmodule)");
  EXPECT_EQ(run_in("equal", "iverilog -o paper paper.v -y . && vvp paper"), "26 284698\n");

  for (const auto& [bits, most] : {std::pair(8, 5000), std::pair(16, 12'000)}) {
    const std::string log = run_in(
        "equal", fmt::format("yosys -p 'chparam -set POSITION_BITS {0} -set SIGNAL_BITS {1} -set SLOPE_BITS {1} -set "
                             "VALUE_BITS {2} -set FALLS 1; synth -noabc; abc -g cmos; stat -tech cmos' "
                             "smidge_segment_unit.v",
                             bits + 6, bits, 2 * bits + 1));
    const std::string_view words = "number of transistors:";
    EXPECT_THAT(std::stoi(log.substr(log.rfind(words) + words.size())),
                AllOf(testing::Gt(most / 2), testing::Le(most)));
  }
}

TEST_F(Forecast, TheCircuitEqualsTheCppOverAThousandSteps) {
  const auto [learner, station] = rough_case(3, 3, true, 1000);
  write_files(at("rough"), learner_verilog(learner, station));
  EXPECT_THAT(run_bench("rough", "table"), HasSubstr("PASS: 4096 signals"));
  EXPECT_THAT(run_bench("rough", "sensor"), HasSubstr("PASS: 1000 steps"));
  run_in("rough", "yosys -q -p 'hierarchy -check -top smidge_sensor; proc; select -assert-none t:$dlatch' *.v");

  succeed({"smidge", "learn", air_example("small.toml"), "-o", at("out"), "--package", "verilog"});
  EXPECT_THAT(run_bench("out/verilog", "sensor"), HasSubstr("PASS: 1000 steps"));
}

class RealDataForecast : public InFolder {};

TEST_F(RealDataForecast, BeijingInItsLastYear) {
  SKIP_WITHOUT_SHARED();
  succeed({"tar", "-xf", shared("data/air/beijing.tar.xz"), "-C", at("")});
  const nlohmann::json report = json_of({"learn", air_example("beijing.toml"), "--data", at("beijing")});
  const std::array most = {18.6, 49.5, 73.5};
  const std::array persistence = {19.57, 54.51, 88.22};
  for (size_t i = 0; i < most.size(); ++i) {
    EXPECT_LE(report["rmse"][i], most[i]);
    EXPECT_NEAR(report["persistence_rmse"][i], persistence[i], 0.01);
    EXPECT_NEAR(report["rmse"][i].get<double>() / report["local_float_rmse"][i].get<double>(), 1, 0.01);
  }
}

}  // namespace
}  // namespace smidge::forecast
