#include "project/season.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/label_files.h"
#include "data/split.h"
#include "support/commands.h"
#include "support/graphs.h"
#include "support/sounds.h"

namespace smidge {
namespace {

namespace fs = std::filesystem;

std::string clock_of(const Path& name, const std::string& comment = "") {
  const std::optional<ClockTime> clock = clock_time_of(name, comment);
  return clock ? clock->text() : "unknown";
}

TEST(ClockTimes, ComeFromHeadersAndThenFromNames) {
  const auto stated = [](const std::string& zone) {
    return clock_of("20190101_000000.WAV", "Recorded at 23:05:09 03/04/2020 (UTC" + zone + ") by AudioMoth 24526B06");
  };
  EXPECT_EQ(stated(""), "2020-04-03T23:05:09.000Z");
  EXPECT_EQ(stated("+10"), "2020-04-03T23:05:09.000+10:00");
  EXPECT_EQ(stated("-3:30"), "2020-04-03T23:05:09.000-03:30");
  EXPECT_EQ(stated("-0:30"), "2020-04-03T23:05:09.000-00:30");
  EXPECT_EQ(clock_of("pond/20200404_102500.WAV", "Recorded at home"), "2020-04-04T10:25:00.000");
  EXPECT_EQ(clock_of("SMA01234_20201231_235959.flac"), "2020-12-31T23:59:59.000");
  EXPECT_EQ(clock_of("20200404_102500_0123abcd@61.500-63.000s.wav"), "2020-04-04T10:26:01.500");
  EXPECT_EQ(clock_of("5E885FFC.WAV"), "2020-04-04T10:22:52.000Z");
  for (const char* name : {"pond.wav", "20200404.WAV", "20201304_102500.WAV", "20200404_252500.WAV", "5e885ffc.wav",
                           "120200404_102500.WAV", "20200404_102500T.WAV", "20200404/102500.WAV"})
    EXPECT_EQ(clock_of(name), "unknown") << name;
  EXPECT_EQ(parse_clock_time("2020-04-03T23:05:09.000-03:30").value_or(ClockTime{}).hour(), 23);
}

TEST(Detections, CoverExactlyTheWindowsOfTheirLabel) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const int window = random.between(1, 8);
    const int hop = random.between(1, window);
    std::set<std::pair<int, int>> expected;
    std::set<std::pair<int, int>> covered;
    std::map<int, double> last_end;
    DetectionMerger merger(2, window, 0, [&](const Detection& one) {
      EXPECT_TRUE(!last_end.contains(one.label) || one.start > last_end[one.label]);
      EXPECT_TRUE(one.peak > one.start && one.peak < one.end);
      last_end[one.label] = one.end;
      for (auto at = static_cast<int>(one.start); at < one.end; ++at) covered.emplace(one.label, at);
    });
    for (int start = 0; start < 100; start += hop) {
      const int label = random.between(0, 5);
      if (label >= 2) continue;
      merger.add(start, {label, static_cast<float>(random.uniform())}, [] { return 0.0; });
      for (int at = start; at < start + window; ++at) expected.emplace(label, at);
    }
    merger.finish();
    EXPECT_EQ(covered, expected);
  }
}

class Seasons : public InFolder {
 protected:
  void SetUp() override {
    put("model.smidge", serialize_model(tone_model()));
    write_tones(at("season/20200404_102500.WAV"), 5, {});
    write_tones(at("season/20200404_110000.WAV"), 5, {{1, 1.4}, {3.605, 3.9, kHighPitch}}, {.rate = 48'000});
    put("season/CONFIG.TXT", "Device ID : 24526B065D325963\n");
  }

  [[nodiscard]] nlohmann::json run(Texts options) const {
    options.insert(options.begin(), {"run", at("model.smidge"), at("season")});
    return json_of(options);
  }

  [[nodiscard]] Texts labels_read_from(const Path& path) const {
    Texts notes;
    Texts rows;
    for (const LabelRow& row : find_labels(at(path), {}, notes)) {
      if (row.label.empty()) continue;
      rows.push_back(fmt::format("{} {} {:g} {:g}", row.file.lexically_relative(at("season")).string(), row.label,
                                 row.start.value_or(-1), row.end.value_or(-1)));
    }
    return rows;
  }

  [[nodiscard]] std::vector<Path> clips() const { return list_files(at("clips"), {}).recordings; }
};

TEST_F(Seasons, RavenTimesRunOnFromFileToFile) {
  EXPECT_EQ(run({"-o", at("pond.selections.txt")})["recordings"], 2);
  const Texts lines = split(read_file(at("pond.selections.txt")), "\n");
  ASSERT_EQ(lines.size(), 3);
  EXPECT_THAT(split(lines[0], "\t"), ElementsAre("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)",
                                                 "Low Freq (Hz)", "High Freq (Hz)", "Begin File", "Begin Path",
                                                 "File Offset (s)", "Annotation", "Confidence", "Clock Time"));
  EXPECT_THAT(split(lines[1], "\t"),
              ElementsAre("1", "Spectrogram 1", "1", "6.000000", "7.000000", "0.0", "8000.0", "20200404_110000.WAV",
                          at("season/20200404_110000.WAV"), "1.000000", "low", testing::_, "2020-04-04T11:00:01.000"));

  // Raven counts a file that is too short for a window, too.
  write_tones(at("season/20200404_103000.WAV"), 0.25, {});
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("season"), "--format", "raven"}),
              AllOf(HasSubstr("103000.WAV has 4000 samples"), HasSubstr("\t6.250000\t7.250000\t")));
}

