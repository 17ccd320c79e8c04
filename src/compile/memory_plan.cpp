#include "compile/memory_plan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "base/bytes.h"
#include "base/random.h"

namespace smidge {
namespace {

// Buffers are placed by their depth below the top of the block, because outputs that overlap their inputs drift
// downwards. Two buffers clash if depth - other's depth lies strictly between `above` and `below`.
struct Clash {
  size_t other;
  int64_t above;
  int64_t below;
};

// The indices of the buffers, from the lowest `key` up.
template <class Key>
std::vector<size_t> sorted_by(const std::vector<Buffer>& buffers, Key key) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t i) { return std::invoke(key, buffers[i]); });
  return order;
}

// Calls start(index) and end(index) for each buffer, in the order of time.
void follow_lifetimes(const std::vector<Buffer>& buffers, const std::function<void(size_t)>& start,
                      const std::function<void(size_t)>& end) {
  const std::vector<size_t> by_end = sorted_by(buffers, &Buffer::last);
  auto ending = by_end.begin();
  for (const size_t index : sorted_by(buffers, &Buffer::first)) {
    while (buffers[*ending].last < buffers[index].first) end(*ending++);
    start(index);
  }
}

// Places buffers as a heap would, each in the smallest hole that holds it.
MemoryPlan allocate_in_turn(const std::vector<Buffer>& buffers, int64_t alignment) {
  constexpr int64_t kEndless = INT64_MAX / 2;
  std::map<int64_t, int64_t> holes;               // sizes by offset
  std::set<std::pair<int64_t, int64_t>> by_size;  // the same, as size and offset
  const auto open = [&](int64_t offset, int64_t bytes) {
    if (bytes == 0) return;
    holes[offset] = bytes;
    by_size.emplace(bytes, offset);
  };
  const auto close = [&](int64_t offset) {
    const int64_t bytes = holes.extract(offset).mapped();
    by_size.erase({bytes, offset});
    return bytes;
  };
  open(0, kEndless);
  MemoryPlan plan{std::vector<int64_t>(buffers.size())};
  const auto allocate = [&](size_t index) {
    const int64_t bytes = round_up(buffers[index].bytes, alignment);
    const int64_t offset = plan.offsets[index] = by_size.lower_bound({bytes, 0})->second;
    open(offset + bytes, close(offset) - bytes);
    plan.bytes = std::max(plan.bytes, offset + bytes);
  };
  const auto release = [&](size_t index) {
    int64_t begin = plan.offsets[index];
    int64_t end = begin + round_up(buffers[index].bytes, alignment);
    if (begin == end) return;
    if (holes.contains(end)) end += close(end);
    const auto below = std::make_reverse_iterator(holes.lower_bound(begin));
    if (below != holes.rend() && below->first + below->second == begin) begin -= close(below->first);
    open(begin, end - begin);
  };
  follow_lifetimes(buffers, allocate, release);
  return plan;
}

// How many pairs of buffers are needed at the same time.
int64_t count_meetings(const std::vector<Buffer>& buffers) {
  int64_t live = 0;
  int64_t pairs = 0;
  follow_lifetimes(
      buffers, [&](size_t) { pairs += live++; }, [&](size_t) { --live; });
  return pairs;
}

class Packer {
 public:
  Packer(const std::vector<Buffer>& buffers, int64_t alignment) : clashes_(buffers.size()) {
    for (const Buffer& buffer : buffers) sizes_.push_back(round_up(buffer.bytes, alignment));
    std::vector<size_t> live;
    for (const size_t index : sorted_by(buffers, &Buffer::first)) {
      const Buffer& buffer = buffers[index];
      std::erase_if(live, [&](size_t other) { return buffers[other].last < buffer.first; });
      for (const size_t other : live) {
        const auto overlap = std::ranges::find(buffer.overlaps, static_cast<int>(other), &Buffer::Overlap::buffer);
        const int64_t level = sizes_[other] - sizes_[index];  // where the two start together
        if (overlap == buffer.overlaps.end()) {
          bar(index, other, -sizes_[index], sizes_[other]);
        } else {
          const int64_t lead = std::max<int64_t>(overlap->lead, 0);
          bar(index, other, -sizes_[index], std::min(level + round_up(lead, alignment), sizes_[other]));
          if (overlap->lead == kSamePlace) bar(index, other, level, sizes_[other]);
        }
      }
      live.push_back(index);
    }
  }

  // Puts each buffer in turn as near to the top as it can go.
  [[nodiscard]] MemoryPlan pack(const std::vector<size_t>& order) const {
    std::vector<int64_t> depths(sizes_.size(), -1);
    MemoryPlan plan;
    std::vector<std::pair<int64_t, int64_t>> barred;
    for (const size_t index : order) {
      barred.clear();
      for (const Clash& clash : clashes_[index]) {
        if (depths[clash.other] >= 0)
          barred.emplace_back(depths[clash.other] + clash.above, depths[clash.other] + clash.below);
      }
      std::ranges::sort(barred);
      int64_t depth = 0;
      for (const auto& [from, to] : barred) {
        if (from < depth) depth = std::max(depth, to);
      }
      depths[index] = depth;
      plan.bytes = std::max(plan.bytes, depth + sizes_[index]);
    }
    for (size_t i = 0; i < sizes_.size(); ++i) plan.offsets.push_back(plan.bytes - depths[i] - sizes_[i]);
    return plan;
  }

  [[nodiscard]] size_t work() const { return clash_count_ + sizes_.size() + 1; }

 private:
  void bar(size_t index, size_t other, int64_t above, int64_t below) {
    clashes_[index].push_back({other, above, below});
    clashes_[other].push_back({index, -below, -above});
    clash_count_ += 2;
  }

  std::vector<int64_t> sizes_;
  std::vector<std::vector<Clash>> clashes_;
  size_t clash_count_ = 0;
};

}  // namespace

// The result depends on the order of placing. This starts from the order of use and from largest first, and improves
// each by moving one buffer at a time, within a fixed amount of work.
MemoryPlan plan_memory(const std::vector<Buffer>& buffers, int64_t alignment) {
  if (buffers.empty()) return {};
  // The packer's time and memory go with the pairs, which in a very wide graph are the square of its width.
  constexpr int64_t kMostMeetings = 500'000;
  if (count_meetings(buffers) > kMostMeetings) return allocate_in_turn(buffers, alignment);
  const Packer packer(buffers, alignment);
  std::vector<size_t> by_use(buffers.size());
  std::iota(by_use.begin(), by_use.end(), size_t{0});
  const std::vector<size_t> by_size = sorted_by(buffers, [](const Buffer& buffer) { return -buffer.bytes; });
  MemoryPlan best = packer.pack(by_use);
  Random random(1);
  const size_t attempts = std::min(2'000'000 / packer.work(), 20 * buffers.size() * buffers.size());
  for (std::vector<size_t> order : {by_use, by_size}) {
    MemoryPlan current = packer.pack(order);
    for (size_t attempt = 0; attempt < attempts; ++attempt) {
      std::vector<size_t> changed = order;
      const auto from = changed.begin() + static_cast<ptrdiff_t>(random.below(order.size()));
      const size_t moved = *from;
      changed.erase(from);
      changed.insert(changed.begin() + static_cast<ptrdiff_t>(random.below(order.size())), moved);
      if (MemoryPlan plan = packer.pack(changed); plan.bytes <= current.bytes) {
        current = std::move(plan);
        order = std::move(changed);
      }
    }
    if (current.bytes < best.bytes) best = std::move(current);
  }
  return best;
}

}  // namespace smidge
