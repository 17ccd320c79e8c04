// The figures of docs/performance.md, on data that is not part of the repository.
#include "support/commands.h"
#include "support/graphs.h"

namespace smidge {
namespace {

class RealData : public InFolder {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED(); }
  void unpack(const std::string& archive) { succeed({"tar", "-xf", shared("data") / archive, "-C", at("")}); }
};

TEST_F(RealData, CeilingFan) {
  unpack("pump/ceiling-fan.tar.xz");
  std::filesystem::remove_all(at("ceiling-fan/fan_0_low_0_weight-moving"));
  const nlohmann::json report = json_of({"build", at("ceiling-fan"), "--rate", "200", "--window", "1s", "--test", "30%",
                                         "--board", "rp2040", "-o", at("out")});
  EXPECT_GE(report["accuracy"], 0.97);
  EXPECT_NEAR(report["accuracy"], report["float"]["accuracy"], 0.005);
}

TEST_F(RealData, Activities) {
  unpack("general/hapt.tar.xz");
  succeed({SMIDGE_SOURCE_DIR "/examples/motion/hapt_layout.sh", at("hapt"), at("activities")});
  const nlohmann::json report =
      json_of({"build", at("activities"), "--rate", "50", "--window", "2.56s", "--core", "m0plus", "-o", at("out")});
  EXPECT_EQ(report["windows"], 2996);
  EXPECT_GE(report["accuracy"], 0.96);
  EXPECT_NEAR(report["accuracy"], report["float"]["accuracy"], 0.005);
  EXPECT_LE(report["flash_bytes"], 32 * 1024);
  EXPECT_LE(report["ram_bytes"], 4 * 1024);
}

TEST_F(RealData, BearingFaultsUnderAnotherLoad) {
  unpack("pump/cwru.tar.xz");
  for (const char* load : {"0", "2"}) {
    const Path project = put("project.toml", std::string(R"([data]
path = "cwru"
names = "{label}_{group}.mat"
exclude = "Normal*"
channels = ["*_DE_time", "*_FE_time", "*_BA_time"]
rate = "12 kHz"
window = 2048
[split]
test_groups = )") + load);
    EXPECT_GE(json_of({"build", project, "-o", at("out")})["accuracy"], 0.97) << load;
  }
}

TEST_F(RealData, PumpMotorsLeavingOutEachGroup) {
  unpack("pump/pump-motors.tar.xz");
  const Path project = put("project.toml", R"([data]
path = "pump-motors/groups.csv"
rate = "1 kHz"
[split]
folds = 7
[model]
features = ["statistics", "bands 16"])");
  const nlohmann::json report = json_of({"build", project, "-o", at("out")});
  EXPECT_EQ(report["folds"][0]["groups"].size(), 1);
  EXPECT_GE(report["over_folds"]["accuracy"], 0.70);
}

TEST_F(RealData, TheReferenceMeterCountsTheSameCycles) {
  succeed({"g++", "-std=c++17", shared("cyclemeter/cyclemeter.cpp"), "-lunicorn", "-o", at("meter")});
  RandomLayers layers(1);
  layers.add_typical_convolution({25, 5, 64}, 64, 1);
  const Model model = layers.model();
  const Bytes input = random_cases(model.graph, 1);
  put("input", std::string(as_text(input)));
  put("bench.cpp", R"(#include "model.h"
model_state state;
extern "C" void bench_run() { model_run(&state); }
__asm__(".global bench_input; .set bench_input, state + INPUT_OFFSET; .size bench_input, 8000");)");
  for (const char* core : {"m0plus", "m4"}) {
    const Firmware firmware = compile(model, {{bare_core(core)}});
    write_files(at(""), firmware.files);
    const std::string& source = firmware.files.at("model.cpp");
    const std::string offset =
        std::to_string(std::stoi(source.substr(source.find("bytes + 0, ", source.find(" model_input(")) + 11)));
    std::vector<std::string> command = {"arm-none-eabi-g++",
                                        "-std=c++17",
                                        "-O2",
                                        "-nostartfiles",
                                        "-T",
                                        shared("cyclemeter/link.ld"),
                                        "-Wa,--defsym,INPUT_OFFSET=" + offset,
                                        at("bench.cpp"),
                                        at("model.cpp"),
                                        "-fno-exceptions",
                                        "-nostdlib",
                                        "-o",
                                        at("bench.elf")};
    command.insert(command.end(), firmware.board.core.flags.begin(), firmware.board.core.flags.end());
    succeed(command);
    const nlohmann::json metered =
        nlohmann::json::parse(succeed({at("meter"), "--core", core, "--input", at("input"), at("bench.elf")}));
    const FormCost cost = profile(model, firmware, input).whole;
    EXPECT_EQ(metered["cycles"], cost.cycles) << core;
    EXPECT_EQ(metered["static_ram_bytes"].get<int>() + metered["stack_bytes"].get<int>(), cost.ram_bytes()) << core;
    EXPECT_NEAR(metered["flash_bytes"], cost.flash_bytes, 32) << core;
  }
}

}  // namespace
}  // namespace smidge
