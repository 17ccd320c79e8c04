// The generated source as a firmware engineer meets it.

#include "compile/memory_plan.h"
#include "graph/streaming.h"
#include "machine.h"
#include "nn/softmax.h"
#include "nn/stream.h"
#include "project/inference.h"
#include "support/graphs.h"
#include "support/models.h"
#include "support/properties.h"

namespace smidge {
namespace {

class GeneratedSource : public InFolder {
 protected:
  void write(const Model& model, const std::string& name, const std::string& core) {
    write_files(at(name), compile(model, {{bare_core(core)}, name}).files);
  }
};

TEST_F(GeneratedSource, AwkwardLabelsStayTextInCAndCpp) {
  const std::vector<std::string> labels = {"a\"b", "*/",   "2 fast", "año", "/*", "end\\",
                                           "a\nb", "?\?/", "a-b",    "a b", "%s"};
  Model model = signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4, labels);
  model.signal->channels = {"*/ x", "y \\"};
  model.signal->units = "*/ g";
  model.graph.nodes[1].name = "layer\n#error \\";
  write(model, "model", "portable");
  put("main.c", R"(#include <stdio.h>
#include "model.h"
int main(void) {
  model_stream stream;
  model_input_t sample[MODEL_CHANNEL_COUNT] = {100, -5};
  int decisions = 0;
  model_stream_reset(&stream);
  if (model_class(&stream) != -1 || *model_label(&stream) != 0) return 1;
  for (int i = 0; i < 16; ++i) decisions += model_push(&stream, sample);
  for (int i = 0; i < MODEL_CLASS_COUNT; ++i) printf("%s|", model_class_label(i));
  return !(decisions == 3 && model_confidence(&stream) > 0 && model_label(&stream) == model_class_label(model_class(&stream)));
})");
  succeed({"gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", at("model"), "-c", at("main.c"), "-o",
           at("main.o")});
  succeed({"g++", "-std=c++17", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined",
           at("model/model.cpp"), at("main.o"), "-o", at("main")});
  EXPECT_EQ(succeed({at("main")}), "a\"b|*/|2 fast|año|/*|end\\|a\nb|?\?/|a-b|a b|%s|");
}

TEST_F(GeneratedSource, TwoModelsLinkIntoOneImageWithoutTheCLibrary) {
  write(signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4), "first", "m0plus");
  write(signal_model({"conv 8 3 relu", "dense 5 tanh"}, 12, 3, 4), "second", "m0plus");
  const std::string both = "#include \"first.h\"\n#include \"second.h\"\n#include \"first.h\"\n";
  put("a.cpp", both +
                   "first_state a; second_state b;\nvoid other();\nextern \"C\" void _start() { first_run(&a); "
                   "second_run(&b); other(); }\n");
  put("b.cpp",
      both + "first_stream c; second_stream d;\nvoid other() { first_stream_reset(&c); second_stream_reset(&d); }\n");
  succeed({"arm-none-eabi-g++", "-std=c++17", "-mcpu=cortex-m0plus", "-O2", "-fno-exceptions", "-nostdlib", "-I",
           at("first"), "-I", at("second"), at("a.cpp"), at("b.cpp"), at("first/first.cpp"), at("second/second.cpp"),
           "-lgcc", "-o", at("image")});
  EXPECT_THAT(succeed({"arm-none-eabi-nm", at("image")}),
              AllOf(HasSubstr(" first_push"), HasSubstr(" second_push"), Not(HasSubstr("__aeabi_f")),
                    Not(HasSubstr("__aeabi_d"))));
}

TEST_F(GeneratedSource, NeedsNoUnwinderWhereExceptionsAreAllowed) {
  write(signal_model({"conv 4 3 relu", "gru 2"}, 8, 2, 4), "model", "m0plus");
  succeed({"arm-none-eabi-g++", "-std=c++17", "-mcpu=cortex-m0plus", "-O2", "-c", at("model/model.cpp"), "-o",
           at("model.o")});
  EXPECT_THAT(succeed({"arm-none-eabi-nm", at("model.o")}), AllOf(HasSubstr(" model_push"), Not(HasSubstr("unwind"))));
}

TEST_F(GeneratedSource, HoldsOnlyTheKernelsInUse) {
  write(signal_model({"dense 4 relu"}, 8, 2, 4), "model", "portable");
  EXPECT_TRUE(exists(at("model/smidge_nn_convolution.h")));
  EXPECT_FALSE(exists(at("model/smidge_nn_pooling.h")));
  EXPECT_FALSE(exists(at("model/smidge_arm_tiles.h")));
}

