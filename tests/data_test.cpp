#include <fmt/format.h>
#include <zip.h>

#include "base/units.h"
#include "data/dataset.h"
#include "data/npy.h"
#include "data/table.h"
#include "support/properties.h"

namespace smidge {
namespace {

class Reading : public InFolder {
 protected:
  Dataset load(const ReadSettings& settings = {}) { return load_dataset(at(""), Task::kClassification, settings); }

  // Such as "walk 0-3 idle 3-5".
  static std::string outline(const Dataset& dataset) {
    Texts parts;
    for (const Segment& one : dataset.segments)
      parts.push_back(fmt::format("{} {}-{}", dataset.labels[one.label], one.begin, one.end));
    return fmt::format("{}", fmt::join(parts, " "));
  }

  // At 10 Hz.
  void put_seconds(const Path& name, int seconds) {
    std::string text = "time (s),x\n";
    for (int i = 0; i < 10 * seconds; ++i) text += fmt::format("{},{}\n", i / 10.0, i % 7);
    put(name, text);
  }
};

RC_GTEST_PROP(Npy, SurvivesARoundTripAndRefusesAnyCut, (const std::vector<int16_t>& values)) {
  const Array array{Type::kInt16, {static_cast<int>(values.size()), 1}, to_bytes(values)};
  const std::string bytes = serialize_npy(array);
  const Array back = parse_npy(bytes);
  RC_ASSERT(back.type == array.type && back.shape == array.shape && back.data == array.data);
  const size_t cut = *rc::gen::inRange<size_t>(0, bytes.size());
  RC_ASSERT(error_of([&] { parse_npy(bytes.substr(0, cut)); }) != "no error");
}

TEST(Npy, ReadsFortranOrderAndBigEndian) {
  std::string bytes =
      serialize_npy({Type::kInt16, {2, 3}, to_bytes(std::vector<int16_t>{256, 1024, 512, 1280, 768, 1536})});
  bytes.replace(bytes.find("<i2"), 3, ">i2").replace(bytes.find("False"), 5, "True ");
  EXPECT_THAT(to_doubles(Type::kInt16, parse_npy(bytes).data), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Reading, FoldersAreClassesAndColumnsAreMatchedByName) {
  put("walk/run10.csv", "x,y\n1,2\n");
  put("walk/run2.CSV", "Y,X\n4,3\n");
  put("walk/README.txt", "notes");
  put("walk/._run2.csv", "junk");
  put("idle/day/a.npy", serialize_npy({Type::kFloat64, {1, 2}, to_bytes(std::vector<double>{5, 6})}));
  const Dataset dataset = load();
  EXPECT_THAT(dataset.labels, ElementsAre("idle", "walk"));
  ASSERT_EQ(dataset.recordings.size(), 3);
  EXPECT_THAT(dataset.channel_names(), ElementsAre("Y", "X"));
  EXPECT_THAT(dataset.recordings[2].samples, ElementsAre(2, 1));
  put("idle/b.csv", "x,z\n1,2\n");
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("rename them to match"));
}

TEST_F(Reading, AllUnreadableFilesAreListedAtOnce) {
  put("a/1.csv", "1\nx\n");
  put("b/2.csv", "");
  EXPECT_THAT(error_of([&] { load(); }), AllOf(HasSubstr("2 files"), HasSubstr("1.csv"), HasSubstr("2.csv")));
}

TEST_F(Reading, ALabelsFileGivesStretchesGroupsAndSides) {
  put("logs/a.csv", "0\n1\n2\n3\n4\n5\n");
  put("Labels.csv",
      "My labels\nLabel;File;Start (s);End (s);Group;Split\nUp;logs\\a.csv;0,5;2;ann;TEST\nup;logs/a.csv;2;;;\n");
  const Dataset dataset = load({.rate = 2});
  EXPECT_THAT(dataset.labels, ElementsAre("Up"));
  ASSERT_EQ(dataset.segments.size(), 2);
  const Segment& first = dataset.segments[0];
  EXPECT_EQ(std::tuple(first.begin, first.end, first.group, first.side), std::tuple(1, 4, "ann", Side::kTest));
  EXPECT_EQ(dataset.segments[1].length(), 2);
  EXPECT_THAT(error_of([&] { load(); }), AllOf(HasSubstr("line 3"), HasSubstr("--rate")));
  EXPECT_THAT(error_of([&] { load_dataset(at(""), Task::kRegression, {.rate = 2}); }), HasSubstr("not 'Up'"));
  put("Labels.csv", "file,label\nb.csv,x\n");
  EXPECT_THAT(error_of([&] { load(); }), AllOf(HasSubstr("line 2"), HasSubstr("no file")));
}

TEST_F(Reading, TrainAndTestFoldersAreSidesUnlessTheyAreClasses) {
  put("train/a.csv", "1\n");
  put("test/b.csv", "2\n");
  EXPECT_THAT(load().labels, ElementsAre("test", "train"));
  put("train/car/a.csv", "1\n");
  put("test/car/b.csv", "2\n");
  EXPECT_THAT(load().labels, ElementsAre("car"));
  EXPECT_EQ(load().segments[0].side, Side::kTest);
}

TEST_F(Reading, SpellingsOfALabelAreOneClass) {
  put("caf\xc3\xa9.csv", "1\n");
  put("labels.csv",
      "file,label\nCAFE\xcc\x81.csv,cafe\xcc\x81\ncaf\xc3\xa9.csv,caf\xc3\xa9\ncaf\xc3\xa9.csv,2.0\n"
      "caf\xc3\xa9.csv,2\ncaf\xc3\xa9.csv,2\n");
  EXPECT_THAT(load().labels, ElementsAre("2", "caf\xc3\xa9"));
}

TEST_F(Reading, AColumnGivesLabelsAndGroups) {
  put("log.csv", "x,label,who\n1,walk,ann\n2,Walk,ann\nNA,walk,ann\n4,walk,ann\n5,,ann\n6,idle,ann\n7,idle,bob\n");
  EXPECT_EQ(outline(load()), "walk 0-2 walk 2-3 idle 4-6");
  const Dataset grouped = load({.group_column = "who", .test_groups = {"Bob"}});
  EXPECT_EQ(std::tuple(grouped.segments.back().begin, grouped.segments.back().side), std::tuple(5, Side::kTest));
  EXPECT_THAT(error_of([&] { load({.label_column = "activity"}); }), HasSubstr("No file has the column 'activity'"));
  EXPECT_THAT(error_of([&] { check_groups(grouped, {.test_groups = {"bobb"}}); }), HasSubstr("did you mean 'bob'"));
}

TEST_F(Reading, TimesOfLabelsCountTheGaps) {
  put("a.csv", "time (s),x\n100,1\n101,1\n102,1\n110,1\n111,1\n112,1\n113,1\n");
  put("labels.csv",
      "file,label,start (ms),end (ms)\na.csv,over,1000,12000\na.csv,after,12000,\na.csv,within,4000,8000\n");
  EXPECT_EQ(outline(load()), "over 1-3 over 3-5 after 5-7");
}

TEST_F(Reading, AudacityLabelsMayBePointsAndLeaveABackground) {
  put_seconds("pond.csv", 10);
  put("pond.txt", "1.000000\t2.500000\ttree frog\r\n\\\t100.0\t900.0\r\n5,000000\t5,000000\ttoad\r\n10\t10\t\r\n");
  EXPECT_EQ(outline(load()), "tree frog 10-25 toad 45-55 event 90-100");
  EXPECT_EQ(outline(load({.point_length = "4", .unlabelled = "none"})),
            "tree frog 10-25 toad 48-52 event 96-100 none 0-10 none 25-48 none 52-96");
}

TEST_F(Reading, ARavenTableMaySpanFilesAndViews) {
  put_seconds("one.csv", 5);
  put_seconds("two.csv", 5);
  put("all.Table.1.selections.txt",
      "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
      "1\tWaveform 1\t6\t7.5\tC:\\pond\\two.csv\t1\ttoad\n1\tSpectrogram 1\t6\t7.5\tC:\\pond\\two.csv\t1\ttoad\n");
  EXPECT_EQ(outline(load()), "toad 10-25");
  EXPECT_EQ(load().recordings[0].path, at("two.csv"));
  put("one.Table.1.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\tWho\n1\t0\t1\tfrog\n");
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("set label_column"));
}

TEST_F(Reading, NamesGiveLabelsAndGroups) {
  put("inner_race_02.csv", "1\n");
  put("ball_0.csv", "2\n");
  put("about.csv", "3\n");
  ReadSettings settings{.names = "{label}_{group}", .test_groups = {"2"}};
  EXPECT_THAT(error_of([&] { load(settings); }), HasSubstr("about.csv is not named like"));
  settings.exclude = {"about*"};
  EXPECT_THAT(load(settings).labels, ElementsAre("ball", "inner_race"));
  EXPECT_EQ(load(settings).segments[1].side, Side::kTest);
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("no labelled recordings"));
}

