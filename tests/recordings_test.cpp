// Tables as people save them, and the other formats of recordings.
#include <fmt/format.h>
#include <matio.h>
#include <sndfile.h>

#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "base/random.h"
#include "base/text.h"
#include "data/dataset.h"
#include "data/eight_bytes.h"
#include "data/npy.h"
#include "support/hostile_data.h"
#include "support/testing.h"

namespace smidge {
namespace {

using testing::Contains;
using testing::Each;
using testing::FloatNear;

class Recordings : public InFolder {
 protected:
  Recording read(const std::string& text, const ReadSettings& settings = {}) {
    return read_recording(put("file.csv", text), settings);
  }
  std::string error(const std::string& text, const ReadSettings& settings = {}) {
    return error_of([&] { read(text, settings); });
  }

  static std::vector<size_t> gaps_of(const Recording& recording) {
    std::vector<size_t> positions;
    for (const Gap& gap : recording.gaps) positions.push_back(gap.position);
    return positions;
  }

  // A second of tones at half of full scale, one in each channel.
  Path put_tones(const Path& name, int format, int rate, const std::vector<double>& hertz) {
    std::vector<float> samples;
    for (int i = 0; i < rate; ++i) {
      for (const double one : hertz)
        samples.push_back(static_cast<float>(0.5 * std::sin(2 * std::numbers::pi * one * i / rate)));
    }
    SF_INFO info{.samplerate = rate, .channels = static_cast<int>(hertz.size()), .format = format};
    SNDFILE* file = sf_open(put(name, "").c_str(), SFM_WRITE, &info);
    EXPECT_EQ(sf_writef_float(file, samples.data(), rate), rate) << name;
    sf_close(file);
    return at(name);
  }

