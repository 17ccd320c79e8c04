// Whole searches, as a user runs them.
#include <fmt/format.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/text.h"
#include "support/caps.h"
#include "support/commands.h"

namespace smidge {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Words = std::vector<std::string>;

// Two ports that were free on loopback a moment ago.
Words free_ports() {
  Words ports;
  const std::array sockets = {socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_STREAM, 0)};
  for (const int one : sockets) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(one, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(one, reinterpret_cast<sockaddr*>(&address), &size), 0);
    ports.push_back(std::to_string(ntohs(address.sin_port)));
  }
  for (const int one : sockets) close(one);
  return ports;
}

class Searching : public InFolder {
 protected:
  void SetUp() override {
    succeed({"smidge", "simulate", "pump", "-o", at("data"), "--recordings", "8", "--seconds", "4"});
  }

  void write_project(const std::string& more, const std::string& widths = "[4, 8, 12]") const {
    put("project.toml",
        fmt::format(R"(data = {{ path = "data", rate = 208, window = 48, channels = [["acc*"], ["gyro*"]] }}
      model.layers = ["conv {{width}} 8 stride=4 relu", "mean"]
      train.epochs = 16
      search = {{ vary.width = {}, repeats = 2, finalists = 1, slurm_tasks = 2, thresholds = 0.1 }}
      {})",
                    widths, more));
  }

  [[nodiscard]] Words search(const std::string& folder) const {
    return {"search", at("project.toml"), "-o", at(folder)};
  }

  [[nodiscard]] size_t outcomes_in(const std::string& folder) const {
    std::error_code missing;
    return std::ranges::count_if(fs::directory_iterator(at(folder) / "work", missing),
                                 [](const Path& file) { return file.extension() == ".json"; });
  }

  void expect_same(const std::string& one, const std::string& other) const {
    for (const char* file : {"search.json", "search.csv", "model.smidge", "firmware/model.cpp"})
      EXPECT_EQ(read_file(at(one) / file), read_file(at(other) / file)) << file;
  }
};

TEST_F(Searching, RecommendsAModelWithinTheLimitsAndRecordsWhatFellOut) {
  put("project.toml", R"(data = { path = "data", rate = 208, window = 48, channels = "acc*" }
    model.layers = [["conv 8 8 stride=4 relu", "mean"], ["dense 900"], ["dense 4"], ["conv 4 99"], ["=<b>"]]
    train = { epochs = 16, learning_rate = [0.01, 1000], weight_decay = 10 }
    target = { board = ["nrf52840", "rp2040"], max_flash = "20 kB" }
    search = { repeats = 2, finalists = 2, thresholds = 0.1 })");
  const json report = json_of(search("out"));
  const json& all = report["candidates"];
  EXPECT_THAT(all[1]["reason"].get<std::string>(), HasSubstr("diverged"));
  EXPECT_EQ(all[1]["status"], "failed");
  EXPECT_EQ(all[2]["status"], "over a limit");
  EXPECT_THAT(all[6]["reason"].get<std::string>(), HasSubstr("conv 4 99"));
  const json& best = report["recommended"];
  const json& spread = best["validation"]["weighted_f1"];
  EXPECT_EQ(spread["max"], best["repeats"][0]["weighted_f1"]);
  EXPECT_EQ(spread["min"], best["repeats"][1]["weighted_f1"]);
  EXPECT_GT(best["costs"]["nrf52840"]["battery_days"], 0);
  EXPECT_FALSE(best["costs"]["rp2040"].contains("microjoules"));
  EXPECT_LE(report["flash_bytes"], 20 * 1024);
  EXPECT_EQ(report["shortlist"], json::parse(R"([{"threshold": 0.1, "number": 1}])"));
  EXPECT_THAT(read_file(at("out/search.html")), AllOf(HasSubstr(R"("on_front":true)"), testing::Not(HasSubstr("<b>"))));
  EXPECT_THAT(read_file(at("out/search.csv")), HasSubstr("'=<b>"));

  EXPECT_EQ(json_of({"eval", at("out/model.smidge"), at("data")})["accuracy"], report["test"]["accuracy"]);
  const std::string finalist = at(fmt::format("out/finalists/{}.smidge", best["number"].get<int>()));
  EXPECT_EQ(json_of({"eval", finalist, at("data/validation")})["accuracy"], best["repeats"][0]["accuracy"]);
  json_of({"build", at("out/recommended.toml"), "-o", at("again")});
  EXPECT_EQ(read_file(at("again/model.smidge")), read_file(at("out/model.smidge")));
}

TEST_F(Searching, SaysWhyWhenNothingFits) {
  write_project("target.max_ram = 16");
  EXPECT_THAT(failure_of(search("out")), AllOf(HasSubstr("none of the 6 candidates"), HasSubstr("max_ram allows")));
  EXPECT_FALSE(fs::exists(at("out/model.smidge")));
}