TEST_F(Reading, AListWithNoHeaderFindsItsFilesByTheirNames) {
  put_seconds("run07_user3.csv", 1);
  put("labels.txt", "7 1 2 5\n7 9 6 10\n");
  const Dataset dataset = load({.names = "run{run}_user{group}",
                                .label_header = {"run", "label", "first_row", "last_row"},
                                .classes = {{"1", "walk"}}});
  EXPECT_EQ(outline(dataset), "walk 1-5");
  EXPECT_EQ(dataset.segments[0].group, "3");
}

TEST_F(Reading, AnEdgeImpulseExportOpensWithOrWithoutItsList) {
  const std::string file =
      R"({"protected": {}, "payload": {"interval_ms": 16, "sensors": [{"name": "accX"}], "values": [[1], [2], [3]]}})";
  put("training/wave.4tg.ingestion-1.json", file);
  put("testing/idle.5ab.json", file);
  put("training/report.json", "{}");
  EXPECT_EQ(outline(load()), "idle 0-3 wave 0-3");
  EXPECT_EQ(std::tuple(load().rate, load().segments[0].side), std::tuple(62.5, Side::kTest));
  put("info.labels",
      R"({"files": [{"path": "testing/idle.5ab.json", "category": "testing", "label": {"type": "multi-label",
      "labels": [{"startIndex": 0, "endIndex": 0, "label": "a"}, {"startIndex": 1, "endIndex": 2, "label": "b"}]}},
      {"path": "testing/gone.json", "label": {"label": "c"}}]})");
  EXPECT_EQ(outline(load()), "a 0-1 b 1-3");
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("1 files that")));
}

