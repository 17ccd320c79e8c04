// What a node tells its server (docs/fleet-protocol.md). Numbers are little-endian. A new layout takes a new port.
#pragma once

#include <stdint.h>

namespace smidge::link {

enum Port : uint8_t {
  kDetectionsPort = 10,
  kReadingPort = 11,
  kStatusPort = 12,
  kReceiptPort = 13,
  kFragmentsPort = 201,
};

constexpr uint32_t kMostModels = 4;  // on one node
constexpr uint32_t kNumbersInTag = 64;

// Says which of a node's models made a report, by its place on the node and the low bits of its update's number.
constexpr uint8_t tag_of(uint32_t model, uint32_t number) {
  return static_cast<uint8_t>(model * kNumbersInTag + number % kNumbersInTag);
}

// A frame holds as many as fit, and nothing else.
struct Detection {
  uint32_t time;  // of its start, in seconds since 1970
  uint32_t label : 10;
  uint32_t confidence : 7;  // percent
  uint32_t seconds : 7;
  uint32_t tag : 8;
};
static_assert(sizeof(Detection) == 8);

// Joins the windows in which one label was found. They are whole seconds apart, so no two have the same time.
class OpenDetection {
 public:
  // For every window. `confidence` is 0 if the label was not found. Calls report(detection) when one has ended.
  template <class Report>
  void hear(uint32_t start, uint32_t end, uint32_t label, uint32_t confidence, const Report& report) {
    constexpr uint32_t kLongest = 60;  // seconds, after which a call that goes on is reported anyway
    const uint32_t open_end = open_.time + open_.seconds;
    const bool was_set_back = end < open_end;
    if (open_.confidence > 0 && (start > open_end || open_.seconds >= kLongest || was_set_back)) {
      close(report);
      if (start < open_end && open_end < end) start = open_end;
    }
    if (confidence == 0) return;
    if (open_.confidence == 0) open_ = {start, label, 0, 0, 0};
    open_.seconds = end - open_.time < 127 ? end - open_.time : 127;
    if (confidence > open_.confidence) open_.confidence = confidence;
  }

  template <class Report>
  void close(const Report& report) {
    if (open_.confidence > 0) report(open_);
    open_ = {};
  }

 private:
  Detection open_{};
};

constexpr uint32_t kMostValues = 10;

// A measurement, and any forecasts of it. Only `count` values are sent.
struct Reading {
  uint32_t time;
  uint8_t tag;
  uint8_t count;
  uint16_t unused;
  int32_t thousandths[kMostValues];

  [[nodiscard]] constexpr uint32_t bytes() const { return 8 + 4 * count; }
};

// Lets a reading through when it has moved away from the last one that it let through.
class ChangeGate {
 public:
  // By at least `least` thousandths, and by at least `percent` of the last one.
  ChangeGate(int32_t least, int32_t percent) : least_(least), percent_(percent) {}

  bool passes(int32_t thousandths) {
    const int64_t change = magnitude(int64_t{thousandths} - last_);
    if (has_last_ && (change == 0 || change < least_ || 100 * change < percent_ * magnitude(last_))) return false;
    last_ = thousandths;
    return has_last_ = true;
  }

 private:
  static int64_t magnitude(int64_t value) { return value < 0 ? -value : value; }

  int32_t least_;
  int32_t percent_;
  int32_t last_ = 0;
  bool has_last_ = false;
};

// How the latest update ended. With any but the first two, the model before it runs on.
enum class Outcome : uint8_t {
  kNone,
  kInstalled,
  kDamaged,
  kBadSignature,
  kUnknownFormat,
  kWrongBoard,
  kReplayed,
  kOtherBase,
  kTooLarge,
  kBadPatch,
  kFlashFailed,
  kSelfTestFailed,
};
constexpr Outcome kLastOutcome = Outcome::kSelfTestFailed;

// Sent for each model when the node starts, and for one after an update.
struct Status {
  uint8_t model;
  Outcome outcome;
  uint16_t dropped;   // detections, since it started, for which the radio had no time
  uint32_t number;    // of the update that it runs
  uint32_t checksum;  // of that image
  uint32_t tried;     // the descriptor of the transfer that the outcome is of
};
static_assert(sizeof(Status) == 16);

}  // namespace smidge::link
