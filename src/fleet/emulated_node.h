// A microcontroller node on the emulator: link/node.h cross-compiled, with flash, and libsodium behind its verify call.
#pragma once

#include "device/device.h"
#include "device/image.h"
#include "fleet/hardware.h"

namespace smidge::fleet {

// Where the emulated flash lies.
constexpr uint32_t kEmulatedSlotsAddress = 0x08010000;

// Many nodes may run the same one.
Image node_firmware(const Hardware& hardware, int data_rate, std::string_view public_key);

struct Uplink {
  uint8_t port = 0;
  std::string bytes;
};

class EmulatedNode {
 public:
  // `first_slot` is what it left the factory with.
  EmulatedNode(const Image& firmware, const Hardware& hardware, std::string_view first_slot);

  void restart();
  void receive(uint8_t port, std::string_view bytes);
  void report(const link::Detection& detection);
  std::optional<Uplink> tick(uint32_t now);

  [[nodiscard]] uint32_t running_number() const { return running_number_; }
  // Of the calls so far.
  [[nodiscard]] uint32_t most_stack_bytes() const { return most_stack_bytes_; }
  [[nodiscard]] uint64_t most_cycles() const { return most_cycles_; }

 private:
  enum Order : uint8_t { kProgram, kStart, kReceive, kReport, kTick };
  std::optional<Uplink> call(Order order, uint32_t value, std::string_view bytes = {});

  Device device_;
  uint32_t running_number_ = 0;
  uint32_t most_stack_bytes_ = 0;
  uint64_t most_cycles_ = 0;
};

}  // namespace smidge::fleet
