
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/interrupts.h"
#include "base/serial_port.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "data/forwarder.h"

namespace smidge::cli {
namespace {

struct RecordOptions {
  Path port;
  Path folder;
  std::string label;
  Texts channels;
  int baud = 115200;
  double rate = 0;
  double seconds = 0;  // 0 to go on until stopped
  double wait = 10;
};

// Returns false if the port went away.
bool listen(const SerialPort& port, const RecordOptions& options, size_t most_samples, ForwarderRecorder& recorder) {
  const double opened = steady_seconds();
  std::optional<double> started;
  while (!InterruptGuard::take() && recorder.samples() < most_samples) {
    const std::optional<std::string> bytes = port.read(50);
    if (!bytes) return false;
    const double now = steady_seconds() - opened;
    recorder.receive(*bytes, now);
    if (!started && recorder.samples() > 0) {
      started = now;
      fmt::print(stderr, "Recording {} channels to {}; Ctrl-C stops\n", recorder.channels(), recorder.file().string());
    }
    // With a given rate the samples are counted, and the clock only ends a wait for a board that has stopped.
    const double longest = options.seconds + (options.rate > 0 ? options.wait : 0);
    if (started ? options.seconds > 0 && now - *started >= longest : now >= options.wait) break;
  }
  return true;
}

void record(const RecordOptions& options, Output& output) {
  const Path folder = options.folder / options.label;
  check_writable(folder);
  const InterruptGuard guard;
  const SerialPort port(options.port, options.baud);
  const size_t most_samples =
      options.rate * options.seconds > 0 ? std::llround(std::ceil(options.rate * options.seconds)) : SIZE_MAX;
  ForwarderRecorder recorder(folder, options.channels, options.rate, most_samples);
  const bool is_connected = within(options.port.string(), [&] {
    const bool lasted = listen(port, options, most_samples, recorder);
    recorder.finish();
    return lasted;
  });
  InterruptGuard::take();

  output.json = {{"file", recorder.file().string()}, {"label", options.label},
                 {"samples", recorder.samples()},    {"channels", recorder.channels()},
                 {"gaps", recorder.gaps()},          {"skipped_lines", recorder.skipped_lines()},
                 {"disconnected", !is_connected}};
  if (recorder.rate() > 0) output.json["rate"] = recorder.rate();
  Summary summary = {
      {"Wrote", recorder.file().string()},
      {"Samples",
       fmt::format("{} of {} channels", with_commas(static_cast<int64_t>(recorder.samples())), recorder.channels())},
      {"Rate", recorder.rate() > 0 ? fmt::format("{:g} Hz", recorder.rate()) : "too short to measure; give --rate"},
      {"Gaps", fmt::format("{}; {} lines were not samples", recorder.gaps(), recorder.skipped_lines())}};
  if (!is_connected) summary.emplace_back("Note", "the port went away; all that came before is saved");
  output.text = to_text(summary);
  output.status = !is_connected && options.seconds > 0 ? 1 : 0;
}

}  // namespace

Action record_command(Command& command) {
  const auto options = std::make_shared<RecordOptions>();
  using Text = const std::string&;
  command.required("PORT", "",
                   "A serial port, such as /dev/ttyACM0, on which a board prints a line of numbers a sample",
                   [options](Text text) { options->port = text.starts_with("serial:") ? text.substr(7) : text; });
  command.required("-o,--output", "DIR", "The folder of class folders; earlier recordings stay",
                   store(options->folder));
  command.required("--label", "CLASS", "What is being recorded", [options](Text text) {
    if (text.empty() || text[0] == '.' || text.find('/') != std::string::npos) {
      fail("a class names a folder, so it cannot be empty, start with a dot or hold a slash");
    }
    options->label = text;
  });
  command.optional("--seconds", "S", "How long to record (until Ctrl-C)",
                   [options](Text text) { options->seconds = parse_seconds(text); });
  command.optional("--rate", "HZ", "Samples a second (measured)",
                   [options](Text text) { options->rate = parse_rate(text); });
  command.optional("--channels", "NAMES", "Such as ax,ay,az",
                   [options](Text text) { options->channels = split(text, ","); });
  command.optional("--baud", "N", "Of the port (115200)",
                   [options](Text text) { options->baud = static_cast<int>(parse_whole(text, 1, 100'000'000)); });
  command.optional("--wait", "S", "How long to wait for the first samples (10)",
                   [options](Text text) { options->wait = parse_seconds(text); });
  return [options](Output& output) { record(*options, output); };
}

}  // namespace smidge::cli
