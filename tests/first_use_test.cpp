// What a new user meets in data as it comes: loggers' own files, odd columns, and the messages that say what to do.
#include <fmt/format.h>

#include "data/dataset.h"
#include "support/commands.h"
#include "support/sounds.h"

namespace smidge {
namespace {

class FirstUse : public InFolder {
 protected:
  static std::string table_of(const std::string& header, int rows, const std::function<std::string(int)>& row) {
    std::string text = header + "\n";
    for (int i = 0; i < rows; ++i) text += row(i) + "\n";
    return text;
  }

  // 100 Hz from 0.5 s, with ten samples to a frame and packets that cut through both. Value k is k.
  [[nodiscard]] std::string put_datalog(int link) const {
    put("device_config.json", R"({"devices": [{"components": [{"mic": {}}, {"imu_acc": {"data_type": "int16", "dim": 3,
        "samples_per_ts": 10, "ioffset": 0.5, "usb_dps": 31, "sd_dps": 35, "c_type": 0}}]}]})");
    put("acquisition_info.json", fmt::format(R"({{"interface": {}, "start_time": "2024-01-01T10:00:00.000Z", "tags": [
        {{"l": "on", "e": true, "ta": "2024-01-01T10:00:01.505Z"}}, {{"l": "on", "e": false, "ta": "2024-01-01T10:00:02.005Z"}},
        {{"l": "off", "e": true, "ta": "2024-01-01T10:00:03.505Z"}}]}})",
                                             link));
    const auto append = [](std::string& to, auto value) { to += as_text(std::as_bytes(std::span(&value, 1))); };
    std::string frames;
    for (int k = 0; k < 1200; ++k) {
      append(frames, static_cast<int16_t>(k));
      if (k % 30 == 29) append(frames, 0.5 + (k + 1) / 300.0);
    }
    std::string packets;
    for (uint32_t at = 0; at < frames.size(); at += 31) {
      append(packets, at + 31);
      packets += frames.substr(at, 31);
    }
    return packets;
  }
};

TEST_F(FirstUse, DatalogFilesGiveCountsRateAndTags) {
  for (const int link : {0, 1}) {
    const Dataset dataset = load_dataset(put("imu_acc.dat", put_datalog(link)), Task::kClassification);
    EXPECT_THAT(dataset.channel_names(), ElementsAre("imu_acc_x", "imu_acc_y", "imu_acc_z"));
    EXPECT_NEAR(dataset.rate, 100, 1e-6);
    ASSERT_EQ(dataset.recordings[0].samples.size(), 1200);
    for (int k = 0; k < 1200; ++k) ASSERT_EQ(dataset.recordings[0].samples[k], k);
    ASSERT_EQ(dataset.segments.size(), 2);
    EXPECT_THAT((std::vector{dataset.segments[0].begin, dataset.segments[0].end, dataset.segments[1].begin,
                             dataset.segments[1].end}),
                ElementsAre(100, 150, 300, 400));
  }
  EXPECT_THAT(error_of([&] { read_recording(put("imu_acc.dat", put_datalog(1).erase(70, 35))); }),
              HasSubstr("packets are missing or damaged at byte 70"));
  EXPECT_THAT(error_of([&] { read_recording(put("other.dat", "1234567")); }), HasSubstr("lists no sensor other"));
}

