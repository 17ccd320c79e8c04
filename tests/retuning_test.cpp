// A classifier that retunes its last layer on the device.
#include "device/profile.h"
#include "learn/last_layer.h"
#include "support/commands.h"
#include "support/graphs.h"
#include "support/properties.h"

namespace smidge {
namespace {

// Whatever it is fed, the sanitizers must find no overflow, and the last lessons must count.
RC_GTEST_PROP(LastLayers, SurviveAnyLessonsAndLearnTheLastOnes, (uint64_t seed)) {
  Random random(seed);
  const learn::LastLayerScales scales{0, 0, {1 << 30, 6}, {1 << 30, -4}};
  learn::LastLayer<5, 3> layer{};
  static_assert(sizeof layer == learn::last_layer_bytes(5, 3));
  const auto decide = [&](const std::array<int16_t, 5>& features, std::array<int16_t, 3> logits) {
    layer.apply(scales, features.data(), logits.data());
    return nn::index_of_largest(logits.data(), 3);
  };
  const auto extreme = [&] { return std::array<int16_t, 4>{INT16_MIN, INT16_MAX, 0, 1}[random.below(4)]; };
  for (int lesson = 0; lesson < 300; ++lesson) {
    decide({extreme(), extreme(), extreme(), extreme(), extreme()}, {extreme(), extreme(), extreme()});
    RC_ASSERT(layer.learn(scales, random.between(0, 2)));
  }
  RC_ASSERT(!layer.learn(scales, 0));
  const auto decide_on = [&](int label) {
    std::array<int16_t, 5> features{};
    features[label] = 9000;
    return decide(features, {0, 3000, 0});
  };
  for (int lesson = 0; lesson < 450; ++lesson) {
    decide_on(lesson % 3);
    RC_ASSERT(!layer.learn(scales, 3));
    layer.learn(scales, lesson % 3);
  }
  for (int label = 0; label < 3; ++label) RC_ASSERT(decide_on(label) == label);
}

TEST(Retuning, ChangesNoResultBeforeTheFirstLesson) {
  const Model streamed = signal_model({"conv 4 3 relu", "mean"}, 16, 2, 8);
  Graph real = float_network({"dense 6 relu"}, 4, 2);
  real.outputs = {real.add_node("shares", Softmax{}, real.outputs)};
  for (const Model& model : {streamed, Model{quantize_on_noise(real, {.precision = Precision::kInt8}).graph}}) {
    const Firmware firmware = compile(model, {{.board = bare_core("m0plus"), .tunable = true}});
    EXPECT_THAT(firmware.files.at("model.h"), HasSubstr("bool model_learn(model_state* state, int label);"));
    EXPECT_EQ(error_of([&] { profile(model, firmware, random_cases(model.graph, 3, 1)); }), "no error");
  }
  EXPECT_THAT(error_of([&] { compile({real}, {{.board = bare_core("m4"), .tunable = true}}); }),
              AllOf(HasSubstr("layer output is float32"), HasSubstr("--calibrate")));
}

// It reads rows of a label and six channels, and prints its accuracy in percent at each stage.
constexpr const char* kFieldProgram = R"(#include <stdio.h>
#include <string.h>
#include "model.h"
static int16_t rows[100000][7];
static int count;
static unsigned char slots[2][MODEL_SLOT_BYTES];
static bool read_slot(void*, uint32_t slot, uint32_t offset, void* to, uint32_t bytes) {
  return memcpy(to, slots[slot] + offset, bytes);
}
static bool write_slot(void*, uint32_t slot, uint32_t offset, const void* from, uint32_t bytes) {
  return offset + bytes <= MODEL_SLOT_BYTES && memcpy(slots[slot] + offset, from, bytes);
}
static const model_storage storage = {read_slot, write_slot, 0};
static model_stream stream;
static model_state state;

// Every other recording is for learning, one class after another.
static void go_through(int offset, bool learns) {
  int right = 0, all = 0;
  for (int first = learns ? 0 : 400; first < count; first += 800) {
    model_stream_resume(&stream);
    for (int i = first; i < first + 400; ++i) {
      int16_t sample[6];
      for (int c = 0; c < 6; ++c) sample[c] = rows[i][c + 1] + (c < 3 ? offset : 0);
      if (!model_push(&stream, sample)) continue;
      ++all;
      right += learns ? model_stream_learn(&stream, rows[i][0]) : model_class(&stream) == rows[i][0];
    }
  }
  printf("%d ", learns ? right : 100 * right / all);
}

int main(int, char** arguments) {
  count = fread(rows, sizeof *rows, 100000, fopen(arguments[1], "rb"));
  model_stream_reset(&stream);
  if (model_stream_restore(&stream, &storage)) return 1;
  go_through(0, false);
  go_through(7000, false);
  go_through(7000, true);
  go_through(7000, false);
  if (!model_stream_save(&stream, &storage)) return 2;
  memset(&stream, 0x5a, sizeof stream);
  model_stream_reset(&stream);
  go_through(7000, false);
  model_reset(&state);
  if (!model_restore(&state, &storage) || !model_save(&state, &storage) || !model_stream_restore(&stream, &storage)) return 3;
  go_through(7000, false);
}
)";

class Retuned : public InFolder {};

TEST_F(Retuned, TwoHundredWindowsUndoAnOffsetAndOutlastARestart) {
  const Path project = SMIDGE_SOURCE_DIR "/examples/motion/project.toml";
  json_of({"build", project, "-o", at("out"), "--core", "portable", "--tunable"});
  const Simulation field = simulate({"motion", 9, {{"recordings", 16}, {"seconds", 8}}});
  const Dataset dataset = make_dataset(field.labels, field.recordings, Task::kClassification, field.rate);
  std::vector<int16_t> rows;
  for (const Segment& segment : dataset.segments) {
    for (size_t i = segment.begin; i < segment.end; ++i) {
      rows.push_back(static_cast<int16_t>(segment.label));
      for (const float value : std::span(dataset.samples_at(segment, i), 6))
        rows.push_back(static_cast<int16_t>(std::min(value, 25'000.0F)));
    }
  }
  const Path source = at("out/firmware/model.cpp");
  succeed({"g++", "-std=c++17", "-O1", "-I", source.parent_path(), put("main.cpp", kFieldProgram), source, "-o",
           at("program")});
  std::istringstream printed(succeed({at("program"), put("rows", std::string(as_text(to_bytes(rows))))}));
  const std::vector<int> figures(std::istream_iterator<int>(printed), {});
  using testing::Ge;
  ASSERT_THAT(figures, ElementsAre(Ge(95), testing::Lt(80), 200, Ge(88), figures[1], figures[3]));

  // None of it may need the C library.
  succeed(
      {"arm-none-eabi-g++", "-std=c++17", "-O2", "-mcpu=cortex-m0plus", "-mthumb", "-c", source, "-o", at("model.o")});
  EXPECT_THAT(succeed({"arm-none-eabi-nm", "-u", at("model.o")}), testing::Not(HasSubstr("mem")));
}

}  // namespace
}  // namespace smidge
