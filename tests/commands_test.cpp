// The program itself, as a user runs it.
#include "support/commands.h"

#include <fmt/format.h>

#include <cmath>

#include "data/npy.h"
#include "project/inference.h"
#include "support/graphs.h"

namespace smidge {
namespace {

using Words = std::vector<std::string>;

class Commands : public InFolder {
 protected:
  void SetUp() override {
    succeed({"smidge", "simulate", "motion", "-o", at("data"), "--recordings", "5", "--seconds", "6"});
  }

  [[nodiscard]] Words build(const Words& more = {}) const {
    Words words = {"build", at("data"), "--rate", "50", "--window", "0.8s", "-o", at("out")};
    words.insert(words.end(), more.begin(), more.end());
    if (std::ranges::count(more, "--epochs") == 0) words.insert(words.end(), {"--epochs", "2"});
    return words;
  }

  [[nodiscard]] Words build_project(const std::string& more) const {
    return {"build", put("project.toml", "[data]\npath = \"data\"\nrate = 50\n" + more), "-o", at("out")};
  }

  [[nodiscard]] FileSet output() const {
    FileSet files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(at("out"))) {
      if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
    }
    return files;
  }
};

TEST_F(Commands, NewRecordingsAreReadAsTheModelsOwnWere) {
  succeed({"smidge", "build",
           put("p.toml",
               "[data]\npath = 'data'\nrate = 50\nresample = 25\nchannels = [3, 1]\nwindow = '0.8 s'\nhop = '0.4 s'"),
           "--epochs", "1", "-o", at("out")});
  const std::string model = at("out/model.smidge");
  EXPECT_EQ(json_of({"inspect", at("p.toml")})["rate"], 25);
  EXPECT_EQ(json_of({"eval", model, at("data")})["windows"], 25 * 14);

  // At another rate, with a gap, and long enough for many blocks.
  const Recording simulated = read_recording(at("data/idle/simulated001.csv"));
  std::string log = fmt::format("{},time\n", fmt::join(simulated.channel_names, ","));
  for (int i = 0; i < 100'000; ++i)
    log += fmt::format("{},2,{},4,5,6,{}\n", i % 977, i * 37 % 4001, (i < 500 ? i : i + 1000) / 100.0);
  put("new/a.csv", log);
  put("new/b.csv", log + "1,2\n" + log);
  const std::string failures = failure_of({"run", model, at("new"), "-o", at("decisions.csv")});
  EXPECT_THAT(failures, AllOf(HasSubstr("b.csv: line 100002"), HasSubstr("Wrote 2497 decisions")));
  EXPECT_THAT(read_file(at("decisions.csv")),
              AllOf(HasSubstr("a.csv,4,4.8,"), HasSubstr("a.csv,15,15.8,"), testing::Not(HasSubstr("b.csv"))));
  EXPECT_NEAR(json_of({"run", model, at("new/a.csv")})["decisions"][11]["start"], 15, 1e-6);

  json_of({"run", model, at("new/a.csv"), "-o", at("raw.npy")});
  const Model loaded = load_model(model);
  const Dataset whole =
      load_dataset(at("new/a.csv"), Task::kClassification, reading_for(signal_of(loaded), at("new")), false);
  const Bytes windows = encode_windows(loaded.graph.input(), cut_windows(whole, whole.segments, {20, 10}));
  EXPECT_EQ(read_npy(at("raw.npy")).data, Runner(loaded, std::nullopt).run(windows));
}

TEST_F(Commands, InspectSaysWhatItUnderstood) {
  std::string log = "time,x\n";
  for (int i = 0; i < 200; ++i) log += fmt::format("{},{}\n", (i < 50 ? i : i + 30) / 10.0, std::min(i % 20 + 1, 16));
  put("logs/a/1.csv", log);
  put("logs/a/2.csv", log);
  put("logs/b/1.csv", log.substr(0, log.find("\n8,") + 1));
  const nlohmann::json found = json_of({"inspect", at("logs")});
  const nlohmann::json expected = {{"channels", 1},   {"rate", 10},       {"seconds", 45}, {"gaps", 2},
                                   {"duplicates", 1}, {"balance", 0.125}, {"clipped", 110}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(found[key], value) << key;
  EXPECT_NEAR(found["gap_seconds"], 6, 1e-9);
}

TEST_F(Commands, AFolderBecomesFirmwareThatTheOtherCommandsAgreeWith) {
  const nlohmann::json report = json_of(build({"--board", "rp2040", "--epochs", "15"}));
  EXPECT_GT(report["accuracy"], 0.7);
  EXPECT_NEAR(report["milliseconds"], report["cycles"].get<double>() / 125'000, 1e-9);
  EXPECT_TRUE(report.contains("time_is_lower_bound") && report["baseline"].contains("accuracy") &&
              report["quantization"].contains("worst_layer"));
  EXPECT_EQ(report, nlohmann::json::parse(read_file(at("out/report.json"))));
  const std::string model = at("out/model.smidge");

  std::string labels = "file,label\n";
  for (const std::string file : report["data"]["test_files"])
    labels += fmt::format("data/{},{}\n", file, Path(file).parent_path().string());
  EXPECT_EQ(json_of({"eval", model, put("held.csv", labels)})["accuracy"], report["accuracy"]);
  EXPECT_EQ(json_of({"eval", model, at("held.csv"), "--on", "emulator", "--core", "m4"})["confusion"],
            report["confusion"]);

  const nlohmann::json cost = json_of({"profile", model, "--board", "rp2040"});
  EXPECT_EQ(cost["ram_bytes"], report["ram_bytes"]);
  EXPECT_EQ(cost["flash_bytes"], report["flash_bytes"]);
  json_of({"compile", model, "--board", "rp2040", "-o", at("again")});
  EXPECT_EQ(read_file(at("again/model.cpp")), read_file(at("out/firmware/model.cpp")));
  EXPECT_EQ(json_of({"inspect", model})["window"], 40);
  EXPECT_EQ(json_of({"inspect", at("data")})["recordings"], 25);
  EXPECT_THAT(succeed({"smidge", "run", model, at("data/idle/simulated001.csv")}),
              HasSubstr("simulated001.csv,0,0.8,idle,"));
}

TEST_F(Commands, TheSavedProjectRepeatsTheBuildAndIsKeptOnceEdited) {
  json_of(build({"--seed", "4"}));
  json_of({"build", at("out/project.toml"), "-o", at("again")});
  EXPECT_EQ(read_file(at("again/model.smidge")), read_file(at("out/model.smidge")));
  const std::string edited = read_file(at("out/project.toml")) + "# mine\n";
  put("out/project.toml", edited);
  json_of(build());
  EXPECT_EQ(read_file(at("out/project.toml")), edited);
}

TEST_F(Commands, AFailedOrKilledBuildLeavesTheLastOutputWhole) {
  json_of(build());
  put("out/firmware/main.cpp", "mine");
  const FileSet before = output();
  EXPECT_THAT(failure_of(build_project("[train]\nepochs = 1\n[target]\nmax_ram = \"100 B\"")),
              AllOf(HasSubstr("needs at least"), HasSubstr("max_ram allows 100 B")));
  Words killed = build({"--epochs", "100000"});
  killed.insert(killed.begin(), {"timeout", "-s", "KILL", "0.5", find_program("smidge").value_or("")});
  EXPECT_NE(run_program(killed).status, 0);
  EXPECT_EQ(output(), before);

  // The report cannot be put in place, by which time other files are ready.
  std::filesystem::remove(at("out/report.json"));
  put("out/report.json/file", "");
  const FileSet blocked = output();
  EXPECT_THAT(failure_of(build({"--seed", "9"})), HasSubstr("a folder has that name"));
  EXPECT_EQ(output(), blocked);
}

TEST_F(Commands, RegressionCrossValidatesByGroupOnCountsBeyondSixteenBits) {
  std::string labels = "file,label,group\n";
  for (int i = 0; i < 24; ++i) {
    std::string samples;
    for (int t = 0; t < 100; ++t) samples += fmt::format("{:.0f}\n", 8e6 + (100 + 20 * i) * std::sin(0.7 * t));
    put(fmt::format("levels/{}.csv", i), samples);
    labels += fmt::format("{}.csv,{},g{}\n", i, 5 + 0.5 * i, i % 6);
  }
  put("levels/labels.csv", labels);
  const nlohmann::json report = json_of({"build", at("levels"), "--task", "regression", "--window", "32", "--folds",
                                         "2", "--epochs", "60", "--core", "m0plus", "-o", at("out")});
  EXPECT_LT(report["rmse"], report["constant_rmse"].get<double>() / 4);
  EXPECT_EQ(report["folds"].size(), 2);
  EXPECT_THAT(read_file(at("out/firmware/model.h")),
              AllOf(HasSubstr("typedef int32_t model_input_t"), HasSubstr("INPUT_SCALE 1.0f")));
}

TEST_F(Commands, LabelsStayTextInThePage) {
  std::filesystem::rename(at("data/walk"), at("data/<script>\xff"));
  EXPECT_FALSE(json_of(build({"--board", "esp32"})).contains("cycles"));
  EXPECT_THAT(read_file(at("out/report.html")), HasSubstr("\\u003cscript>"));
}

TEST_F(Commands, RunTakesCasesInTheModelsOwnTypes) {
  const Model model = signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4);
  const Bytes cases = random_cases(model.graph, 5);
  put("model.smidge", serialize_model(model));
  put("in.npy", serialize_npy({Type::kInt16, {5, 8, 2}, cases}));
  for (const char* place : {"host", "emulator"}) {
    json_of({"run", at("model.smidge"), at("in.npy"), "-o", at("out.npy"), "--on", place, "--core", "m0plus"});
    EXPECT_THAT(read_npy(at("out.npy")).shape, ElementsAre(5, 3));
    EXPECT_EQ(read_npy(at("out.npy")).data, run_cases(model.graph, cases));
  }
  put("in.npy", serialize_npy({Type::kInt16, {5, 2, 8}, cases}));
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("in.npy")}), HasSubstr("takes cases of [8, 2]"));
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("in.npy"), "-o", at("in.npy")}, 2), HasSubstr("also an input"));
}