TEST_F(FirstUse, SoundLeftOnDiskIsTheSameAsSoundInMemory) {
  write_tones(at("low/a.wav"), 1.3, {{0, 1}});
  write_tones(at("low/b.wav"), 0.7, {{0, 0.5}}, {.rate = 22'050});
  write_tones(at("high/c.wav"), 2, {{0, 1, kHighPitch}});
  const Dataset held = load_dataset(at(""), Task::kClassification);
  const Dataset left = load_dataset(at(""), Task::kClassification, {.leaves_sound_on_disk = true});
  size_t seen = 0;
  for_each_batch(left, [&](size_t first, std::span<const Recording> batch) {
    for (size_t i = first; i < first + batch.size(); ++i, ++seen) {
      EXPECT_TRUE(left.recordings[i].samples.empty());
      EXPECT_EQ(left.segments[i].end, held.segments[i].end);
      EXPECT_TRUE(batch[i - first].samples == held.recordings[i].samples);
    }
  });
  EXPECT_EQ(seen, 3);
  write_tones(at("low/a.wav"), 1, {});
  EXPECT_THAT(error_of([&] { for_each_batch(left, [](auto... /*batch*/) {}); }), HasSubstr("a.wav changed"));
}

TEST_F(FirstUse, DifferentChannelsAreToldOnceWithTheSettingThatMendsThem) {
  for (int i = 0; i < 9; ++i) put(fmt::format("a/{}.csv", i), "x,y,flag\n1,2,0\n3,4,1\n");
  put("a/0.csv", "x,y\n1,2\n3,4\n");
  EXPECT_THAT(failure_of({"inspect", at("")}),
              AllOf(HasSubstr("1.csv and 7 more: x, y, flag\n"), HasSubstr("0.csv: x, y\n"),
                    HasSubstr(R"(channels = ["x", "y"])")));
}

TEST_F(FirstUse, AModelTakesItsChannelsFromAmongMore) {
  Recording recording = read_recording(put("a.csv", "y,extra,x\n1,2,3\n4,5,6\n"));
  match_channels(recording, 2, {"x", "y"}, "the model");
  EXPECT_EQ(recording.length(), 2);
  EXPECT_THAT(recording.samples, ElementsAre(3, 1, 6, 4));
}

TEST_F(FirstUse, AFlagCalledAnomalyIsALabelAndNoChannel) {
  EXPECT_THAT(load_dataset(put("a.csv", "x,anomaly\n5,0.0\n6,1.0\n"), Task::kClassification).channel_names(),
              ElementsAre("x"));
  EXPECT_THAT(read_recording(put("b.csv", "x,anomaly\n5,0.4\n6,1.0\n")).channel_names, ElementsAre("x", "anomaly"));
}

TEST_F(FirstUse, APlaceholderIsNeverLearntUnasked) {
  const Path log =
      put("log.csv", table_of("co", 400, [](int i) { return std::to_string(i % 50 == 7 ? -200 : i % 9); }));
  EXPECT_THAT(failure_of({"learn", log, "--forecast", "co"}), HasSubstr("--missing=-200"));
  EXPECT_THAT(failure_of({"build", log, "--task", "anomaly", "-o", at("out")}), HasSubstr("missing = [-200]"));
  EXPECT_LT(json_of({"learn", log, "--forecast", "co", "--missing=-200"})["persistence_rmse"][0], 9);
}

TEST_F(FirstUse, APlaceIsNeitherASignalNorAPlaceholder) {
  for (const auto& [name, lon] : {std::pair("a/1.csv", "-2.114"), {"b/1.csv", "-2.1"}, {"c/1.csv", "-2.099"}})
    put(name, table_of("pm,lon", 9, [place = lon](int i) { return fmt::format("{},{}", i * i % 7, place); }));
  EXPECT_THAT(json_of({"inspect", at("")})["notes"].get<Texts>(), ElementsAre(testing::EndsWith("[data]: lon")));
}

TEST_F(FirstUse, RunWarnsOfValuesInOtherUnits) {
  write_file(at("model.smidge"), serialize_model(tone_model()));
  for (const double peak : {0.9, 900.0}) {
    const Path log = put("log.csv", table_of("x", 16'000, [&](int i) { return fmt::format("{}", i % 3 * peak / 2); }));
    EXPECT_EQ(succeed({"smidge", "run", at("model.smidge"), log}).find("beyond the model's range") != std::string::npos,
              peak > 1);
  }
}

TEST_F(FirstUse, UnusualEndingsAreNamedAndABuoysAreKnown) {
  put("mine/a.trace", "1,2\n");
  EXPECT_THAT(failure_of({"inspect", at("mine")}), HasSubstr(R"(files = "*.trace")"));
  put("buoy/a.raw", table_of("0,5,1,1", 9, [](int i) { return fmt::format("0,{},1,1", i); }));
  const nlohmann::json buoy = json_of({"inspect", at("buoy")});
  EXPECT_EQ(buoy["rate"], 1.28);
  EXPECT_EQ(buoy["channel_names"][0], "heave (cm)");
}

}  // namespace
}  // namespace smidge
