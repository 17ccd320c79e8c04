// The learner as source files, and the proof on the emulator that they equal the host.
#pragma once

#include "forecast/learner.h"

namespace smidge::forecast {

Firmware write_firmware(const Learner& learner, const std::string& name, const Board& board);

struct Verified {
  Profile profile;  // of one push, and of a program that does not save
  int64_t ring_bytes = 0;
  int64_t saving_flash_bytes = 0;  // more, for saving and restoring
  int64_t steps = 0;
};

// Replays the whole station. Fails if any word of the state differs from the host's, at the end or along the way.
Verified verify_firmware(const Learner& learner, const Firmware& firmware, const Station& station,
                         const Toolchain& toolchain = {});

}  // namespace smidge::forecast
