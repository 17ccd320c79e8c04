#include <complex>
#include <numbers>
#include <set>

#include "analysis/clusters.h"
#include "analysis/diversity.h"
#include "analysis/fourier.h"
#include "analysis/indices.h"
#include "base/random.h"
#include "base/text.h"
#include "data/labels.h"
#include "support/commands.h"
#include "support/sounds.h"

namespace smidge {
namespace {

class Soundscapes : public InFolder {
 protected:
  [[nodiscard]] std::vector<Indices> indices_at(const Path& name, double every = 0) const {
    return indices_of(at(name), every, [](double /*seconds*/) {});
  }
};

// A sum of sinusoids at whole bins has a known spectrum, and a known analytic signal.
TEST(Fourier, AmplitudesAndEnvelopesInVectorsEqualTheirDefinitions) {
  Random random(1);
  for (size_t length = 4; length <= 8192; length *= 2) {
    std::vector<double> expected(length / 2 + 1);
    std::vector<std::complex<double>> analytic(length);
    for (const size_t bin : std::set<size_t>{1, length / 2 - 1, 1 + random.below(length / 2 - 1)}) {
      const std::complex<double> wave = std::polar(random.uniform(0.1, 1), random.uniform(0, 6));
      expected[bin] = std::abs(wave) * static_cast<double>(length) / 2;
      for (size_t n = 0; n < length; ++n)
        analytic[n] += wave * std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(bin * n) / length);
    }
    std::vector<float> samples(length);
    for (size_t n = 0; n < length; ++n)
      samples[n] = static_cast<float>((analytic[n] += n % 2 == 0 ? 0.75 : 0.25).real());
    expected.front() = 0.5 * static_cast<double>(length);
    expected.back() = 0.25 * static_cast<double>(length);
    std::vector<double> given(expected.size());
    fourier_amplitudes(samples, std::vector<double>(length, 1), given);
    for (size_t k = 0; k < given.size(); ++k) ASSERT_NEAR(given[k], expected[k], 1e-3) << length << " " << k;
    given.resize(length);
    hilbert_envelope(samples, given);
    for (size_t n = 0; n < length; ++n) ASSERT_NEAR(given[n], std::abs(analytic[n]), 1e-6) << length << " " << n;
  }
}

// The expected values are those of seewave 2.2.4's H, ACI, and NDSI of soundscapespec, in R on these same files.
TEST_F(Soundscapes, IndicesEqualSeewaves) {
  write_tones(at("short.wav"), 6, {{1, 2.5}, {2, 5, kHighPitch}}, {.rate = 22'050, .noise = 0.05});
  const Indices one = indices_at("short.wav").at(0);
  EXPECT_NEAR(one.entropy.value_or(0), 0.824781979, 1e-6);
  EXPECT_NEAR(one.seewave_complexity.value_or(0), 146.108989856, 1e-6);
  EXPECT_NEAR(one.difference.value_or(0), 0.340369362, 1e-6);
  EXPECT_EQ(one.biophony_end, 9000);

  write_tones(at("long.wav"), 25, {{3, 20}, {9, 11, kHighPitch}}, {.rate = 48'000, .noise = 0.05});
  const Indices other = indices_at("long.wav").at(0);
  EXPECT_NEAR(other.entropy.value_or(0), 0.804498307, 1e-6);
  EXPECT_NEAR(other.difference.value_or(0), -0.777064679, 1e-6);
}

TEST_F(Soundscapes, ShortSilentAndSlowRecordingsGiveWhatTheyCan) {
  write_tones(at("silent.wav"), 5, {}, {.noise = 0});
  const Indices silent = indices_at("silent.wav").at(0);
  EXPECT_EQ(silent.entropy, 0);
  EXPECT_EQ(silent.complexity, 0);
  EXPECT_FALSE(silent.difference);

  write_tones(at("a.wav"), 12.01, {{0, 6}, {6, 12, kHighPitch}});
  const std::vector<Indices> parts = indices_at("a.wav", 6);
  ASSERT_EQ(parts.size(), 3);
  EXPECT_NEAR(parts[0].difference.value_or(0), -1, 0.01);
  EXPECT_NEAR(parts[1].difference.value_or(0), 1, 0.01);
  EXPECT_EQ(parts[1].biophony_end, 8000);
  EXPECT_FALSE(parts[2].entropy);
  EXPECT_FALSE(indices_at("a.wav", 4)[0].complexity);

  put("bad.wav", "RIFF");
  EXPECT_THAT(failure_of({"analyze", "soundscape", at(""), "-o", at("indices.csv")}),
              AllOf(HasSubstr("bad.wav: it is damaged"), HasSubstr("upper band at 8000 Hz"), HasSubstr("2 rows")));
  EXPECT_THAT(read_file(at("indices.csv")), HasSubstr("silent.wav,0,5,,0,0,0,,0,\n"));
}

TEST_F(Soundscapes, DetectionsGiveRichnessDiversityAndHours) {
  put("found.csv",
      "file,start,end,label,confidence,time\n"
      "gone.wav,0,20,toad,0.9,2020-04-04T23:59:50.000+02:00\n"
      "gone.wav,30,31,Toad,0.9,2020-04-05T00:00:20.000+02:00\n"
      "20200405_235900.WAV,90,91,=frog,0.9,\n"
      "gone.wav,40,41,none,0.9,2020-04-05T00:00:30.000+02:00\n"
      "pond.wav,1,2,owl,0.9,\n");
  write_tones(at("season/20200404_235958.WAV"), 5, {});
  const nlohmann::json result =
      json_of({"analyze", "soundscape", at("found.csv"), at("season"), "--no-indices", "-o", at("hours.csv")});
  EXPECT_EQ(result["richness"], 3);
  EXPECT_NEAR(result["shannon"], 1.5 * std::numbers::ln2, 1e-12);
  EXPECT_EQ(result["detections_without_times"], 1);
  EXPECT_THAT(split(read_file(at("hours.csv")), "\n"),
              ElementsAre("hour,label,detections,seconds,seconds_recorded,detections_per_hour,richness,shannon",
                          "0,'=frog,1,1,3,1200,2,0.693147181", "0,owl,0,0,3,0,2,0.693147181",
                          "0,toad,1,11,3,1200,2,0.693147181", "23,'=frog,0,0,2,0,1,0", "23,owl,0,0,2,0,1,0",
                          "23,toad,1,10,2,1800,1,0"));
  EXPECT_THAT(failure_of({"analyze", "soundscape", put("bad.csv", "label,start\ntoad,soon\n")}),
              HasSubstr("bad.csv: line 2: the start 'soon' is not a number"));
  EXPECT_THAT(failure_of({"analyze", "soundscape", at("found.csv"), "-o", at("found.csv")}, 2), HasSubstr("elsewhere"));
}

TEST_F(Soundscapes, EveryListOfRunGivesTheSameHours) {
  put("model.smidge", serialize_model(tone_model()));
  write_tones(at("pond.wav"), 6, {{1, 1.4}, {4, 4.4, kHighPitch}},
              {.comment = "Recorded at 21:59:57 04/04/2020 (UTC+2) by AudioMoth 24526B065D325963"});
  for (const char* name : {"pond.csv", "pond.txt", "all.selections.txt"}) {
    json_of({"run", at("model.smidge"), at("pond.wav"), "-o", at(name)});
    Census census;
    census.add_list(at(name));
    EXPECT_EQ(census.at_hour(21).at("low").detections, 1) << name;
    EXPECT_EQ(census.at_hour(22).at("high").detections, 1) << name;
  }
}

TEST(Clusters, SeparateGroupsAreFoundAndNeverMixed) {
  Random random(1);
  for (int groups = 2; groups <= 5; ++groups) {
    Points points{6};
    for (int i = 0; i < 40 * groups; ++i) {
      for (int k = 0; k < 6; ++k)
        points.values.push_back(static_cast<float>((k == i % groups) + 0.03 * random.normal()));
    }
    const Clustering found = find_clusters(points, 0);
    ASSERT_EQ(found.centres.count(), groups);
    EXPECT_GT(found.silhouette, 0.9);
    for (size_t i = groups; i < points.count(); ++i)
      EXPECT_EQ(nearest_centre(found.centres, points[i]).index,
                nearest_centre(found.centres, points[i % groups]).index);
  }
  EXPECT_EQ(find_clusters({2, {1, 2, 1, 2, 1, 2}}, 3).centres.count(), 1);
  EXPECT_EQ(find_clusters({2, {1, 2}}, 0).centres.count(), 1);
}

TEST_F(Soundscapes, ClustersGiveExamplesOfEachSoundToLabel) {
  put("model.smidge", serialize_model(tone_model()));
  write_tones(at("season/a.wav"), 30, {{2, 6}, {20, 22, kHighPitch}});
  write_tones(at("season/b.wav"), 30, {{10, 14}}, {.seed = 2});
  const Texts command = {"analyze", "clusters", at("model.smidge"), at("season"), "-k", "3", "--examples", "2"};
  Texts saving = command;
  saving.insert(saving.end(), {"--clips", at("clips"), "-o", at("clusters.csv")});
  const nlohmann::json clusters = json_of(saving)["clusters"];
  Texts answers;
  for (const nlohmann::json& cluster : clusters) {
    answers.push_back(cluster["answer"]);
    EXPECT_EQ(cluster["answer_share"], 1);
  }
  ASSERT_THAT(answers, ElementsAre(kNoneLabel, "low", "high"));
  EXPECT_NE(clusters[1]["examples"][0]["file"], clusters[1]["examples"][1]["file"]);
  EXPECT_GE(
      std::abs(clusters[2]["examples"][0]["start"].get<double>() - clusters[2]["examples"][1]["start"].get<double>()),
      1);
  EXPECT_EQ(list_files(at("clips/cluster_03"), {}).recordings.size(), 2);
  EXPECT_EQ(split(read_file(at("clusters.csv")), "\n").size(), 1 + 2 * 59);
  Texts unknown = command;
  unknown.emplace_back("--unknown");
  EXPECT_EQ(json_of(unknown)["windows"], clusters[0]["windows"]);
}

TEST(RealDataOfSound, TheComplexityOfAFrogChorusIsAsPublished) {
  SKIP_WITHOUT_SHARED();
  const nlohmann::json result = json_of({"analyze", "soundscape", shared("data/anuran/indices/tropicalsound.wav")});
  EXPECT_NEAR(result["indices"][0]["aci_soundecology"], 660.088, 0.0005);
}

}  // namespace
}  // namespace smidge
