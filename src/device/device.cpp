#include "device/device.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/error.h"
#include "device/frames.h"
#include "device/image.h"

namespace smidge {
namespace {

std::vector<std::string> emulator_command(const Path& elf, const Board& board) {
  const std::optional<Path> program = find_program("smidge-emu");
  if (!program) fail("smidge-emu was not found; it belongs beside smidge, or on PATH");
  return {*program,
          board.core.emulated_as,
          elf,
          std::to_string(board.wait_states),
          std::to_string(board.code_cache),
          std::to_string(board.data_cache),
          std::to_string(board.flash_line)};
}

}  // namespace

Device::Device(const Path& elf, const Board& board) : process_(std::in_place, emulator_command(elf, board)) {}

// No push may hold two decisions.
Device::Device(const SerialPlace& place, const Model& model) : serial_(std::in_place, place, model) {
  if (!model.signal) return;
  const size_t sample_bytes = model.graph.input().bytes() / model.window();
  most_push_bytes_ = sample_bytes * std::clamp<size_t>(link::kMostPushBytes / sample_bytes, 1, model.signal->hop);
}

std::string Device::request(link::Kind kind, std::span<const std::byte> payload) {
  std::optional<SerialFrame> reply;
  const SerialFrame frame{kind, std::string(as_text(payload))};
  if (serial_) reply = serial_->exchange(frame);
  if (process_ && process_->write(encode_frame(frame)))
    reply = receive_frame([&](std::span<char> bytes) { return process_->read(bytes); });
  if (!reply) fail("the emulator stopped without answering");
  if (reply->kind != link::Kind::kAnswer) fail("on {}, {}", title(), reply->payload);
  return std::move(reply->payload);
}

Device::Answer Device::request_answer(link::Kind kind, std::span<const std::byte> payload) {
  const std::string reply = request(kind, payload);
  Answer answer{};
  if (reply.size() < sizeof answer.cost) fail("{}'s answer is cut short", title());
  std::memcpy(&answer.cost, reply.data(), sizeof answer.cost);
  answer.outputs = to_bytes(std::string_view(reply).substr(sizeof answer.cost));
  return answer;
}

Device::Answer Device::run(std::span<const std::byte> inputs) { return request_answer(link::Kind::kRun, inputs); }

Device::Answer Device::push(std::span<const std::byte> samples) {
  Answer all{};
  bool is_timed = true;
  while (!samples.empty()) {
    const size_t count = std::min(samples.size(), most_push_bytes_);
    const auto [cost, outputs] = request_answer(link::Kind::kPush, samples.first(count));
    samples = samples.subspan(count);
    is_timed = is_timed && cost.cycles > 0;
    all.cost = {is_timed ? all.cost.cycles + cost.cycles : 0, all.cost.wait_cycles + cost.wait_cycles,
                std::max(all.cost.longest_call, cost.longest_call), std::max(all.cost.stack_bytes, cost.stack_bytes),
                all.cost.calls + cost.calls};
    all.outputs.insert(all.outputs.end(), outputs.begin(), outputs.end());
  }
  return all;
}

void Device::reset_stream() { request(link::Kind::kReset); }

std::map<std::string, uint64_t> Device::step_cycles() {
  std::map<std::string, uint64_t> cycles;
  std::istringstream lines(request(link::Kind::kProfile));
  std::string symbol;
  for (uint64_t count = 0; lines >> symbol >> count;) cycles[name_in_source(symbol)] += count;
  return cycles;
}

}  // namespace smidge
