// Sends the updates that are queued in a fleet, one transfer at a time and within the gateway's duty cycle.
#pragma once

#include <deque>

#include "fleet/transfer.h"
#include "fleet/twins.h"

namespace smidge::fleet {

// All that matters is in the fleet's files, so after a restart it takes up the transfer that was under way.
class Rollout {
 public:
  Rollout(Twins& twins, bool has_multicast);

  void hear(int64_t node, const Report& report);

  // The frames that are due by `now`, in seconds on any clock.
  std::vector<Frame> step(double now);

  // When there may be more, or nothing if no transfer is under way.
  [[nodiscard]] std::optional<double> next_due() const;

 private:
  struct Receiver {
    std::string name;
    bool has_answered = false;
    std::optional<TransferState> state;
  };
  // A request to one node, or else a fragment, which is made only when it is due.
  struct Pending {
    std::string name;
    std::optional<size_t> fragment;
  };
  enum class Phase : uint8_t { kSetup, kFragments, kStatus };

  bool start();
  bool may_go_beyond_the_first(int64_t number);
  void advance();
  void begin(Phase phase);
  void ask();
  void queue_fragments();
  void drop_finished();
  void give_up(int64_t node, const char* progress, const std::string& problem);
  [[nodiscard]] bool have_all_answered() const;

  Twins& twins_;
  bool has_multicast_;

  std::optional<Transfer> transfer_;
  int64_t number_ = 0;
  int64_t place_ = 0;
  int data_rate_ = link::kNoRadio;
  std::string multicast_;
  double loss_ = 0;
  int64_t attempts_left_ = 0;
  std::map<int64_t, Receiver> receivers_;

  Phase phase_ = Phase::kSetup;
  int rounds_ = 0;
  size_t next_parity_ = 0;
  std::deque<Pending> pending_;
  double free_at_ = 0;
  double patient_until_ = 0;
};

}  // namespace smidge::fleet
