// Recording from a serial port, which is a pseudo-terminal here.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "data/forwarder.h"
#include "data/recording.h"
#include "support/testing.h"

namespace smidge {
namespace {

using Record = InFolder;

TEST_F(Record, GoesThroughABannerAPauseAndACutLine) {
  put("001.csv", "earlier");
  ForwarderRecorder recorder(at(""), {}, 0);
  double time = 0;
  const auto send = [&](int first, int end) {
    for (int i = first; i < end; ++i) recorder.receive(fmt::format("{},\t-{}.5\r\n", i, i), time += 0.02);
  };
  recorder.receive("7,7\r\n\xff\xfe boot v1.2\r\n115200\r\n1, 2\r\nready\r\n", time);
  send(0, 50);
  recorder.receive("5", time += 0.02);  // with the next line, this would be sample 5100
  time += 2;
  send(100, 150);
  recorder.receive("150\r\n", time += 0.02);
  send(151, 200);
  recorder.receive("200,-2", time += 0.02);
  const Recording so_far = read_recording(recorder.file());

  recorder.finish();
  const Recording saved = read_recording(at("002.csv"));
  EXPECT_EQ(read_file(at("001.csv")), "earlier");
  EXPECT_EQ(std::tuple(saved.rate, saved.length(), saved.gaps.size()), std::tuple(50, 148, 2));
  EXPECT_EQ(saved.samples[100], 101);
  EXPECT_NEAR(saved.gaps.at(0).time, 152, 1e-6);
  EXPECT_EQ(std::tuple(so_far.samples, so_far.gaps.size()), std::tuple(saved.samples, 2));
}

TEST_F(Record, ExplainsWhyNothingWasSaved) {
  ForwarderRecorder recorder(at("walk"), {"x"}, 0);
  recorder.receive("\nx=1\x1b\n", 0);
  EXPECT_THAT(error_of([&] { recorder.finish(); }), HasSubstr("such as 'x=1?'; check --baud"));
  EXPECT_THAT(error_of([&] { recorder.receive("1,2\n1,2\n1,2\n1,2\n", 1); }), HasSubstr("sends 2 values"));
  EXPECT_FALSE(std::filesystem::exists(at("walk")));
}

TEST_F(Record, KeepsItsSamplesWhenInterruptedOrUnplugged) {
  for (const bool unplugs : {false, true}) {
    const int board = open_pseudo_terminal();
    Process program(smidge_command({"record", ptsname(board), "--label", "walk", "--rate", "50", "--channels", "x,y",
                                    "-o", at("data")}),
                    true);
    const Path file = at(unplugs ? "data/walk/002.csv" : "data/walk/001.csv");
    for (int line = 0; line < 2000 && !(std::filesystem::exists(file) && std::filesystem::file_size(file) > 44);
         ++line) {
      ASSERT_EQ(write(board, "1,2\n", 4), 4);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    unplugs ? static_cast<void>(close(board)) : program.send_signal(SIGINT);
    const Process::Result result = program.finish();
    if (!unplugs) close(board);
    EXPECT_EQ(result.status, 0) << result.output;
    const Recording saved = read_recording(file);
    EXPECT_EQ(saved.rate, 50);
    EXPECT_GE(saved.length(), 10);
    EXPECT_THAT(saved.channel_names, ElementsAre("x", "y"));
  }
}

}  // namespace
}  // namespace smidge
