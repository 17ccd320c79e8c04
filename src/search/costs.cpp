#include "search/costs.h"

#include <algorithm>

#include "base/error.h"

namespace smidge::search {
namespace {

// Milliwatts for milliseconds are microjoules. Between its bursts of work, and all the time that it does not measure,
// the chip sleeps.
void add_energy(const Power& power, const Rules& rules, Cost& cost) {
  cost.microjoules = power.run_milliwatts * cost.milliseconds.value_or(0);
  if (!cost.load || !power.sleep_microamps) return;
  const double awake = std::min(*cost.load, 1.0) * rules.duty_cycle;
  cost.microamps = awake * 1000 * power.run_milliwatts / power.volts + (1 - awake) * *power.sleep_microamps;
  cost.battery_days = 1000 * rules.battery_mah / *cost.microamps / 24;
}

std::string problem_with(const Cost& cost, const Rules& rules) {
  if (cost.load > 1) return fmt::format("it cannot keep up: it needs {} of the processor's time", percent(*cost.load));
  if (rules.max_milliseconds && cost.milliseconds > rules.max_milliseconds) {
    return fmt::format("a decision takes {:.3g} ms, and max_milliseconds allows {}", *cost.milliseconds,
                       *rules.max_milliseconds);
  }
  if (cost.battery_days && cost.battery_days < rules.min_battery_days) {
    return fmt::format("the battery lasts {:.0f} days, and min_battery_days asks for {}", *cost.battery_days,
                       *rules.min_battery_days);
  }
  return "";
}

}  // namespace

double Cost::towards(Aim aim) const {
  if (aim == Aim::kTime && cycles) return milliseconds.value_or(*cycles);
  return static_cast<double>(aim == Aim::kRam ? ram_bytes : flash_bytes);
}

Cost cost_of(const Outcome& measured, const Board& board, const Rules& rules) {
  Cost cost{.ram_bytes = std::max(measured.whole.ram_bytes(), measured.stream.ram_bytes()),
            .flash_bytes = std::max(measured.whole.flash_bytes, measured.stream.flash_bytes),
            .problem = measured.error};
  if (cost.ram_bytes == 0) return cost;
  if (!board.name.empty()) {
    cost.ram_share = static_cast<double>(cost.ram_bytes) / static_cast<double>(board.ram);
    cost.flash_share = static_cast<double>(cost.flash_bytes) / static_cast<double>(board.flash);
  }
  if (!board.core.is_timed()) return cost;
  cost.cycles = static_cast<double>(measured.stream.cycles);
  if (board.clock == 0) return cost;
  cost.milliseconds = milliseconds(board, measured.stream.cycles + measured.stream.wait_cycles);
  if (measured.decision_seconds > 0) cost.load = *cost.milliseconds / 1000 / measured.decision_seconds;
  if (board.power) add_energy(*board.power, rules, cost);
  if (cost.problem.empty()) cost.problem = problem_with(cost, rules);
  return cost;
}

void check_limits_apply(const Board& board, const Rules& rules, double rate) {
  const Cost known = cost_of({.whole = {.state_bytes = 1}, .decision_seconds = rate > 0 ? 1.0 : 0.0}, board, rules);
  if (rules.max_milliseconds && !known.milliseconds)
    fail("max_milliseconds needs a board whose time is modelled, which {} is not; see smidge boards", board.title());
  if (rules.min_battery_days && !known.battery_days) {
    fail(
        "min_battery_days needs the sample rate, and the running and sleeping power of {}; give those in your boards "
        "file",
        board.title());
  }
}

}  // namespace smidge::search
