// Past each limit of docs/data-limits.md, the real program must refuse under a cap on memory and time.
#include <fmt/format.h>

#include "data/npy.h"
#include "support/caps.h"
#include "support/sounds.h"

namespace smidge {
namespace {

class DataLimits : public InFolder {
 protected:
  void SetUp() override {
    if (kHasShadowMemory) GTEST_SKIP() << "these limits follow the cap, under which no sanitizer's shadow memory fits";
  }

  // Zeros that take no room on disk follow its start.
  Path put_sparse(const Path& name, const std::string& start,
                  uint32_t zeros) const {  // NOLINT(modernize-use-nodiscard)
    Path path = put(name, start);
    std::filesystem::resize_file(path, start.size() + zeros);
    return path;
  }

  void put_silence(const Path& name, uint32_t bytes) const {
    write_tones(at("short.wav"), 0.01, {});
    std::string start = read_file(at("short.wav"));
    start.resize(start.find("data") + 4);
    start += as_text(std::as_bytes(std::span(&bytes, 1)));
    put_sparse(name, start, bytes);
  }
};

TEST_F(DataLimits, TenGigabytesOfSoundAreRefusedWithTheLimitAndTheFix) {
  for (int i = 0; i < 100; ++i)
    put_silence(fmt::format("sound/{}/{}.wav", i % 2 == 0 ? "low" : "high", i), 100'000'000);
  EXPECT_THAT(refusal_under_caps({"build", at("sound"), "-o", at("out")}),
              AllOf(HasSubstr("would take about 18.6 GB"), HasSubstr("half of what is free"), HasSubstr("smidge run")));
  EXPECT_FALSE(std::filesystem::exists(at("out")));
}

TEST_F(DataLimits, SoundTooLargeToTrainOnCanBeInspectedAndScored) {
  for (int i = 0; i < 50; ++i) put_silence(fmt::format("sound/{}/{}.wav", i % 2 == 0 ? "low" : "high", i), 8'000'000);
  write_file(at("model.smidge"), serialize_model(tone_model()));
  EXPECT_THAT(refusal_under_caps({"build", at("sound"), "-o", at("out")}), HasSubstr("half of what is free"));
  EXPECT_THAT(run_under_caps({"inspect", at("sound")}).output,
              AllOf(HasSubstr("200,000,000 samples"), HasSubstr("49 are duplicates")));
  EXPECT_THAT(run_under_caps({"eval", at("model.smidge"), at("sound"), "--json"}).output,
              HasSubstr(R"("windows":24950)"));
}

TEST_F(DataLimits, FeaturesLargerThanTheFreeMemoryAreRefused) {
  for (int i = 0; i < 8; ++i) put_silence(fmt::format("sound/{}/{}.wav", i % 2, i), 16'000'000 + 2 * i);
  const Path project = put("dense.toml", "[data]\npath = 'sound'\n[model]\nfeatures = ['logmel 128 hop=8']\n");
  EXPECT_THAT(refusal_under_caps({"build", project, "-o", at("out")}), HasSubstr("two thirds of the free memory"));
}

TEST_F(DataLimits, AZipFileIsRefusedByTheSizesThatItLists) {
  // Only a directory of three entries of nearly 4 GB each, and its end.
  std::string zip;
  for (const char name : {'a', 'b', 'c'}) {
    std::string entry = "PK\1\2" + std::string(42, '\0') + name;
    entry[27] = '\xf0';  // the top byte of its size
    entry[28] = 1;       // the length of its name
    zip += entry;
  }
  std::string end = "PK\5\6" + std::string(18, '\0');
  end[8] = end[10] = 3;
  end[12] = static_cast<char>(zip.size());
  EXPECT_THAT(refusal_under_caps({"inspect", put("large.zip", zip + end)}),
              HasSubstr("more than 8.0 GB; unpack it yourself"));
}

TEST_F(DataLimits, OneLongRecordingIsRefused) {
  put_silence("long.wav", 1'000'000'000);
  EXPECT_THAT(refusal_under_caps({"features", at("long.wav"), "mfcc 13", "--window", "1s", "-o", at("out.npy")}),
              HasSubstr("would take at least 1.9 GB"));
  put_sparse("longer.npy", serialize_npy({Type::kInt8, {1'100'000'000}}), 1'100'000'000);
  EXPECT_THAT(refusal_under_caps({"features", at("longer.npy"), "mfcc 13", "-o", at("out.npy")}),
              HasSubstr("longer.npy holds more than 1,073,741,824 values"));
}

TEST_F(DataLimits, LongLogsAreRefusedFromTheirFirstRows) {
  std::string rows = "a,b\n";
  for (int i = 0; i < 40'000; ++i) rows += "1.5,2.5\n";
  put_sparse("logs/long.csv", rows, 2'000'000'000);
  EXPECT_THAT(refusal_under_caps({"learn", at("logs"), "--forecast", "a"}), HasSubstr("half of what is free"));
}

TEST_F(DataLimits, SimulationsFollowTheFreeMemory) {
  EXPECT_THAT(refusal_under_caps({"simulate", "motion", "--recordings", "2000", "--seconds", "60", "-o", at("out")}),
              HasSubstr("lower recordings or seconds"));
}

TEST_F(DataLimits, FilesPastTheLimitsOfTheirFormatsAreRefused) {
  std::string wide;
  for (int i = 0; i < 70'000; ++i) wide += "1,";
  EXPECT_THAT(refusal_under_caps({"inspect", put("wide.csv", wide + "1\n")}), HasSubstr("more than 65,536 columns"));
  EXPECT_THAT(refusal_under_caps({"inspect", put_sparse("line.csv", "1,2\n", 2'000'000'000)}),
              HasSubstr("longer than 4.0 MB"));
  EXPECT_THAT(refusal_under_caps({"inspect", put_sparse("large.json", "{", 2'000'000'000)}), HasSubstr("256.0 MB"));
}

}  // namespace
}  // namespace smidge