TEST_F(Reading, AZipFileIsReadAsTheFolderInIt) {
  const auto put_zip = [&](const FileSet& files) {
    zip_t* zip = zip_open(at("all.zip").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, text] : files)
      zip_file_add(zip, name.c_str(), zip_source_buffer(zip, text.data(), text.size(), 0), 0);
    zip_close(zip);
  };
  put_zip({{"all/up/1.csv", "1\n2\n"}, {"all/down/1.csv", "3\n"}});
  EXPECT_EQ(outline(load()), "down 0-1 up 0-2");
  put_zip({{"up/1.csv", "1\n"}, {"down/1.csv", ""}});
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("all.zip/down/1.csv: it holds no rows"));
  put_zip({{"up/../../1.csv", "1\n"}});
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("lies outside it"));
}

TEST(Spreadsheets, NeverGetAFormula) {
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text("-3"), "-3");
  EXPECT_EQ(csv_text("a\"b,c"), "\"a\"\"b,c\"");
}

TEST(Units, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_rate("16 kHz"), 16000);
  EXPECT_EQ(parse_bytes("4kB"), 4096);
  EXPECT_EQ(parse_share("30 %"), 0.3);
  EXPECT_EQ(parse_duration("2.56s").samples(50), 128);
  EXPECT_EQ(parse_duration("128").samples(0), 128);
  EXPECT_THAT(error_of([] { parse_duration("2.5"); }), HasSubstr("write 2.5s"));
  EXPECT_THAT(error_of([] { parse_rate("fast"); }), HasSubstr("'fast' is not a rate"));
}

}  // namespace
}  // namespace smidge
