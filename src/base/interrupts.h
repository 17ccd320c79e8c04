#pragma once

#include <array>
#include <atomic>
#include <csignal>

namespace smidge {

// Holds interrupts back while it lives, whichever thread they are sent to, and then delivers any that was not taken.
class InterruptGuard {
 public:
  InterruptGuard() {
    for (size_t i = 0; i < kSignals.size(); ++i) {
      previous_[i] = std::signal(kSignals[i], [](int number) { pending = number; });
    }
  }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], previous_[i]);
    if (const int number = pending.exchange(0)) std::raise(number);
  }

  // Whether one has come. The caller then deals with it.
  static bool take() { return pending.exchange(0) != 0; }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  static inline std::atomic<int> pending = 0;
  std::array<void (*)(int), kSignals.size()> previous_{};
};

}  // namespace smidge
