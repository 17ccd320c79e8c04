// Changing users' own files, which must lose nothing.
#include "base/random.h"
#include "base/settings.h"
#include "base/text.h"
#include "data/dataset.h"
#include "data/label_editing.h"
#include "support/testing.h"

namespace smidge {
namespace {

TEST(EditingSettings, KeepsCommentsAndLayout) {
  const std::string text =
      "# Ours\n[data]\nunits = \"µg\"  # é\nrate = 5\n\n[data.simulate]\nname = \"pump\"\n\n[model]\nlayers = [\n  "
      "\"gru 8\",\n]  # small";
  const Replacements changes = {{{"data", "units"}, "\"mg\""},       {{"data", "rate"}, ""},
                                {{"data", "window"}, "64"},          {{"model", "layers"}, "[]"},
                                {{"target", "board"}, "\"rp2040\""}, {{"split", "test"}, ""}};
  EXPECT_EQ(edit_settings(text, "p.toml", changes),
            "# Ours\n[data]\nunits = \"mg\"  # é\nwindow = 64\n\n[data.simulate]\nname = \"pump\"\n\n[model]\nlayers = "
            "[]  # small\n"
            "\n[target]\nboard = \"rp2040\"\n");
}

TEST(EditingSettings, RefusesALayoutThatItWouldDamage) {
  EXPECT_THAT(error_of([] {
                edit_settings("data = { path = \".\", rate = 5 }\n", "p.toml", {{{"data", "rate"}, ""}});
              }),
              HasSubstr("p.toml: rate cannot be set in this layout"));
}

class EditingLabels : public InFolder {
 protected:
  void SetUp() override { put("a.csv", "x\n1\n2\n3\n4\n"); }
  std::vector<LabelRow> change(const LabelChange& one) { return change_labels(at(""), {}, {one}); }
};

TEST_F(EditingLabels, OtherColumnsAndTheOriginalAreKept) {
  const std::string original =
      "Survey of May\nFile;Class;Start (ms);End (ms);Observer\na.csv;toad;500;1500;\"N; E\"\na.csv;owl;0;250;\n";
  put("labels.csv", original);
  const LabelRow toad = editable_labels(at(""), {})[0];
  change({toad, LabelRow{toad.file, "frog", 0.5, 2}});
  change({std::nullopt, LabelRow{toad.file, "wren"}});
  EXPECT_EQ(read_file(at("labels.csv")),
            "file,label,start,end,Observer\na.csv,frog,0.5,2,\"N; E\"\na.csv,owl,0,0.25,\na.csv,wren,,,\n");
  EXPECT_EQ(read_file(at("labels.csv.original")), original);
  EXPECT_FALSE(std::filesystem::exists(at("labels.csv.original~")));
  EXPECT_THAT(error_of([&] { change({toad, std::nullopt}); }), HasSubstr("have changed on disk"));
}

TEST_F(EditingLabels, LabelsInAColumnMoveIntoTheList) {
  put("b.csv", "x,label\n1,up\n2,up\n3,down\n4,down\n5,down\n");
  change({std::nullopt, LabelRow{at("a.csv"), "up", 0, 2}});
  const Dataset dataset = load_dataset(at(""), Task::kClassification, {.rate = 1});
  Texts found;
  for (const Segment& one : dataset.segments)
    found.push_back(fmt::format("{} {}-{}", dataset.labels[one.label], one.begin, one.end));
  EXPECT_THAT(found, ElementsAre("up 0-2", "down 2-5", "up 0-2"));
}

TEST_F(EditingLabels, AnyTextComesBackAsItWent) {
  const Texts pieces = {"=", "'", "\"", ",", ";", "+1", "-", "@", "#", "<b>", "é", "a b", "\t", "\n"};
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string text;
    for (int count = random.between(0, 4); count > 0; --count)
      text += pieces[random.between(0, std::ssize(pieces) - 1)];
    const LabelRow row = {at("a.csv"), std::string(trim(text + "z"))};
    const std::vector<LabelRow> rows = change({std::nullopt, row});
    ASSERT_EQ(rows.size(), 1);
    ASSERT_EQ(rows[0].label, row.label);
    ASSERT_THAT(change({row, std::nullopt}), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace smidge