TEST(Verification, CatchesFirmwareThatDiffersFromTheHost) {
  const Model model = signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4);
  Firmware firmware = compile(model, {{bare_core("m4")}});
  std::string& source = firmware.files["model.cpp"];
  source.replace(source.find("smlad"), 5, "smlsd");
  EXPECT_THAT(error_of([&] { profile(model, firmware, random_cases(model.graph, 4)); }),
              HasSubstr("the firmware is wrong"));
}

TEST(Verification, CatchesAWriteOutsideTheState) {
  const Model model = signal_model({"conv 4 3 relu", "mean"}, 8, 2, 4);
  Firmware firmware = compile(model, {{bare_core("m4")}});
  firmware.state_bytes -= 4;
  firmware.files["model.h"] = write_header(model, firmware);
  EXPECT_THAT(error_of([&] { profile(model, firmware, random_cases(model.graph, 4)); }),
              HasSubstr("outside its own state"));
}

// The stack is painted before the call and inspected after it, which is independent of how the emulator tracks it.
TEST(Verification, TheStatedStackIsAllThatIsTouched) {
  for (const char* name : {"odd_residual_int8.tflite", "odd_separable_int16.tflite", "odd_inception_f32.tflite"}) {
    const Model model = load_model(own_models() / name);
    for (const auto& [core, cpu] : {std::pair("m0plus", emulator::Cpu::kM0Plus), std::pair("m4", emulator::Cpu::kM4)}) {
      const Firmware firmware = compile(model, {{bare_core(core)}});
      const Bytes input = random_cases(model.graph, 1);
      const int64_t stated = profile(model, firmware, input).whole.stack_bytes;
      emulator::Machine machine(emulator::parse_elf(read_file(Image(model, firmware).elf())), cpu, {});
      machine.write(machine.image().symbol("probe_input").address, as_text(input));
      machine.call("probe_load");
      constexpr int kPainted = 4096;
      machine.write(emulator::kStackTop - kPainted, std::string(kPainted, 'Z'));
      machine.call("probe_run");
      const auto touched = static_cast<int64_t>(
          kPainted - machine.read(emulator::kStackTop - kPainted, kPainted).find_first_not_of('Z'));
      EXPECT_LE(touched, stated) << name << " " << core;
      EXPECT_GE(touched, stated - 16) << name << " " << core;  // a frame may have slots that this layer does not use
    }
  }
}

// `verify` compares every decision with the host's result for the same window.
TEST(Streaming, DecidesAsTheWholeWindowDoes) {
  struct Case {
    std::vector<std::string> layers;
    int hop;
    size_t streamed;
  };
  for (const Case& each : std::vector<Case>{
           {{"detail", "conv 5 4 stride=2 relu", "conv 8 3 dilation=2 relu", "maxpool 2", "mean"}, 12, 4},
           {{"conv 4 2 stride=3 relu", "depthwise 3 tanh", "avgpool 2 stride=1"}, 39, 5},
           {{"conv 4 3 stride=2 relu", "conv 4 3 stride=2 relu", "mean"}, 6, 2},  // the hop allows only one stride
           {{"conv 4 3 relu", "conv 4 3 same relu", "add 1", "mean"}, 1, 2},
           {{"conv 4 3x2 relu", "maxpool 2x2", "dense 6 sigmoid"}, 40, 4},
           {{"dense 7 relu"}, 5, 1},
       }) {
    const Model model = signal_model(each.layers, 40, 3, each.hop);
    EXPECT_EQ(streamed_stages(model.graph, each.hop).size(), each.streamed) << each.layers[0];
    for (const char* core : {"m0plus", "m4", "portable"})
      EXPECT_EQ(error_of([&] { verify(model, core); }), "no error") << each.layers[0];
  }
}

TEST(Streaming, HoldsNoWholeWindow) {
  const Model model =
      signal_model({"detail", "conv 8 8 stride=4 relu", "conv 8 8 stride=4 relu", "mean"}, 2048, 3, 1024);
  EXPECT_LT(compile(model, {{bare_core("m4")}}).stream_bytes, model.graph.input().bytes() / 8);
}

