#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace smidge {

// Progress on standard error: a bar on a terminal, and elsewhere a line every few seconds. Safe to share among threads.
// Of several at once, only the first is shown.
class Progress {
 public:
  Progress(std::string task, size_t total, std::string unit = "");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Named numbers, which follow the bar.
  using Figures = std::vector<std::pair<const char*, double>>;
  void advance(size_t parts = 1, const Figures& figures = {});

  // From then on the listener hears of every step, and nothing is shown. Call it before any thread starts.
  using Listener = std::function<void(const std::string& task, size_t done, size_t total, const Figures& figures)>;
  static void send_to(Listener listener);

 private:
  std::string task_;
  size_t total_;
  std::string unit_;
  size_t done_ = 0;
  bool on_terminal_;
  bool is_first_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
};

}  // namespace smidge
