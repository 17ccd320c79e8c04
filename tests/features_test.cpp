// Front ends as users meet them: the choice that a build makes, and the features command.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "data/npy.h"
#include "support/commands.h"

namespace smidge {
namespace {

class FrontEnds : public InFolder {
 protected:
  // 16-bit mono PCM.
  void put_sound(const std::string& name, const std::vector<int16_t>& samples, uint32_t rate) {
    const auto bytes = static_cast<uint32_t>(2 * samples.size());
    const auto text = [](const auto& values) { return std::string(as_text(to_bytes(values))); };
    put(name, "RIFF" + text(std::array{36 + bytes}) + "WAVEfmt " +
                  text(std::array<uint32_t, 5>{16, 0x10001, rate, 2 * rate, 0x100002}) + "data" +
                  text(std::array{bytes}) + text(samples));
  }

  std::vector<int16_t> tone(double cycles, int count) {
    const double level = random_.uniform(500, 9000);
    std::vector<int16_t> samples(count);
    for (int n = 0; n < count; ++n)
      samples[n] = static_cast<int16_t>(level * std::sin(2 * std::numbers::pi * cycles * n) + 300 * random_.normal());
    return samples;
  }

  Random random_{1};
};

TEST_F(FrontEnds, SoundGetsLogMelBandsAtAnyRateAndStreamsWithoutItsWindow) {
  for (const uint32_t rate : {8000, 44'100}) {
    for (int file = 0; file < 12; ++file) {
      put_sound(fmt::format("{}/{}/{}.wav", rate, file % 2 == 0 ? "low" : "high", file),
                tone((file % 2 == 0 ? 700.0 : 1900.0) / rate, static_cast<int>(2 * rate)), rate);
    }
    const nlohmann::json report = json_of({"build", at(std::to_string(rate)), "--epochs", "15", "-o", at("out")});
    EXPECT_THAT(report["features"][0].get<std::string>(), testing::StartsWith("logmel 40"));
    EXPECT_EQ(report["data"]["window"], 2 * rate);
    EXPECT_EQ(report["accuracy"], 1);
    EXPECT_LT(report["ram_bytes"], report["whole"]["ram_bytes"].get<int>() / 4);
  }
}

TEST_F(FrontEnds, OtherDataGetsWhateverIsBetterOnValidationData) {
  // Rising and falling ramps have one spectrum. Either way tells two tones apart, and the spectrum costs less.
  for (int file = 0; file < 40; ++file) {
    std::string ramps;
    std::string tones;
    for (int n = 0; n < 640; ++n) {
      ramps += fmt::format("{:.3f}\n", (file % 2 == 0 ? n % 8 : 7 - n % 8) + 0.3 * random_.normal());
      tones += fmt::format("{:.3f}\n", std::sin((file % 2 == 0 ? 0.1 : 0.3) * n + file) + 0.3 * random_.normal());
    }
    put(fmt::format("ramps/{}/{}.csv", file % 2, file), ramps);
    put(fmt::format("tones/{}/{}.csv", file % 2, file), tones);
  }
  const auto build = [&](const char* folder) {
    return json_of({"build", at(folder), "--epochs", "20", "-o", at("out")});
  };
  EXPECT_TRUE(build("ramps")["features"].empty());
  const nlohmann::json report = build("tones");
  EXPECT_EQ(report["features"].size(), 2);
  EXPECT_EQ(report["features_tried"].size(), 2);
  EXPECT_GT(report["accuracy"], 0.95);
  json_of({"build", at("out/project.toml"), "-o", at("again")});
  EXPECT_EQ(read_file(at("again/model.smidge")), read_file(at("out/model.smidge")));
}

TEST_F(FrontEnds, TheCommandGivesRealValuesOrAModel) {
  put_sound("level.wav", std::vector<int16_t>(1100, 8192), 16'000);
  json_of({"features", at("level.wav"), "statistics frame=256 hop=256", "spectrogram window=none", "--window", "512",
           "-o", at("values.npy")});
  const Array array = read_npy(at("values.npy"));
  ASSERT_THAT(array.shape, ElementsAre(2, 2, 6 + 129));
  const std::vector<double> values = to_doubles(array.type, array.data);
  EXPECT_EQ(values[3 * 135], 0.25);
  EXPECT_NEAR(values[3 * 135 + 6], 20 * std::log10(256 * 0.25), 0.02);

  json_of({"features", at("level.wav"), "mfcc 13", "--window", "512", "-o", at("mfcc.smidge")});
  EXPECT_EQ(json_of({"profile", at("mfcc.smidge"), "--core", "m4"})["layers"].size(), 2);
  EXPECT_THAT(failure_of({"features", at("level.wav"), "fft", "--window", "1s", "-o", at("values.npy")}),
              HasSubstr("shorter --window"));
}

}  // namespace
}  // namespace smidge