TEST_F(Commands, UsersCanAddABoardAndLearnThatAModelDoesNotFitIt) {
  put("boards.toml", "[tiny]\ncore = \"m0plus\"\nclock = \"8 MHz\"\nflash = \"1 kB\"\nram = \"2 kB\"\n");
  put("model.smidge", serialize_model(signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4)));
  const Process::Result result =
      run_program({"env", "SMIDGE_BOARDS=" + at("boards.toml").string(), find_program("smidge").value_or(""), "compile",
                   at("model.smidge"), "--board", "tiny", "-o", at("out")});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, AllOf(HasSubstr("does not fit: it needs"), HasSubstr("of flash, and tiny has 1.0 kB")));
  EXPECT_FALSE(exists(at("out")));
}

TEST_F(Commands, BadInputIsExplained) {
  EXPECT_THAT(failure_of(build_project("\nwindw = \"1 s\"")),
              AllOf(HasSubstr("project.toml: line 5: windw"), HasSubstr("did you mean 'window'")));
  EXPECT_THAT(failure_of(build_project("[train]\nepochs = \"many\"")),
              HasSubstr("line 5: epochs: it must be a whole number"));
  EXPECT_THAT(failure_of(build_project("window = \"1 min\"")), HasSubstr("longer than every recording"));
  EXPECT_THAT(failure_of(build_project("[model")), HasSubstr("line 4"));
  EXPECT_THAT(failure_of({"build", at("data"), "--window", "1s", "-o", at("out")}), HasSubstr("--rate"));
  std::filesystem::create_directory(at("empty"));
  EXPECT_THAT(failure_of({"build", at("empty"), "-o", at("out")}), HasSubstr("holds no recordings"));
  put("empty/only/a.csv", "1\n2\n");
  EXPECT_THAT(failure_of({"build", at("empty"), "-o", at("out")}), HasSubstr("only one class, 'only'"));
  EXPECT_THAT(failure_of({"inspect", put("bad.smidge", "SMDG")}), AllOf(HasSubstr("bad.smidge"), HasSubstr("damaged")));
  Words without_tools = build();
  without_tools.insert(without_tools.begin(),
                       {"env", "PATH=" + at("empty").string(), find_program("smidge").value_or("")});
  EXPECT_THAT(run_program(without_tools).output, HasSubstr("install gcc-arm-none-eabi"));
  EXPECT_FALSE(exists(at("out")));
}

TEST_F(Commands, WrongUsageHasItsOwnStatus) {
  EXPECT_THAT(failure_of({"biuld"}, 2), HasSubstr("did you mean 'build'"));
  EXPECT_THAT(failure_of({"build", at("data")}, 2), HasSubstr("--output is required"));
  EXPECT_THAT(failure_of(build({"--board", "rp2004"}), 2), HasSubstr("did you mean 'rp2040'"));
  EXPECT_THAT(failure_of(build({"--board", "rp2040", "--core", "m4"}), 2), HasSubstr("not both"));
  EXPECT_THAT(failure_of({"profile", "model.smidge", "--json"}, 2), HasSubstr("{\"error\":\"give a --board"));
}

}  // namespace
}  // namespace smidge
