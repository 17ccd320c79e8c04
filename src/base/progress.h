#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>

namespace smidge {

// Progress on standard error: a bar on a terminal, and elsewhere a line every few seconds. Safe to share among threads.
// Of several at once, only the first is shown.
class Progress {
 public:
  Progress(std::string task, size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Counts more parts as done. The note follows the bar.
  void advance(const std::string& note = "", size_t parts = 1);

 private:
  std::string task_;
  size_t total_;
  size_t done_ = 0;
  bool on_terminal_;
  bool is_first_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
};

}  // namespace smidge
