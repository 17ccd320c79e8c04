// A node on a Linux board: a sensor, some models, and a queue on disk for what the server has not yet confirmed.
#pragma once

#include <deque>

#include "fleet/listener.h"
#include "fleet/memory_board.h"
#include "fleet/sensors.h"
#include "fleet/server.h"
#include "link/node.h"

namespace smidge::fleet {

struct LinuxNodeSettings {
  std::string name;
  std::vector<Path> models;
  Path state;  // a folder for the queue and for updated models
  std::string public_key;
  Broker broker;
  Network network;
  Path clips;  // if it is not empty, the sound of each detection is kept there
};

class LinuxNode {
 public:
  explicit LinuxNode(LinuxNodeSettings settings);

  // All of its models take the same samples.
  [[nodiscard]] const NodeModel& first_model() const { return listeners_[0]->model(); }

  void hear(const SampleBlock& block);
  void finish_hearing();

  // Sends what is queued, and takes receipts and updates, for about this long.
  void talk(double seconds);

  [[nodiscard]] int64_t queued() { return state_.whole("SELECT count(*) FROM outbox").value_or(0); }
  [[nodiscard]] int64_t reports() const { return reports_; }
  [[nodiscard]] const Mqtt& client() const { return client_; }

 private:
  using LinkNode = link::Node<MemoryBoard, kMostLinuxFragments>;

  MemoryBoard& programmed_board();
  void listen_with(uint32_t place);
  void take_update();
  void queue_reports();
  void send_queued();
  void keep_clip(const link::Detection& detection, const Signal& signal);

  LinuxNodeSettings settings_;
  FolderLock lock_;
  Database state_;
  link::Layout layout_;
  MemoryBoard board_;
  LinkNode node_;
  Mqtt client_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::vector<uint32_t> numbers_;  // of the updates that those run
  int64_t reports_ = 0;

  std::deque<float> recent_;  // for clips
  double heard_until_ = 0;
  int64_t sent_through_ = 0;  // in the outbox
  double resend_at_ = 0;
};

}  // namespace smidge::fleet
