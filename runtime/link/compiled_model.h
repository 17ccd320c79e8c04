// A model that is linked for a slot. Its image starts with this table, through which firmware calls it.
#pragma once

#include "link/patch.h"
#include "link/protocol.h"

namespace smidge::link {

constexpr uint32_t kCompiledModelVersion = 1;

// The functions are those of the model's own header.
struct CompiledModel {
  uint32_t version;
  uint32_t stream_bytes;  // of memory, aligned to 8
  uint32_t sample_bytes;
  uint32_t output_bytes;
  uint32_t window;
  uint32_t hop;
  uint32_t classes;
  const uint8_t* is_reported;  // for each class: 0 for one such as none, which is not worth a message
  void (*reset)(void* stream);
  bool (*push)(void* stream, const void* sample);
  const void* (*output)(const void* stream);
  int (*label)(const void* stream);  // null unless it has classes
  int (*confidence)(const void* stream);
};

constexpr uint32_t kMostSampleBytes = 128;

// The bytes of a self-test's samples.
class TestNoise {
 public:
  explicit TestNoise(uint32_t seed) : state_(seed) {}

  // Quiet enough, as int16, not to drive every layer to its limit.
  void fill(uint8_t* bytes, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
      state_ = state_ * 1664525 + 1013904223;
      bytes[i] = static_cast<uint8_t>(static_cast<int32_t>(state_) >> ((i & 1) == 0 ? 24 : 28));
    }
  }

 private:
  uint32_t state_;
};

// A board's self_test. It uses the running model's memory, so that model must be reset afterwards.
inline bool test_compiled_model(const Span& image, void* stream, uint32_t stream_bytes, uint32_t seed,
                                uint32_t& checksum) {
  const auto& model = *static_cast<const CompiledModel*>(static_cast<const void*>(image.bytes));
  if (image.count < sizeof model || model.version != kCompiledModelVersion || model.stream_bytes > stream_bytes ||
      model.sample_bytes > kMostSampleBytes) {
    return false;
  }
  model.reset(stream);
  TestNoise noise(seed);
  bool has_decided = false;
  for (uint32_t i = 0; i < model.window; ++i) {
    alignas(4) uint8_t sample[kMostSampleBytes];
    noise.fill(sample, model.sample_bytes);
    has_decided = model.push(stream, sample);
  }
  checksum = crc32(static_cast<const uint8_t*>(model.output(stream)), model.output_bytes);
  return has_decided;
}

}  // namespace smidge::link
