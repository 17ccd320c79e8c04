// smidge-emu: plays a board on standard input and output, around the probe functions of an ELF file.
#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/frames.h"
#include "host_calls.h"
#include "machine.h"

namespace smidge::emulator {
namespace {

class Board {
 public:
  Board(ElfImage image, Cpu cpu, const FlashTiming& flash) : machine_(std::move(image), cpu, flash) {
    serve_host_calls(machine_);
  }

  std::string answer(const SerialFrame& request) {
    switch (request.kind) {
      case link::Kind::kRun: return run(request.payload);
      case link::Kind::kReset: machine_.call("probe_reset"); return "";
      case link::Kind::kPush: return push(request.payload);
      case link::Kind::kProfile: return profile_;
      default: fail("the request {} is unknown", static_cast<int>(request.kind));
    }
  }

 private:
  static std::string bytes_of(const link::Cost& cost) { return {reinterpret_cast<const char*>(&cost), sizeof cost}; }

  uint32_t measure(const std::string& function, link::Cost& total) {
    const CallCost cost = machine_.call(function);
    total.cycles += cost.cycles;
    total.wait_cycles += cost.wait_cycles;
    total.longest_call = std::max(total.longest_call, cost.cycles + cost.wait_cycles);
    total.stack_bytes = std::max(total.stack_bytes, cost.stack_bytes);
    ++total.calls;
    return cost.result;
  }

  void fill(const std::string& array, std::string_view bytes) {
    const ElfImage::Symbol& symbol = machine_.image().symbol(array);
    if (bytes.size() != symbol.size) fail("{} takes {} bytes, and {} were sent", array, symbol.size, bytes.size());
    machine_.write(symbol.address, bytes);
  }

  std::string take_output(const std::string& function) {
    if (machine_.call(function).result == 0) fail("the model wrote outside its own state");
    const ElfImage::Symbol& output = machine_.image().symbol("probe_output");
    return machine_.read(output.address, output.size);
  }

  std::string run(std::string_view input) {
    fill("probe_input", input);
    machine_.call("probe_load");
    link::Cost cost{};
    measure("probe_run", cost);
    profile_.clear();
    for (const auto& [step, cycles] : machine_.step_cycles()) profile_ += fmt::format("{} {}\n", step, cycles);
    return bytes_of(cost) + take_output("probe_store");
  }

  std::string push(std::string_view samples) {
    const size_t sample_size = machine_.image().symbol("probe_sample").size;
    link::Cost cost{};
    std::string outputs;
    for (size_t at = 0; at < samples.size(); at += sample_size) {
      fill("probe_sample", samples.substr(at, sample_size));
      if (measure("probe_push", cost) != 0) outputs += take_output("probe_store_decision");
    }
    return bytes_of(cost) + outputs;
  }

  Machine machine_;
  std::string profile_;
};

void serve(const std::vector<std::string>& arguments) {
  const auto cpu = static_cast<Cpu>(choose(arguments[0], {"m0plus", "m4", "m33", "m7"}, "core"));
  const auto number = [&](size_t index) {
    const double value = index < arguments.size() ? parse_number(arguments[index]).value_or(-1) : 0;
    if (!(value >= 0 && value <= 1 << 20)) fail("'{}' is not a count", arguments[index]);
    return static_cast<int>(value);
  };
  Board board(parse_elf(read_file(arguments[1])), cpu, {number(2), number(3), number(4), std::max(number(5), 4)});
  const auto read = [](std::span<char> bytes) {
    return std::fread(bytes.data(), 1, bytes.size(), stdin) == bytes.size();
  };
  while (const std::optional<SerialFrame> request = receive_frame(read)) {
    SerialFrame reply{link::Kind::kAnswer};
    try {
      reply.payload = board.answer(*request);
    } catch (const Error& error) {
      reply = {link::Kind::kFailure, error.what()};
    }
    reply.sequence = request->sequence;
    const std::string bytes = encode_frame(reply);
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace smidge::emulator

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 7) {
    std::fputs(
        "usage: smidge-emu CORE PROGRAM.elf [WAIT_STATES CODE_CACHE DATA_CACHE FLASH_LINE]\n"
        "smidge starts this program itself, and talks to it on standard input and output.\n",
        stderr);
    return 2;
  }
  smidge::emulator::serve({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "smidge-emu: %s\n", error.what());
  return 1;
}
