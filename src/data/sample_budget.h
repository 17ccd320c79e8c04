// Keeps the recordings that a command holds within half of the free memory. The other half is for what it makes of
// them.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "data/source.h"

namespace smidge {

// Threads may share one.
class SampleBudget {
 public:
  // `value_bytes` is the memory that each value of the recordings comes to take.
  explicit SampleBudget(int64_t value_bytes = sizeof(float)) : value_bytes_(value_bytes) {}

  // Fails before any samples are read, if the lengths that the files state or suggest are too much.
  void foresee(const std::vector<Path>& paths, const ReadSettings& settings);

  // All of a source. Fails as soon as it is too much.
  Recording read(SampleSource& source);

  void give_back(Recording& recording);

  // Fails if a read has failed for want of memory.
  void check();

 private:
  [[nodiscard]] int64_t limit();
  [[noreturn]] void refuse(const std::string& amount);

  int64_t value_bytes_;
  std::atomic<int64_t> held_ = 0;  // in bytes, as is the limit
  std::once_flag measured_;
  int64_t limit_ = 0;
};

}  // namespace smidge
