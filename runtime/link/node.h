// A node's whole side of the link: reports go out within the duty cycle, and updates come in (docs/nodes.md).
// Beside the functions of link/flash.h and link/slots.h, the board supplies this one.
//
//   bool send(uint8_t port, const uint8_t* bytes, uint32_t count);   false if it cannot just now
#pragma once

#include "link/fragments.h"
#include "link/slots.h"

namespace smidge::link {

constexpr uint32_t kUsualMostFragments = 2048;

struct NodeSettings {
  Layout layout;
  int32_t data_rate;
  uint32_t longest_wait;  // seconds, for more detections to share a frame with
};

template <class Board, uint32_t kMostFragments = kUsualMostFragments, uint32_t kMostWaiting = 64>
class Node {
 public:
  Node(Board& board, const NodeSettings& settings) : board_(board), settings_(settings) {
    for (uint32_t model = 0; model < settings.layout.models; ++model) note_running(model);
  }

  [[nodiscard]] const Running& running(uint32_t model = 0) const { return running_[model]; }

  // For when the network has changed it.
  void set_data_rate(int32_t data_rate) { settings_.data_rate = data_rate; }

  // If too many are waiting, the least confident is dropped and counted.
  void report(Detection detection, uint32_t model = 0) {
    detection.tag = tag_of(model, running_[model].number);
    if (waiting_count_ < kMostWaiting) {
      waiting_[waiting_count_++] = detection;
      return;
    }
    Detection* weakest = &detection;
    for (Detection& one : waiting_) weakest = one.confidence < weakest->confidence ? &one : weakest;
    *weakest = detection;
    if (dropped_ < UINT16_MAX) ++dropped_;
    if ((dropped_ & (dropped_ - 1)) == 0) owes_status_[0] = true;
  }

  // It takes the place of one that has not gone yet.
  void report(const Reading& reading, uint32_t model = 0) {
    reading_ = reading;
    reading_.tag = tag_of(model, running_[model].number);
  }

  // Takes a downlink. Returns true if that ended an update, well or badly: then start the running model afresh.
  bool receive(uint8_t port, const uint8_t* bytes, uint32_t count) {
    if (port != kFragmentsPort) return false;
    constexpr uint8_t kLengths[] = {1, 2, 11, 2};
    for (; count > 0 && bytes[0] <= kSessionDelete && count >= kLengths[bytes[0]]; bytes += kLengths[bytes[0]]) {
      answer(bytes);
      count -= kLengths[bytes[0]];
    }
    const bool is_fragment = count == 3 + transfer_.session().size && bytes[0] == kDataFragment && bytes[2] >> 6 == 0;
    if (!is_fragment || !transfer_.add(board_, load<uint16_t>(bytes + 1), bytes + 3)) return false;
    finish_update();
    return true;
  }

  // Sends at most one frame, if anything is due and the duty cycle allows. `now` is in seconds since 1970.
  bool tick(uint32_t now) {
    if (now - sent_at_ < silence_) return false;
    if (answer_count_ > 0) {
      if (!send(now, kFragmentsPort, answers_, answer_count_)) return false;
      answer_count_ = 0;
      return true;
    }
    for (uint32_t model = 0; model < settings_.layout.models; ++model) {
      if (!owes_status_[model]) continue;
      const bool was_tried = model == tried_model_;
      const Status status{static_cast<uint8_t>(model),
                          was_tried ? outcome_ : Outcome::kNone,
                          dropped_,
                          running_[model].number,
                          running_[model].checksum,
                          was_tried ? tried_ : 0};
      owes_status_[model] = !send(now, kStatusPort, bytes_of(status), sizeof status);
      return !owes_status_[model];
    }
    if (reading_.count == 0) return send_detections(now);
    if (!send(now, kReadingPort, bytes_of(reading_), reading_.bytes())) return false;
    reading_.count = 0;
    return true;
  }

  // Then the next downlink may change the model, so report now what the running one has found.
  [[nodiscard]] bool is_one_fragment_short() const { return transfer_.missing() == 1; }

 private:
  void note_running(uint32_t model) {
    running_[model] = find_running(board_.flash(), settings_.layout, model);
    owes_status_[model] = true;
  }

