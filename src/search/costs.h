// What a model's modelled cycles and sizes mean on a board.
#pragma once

#include <optional>

#include "search/jobs.h"

namespace smidge::search {

// Of one decision of the streaming form. Sizes are those of the larger form, as limits are. What the board's figures
// do not tell is left out.
struct Cost {
  int64_t ram_bytes = 0;  // 0 if the model was too large to measure
  int64_t flash_bytes = 0;
  std::optional<double> ram_share;
  std::optional<double> flash_share;
  std::optional<double> cycles;
  std::optional<double> milliseconds;  // with the waits for flash
  std::optional<double> load;          // the share of the processor's time, while it measures
  std::optional<double> microjoules;
  std::optional<double> microamps;  // on average, at the duty cycle
  std::optional<double> battery_days;
  std::string problem;  // the limit that it breaks

  // A core that is not timed has flash in place of time.
  [[nodiscard]] double towards(Aim aim) const;
};

Cost cost_of(const Outcome& measured, const Board& board, const Rules& rules);

// Fails if the rules set a limit that this board's figures cannot check. `rate` is 0 if unknown.
void check_limits_apply(const Board& board, const Rules& rules, double rate);

}  // namespace smidge::search