  static double level_of_middle(const Recording& recording) {
    const size_t quarter = recording.samples.size() / 4;
    double sum = 0;
    for (const double value : std::span(recording.samples).subspan(quarter, 2 * quarter)) sum += value * value;
    return std::sqrt(sum / static_cast<double>(quarter));
  }
};

TEST_F(Recordings, ATableGivesTheSameSamplesHoweverItWasSaved) {
  for (const char* text : {"1.5,-2\n3,4e1\n",
                           "x,y\n1.5, -2\n3, 40",
                           "\xef\xbb\xbfx;y\r\n1,5;-2\r\n\r\n3;40\r\n;\r\n",
                           "x\ty\r1.5\t-2\r3\t40\r",
                           "  1.5   -2\n +3  40\n",
                           "Logger 7, run 2\n# note\n\"x\",\"y\"\n\"1.5\",\"-2\"\n3,40,\n",
                           "Time (s),x,y,label\n0,1.5,-2,walk\n0.1,3,40,walk\n",
                           ",x,y\n0,1.5,-2\n1,3,40\n",
                           "time,x,y\ns,g,g\n0,1.5,-2\n1,3,40\n",
                           "time,x,y\n,-,-\n0,1.5,-2\n1,3,40\n",
                           "timestamp,x,y\n2026-01-01T00:00:00,1.5,-2\n2026-01-01T00:00:01,3,40\n",
                           "sep=;\nx;;y;\n1,5;;−2;\n3;;40;\n",
                           "Rate,100\nSerial,7\nx,y\n1.5,-2\n3,40\n",
                           "# t,x,y\n0,1.5,-2\n1,3,40\n",
                           "x,y\n1.5,-2,I\n3,40,\n",
                           "x,y\n1.5,-2\n3,40\n5",
                           "x,note,y\n1.5,\"a \"\"b\"\",\nc\",-2\n3,d,40\n",
                           "x,y\n1.5,-2\nx,y\n3,40\n",
                           "x (\260C),y\n1.5,-2\n3,40\n",
                           "x,y\n\"1,5\",-2\n3,40\n",
                           "Time (s) x y\n0 1.5 -2\n1 3 40\n",
                           "No,sensor_id,x,y\n1,7,1.5,-2\n2,7,3,40\n"}) {
    const Recording recording = read(text);
    EXPECT_EQ(recording.channels, 2) << text;
    EXPECT_THAT(recording.samples, ElementsAre(1.5, -2, 3, 40)) << text;
  }
}

TEST_F(Recordings, ABadRowIsNamedWithItsFile) {
  EXPECT_THAT(error("1,2\n\n3\n4,5\n"), AllOf(HasSubstr("file.csv"), HasSubstr("line 3 has 1 values")));
  EXPECT_THAT(error("x,y\n1,2\n3,4,5\n"), HasSubstr("line 3 has 3 values"));
  EXPECT_THAT(error("x,y\n1,2,3\n3,4,5\n"), HasSubstr("the header does not name"));
  EXPECT_THAT(error("1,2\n3,oops\n"), HasSubstr("line 2, column 2: 'oops' is not a number"));
  EXPECT_THAT(error("1,oops\n3,4\n"), HasSubstr("line 1, column 2"));
  EXPECT_THAT(error("oops,2,3\n3,4,5\n"), HasSubstr("line 1, column 1"));
  EXPECT_THAT(error("1,2\n3,1e99\n"), HasSubstr("'1e99' is not a number"));
  EXPECT_THAT(error("x,y\n1,5 g\n2,6 g\n"), HasSubstr("'5 g' is not a number"));
  EXPECT_THAT(error("name,x\na,1\nb,2\nTotal,3\n"), HasSubstr("line 4 sums up"));
  EXPECT_THAT(error("x,y\n"), HasSubstr("no rows of numbers"));
  EXPECT_THAT(error("x,y\n1,2\n", {.channels = {"z"}}), HasSubstr("asks for 'z', and it has x, y"));
}

TEST_F(Recordings, AnAmbiguousMarkIsNeverGuessed) {
  EXPECT_THAT(error("x;y\n1,234;5\n"), HasSubstr("set decimal"));
  EXPECT_THAT(read("x;y\n1,234;5\n", {.decimal = ","}).samples, ElementsAre(1.234F, 5));
  EXPECT_THAT(read("x;y\n1,234;5,5\n").samples, ElementsAre(1.234F, 5.5));
  EXPECT_THAT(read("x;y\n1,234;1,005.5\n").samples, ElementsAre(1234, 1005.5));
  EXPECT_THAT(error("x\n1,5\n2,25\n"), HasSubstr("set decimal"));
  EXPECT_THAT(read("x\n1,5\n2,25\n", {.decimal = ","}).samples, ElementsAre(1.5, 2.25));
}

TEST_F(Recordings, TheRateComesFromAnyKindOfClock) {
  for (const char* text :
       {"time,x\n0,1\n0.25,2\n0.5,3\n", "t (ms),x\n0,1\n250,2\n500,3\n", "timestamp,x\n0,1\n250,2\n500,3\n",
        "time,x\n1700000000,1\n1700000000.25,2\n1700000000.5,3\n",
        "x,epoch\n1,1700000000000\n2,1700000000250\n3,1700000000500\n",
        "2024-02-29T23:59:59.75Z,1\n2024-03-01T01:00:00+01:00,2\n2024-03-01 00:00:00.250,3\n",
        "Date;Time;x\n13/03/2004;18.00.00,00;1\n13/03/2004;18.00.00,25;2\n13/03/2004;18.00.00,50;3\n",
        "when,x\n3/13/24 11:59:59.75 AM,1\n3/13/24 12:00:00 PM,2\n13 Mar 2024 12:00:00.25,3\n",
        "year,month,day,hour,minute,second,x\n2024,1,1,0,0,0,1\n2024,1,1,0,0,0.25,2\n2024,1,1,0,0,0.5,3\n"}) {
    const Recording recording = read(text);
    EXPECT_EQ(recording.rate, 4) << text;
    EXPECT_THAT(recording.samples, ElementsAre(1, 2, 3)) << text;
    EXPECT_TRUE(recording.gaps.empty()) << text;
  }
  EXPECT_EQ(
      read("at,x\n20240101 235959.5,1\n20240102 000000.0,2\n", {.time = {"at"}, .time_format = "%Y%m%d %H%M%S"}).rate,
      2);
  EXPECT_EQ(read("time,x\n0,1\n0.25,2\n", {.rate = 50}).rate, 50);
  EXPECT_THAT(read("time,T\n0,20\n0.5,21\n").channel_names, ElementsAre("T"));
}

TEST_F(Recordings, CoarseAndJitteryClocksMakeNoGaps) {
  Random random(1);
  std::string seconds = "time (s),x\n";
  std::string milliseconds = "millis,x\n";
  std::string jittery = "time (s),x\n";
  for (int i = 0; i < 2000; ++i) {
    seconds += fmt::format("{},1\n", (i + 17) / 50);
    milliseconds += fmt::format("{},1\n", i * 1000 / 833);
    jittery += fmt::format("{:.4f},1\n", (i + random.uniform(0, 0.6)) / 104);
  }
  for (const auto& [text, rate] : {std::pair(seconds, 50), {milliseconds, 833}, {jittery, 104}}) {
    EXPECT_NEAR(read(text).rate, rate, 0.001 * rate);
    EXPECT_TRUE(read(text).gaps.empty()) << rate;
  }
}

TEST_F(Recordings, AnAmbiguousClockNamesItsSetting) {
  const std::string dates = "date,x\n01/02/2024,1\n02/02/2024,2\n";
  EXPECT_THAT(error(dates), AllOf(HasSubstr("line 2: '01/02/2024'"), HasSubstr("time_format")));
  EXPECT_DOUBLE_EQ(read(dates, {.time_format = "day first"}).rate, 1.0 / 86'400);
  EXPECT_DOUBLE_EQ(read(dates, {.time_format = "%m/%d/%Y"}).rate, 1.0 / 86'400 / 31);
  const std::string steps = "time,x\n0,1\n10,2\n20,3\n";
  EXPECT_EQ(read(steps).rate, 0);
  EXPECT_THAT(error(steps, {.resample = 50}), AllOf(HasSubstr("seconds or milliseconds"), HasSubstr("time_format")));
  EXPECT_EQ(read(steps, {.time_format = "ms"}).rate, 100);
  EXPECT_THAT(error("time (s),x\n3,1\n2,1\n1,1\n"), HasSubstr("run backwards"));
}

TEST_F(Recordings, MissingValuesAndJumpsOfTheClockAreGaps) {
  const std::string text = "time (s),x,y\n0,1,1\n1,NA,2\n2,3,3\n3,4,-200.0\n4,5,5\n6,6,6\n7,7,7\n20,8,8\n0,9,9\n";
  const Recording broken = read(text, {.channels = {"y", "x"}, .missing = {"-200"}});
  EXPECT_THAT(broken.samples, ElementsAre(1, 1, 3, 3, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9));
  EXPECT_THAT(gaps_of(broken), ElementsAre(1, 2, 3, 5, 6));
  EXPECT_EQ(broken.gaps[3].time, 20);
  const Recording filled = read(text, {.channels = {"x"}, .fill = "1 s"});
  EXPECT_THAT(filled.samples, ElementsAre(1, 1, 3, 4, 5, 5, 6, 7, 8, 9));
  EXPECT_THAT(gaps_of(filled), ElementsAre(8, 9));
  EXPECT_THAT(gaps_of(read(text, {.channels = {"y"}, .gap = "2 s"})), ElementsAre(7, 8));
}

TEST_F(Recordings, ALastLineThatIsCutOffIsLeftOut) {
  std::string text = "x,y\n";
  for (int i = 0; i < 20; ++i) text += "1.25,-2.50\n";
  for (size_t cut = 2; cut <= 10; ++cut) {
    const Recording recording = read(text.substr(0, text.size() - cut));
    EXPECT_EQ(recording.length(), 19) << cut;
    EXPECT_THAT(recording.notes, Contains(HasSubstr("cut off"))) << cut;
  }
  EXPECT_EQ(read(text.substr(0, text.size() - 1)).length(), 20);
}

TEST_F(Recordings, CompassPointsAreReadWhenNamed) {
  EXPECT_THAT(read("x,wd\n1,E\n2,S\n").channel_names, ElementsAre("x"));
  const Recording wind = read("x,wd\n1,E\n2,S\n", {.channels = {"wd"}});
  EXPECT_THAT(wind.channel_names, ElementsAre("wd.east", "wd.north"));
  EXPECT_THAT(wind.samples, ElementsAre(1, FloatNear(0, 1e-6), FloatNear(0, 1e-6), -1));
}

// Long enough that rows and line ends straddle the pieces in which a file is read.
TEST_F(Recordings, RandomTablesSurviveEveryDialect) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const char separator = ",;\t "[seed % 4];
    const char* line_end = std::array{"\n", "\r\n", "\r"}[seed % 3];
    const bool decimal_comma = separator != ' ' && random.below(2) == 0;
    std::string text = fmt::format("a{0}b{0}c{1}", separator, line_end);
    std::vector<float> expected;
    while (text.size() < 300'000) {
      for (int column = 0; column < 3; ++column) {
        std::string cell =
            fmt::format("{:.2f}", expected.emplace_back(static_cast<float>(random.between(-9999, 9999)) / 4));
        if (decimal_comma) cell[cell.find('.')] = ',';
        text += (decimal_comma && separator == ',') || random.below(9) == 0 ? '"' + cell + '"' : cell;
        text += column < 2 ? std::string(1, separator) : line_end;
      }
    }
    EXPECT_EQ(read(text).samples, expected) << seed;
    EXPECT_THAT(error(text + "1" + line_end), HasSubstr(fmt::format("line {} ", expected.size() / 3 + 2))) << seed;
  }
}

TEST_F(Recordings, SoundIsReadAtAnyDepthAndMixedUnlessChannelsAreNamed) {
  const std::map<std::string, int> formats = {
      {"8.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_U8}, {"24.WAV", SF_FORMAT_WAVEX | SF_FORMAT_PCM_24},
      {"f.wav", SF_FORMAT_WAV | SF_FORMAT_FLOAT},  {"a.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16},
      {"a.ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS}, {"a.mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}};
  for (const auto& [name, format] : formats) {
    const Recording mixed = read_recording(put_tones(name, format, 8000, {440, 0}));
    EXPECT_EQ(std::tuple(mixed.is_audio, mixed.channels, mixed.rate), std::tuple(true, 1, 8000)) << name;
    EXPECT_NEAR(level_of_middle(mixed), 0.25, 0.02) << name;
    EXPECT_NEAR(level_of_middle(read_recording(at(name), {.channels = {"1"}})), 0.5, 0.04) << name;
  }
  const std::string whole = read_file(at("a.flac"));
  EXPECT_THAT(error_of([&] { read_recording(put("cut.flac", whole.substr(0, whole.size() * 3 / 4))); }),
              HasSubstr("cut short"));
  EXPECT_THAT(error_of([&] { read_recording(put("text.wav", "hello")); }), HasSubstr("text.wav: it is damaged"));
}

TEST_F(Recordings, AToneAboveTheNewNyquistFrequencyVanishes) {
  constexpr int kFloats = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  const Recording kept = read_recording(put_tones("a/low.wav", kFloats, 96'000, {7000}), {.rate = 16'000});
  EXPECT_EQ(kept.length(), 16'000);
  for (size_t i = 1000; i < 15'000; i += 7) {
    ASSERT_NEAR(kept.samples[i], 0.5 * std::sin(2 * std::numbers::pi * 7000 * static_cast<double>(i) / 16'000), 2e-3)
        << i;
  }
  EXPECT_LT(level_of_middle(read_recording(put_tones("b/high.wav", kFloats, 44'100, {8100}), {.rate = 16'000})), 1e-5);

  const Dataset mixed = load_dataset(at(""), Task::kClassification);
  EXPECT_EQ(mixed.rate, 44'100);
  EXPECT_EQ(mixed.recordings[0].length(), 44'100);
}

TEST_F(Recordings, ResamplingKeepsASensorsOffsetAndItsGaps) {
  std::string text = "time,z\n";
  for (int i = 0; i < 400; ++i) text += fmt::format("{},{}\n", (i < 200 ? i : i + 100) / 100.0, i < 200 ? 981 : -5);
  const Recording halved = read(text, {.resample = 50});
  ASSERT_THAT(gaps_of(halved), ElementsAre(100));
  EXPECT_NEAR(halved.gaps[0].time, 150, 1e-6);
  EXPECT_EQ(halved.length(), 200);
  EXPECT_THAT(std::vector(halved.samples.begin(), halved.samples.begin() + 100), Each(FloatNear(981, 1e-3)));
  EXPECT_THAT(std::vector(halved.samples.begin() + 100, halved.samples.end()), Each(FloatNear(-5, 1e-3)));
}

TEST_F(Recordings, MatlabVariablesAreChannels) {
  std::array<double, 6> values = {1, 2, 3, 4, 5, 6};
  for (const auto& [version, compression] : {std::pair(MAT_FT_MAT4, MAT_COMPRESSION_NONE),
                                             {MAT_FT_MAT5, MAT_COMPRESSION_NONE},
                                             {MAT_FT_MAT5, MAT_COMPRESSION_ZLIB},
                                             {MAT_FT_MAT73, MAT_COMPRESSION_NONE}}) {
    const Path path = at(fmt::format("{}-{}.mat", static_cast<int>(version), static_cast<int>(compression)));
    mat_t* file = Mat_CreateVer(path.c_str(), nullptr, version);
    using Size = std::array<size_t, 2>;
    for (auto [name, size] : {std::pair("X1_DE", Size{3, 1}), {"fs", Size{1, 1}}, {"wide", Size{2, 3}}}) {
      matvar_t* variable = Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), values.data(), 0);
      Mat_VarWrite(file, variable, compression);
      Mat_VarFree(variable);
    }
    Mat_Close(file);
    const Recording all = read_recording(path);
    EXPECT_THAT(all.samples, ElementsAre(1, 1, 2, 2, 3, 4, 3, 5, 6)) << path;
    EXPECT_EQ(all.rate, 1) << path;
    EXPECT_THAT(read_recording(path, {.channels = {"*_de"}}).channel_names, ElementsAre("de"));
    EXPECT_THAT(read_recording(path, {.channels = {"3"}}).samples, ElementsAre(2, 4, 6));
    const std::string whole = read_file(path);
    EXPECT_THAT(error_of([&] { read_recording(put("cut.mat", whole.substr(0, whole.size() - 12))); }),
                HasSubstr("cut short"))
        << path;
  }
}

TEST_F(Recordings, ComplexSamplesAreTwoChannels) {
  std::string bytes = serialize_npy({Type::kFloat64, {2, 2}, to_bytes(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8})});
  bytes.replace(bytes.find("<f8"), 3, "<c8").replace(bytes.find("False"), 5, "True ");
  const Recording array = read_recording(put("a.npy", bytes));
  EXPECT_THAT(array.channel_names, ElementsAre("i1", "q1", "i2", "q2"));
  EXPECT_THAT(array.samples, ElementsAre(1, 2, 5, 6, 3, 4, 7, 8));
  EXPECT_THAT(parse_npy(bytes).shape, ElementsAre(2, 2, 2));

  put("b.sigmf-data", std::string("\0\1\377\376\0\3\0\4head\0\5\0\6", 16));
  put("b.sigmf-meta", R"({"global": {"core:datatype": "ci16_be", "core:sample_rate": 1e6},
      "captures": [{"core:sample_start": 0}, {"core:sample_start": 2, "core:header_bytes": 4}],
      "annotations": [{"core:sample_start": 1, "core:sample_count": 2, "core:label": "burst"}]})");
  const Dataset radio = load_dataset(at("b.sigmf-data"), Task::kClassification);
  EXPECT_THAT(radio.recordings[0].samples, ElementsAre(1, -2, 3, 4, 5, 6));
  EXPECT_THAT(gaps_of(radio.recordings[0]), ElementsAre(2));
  EXPECT_EQ(std::tuple(radio.rate, radio.labels[0], radio.segments.size()), std::tuple(1e6, "burst", 2));
}

TEST_F(Recordings, JoinedFilesLieSideBySide) {
  put("acc_1.txt", "1 2\n3 4\n");
  put("gyro_1.txt", "5\n6\n");
  const ReadSettings settings{.join = {"acc_", "gyro_"}};
  EXPECT_THAT(read_recording(at("acc_1.txt"), settings).samples, ElementsAre(1, 2, 5, 3, 4, 6));
  put("gyro_1.txt", "5\n");
  EXPECT_THAT(error_of([&] { read_recording(at("acc_1.txt"), settings); }), HasSubstr("same rate and length"));
}

TEST(ShortDecimals, EqualTheGeneralParser) {
  Random random(1);
  int taken = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    std::string text(20, ' ');
    for (char& letter : text)
      letter = random.below(40) == 0 ? static_cast<char>(random.next()) : "0123456789.-"[random.below(12)];
    const std::string_view cell = std::string_view(text).substr(0, random.below(11));
    if (double value = 0; parse_short_decimal(cell, '.', value)) {
      ASSERT_EQ(value, parse_number(cell)) << cell;
      ++taken;
    }
  }
  EXPECT_GT(taken, 50'000);
}

TEST(DamagedData, IsReadOrRefusedButNeverBreaksTheRules) {
  Random random(1);
  for (const std::string& seed : data_seeds()) {
    EXPECT_TRUE(try_data(seed)) << seed;
    for (int trial = 0; trial < 40; ++trial) {
      std::string bytes = seed;
      for (int changes = random.between(1, 4); changes > 0; --changes) {
        bytes.replace(1 + random.below(bytes.size() - 1), random.below(3), 1, seed[1 + random.below(seed.size() - 1)]);
      }
      EXPECT_NO_THROW(try_data(bytes)) << bytes;
    }
  }
}

}  // namespace
}  // namespace smidge
