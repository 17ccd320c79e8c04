// A Mosquitto of the fleet's own, on loopback and behind a password.
#pragma once

#include "fleet/mqtt.h"

namespace smidge::fleet {

// It outlives a server that is killed, and keeps that server's messages for the next one, which finds it again.
class PrivateBroker {
 public:
  explicit PrivateBroker(const Path& fleet_folder);
  PrivateBroker(const PrivateBroker&) = delete;
  PrivateBroker& operator=(const PrivateBroker&) = delete;
  ~PrivateBroker();

  // Starts it unless it is running.
  void revive() const;

 private:
  [[nodiscard]] int process_id() const;

  Path folder_;
};

// How to reach it. The port and the password are chosen on first use, and then kept.
Broker private_broker_of(const Path& fleet_folder);

}  // namespace smidge::fleet
