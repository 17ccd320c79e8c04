// What an uplink's bytes say.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "link/reports.h"

namespace smidge::fleet {

struct TransferState {
  uint32_t received = 0;
  uint32_t missing = 0;  // 255 stands for any more
  bool lacks_room = false;
};

struct Report {
  std::vector<link::Detection> detections;
  std::optional<link::Reading> reading;
  std::optional<link::Status> status;
  std::optional<uint8_t> setup_refusal;  // 0 if it accepted
  std::optional<TransferState> transfer;
};

// Fails unless all of it is well formed.
Report parse_report(uint8_t port, std::string_view bytes);

// Why an update was refused.
const char* reason_of(link::Outcome outcome);

}  // namespace smidge::fleet
