#include "base/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace smidge {

void in_parallel(size_t count, const std::function<void(size_t, size_t)>& work) {
#ifdef SMIDGE_THREAD_SANITIZER
  // The sanitizer cannot see how the system's TBB, which was built without it, orders its threads.
  const size_t parts = std::min<size_t>(count, 4);
  take_in_turn(parts, [&](size_t part) { work(count * part / parts, count * (part + 1) / parts); });
#else
  tbb::parallel_for(tbb::blocked_range<size_t>(0, count),
                    [&](const tbb::blocked_range<size_t>& range) { work(range.begin(), range.end()); });
#endif
}

// On threads of its own: one of TBB's, while it waits for a loop inside a job, could start another job on top of it.
void take_in_turn(size_t count, const std::function<void(size_t)>& work, size_t most) {
  std::atomic<size_t> next = 0;
  const auto take = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(
      std::min({count, most, static_cast<size_t>(tbb::info::default_concurrency())}));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, take);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace smidge
