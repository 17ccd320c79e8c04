// Requests to a board that runs the validator, over a line that may garble or lose them.
#pragma once

#include "base/serial_port.h"
#include "device/frames.h"
#include "graph/model.h"

namespace smidge {

struct SerialPlace {
  Path port;
  int baud = 115200;
};

// Stands for a model, whichever core it is compiled for.
uint64_t model_digest(const Model& model);

class SerialLink {
 public:
  // Fails unless the board holds this model.
  SerialLink(const SerialPlace& place, const Model& model);

  SerialFrame exchange(SerialFrame request);

 private:
  void identify();
  // Returns whether it had to ask more than once.
  bool ask(SerialFrame& frame, int attempts);
  std::optional<SerialFrame> await(uint32_t sequence, double seconds);

  SerialPlace place_;
  SerialPort port_;
  uint64_t digest_;
  size_t longest_request_;
  size_t longest_answer_;
  uint32_t sequence_;
  double slowest_ = 0;  // seconds, of the answers so far
  std::string heard_;
};

}  // namespace smidge