TEST_F(Seasons, EveryFormatReadsBackAsLabels) {
  const auto found = ElementsAre("20200404_110000.WAV low 1 2", "20200404_110000.WAV high 3.6 4.6");
  EXPECT_EQ(run({"-o", at("pond.txt")})["detections"].size(), 2);
  EXPECT_TRUE(is_raven_table(at("pond.txt")));
  EXPECT_THAT(labels_read_from("pond.txt"), found);
  succeed({"smidge", "run", at("model.smidge"), fs::relative(at("season")), "-o", at("lists/pond.csv")});
  EXPECT_THAT(read_file(at("lists/pond.csv")), HasSubstr("time\n../season/20200404_110000.WAV,1,2,low,"));
  EXPECT_THAT(labels_read_from("lists/pond.csv"), found);

  EXPECT_EQ(run({"--format", "audacity", "-o", at("season")})["detections"].size(), 2);
  EXPECT_EQ(read_file(at("season/20200404_110000.txt")), "1.000000\t2.000000\tlow\n3.600000\t4.600000\thigh\n");
  EXPECT_THAT(labels_read_from("season"), found);
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("season"), "--format", "audacity", "-o", at("season")}),
              HasSubstr("102500.txt is there already, and may hold corrections"));
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("season"), "--format", "audacity"}, 2),
              HasSubstr("a file for each recording"));
}

TEST_F(Seasons, OptionsChooseAndMergeWindows) {
  write_tones(at("season/20200404_102500.WAV"), 8, {{0.7, 0.9}, {4.2, 4.4}, {7.8, 8}});
  EXPECT_EQ(run({})["detections"].size(), 5);
  EXPECT_EQ(run({})["detections"][2]["end"], 8);
  EXPECT_EQ(run({"--class", "High"})["detections"].size(), 1);
  EXPECT_EQ(run({"--merge-gap", "2.55"})["detections"].size(), 4);
  EXPECT_EQ(run({"--min-confidence", "0.999"})["detections"].size(), 0);
  EXPECT_EQ(run({"--windows"})["decisions"].size(), 15 + 9);
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("season"), "--windows", "--clips", at("clips")}, 2),
              HasSubstr("no options for detections"));
  EXPECT_THAT(failure_of({"run", at("model.smidge"), at("season"), "--class", "hihg"}), HasSubstr("'high'"));
}

