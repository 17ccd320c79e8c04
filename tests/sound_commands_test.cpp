// From simulated calls to firmware that listens.
#include "support/commands.h"

namespace smidge {
namespace {

class PondAtNight : public InFolder {
 protected:
  // Builds a C program with the model in out/, and runs it.
  std::string run_with_model(const std::string& program) {
    json_of({"compile", at("out/model.smidge"), "--core", "portable", "-o", at("portable")});
    succeed({"gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-I", at("portable"), "-c", put("main.c", program), "-o",
             at("main.o")});
    succeed({"g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", at("portable/model.cpp"), at("main.o"), "-o",
             at("main")});
    return succeed({at("main")});
  }
};

// Six windows each of pips, near silence with an offset, and pips again. One stream takes a sample at a time, one takes
// blocks of any length, and one has a gate.
constexpr const char* kThreeStreams = R"(#include <math.h>
#include <stdio.h>
#include <string.h>
#include "model.h"
static model_input_t sound[18 * MODEL_WINDOW];
static model_stream single, blocks, gated;
static int differ(const model_stream* a, const model_stream* b) {
  return memcmp(model_stream_output(a), model_stream_output(b), MODEL_OUTPUT_COUNT * sizeof(model_output_t)) != 0;
}
int main(void) {
  unsigned noise = 1;
  int gated_away = 0, heard = 0;
  for (int n = 0; n < 18 * MODEL_WINDOW; ++n) {
    noise = noise * 1664525 + 1013904223;
    const int calls = n / (6 * MODEL_WINDOW) != 1 && n % 12000 < 2000;
    sound[n] = 500 + (int)(noise >> 26) + (calls ? 3000 * sqrt(sin(n % 12000 * 3.14 / 2000)) * sin(0.55 * n) : 0);
  }
  model_stream_reset(&single), model_stream_reset(&blocks), model_stream_reset(&gated);
  model_stream_gate(&gated, 100);
  for (int n = 0, count; n < 17 * MODEL_WINDOW; n += count) {
    noise = noise * 1664525 + 1013904223;
    count = (noise >> 16) % 700;
    int decisions = 0;
    for (int i = 0; i < count; ++i) decisions += model_push(&single, sound + n + i);
    if (model_push_many(&blocks, sound + n, count) != decisions) return 1;
    if (model_push_many(&gated, sound + n, count) != decisions) return 2;
    if (decisions == 0) continue;
    if (differ(&single, &blocks)) return 3;
    if (n < 6 * MODEL_WINDOW || n > 13 * MODEL_WINDOW + 700) {
      if (differ(&single, &gated)) return 4;
      heard += strcmp(model_label(&gated), "piper") == 0;
    } else if (n > 7 * MODEL_WINDOW && n < 12 * MODEL_WINDOW - 700) {
      if (strcmp(model_label(&gated), "none") != 0 || model_confidence(&gated) < 99) return 5;
      gated_away += differ(&single, &gated);
    }
    CHECK
  }
  printf("%d %d", heard > 10, gated_away > 5);
  return 0;
})";

TEST_F(PondAtNight, TheExampleFitsANodeAndItsFirmwareListens) {
  const Path example = Path(SMIDGE_SOURCE_DIR) / "examples/frogs/project.toml";
  const nlohmann::json report = json_of({"build", example, "--epochs", "20", "-o", at("out")});
  EXPECT_GE(report["recording_accuracy"], 0.8);
  EXPECT_EQ(report["classes"][1]["label"], "none");
  EXPECT_EQ(report["training"]["thresholds"].size(), 4);
  EXPECT_LE(report["flash_bytes"], 40'000);
  EXPECT_GT(report["whole"]["ram_bytes"], 64'000);  // which max_ram does not allow
  EXPECT_LT(report["stream"]["load"], 0.1);
  EXPECT_THAT(report["mistakes"][0]["file"].get<std::string>(), testing::EndsWith(".wav"));
  EXPECT_THAT(read_file(at("out/report.html")), HasSubstr("Worst mistakes"));
  EXPECT_EQ(run_with_model(std::string("#define CHECK\n") + kThreeStreams), "1 1");

  // A new last layer learns as its base did: from varied windows, and not from the silence between calls.
  json_of({"simulate", "calls", "--recordings", "6", "--seconds", "4", "--seed", "5", "-o", at("new")});
  const nlohmann::json retrained =
      json_of({"build", at("new"), "--from", at("out/model.smidge"), "--epochs", "60", "-o", at("retrained")});
  EXPECT_GT(retrained["training"]["augmentation"].size(), 5);
  json_of({"simulate", "calls", "--recordings", "8", "--seconds", "4", "--seed", "9", "-o", at("unseen")});
  EXPECT_GE(json_of({"eval", at("retrained/model.smidge"), at("unseen")})["recording_accuracy"], 0.8);
}

TEST_F(PondAtNight, SeveralSpeciesAreHeardAtOnceAndAWrongLabelIsTheWorstMistake) {
  json_of({"simulate", "calls", "--together", "0.4", "--recordings", "8", "--seconds", "6", "-o", at("pond")});
  const Path project = put("project.toml", R"(data.path = "pond"
model.task = "multilabel"
model.layers = ["conv 32 3 batchnorm relu", "conv 32 3 stride=2 batchnorm relu", "conv 32 5 batchnorm relu", "meanmax"]
train.epochs = 60)");
  const nlohmann::json report = json_of({"build", project, "-o", at("out")});
  EXPECT_EQ(report["classes"].size(), 4);
  EXPECT_GT(report["f1"], 0.7);
  EXPECT_EQ(run_with_model(std::string("#define CHECK if (model_present(&single, MODEL_LABEL_PIPER) != "
                                       "(model_stream_output(&single)[MODEL_LABEL_PIPER] > 0)) return 6;\n") +
                           kThreeStreams),
            "1 1");

  json_of({"simulate", "calls", "--recordings", "1", "--seconds", "6", "--seed", "2", "-o", at("night")});
  put("night/labels.csv",
      "file,label\ncroaker/simulated001.wav,piper; peeper\ntriller/simulated001.wav,triller\n"
      "none/simulated001.wav,none\n");
  const nlohmann::json worst = json_of({"eval", at("out/model.smidge"), at("night")})["mistakes"][0];
  EXPECT_EQ(worst["file"], "croaker/simulated001.wav");
  EXPECT_EQ(worst["label"], "peeper; piper");
  EXPECT_NEAR(worst["end"].get<double>() - worst["start"].get<double>(), 2, 1e-9);
}

TEST_F(PondAtNight, OtherSignalsTakeTheAugmentationThatSuitsThem) {
  const std::string project = R"(data.simulate = { name = "motion", recordings = 6, seconds = 10 }
model.features = []
train.epochs = 30
[augment]
noise = 0.5
mixup = 0.3
gain = 2
compression = 0.1
stretch = 0.1
time_mask = 0.1
)";
  const nlohmann::json report = json_of({"build", put("project.toml", project), "-o", at("out")});
  EXPECT_GT(report["accuracy"], 0.8);
  EXPECT_EQ(report["training"]["augmentation"].size(), 6);
  EXPECT_THAT(failure_of({"build", put("project.toml", project + "echo = 0.5"), "-o", at("out")}),
              HasSubstr("echo under [augment] needs features in decibels"));
}

}  // namespace
}  // namespace smidge
