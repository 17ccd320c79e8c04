// Anomaly detection, on simulated vibration: a hum in noise, and for a fault a faint whine as well.
#include <fmt/format.h>

#include <cmath>

#include "base/random.h"
#include "support/commands.h"
#include "train/detector.h"

namespace smidge {
namespace {

class Anomalies : public InFolder {
 protected:
  void record(const std::string& folder, int files, double whine, double level = 1) {
    for (int file = 0; file < files; ++file) {
      std::string text = "x,y,valve\n";
      for (int n = 0; n < 3200; ++n) {
        const double hum = 400 * std::sin(0.3 * n + file);
        text += fmt::format("{:.0f},{:.0f},{}\n", level * (hum + 60 * random_.normal() + whine * std::sin(1.9 * n)),
                            hum / 2 + 60 * random_.normal(), level == 0 ? 1 : 0);
      }
      put(fmt::format("{}/{}.csv", folder, file), text);
    }
  }

  nlohmann::json build(const std::string& settings) {
    return json_of(
        {"build", put("project.toml", "[data]\npath = 'data'\nrate = 100\nwindow = 64\n" + settings), "-o", at("out")});
  }

 private:
  Random random_{1};
};

TEST_F(Anomalies, BothDetectorsKeepTheirFalseAlarmRateAndFindAFault) {
  record("data/Healthy", 20, 0);
  record("data/worn", 2, 200);
  for (const char* detector : {"mahalanobis", "autoencoder"}) {
    const nlohmann::json report =
        build(fmt::format("[model]\ntask = 'anomaly'\nfalse_alarms = '5 %'\ndetector = '{}'\n[target]\ncore = "
                          "'m0plus'\n[train]\nepochs = 10",
                          detector));
    EXPECT_NEAR(report["false_alarm_rate"], 0.05, 0.035) << detector;
    EXPECT_GT(report["detection_rate"], 0.97) << detector;
    EXPECT_NEAR(report["auc"], report["float"]["auc"], 0.005) << detector;
  }
  EXPECT_GT(json_of({"eval", at("out/model.smidge"), at("data")})["f1"], 0.7);
}

TEST_F(Anomalies, NeedNoLabelsAndNoticeWhatLiesFarOutsideAllThatWasSeen) {
  record("data", 8, 0);
  const nlohmann::json report = build("[model]\ntask = 'anomaly'");
  EXPECT_LT(report["false_alarm_rate"], 0.04);
  EXPECT_FALSE(report.contains("f1"));
  record("loud", 1, 0, 50);
  record("stopped", 1, 0, 0);
  for (const char* folder : {"loud", "stopped"}) {
    const nlohmann::json decisions = json_of({"run", at("out/model.smidge"), at(folder)})["decisions"];
    ASSERT_EQ(decisions.size(), 99);
    for (const nlohmann::json& decision : decisions)
      ASSERT_TRUE(decision["label"] == "anomaly" && decision["score"] > 2) << decision;
  }

  put("main.cpp", R"(#include "model.h"
#include <cstdio>
int main() {
  static model_stream stream;
  model_stream_reset(&stream);
  const model_input_t still[3] = {};
  const int before = model_class(&stream);
  while (!model_push(&stream, still)) {}
  std::printf("%d %s %d %d", before, model_label(&stream), *model_stream_output(&stream) > MODEL_THRESHOLD, model_confidence(&stream) > 95);
})");
  json_of({"compile", at("out/model.smidge"), "--core", "portable", "-o", at("")});
  succeed({"g++", "-std=c++17", at("main.cpp"), at("model.cpp"), "-o", at("main")});
  EXPECT_EQ(succeed({at("main")}), "-1 anomaly 1 1");
}

TEST_F(Anomalies, TheHealthyClassMustBeKnown) {
  record("data/monday", 3, 0);
  record("data/friday", 1, 200);
  const Path project = put("project.toml", "[data]\npath = 'data'\n[model]\ntask = 'anomaly'");
  EXPECT_THAT(failure_of({"build", project, "-o", at("out")}),
              AllOf(HasSubstr("friday, monday"), HasSubstr("normal under [data]")));
  EXPECT_GT(build("normal = 'Monday'\n[model]\ntask = 'anomaly'")["detection_rate"], 0.9);
}

TEST(Threshold, IsExceededAsOftenAsWanted) {
  Random random(2);
  for (const double share : {0.02, 0.1, 0.5}) {
    double exceeded = 0;
    constexpr int kTrials = 4000;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<float> scores(99);
      for (float& score : scores) score = static_cast<float>(random.uniform());
      exceeded += (1 - threshold_of(scores, share + 1e-9)) / kTrials;
    }
    EXPECT_NEAR(exceeded, share, 0.003);
  }
}

}  // namespace
}  // namespace smidge
