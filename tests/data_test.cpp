
#include "base/units.h"
#include "data/dataset.h"
#include "data/npy.h"
#include "data/table.h"
#include "support/properties.h"

namespace smidge {
namespace {

class Reading : public InFolder {
 protected:
  Dataset load(double rate = 0) { return load_dataset(at(""), Task::kClassification, {.rate = rate}); }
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
