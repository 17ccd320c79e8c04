// The validator on QEMU, through a pseudo-terminal. That is also a second opinion on our own emulator's results.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "boards/boards.h"
#include "data/npy.h"
#include "device/profile.h"
#include "support/commands.h"
#include "support/graphs.h"

namespace smidge {
namespace {

struct LineFaults {
  int garble_at = 0;  // each is a count of bytes to the board, or 0 for never
  int lose_at = 0;
  int unplug_at = 0;
  int garble_answer_at = 0;
};

// Joins a program's standard input and output to a new serial port.
class Cable {
 public:
  explicit Cable(const std::vector<std::string>& command, LineFaults faults = {}) : board_(command), faults_(faults) {
    place_ = std::string("serial:") + ptsname(end_);
    to_board_ = std::thread([this] { carry_requests(); });
    from_board_ = std::thread([this] { carry_answers(); });
  }
  Cable(const Cable&) = delete;
  Cable& operator=(const Cable&) = delete;
  ~Cable() {
    is_done_ = true;
    to_board_.join();
    board_.send_signal(SIGKILL);
    from_board_.join();
  }

  [[nodiscard]] const std::string& place() const { return place_; }

 private:
  void carry_requests() {
    for (int count = 0; !is_done_ && (faults_.unplug_at == 0 || count < faults_.unplug_at);) {
      char byte = 0;
      if (read(end_, &byte, 1) != 1) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      } else if (++count != faults_.lose_at) {
        EXPECT_TRUE(board_.write(std::string(1, static_cast<char>(count == faults_.garble_at ? ~byte : byte))));
      }
    }
    const std::lock_guard lock(plug_);
    close(std::exchange(end_, -1));
  }

  void carry_answers() {
    char byte = 0;
    for (int count = 1; board_.read({&byte, 1}); ++count) {
      if (count == faults_.garble_answer_at) byte = static_cast<char>(~byte);
      const std::lock_guard lock(plug_);
      if (write(end_, &byte, 1) != 1) return;
    }
  }

  Process board_;
  LineFaults faults_;
  std::mutex plug_;  // so that no answer goes to a descriptor that is being closed
  int end_ = open_pseudo_terminal(O_NONBLOCK);
  std::string place_;
  std::atomic<bool> is_done_ = false;
  std::thread to_board_;
  std::thread from_board_;
};

class RealBoards : public InFolder {
 protected:
  void SetUp() override {
    const Model made = signal_model({"conv 8 3 relu", "maxpool 2", "depthwise 3 relu", "gru 6"}, 32, 3, 8);
    put("model.smidge", serialize_model(made));
    put("cases.npy", serialize_npy({made.graph.input().type, {6, 32, 3}, random_cases(made.graph, 6)}));
  }

  // Builds the validator, and returns the command that runs it. No request is an answer, so by default it never resets.
  std::vector<std::string> board(const std::string& core, link::Kind reset_at = link::Kind::kAnswer) {
    json_of({"compile", at("model.smidge"), "--core", core, "--package", "validator", "--no-verify", "-o", at(core)});
    const bool is_arm = core != "portable";
    std::vector<std::string> command = {"riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32", "-Wl,--no-relax"};
    if (is_arm) {
      command = bare_core(core).core.flags;
      command.insert(command.begin(),
                     {"arm-none-eabi-gcc", "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tbss=0x20000000"});
    }
    const Path elf = at(core + ".elf");
    command.insert(command.end(),
                   {"-O2", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-fno-exceptions", "-nostdlib", "-I",
                    at(core), "-DRESET_AT=" + std::to_string(static_cast<int>(reset_at)), at(core + "/model.cpp"),
                    at(core + "/model_validator.cpp"),
                    put("start.c", read_file(SMIDGE_SOURCE_DIR "/tests/boards/start.c.in")), "-lgcc", "-o", elf});
    succeed(command);
    if (!is_arm) return {"qemu-riscv32", elf};
    const std::map<std::string, std::string> machines = {
        {"m0plus", "microbit"}, {"m4", "mps2-an386"}, {"m7", "mps2-an500"}};
    return {"qemu-system-arm",
            "-M",
            machines.at(core),
            "-kernel",
            elf,
            "-display",
            "none",
            "-monitor",
            "none",
            "-chardev",
            "stdio,id=uart,signal=off",
            "-serial",
            "chardev:uart"};
  }

  std::vector<std::string> run_on(const std::string& place) {
    return {"run", at("model.smidge"), at("cases.npy"), "--on", place};
  }
  void expect_the_hosts_results(const Cable& cable) {
    EXPECT_EQ(json_of(run_on(cable.place()))["outputs"], json_of(run_on("host"))["outputs"]);
    EXPECT_EQ(json_of({"profile", at("model.smidge"), "--on", cable.place()})["verified_cases"], 4);
  }
};

TEST_F(RealBoards, QemusCoresGiveTheHostsResultsWholeAndStreamed) {
  for (const char* core : {"m0plus", "m4", "m7", "portable"}) {
    SCOPED_TRACE(core);
    expect_the_hosts_results(Cable(board(core)));
  }
}

TEST_F(RealBoards, NoiseAndAResetOnlyCostTime) {
  expect_the_hosts_results(
      Cable(board("m4", link::Kind::kRun), {.garble_at = 700, .lose_at = 1300, .garble_answer_at = 200}));
}

// A profile's stream starts after 320 bytes of answers.
TEST_F(RealBoards, APushWhoseAnswerIsLostIsNotTakenTwice) {
  const Cable cable(board("m4"), {.garble_answer_at = 600});
  EXPECT_EQ(json_of({"profile", at("model.smidge"), "--on", cable.place()})["verified_cases"], 4);
}

TEST_F(RealBoards, AnotherModelALostStreamAndAnUnpluggedCableAreNamed) {
  const std::vector<std::string> command = board("m4", link::Kind::kPush);
  const Cable resetting(command);
  EXPECT_THAT(failure_of({"profile", at("model.smidge"), "--on", resetting.place()}), HasSubstr("lost in a reset"));
  EXPECT_THAT(failure_of(run_on(Cable(command, {.unplug_at = 300}).place())), HasSubstr("check its cable"));
  put("model.smidge", serialize_model(signal_model({"conv 4 3 relu", "mean"}, 32, 3, 8)));
  EXPECT_THAT(failure_of(run_on(resetting.place())), HasSubstr("holds another model"));
  EXPECT_THAT(failure_of(run_on("serial:" + at("nothing").string())), HasSubstr("plug the board in"));
}

}  // namespace
}  // namespace smidge
