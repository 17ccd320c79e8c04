#include "base/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

namespace smidge {
namespace {

std::atomic<int> under_way = 0;
Progress::Listener progress_listener;

}  // namespace

Progress::Progress(std::string task, size_t total, std::string unit)
    : task_(std::move(task)),
      total_(std::max<size_t>(total, 1)),
      unit_(std::move(unit)),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      is_first_(under_way++ == 0) {}

Progress::~Progress() {
  --under_way;
  if (on_terminal_ && shown_) std::fputs("\r\033[K", stderr);
}

void Progress::send_to(Listener listener) { progress_listener = std::move(listener); }

void Progress::advance(size_t parts, const Figures& figures) {
  using namespace std::chrono_literals;
  if (!is_first_) return;
  const std::lock_guard lock(mutex_);
  done_ = std::min(done_ + parts, total_);
  if (progress_listener) return progress_listener(task_, done_, total_, figures);
  const auto now = std::chrono::steady_clock::now();
  if (now - last_shown_ < (on_terminal_ ? 100ms : 5000ms)) return;
  last_shown_ = now;
  shown_ = true;
  std::string note = unit_;
  for (const auto& [name, value] : figures) note += fmt::format("{}{} {:.3f}", note.empty() ? "" : ", ", name, value);
  if (on_terminal_) {
    constexpr size_t kWidth = 20;
    const std::string bar(done_ * kWidth / total_, '#');
    fmt::print(stderr, "\r{} [{:.<{}}] {}/{} {}\033[K", task_, bar, kWidth, done_, total_, note);
  } else {
    fmt::print(stderr, "{} {}/{} {}\n", task_, done_, total_, note);
  }
}

}  // namespace smidge
