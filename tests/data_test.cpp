
#include "base/units.h"
#include "data/dataset.h"
#include "data/npy.h"
#include "data/table.h"
#include "support/properties.h"

namespace smidge {
namespace {

class Reading : public InFolder {
 protected:
  Recording read(const std::string& text) { return read_recording(put("file.csv", text)); }
  std::string error(const std::string& text) {
    return error_of([&] { read(text); });
  }
  Dataset load(double rate = 0) { return load_dataset(at(""), Task::kClassification, {.rate = rate}); }
};

TEST_F(Reading, ATableGivesTheSameSamplesHoweverItWasSaved) {
  for (const char* text : {"1.5,-2\n3,4e1\n", "x,y\n1.5, -2\n3, 40", "\xef\xbb\xbfx;y\r\n1,5;-2\r\n\r\n3;40\r\n;\r\n",
                           "x\ty\r1.5\t-2\r3\t40\r", "  1.5   -2\n +3  40\n",
                           "Logger 7, run 2\n# note\n\"x\",\"y\"\n\"1.5\",\"-2\"\n3,40,\n",
                           "Time (s),x,y,label\n0,1.5,-2,walk\n0.1,3,40,walk\n", ",x,y\n0,1.5,-2\n1,3,40\n",
                           "time,x,y\ns,g,g\n0,1.5,-2\n1,3,40\n",
                           "timestamp,x,y\n2026-01-01T00:00:00,1.5,-2\n2026-01-01T00:00:01,3,40\n"}) {
    const Recording recording = read(text);
    EXPECT_EQ(recording.channels, 2) << text;
    EXPECT_THAT(recording.samples, ElementsAre(1.5, -2, 3, 40)) << text;
  }
}

TEST_F(Reading, ABadRowIsNamedWithItsFile) {
  EXPECT_THAT(error("1,2\n\n3\n4,5\n"), AllOf(HasSubstr("file.csv"), HasSubstr("line 3 has 1 values")));
  EXPECT_THAT(error("x,y\n1,2\n3,4,5\n"), HasSubstr("line 3 has 3 values"));
  EXPECT_THAT(error("1,2\n3,oops\n"), HasSubstr("line 2, column 2: 'oops' is not a number"));
  EXPECT_THAT(error("1,oops\n3,4\n"), HasSubstr("line 1, column 2"));
  EXPECT_THAT(error("oops,2,3\n3,4,5\n"), HasSubstr("line 1, column 1"));
  EXPECT_THAT(error("1,2,3\n4,,6\n"), HasSubstr("line 2, column 2"));
  EXPECT_THAT(error("1,2\nnan,1e99\n"), HasSubstr("'nan' is not a number"));
  EXPECT_THAT(error("1,2\n#N/A,4\n"), HasSubstr("line 2, column 1"));
  EXPECT_THAT(error("x,y\n"), HasSubstr("no rows of numbers"));
}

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
  const Dataset dataset = load(2);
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