  bool send(uint32_t now, uint8_t port, const uint8_t* bytes, uint32_t count) {
    if (!board_.send(port, bytes, count)) return false;
    // The frame may have gone late in this second, hence one more.
    const uint32_t microseconds = airtime(settings_.data_rate, count, true) * kUplinkPeriod;
    silence_ = microseconds == 0 ? 0 : microseconds / 1'000'000 + 2;
    sent_at_ = now;
    return true;
  }

  bool send_detections(uint32_t now) {
    const uint32_t room = most_payload(settings_.data_rate) / sizeof(Detection);
    const uint32_t count = waiting_count_ < room ? waiting_count_ : room;
    const bool can_wait = count < room && settings_.longest_wait > 0 &&
                          now - waiting_[0].time < waiting_[0].seconds + settings_.longest_wait;
    if (count == 0 || can_wait || !send(now, kDetectionsPort, bytes_of(waiting_), count * sizeof(Detection)))
      return false;
    waiting_count_ -= count;
    for (uint32_t i = 0; i < waiting_count_; ++i) waiting_[i] = waiting_[i + count];
    return true;
  }

  template <class... Values>
  void queue_answer(Values... values) {
    if (answer_count_ + sizeof...(values) > sizeof answers_) answer_count_ = 0;  // the oldest are stale by now
    ((answers_[answer_count_++] = static_cast<uint8_t>(values)), ...);
  }

  // Of the package's four sessions it has only the first.
  void answer(const uint8_t* request) {
    if (request[0] == kPackageVersion) return queue_answer(kPackageVersion, 3, 1);
    if (request[0] == kSessionStatus) {
      const uint32_t missing = transfer_.missing();
      if (!transfer_.is_open() || (request[1] & 6) != 0 || (missing == 0 && (request[1] & 1) == 0)) return;
      const uint32_t received =
          transfer_.received() < kHighestFragmentNumber ? transfer_.received() : kHighestFragmentNumber;
      owes_status_[tried_model_] |= missing == 0;
      return queue_answer(kSessionStatus, received, received >> 8, missing < 255 ? missing : 255,
                          transfer_.lacks_room());
    }
    if (request[0] == kSessionDelete) {
      const bool exists = (request[1] & 3) == 0 && transfer_.is_open();
      if (exists) transfer_.close();
      return queue_answer(kSessionDelete, (request[1] & 3) | (exists ? 0 : 4));
    }
    const uint32_t index = request[1] >> 4 & 3;
    uint32_t refusal = (index != 0 ? kUnknownIndex : 0) | ((request[5] >> 3 & 7) != 0 ? kUnknownAlgorithm : 0);
    if (refusal == 0) {
      refusal = transfer_.open(board_, settings_.layout.staging(),
                               {load<uint16_t>(request + 2), request[4], request[6], load<uint32_t>(request + 7)});
    }
    queue_answer(kSessionSetup, refusal | index << 6);
  }

  // A transfer's descriptor is its block's checksum, which tells a stray fragment from a forgery.
  void finish_update() {
    const Session& session = transfer_.session();
    const Span update{board_.flash() + settings_.layout.staging().offset,
                      session.fragments * session.size - session.padding};
    tried_ = session.descriptor;
    tried_model_ = 0;
    if (transfer_.flash_failed()) {
      outcome_ = Outcome::kFlashFailed;
    } else {
      outcome_ = crc32(update.bytes, update.count) == tried_ ? install(board_, settings_.layout, update, tried_model_)
                                                             : Outcome::kDamaged;
    }
    note_running(tried_model_);
  }

  Board& board_;
  NodeSettings settings_;
  Running running_[kMostModels] = {};
  bool owes_status_[kMostModels] = {};

  Reassembly<kMostFragments> transfer_;
  Outcome outcome_ = Outcome::kNone;
  uint8_t tried_model_ = 0;
  uint32_t tried_ = 0;
  uint8_t answers_[16] = {};
  uint32_t answer_count_ = 0;

  Detection waiting_[kMostWaiting] = {};
  uint32_t waiting_count_ = 0;
  uint16_t dropped_ = 0;
  Reading reading_{};
  uint32_t sent_at_ = 0;
  uint32_t silence_ = 0;  // seconds
};

}  // namespace smidge::link
