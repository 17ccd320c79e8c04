// A block as the downlinks of LoRaWAN's TS004, version 1.
#pragma once

#include <string>

#include "link/fragments.h"

namespace smidge::fleet {

class Transfer {
 public:
  Transfer(std::string block, int data_rate);

  [[nodiscard]] const link::Session& session() const { return session_; }
  [[nodiscard]] std::string setup_request() const;
  static std::string status_request() { return {link::kSessionStatus, 1}; }

  // From 0: first the data, and then parity.
  [[nodiscard]] std::string frame(size_t index) const;

 private:
  std::string block_;
  link::Session session_;
};

// How many frames to send so that a node nearly always gets the `needed` ones out of them, if this share is lost.
size_t frames_to_send(size_t needed, double loss);

double downlink_seconds(int data_rate, size_t bytes);

}  // namespace smidge::fleet
