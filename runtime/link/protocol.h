// The serial protocol between the host and whatever runs a model: smidge-emu, or a board (docs/emulator.md).
// The host sends a frame and gets one back. All numbers are little-endian.
#pragma once

#include <stdint.h>

namespace smidge::link {

constexpr uint16_t kSync = 0x4d53;  // "SM"
constexpr uint8_t kVersion = 1;

enum class Kind : uint8_t {
  kRun = 1,       // every input; answered by a Cost and every output
  kReset = 2,     // starts the stream afresh; answered by nothing
  kPush = 3,      // whole samples; answered by a Cost and the output at each decision
  kProfile = 4,   // answered by a line "step cycles" for each step of the last run
  kIdentify = 5,  // only to a board; answered by an Identity
  kAnswer = 128,
  kFailure = 129,  // a message
};

struct FrameHeader {
  uint16_t sync;
  uint8_t version;
  Kind kind;
  uint32_t length;    // of the payload that follows
  uint32_t sequence;  // an answer has its request's, and so has a request that is sent again
  uint32_t checksum;  // the CRC-32 of all that comes before it, and of the payload
};

// A board takes this much in one push, or else one sample, and returns only the last decision.
constexpr uint32_t kMostPushBytes = 256;

struct Identity {
  uint64_t model_digest;
};

// The emulator's cycles exclude waits for flash. A board's include them, and are 0 if it could not count them.
struct Cost {
  uint64_t cycles;
  uint64_t wait_cycles;
  uint64_t longest_call;  // cycles, with its waits
  uint32_t stack_bytes;
  uint32_t calls;
};

// `so_far` is that of any bytes before these.
inline uint32_t crc32(const uint8_t* bytes, uint32_t count, uint32_t so_far = 0) {
  uint32_t crc = ~so_far;
  for (uint32_t i = 0; i < count; ++i) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xedb88320U & (0U - (crc & 1)));
  }
  return ~crc;
}

// Without the payload.
inline uint32_t checksum_of(const FrameHeader& header) {
  return crc32(reinterpret_cast<const uint8_t*>(&header), sizeof header - sizeof header.checksum);
}

}  // namespace smidge::link