RC_GTEST_PROP(Streaming, ConfidenceIsTheSoftmaxToAPoint, ()) {
  const auto logits =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int16_t>>(rc::gen::inRange<int16_t>(-9000, 9000)));
  std::vector<float> real(logits.begin(), logits.end());
  const auto count = static_cast<int>(real.size());
  nn::softmax_float(1, count, real.data(), 0.001F, real.data());
  const nn::Multiplier octaves = {1586259972, -9};  // 0.001 log2(e)
  RC_ASSERT(std::abs(nn::confidence_percent(logits.data(), count, octaves) -
                     100.0 * nn::largest_of(real.data(), count)) <= 1);
}

RC_GTEST_PROP(MemoryPlanner, NeverLetsLiveBuffersClash, (uint64_t seed)) {
  Random random(seed);
  std::vector<Buffer> buffers;
  for (int step = 0, count = random.between(1, 10); step < count; ++step) {
    buffers.push_back({random.between(1, 500), step, step + random.between(0, 3)});
    if (step > 0 && buffers[step - 1].last == step) buffers.back().overlaps = {{step - 1, random.between(0, 300)}};
  }
  const MemoryPlan plan = plan_memory(buffers);
  for (size_t i = 0; i < buffers.size(); ++i) {
    RC_ASSERT(plan.offsets[i] >= 0 && plan.offsets[i] % 4 == 0 && plan.offsets[i] + buffers[i].bytes <= plan.bytes);
    for (size_t j = 0; j < i; ++j) {
      const bool apart = plan.offsets[i] + buffers[i].bytes <= plan.offsets[j] ||
                         plan.offsets[j] + buffers[j].bytes <= plan.offsets[i];
      const bool leads = j + 1 == i && !buffers[i].overlaps.empty() &&
                         plan.offsets[i] + buffers[i].overlaps[0].lead <= plan.offsets[j];
      RC_ASSERT(buffers[j].last < buffers[i].first || apart || leads);
    }
  }
}

TEST(Streaming, ReadsATensorTwiceToJoinItWithItself) {
  Graph graph;
  const TensorId samples = graph.add_input({Type::kInt16, {6, 1}, {1}});
  const TensorId joined = graph.add_node("twice", Concat{1}, {samples, samples});
  graph.outputs = {graph.add_node("mean", Mean{}, {joined})};
  EXPECT_TRUE(verify({graph, Signal{.hop = 2, .labels = {"a", "b"}}}, "m4").stream.has_value());
}

TEST(RepeatedLayers, ShareTheirCodeButKeepTheirOwnWeightsAndCycles) {
  const Model model = signal_model(std::vector<std::string>(20, "conv 8 1 relu"), 6, 8, 2);
  EXPECT_THAT(compile(model, {{bare_core("m4")}}).files.at("model.cpp"), HasSubstr("  model_shared_0(operand0"));
  for (const auto& [core, compiler] : {std::pair("m4", strict_gcc()), {"m0plus", strict_clang()}}) {
    const std::vector<LayerCost> layers = verify(model, core, Goal::kBalanced, {compiler}).layers;
    const LayerCost& own = layers[3];
    const LayerCost& shared = layers[17];
    EXPECT_NEAR(shared.cycles, own.cycles, 0.125 * own.cycles) << core;
    EXPECT_LT(shared.flash_bytes, own.flash_bytes) << core;
  }
}

TEST(MemoryPlanner, KeepsThousandsOfLiveBuffersApartWithLittleWaste) {
  Random random(1);
  std::vector<Buffer> buffers(4000);
  for (int step = 0; step < std::ssize(buffers); ++step)
    buffers[step] = {int64_t{4} * random.between(0, 50), step, step + random.between(0, 1500)};
  const MemoryPlan plan = plan_memory(buffers);
  std::vector<int> taken_until(plan.bytes / 4, -1);
  int64_t most_live = 0;
  for (int step = 0; step < std::ssize(buffers); ++step) {
    for (int64_t word = 0; word < buffers[step].bytes / 4; ++word)
      ASSERT_LT(std::exchange(taken_until.at(plan.offsets[step] / 4 + word), buffers[step].last), step);
    if (step % 500 == 0)
      most_live = std::max(most_live, 4 * std::ranges::count_if(taken_until, [&](int last) { return last >= step; }));
  }
  EXPECT_LT(plan.bytes, most_live + most_live / 5);
}

TEST(MemoryPlanner, RunsAChainInPlace) {
  EXPECT_EQ(plan_memory({{1000, -1, 0}, {1000, 0, 1, {{0, 40}}}, {1000, 1, 2, {{1, 0}}}, {8, 2, 3}}).bytes, 1040);
}

}  // namespace
}  // namespace smidge