TEST_F(Seasons, SeveralSpeciesMayCallAtOnceAndLabelsStayText) {
  Model model = tone_model(Task::kMultilabel);
  model.signal = {Task::kMultilabel, 16'000, 8000, {}, "", {"=1+1", "../a\tb"}};
  put("model.smidge", serialize_model(model));
  write_tones(at("season/20200404_110000.WAV"), 5, {{1, 3.9}, {2, 2.4, kHighPitch}});
  const nlohmann::json found = run({"-o", at("raven.txt"), "--clips", at("clips")})["detections"];
  ASSERT_EQ(found.size(), 2);
  EXPECT_LT(found[0]["start"], found[1]["start"]);
  EXPECT_GT(found[0]["end"], found[1]["end"]);
  EXPECT_THAT(read_file(at("raven.txt")), AllOf(HasSubstr("\t'=1+1\t"), HasSubstr("\t../a b\t")));
  EXPECT_TRUE(fs::exists(at("clips/_.._a_b")));
  EXPECT_EQ(run({"--windows"})["decisions"][0]["label"], kNoneLabel);
}

TEST_F(Seasons, OtherSignalsKeepARowForEachWindow) {
  put("other.smidge", serialize_model(signal_model({"conv 4 3", "mean"}, 8, 1, 4)));
  put("log.csv", "1\n0\n1\n0\n1\n0\n1\n0\n1\n0\n1\n0\n");
  EXPECT_EQ(json_of({"run", at("other.smidge"), at("log.csv"), "-o", at("rows.txt")})["decisions"].size(), 2);
  EXPECT_THAT(read_file(at("rows.txt")), testing::StartsWith("file,start,end,label,confidence\n"));
  EXPECT_EQ(json_of({"run", at("other.smidge"), at("log.csv"), "--detections"})["detections"][0]["end"], 0.24);
}

TEST_F(Seasons, LongRecordingsGiveTheSameResultsAsSeparateWindows) {
  write_tones(at("long.wav"), 150.3, {{67.2, 69.9}, {134.1, 134.3, kHighPitch}});
  const Model model = tone_model();
  const Dataset whole = load_dataset(at("long.wav"), Task::kClassification, {}, false);
  const std::vector<Example> windows = cut_windows(whole, whole.segments, {16'000, 8000});
  json_of({"run", at("model.smidge"), at("long.wav"), "-o", at("raw.npy")});
  EXPECT_THAT(read_file(at("raw.npy")),
              testing::EndsWith(std::string(as_text(to_bytes(Runner(model, std::nullopt).predict(windows))))));
  EXPECT_EQ(succeed({"smidge", "run", at("model.smidge"), at("long.wav"), "--format", "audacity"}),
            "67.200000\t70.500000\tlow\n134.100000\t135.100000\thigh\n");
}

TEST_F(Seasons, ClipsHoldTheRecordingsOwnSamples) {
  write_tones(at("season/chorus.wav"), 40, {{2, 39}});
  EXPECT_EQ(run({"--clips", at("clips")})["clips"]["saved"], 3);
  const std::vector<Path> saved = clips();
  ASSERT_EQ(saved.size(), 3);
  EXPECT_THAT(saved[1].string(), testing::ContainsRegex("clips/low/20200404_110000_[0-9a-f]{8}@0.900-2.000s.wav"));
  const std::vector<float> original = read_recording(at("season/20200404_110000.WAV")).samples;
  EXPECT_TRUE(read_recording(saved[1]).samples == std::vector(&original[43'200], &original[96'000]));
  EXPECT_NEAR(read_recording(saved[2]).length(), 160'000, 16);
}

TEST_F(Seasons, CorrectionsOfClipsOutlastLaterRuns) {
  EXPECT_EQ(run({"--clips", at("clips")})["clips"]["saved"], 2);
  const std::vector<Path> first = clips();
  fs::remove(first[0]);
  fs::create_directory(at("clips/toad"));
  fs::rename(first[1], at("clips/toad") / first[1].filename());

  // The recordings have moved, a new model finds the calls at other times, and another site has the same name.
  fs::create_directory(at("season/a"));
  fs::rename(at("season/20200404_110000.WAV"), at("season/a/20200404_110000.WAV"));
  write_tones(at("season/b/20200404_110000.WAV"), 5, {{1, 1.4}}, {.rate = 48'000, .seed = 2});
  Model other = tone_model();
  other.signal = {Task::kClassification, 16'000, 3200, {}, "", {"low", "high", kNoneLabel}};
  put("model.smidge", serialize_model(other));
  const nlohmann::json counts = run({"--clips", at("clips")})["clips"];
  EXPECT_EQ(counts["saved"], 1);
  EXPECT_EQ(counts["known"], 2);
  EXPECT_EQ(clips().size(), 2);

  fs::rename(at("clips"), at("season/clips"));
  EXPECT_EQ(run({})["recordings"], 3);
}

TEST_F(Seasons, ClipsOfOneRecordingShareAGroup) {
  EXPECT_EQ(run({"--clips", at("clips")})["clips"]["saved"], 2);
  std::vector<LabelRow> rows = {{clips()[0]}, {clips()[1]}, {at("season/20200404_102500.WAV")}};
  group_clips(rows);
  EXPECT_THAT(rows[0].group, testing::StartsWith("20200404_110000_"));
  EXPECT_EQ(rows[1].group, rows[0].group);
  EXPECT_EQ(rows[2].group, "");
  rows = {{clips()[0]}, {.file = at("season/20200404_110000.WAV"), .group = "pond"}};
  group_clips(rows);
  EXPECT_EQ(rows[0].group, "pond");
}

TEST_F(Seasons, TheNextBuildKeepsARecordingsClipsOnOneSide) {
  for (uint64_t i = 0; i < 6; ++i) {
    write_tones(at(fmt::format("season/site{}/pond.wav", i)), 10, {{1, 1.4}, {4, 4.4, kHighPitch}, {7, 7.4}},
                {.seed = i + 2});
  }
  EXPECT_EQ(run({"--clips", at("clips"), "-o", at("lists/all.selections.txt")})["clips"]["saved"], 20);
  const Split split = split_dataset(load_dataset(at("clips"), Task::kClassification, {.rate = 16'000}), {}, 16'000);
  EXPECT_EQ(split.train.size() + split.validation.size() + split.test.size(), 20);
  for (const Segment& tested : split.test) EXPECT_EQ(std::ranges::count(split.train, tested.group, &Segment::group), 0);
  EXPECT_EQ(split.method, "by group");
  EXPECT_THAT(labels_read_from("lists/all.selections.txt"), testing::Contains("site4/pond.wav high 4 5"));
}

TEST(RealDataOfSound, AnAudioMothsHeaderGivesItsTime) {
  SKIP_WITHOUT_SHARED();
  const Path path = shared("data/anuran/audiomoth/metadata.wav");
  EXPECT_EQ(clock_of(path, sound_header_of(path).value_or(SoundHeader{}).comment), "2020-04-04T10:25:00.000Z");
}

}  // namespace
}  // namespace smidge
