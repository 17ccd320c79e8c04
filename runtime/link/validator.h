// A board's end of the serial protocol (docs/real-boards.md). It passes over whatever is no whole frame, and the host
// then asks again. `Model` is generated; it holds the model's memory, and reads and writes the UART.
#pragma once

#include "link/cycle_counter.h"
#include "link/protocol.h"

namespace smidge::link {

// It must start out as zeros.
template <class Model>
class Validator {
 public:
  void serve_one() {
    for (uint16_t last_two = 0; last_two != kSync;) last_two = last_two >> 8 | Model::read() << 8;
    request_.sync = kSync;
    take(&request_.version, sizeof request_ - sizeof kSync);
    if (request_.version != kVersion) return;
    if (request_.kind == Kind::kRun && request_.length == Model::kInputBytes) return run();
    if (request_.length > sizeof samples_) return;
    take(samples_, request_.length);
    if (crc32(samples_, request_.length, checksum_of(request_)) != request_.checksum) return;
    switch (request_.kind) {
      case Kind::kIdentify: return send(Kind::kAnswer, [](auto put) { put(&Model::kIdentity, sizeof(Identity)); });
      case Kind::kPush: return push();
      case Kind::kReset:
        model_.reset_stream();
        is_streaming_ = true;
        break;
      default: break;
    }
    send(Kind::kAnswer, [](auto /*put*/) {});
  }

 private:
  static void take(void* bytes, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) static_cast<uint8_t*>(bytes)[i] = Model::read();
  }
  static void give(const void* bytes, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) Model::write(static_cast<const uint8_t*>(bytes)[i]);
  }

  // `parts` calls put(bytes, count) for each part of the payload, which is never gathered in one place.
  template <class Parts>
  void send(Kind kind, const Parts& parts) {
    FrameHeader& header = request_;  // a new one could cost a call of memset
    header.kind = kind;
    header.length = 0;
    parts([&](const void* /*bytes*/, uint32_t count) { header.length += count; });
    header.checksum = checksum_of(header);
    parts([&](const void* bytes, uint32_t count) {
      header.checksum = crc32(static_cast<const uint8_t*>(bytes), count, header.checksum);
    });
    give(&header, sizeof header);
    parts(give);
  }

  void start_cost() {
    cost_.cycles = cost_.longest_call = 0;
    cost_.calls = 0;
    is_timed_ = true;
  }

  // A sum that lacks one call would look right, so it becomes 0.
  template <class Call>
  void measure(const Call& call) {
    const uint32_t cycles = cycles_of(call);
    is_timed_ = is_timed_ && cycles > 0;
    cost_.cycles = is_timed_ ? cost_.cycles + cycles : 0;
    if (cycles > cost_.longest_call) cost_.longest_call = cycles;
    ++cost_.calls;
  }

  // The inputs go straight into the model's state, which shares its memory with the stream.
  void run() {
    is_streaming_ = false;
    model_.reset();
    model_.for_inputs(take);
    uint32_t checksum = checksum_of(request_);
    model_.for_inputs([&](const void* bytes, uint32_t count) {
      checksum = crc32(static_cast<const uint8_t*>(bytes), count, checksum);
    });
    if (checksum != request_.checksum) return;
    start_cost();
    measure([&] { model_.run(); });
    send(Kind::kAnswer, [&](auto put) {
      put(&cost_, sizeof cost_);
      model_.for_outputs(put);
    });
  }

  // A push that comes again is only answered again.
  void push() {
    static constexpr char kRestarted[] = "the stream was lost in a reset; check the power and any watchdog";
    if (!is_streaming_) return send(Kind::kFailure, [](auto put) { put(kRestarted, sizeof kRestarted - 1); });
    if (request_.sequence != last_push_) {
      last_push_ = request_.sequence;
      has_decided_ = false;
      start_cost();
      for (uint32_t at = 0; at + Model::kSampleBytes <= request_.length; at += Model::kSampleBytes)
        measure([&] { has_decided_ |= model_.push(samples_ + at); });
    }
    send(Kind::kAnswer, [&](auto put) {
      put(&cost_, sizeof cost_);
      if (has_decided_) put(model_.decision(), Model::kOutputBytes);
    });
  }

  Model model_;
  FrameHeader request_;
  alignas(8) uint8_t samples_[Model::kSampleBytes > kMostPushBytes ? Model::kSampleBytes : kMostPushBytes];
  Cost cost_;
  uint32_t last_push_;
  bool is_timed_;
  bool is_streaming_;
  bool has_decided_;
};

}  // namespace smidge::link