TEST_F(Searching, ResumesAfterKillsAndNoticesChanges) {
  write_project("");
  const json whole = json_of(search("whole"));
  EXPECT_EQ(whole["jobs_done"], 6 + 6 + 3 + 2 + 1 + 1 + 1) << "sizes, three rounds, a repeat, a cost and a build";
  Words command = search("killed");
  command.insert(command.begin(), find_program("smidge").value_or("smidge"));
  command.insert(command.begin(), {"env", "TMPDIR=" + at("").string()});
  for (const size_t outcomes : {3, 9, 14, 18}) {
    const Process running(command, true);  // gets SIGKILL as it goes out of scope
    for (int waits = 0; outcomes_in("killed") < outcomes && waits < 60'000; ++waits)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const size_t left = outcomes_in("whole") - outcomes_in("killed");
  EXPECT_EQ(json_of(search("killed"))["jobs_done"], left);
  expect_same("whole", "killed");
  EXPECT_EQ(json_of(search("killed"))["jobs_done"], 0);

  write_project("", "[4, 8, 12, 1]");
  EXPECT_THAT(smidge(search("killed")).output, AllOf(HasSubstr("project has changed"), HasSubstr("6 of 8 jobs")));

  // Other test data changes the test's score, and nothing that was chosen.
  write_project("");
  fs::rename(at("data/test/new"), at("data/test/swapped"));
  fs::rename(at("data/test/stopped"), at("data/test/new"));
  fs::rename(at("data/test/swapped"), at("data/test/stopped"));
  EXPECT_THAT(smidge(search("killed")).output, HasSubstr("data has changed"));
  const json changed = json::parse(read_file(at("killed/search.json")));
  EXPECT_EQ(changed["candidates"], whole["candidates"]);
  EXPECT_NE(changed["test"], whole["test"]);
}

TEST_F(Searching, OnSlurmGivesTheSameResultThoughATaskIsKilled) {
  write_project("");
  // The first task to call the cross compiler is cancelled then, in the middle of its job.
  const Path compiler = put("bin/arm-none-eabi-g++", R"sh(#!/bin/sh
    if mkdir "$0.cancelled" 2>/dev/null; then
      scancel "${SLURM_ARRAY_JOB_ID:?}_$SLURM_ARRAY_TASK_ID" && sleep 60
    fi
    PATH=${PATH#*:} exec arm-none-eabi-g++ "$@")sh");
  fs::permissions(compiler, fs::perms::owner_all);
  const Words ports = free_ports();
  const Process::Result result =
      run_program({Path(SMIDGE_SOURCE_DIR) / "tests/slurm_cluster.sh", at("slurm"), ports[0], ports[1], "env",
                   fmt::format("PATH={}:{}", at("bin").string(), std::getenv("PATH")), "TMPDIR=" + at("").string(),
                   find_program("smidge").value_or("smidge"), "search", at("project.toml"), "-o", at("on the $cluster"),
                   "--slurm"});
  if (result.status == 77) GTEST_SKIP() << result.output;
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(result.output, HasSubstr("1 of 1 jobs were lost"));
  json_of(search("here"));
  expect_same("here", "on the $cluster");
}

TEST_F(Searching, ThePumpExamplesFieldCheckVotesOrIsUnsure) {
  const Path example = Path(SMIDGE_SOURCE_DIR) / "examples/pump";
  json_of({"build", put("project.toml", R"([data]
    simulate = { name = "pump", recordings = 24, seconds = 8 }
    channels = "acc*"
    window = "0.5 s"
    [model]
    features = ["statistics", "bands 8"]
    [train]
    epochs = 10
    [target]
    core = "portable")"),
           "-o", at("out")});
  const std::string firmware = at("out/firmware");
  succeed({"arm-none-eabi-gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-I", firmware, "-c", example / "replay.c",
           "-o", at("replay.o")});
  succeed({"g++", "-std=c++17", "-I", firmware, firmware + "/model.cpp", example / "replay.c", "-o", at("replay")});

  succeed({"smidge", "simulate", "pump", "-o", at("field"), "--recordings", "1", "--seconds", "7", "--seed", "2"});
  // The accelerometer's columns, from these rows of a recording.
  const auto samples = [&](const std::string& label, size_t first, size_t end) {
    const Words rows = split(read_file(at("field") / label / "simulated_cassette01_run1.csv"), "\n");
    std::string text;
    for (size_t row = first; row < end; ++row) {
      const Words values = split(rows[row], ",");
      text += fmt::format("{},{},{}\n", values[0], values[1], values[2]);
    }
    return text;
  };
  const auto answer = [&](const std::string& text) {
    Process replay({at("replay")}, true);
    EXPECT_TRUE(replay.write(text));
    return replay.finish().output;
  };
  constexpr size_t kEnd = 1 + 6 * 208;
  for (const std::string label : {"new", "old", "stopped"}) EXPECT_EQ(answer(samples(label, 1, kEnd)), label + "\n");
  EXPECT_EQ(answer(samples("old", 1, kEnd / 2) + samples("stopped", kEnd / 2, kEnd)), "unsure\n");
  EXPECT_THAT(answer(samples("old", 1, kEnd - 1)), HasSubstr("ended before"));
}

TEST_F(Searching, ABillionCandidatesAreRefusedAtOnce) {
  std::string thousand = "[1000";
  for (int number = 1; number < 1000; ++number) thousand += fmt::format(", {}", number);
  const Path project =
      put("huge.toml",
          fmt::format("[data]\nsimulate = \"motion\"\n[train]\nseed = {0}]\nepochs = {0}]\nbatch = {0}]\n", thousand));
  EXPECT_THAT(refusal_under_caps({"search", project, "-o", at("out")}), HasSubstr("over 100,000 candidates"));
}

}  // namespace
}  // namespace smidge
