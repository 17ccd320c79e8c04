// The host's end of the serial protocol.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/bytes.h"
#include "base/process.h"
#include "boards/boards.h"
#include "device/serial_link.h"

namespace smidge {

class Device {
 public:
  // Starts smidge-emu on a program with probes. It counts waits for flash only if the board has any.
  Device(const Path& elf, const Board& board);
  // A board that runs the validator of this model.
  Device(const SerialPlace& place, const Model& model);

  [[nodiscard]] const char* title() const { return serial_ ? "the board" : "the emulator"; }

  struct Answer {
    link::Cost cost;
    Bytes outputs;
  };
  Answer run(std::span<const std::byte> inputs);
  void reset_stream();
  Answer push(std::span<const std::byte> samples);

  // The cycles of the last run, by the name of the step's function.
  std::map<std::string, uint64_t> step_cycles();

 private:
  std::string request(link::Kind kind, std::span<const std::byte> payload = {});
  Answer request_answer(link::Kind kind, std::span<const std::byte> payload);

  std::optional<Process> process_;
  std::optional<SerialLink> serial_;
  size_t most_push_bytes_ = SIZE_MAX;
};

}  // namespace smidge
