#include "base/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "base/files.h"

namespace smidge {
namespace {

// The number after the word `key` in a file of the kernel's, or without a key the number that is its content.
std::optional<int64_t> kernel_figure(const Path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) continue;
  int64_t figure = 0;
  return file >> figure ? std::optional(figure) : std::nullopt;
}

// A group's use counts cached files, which the kernel gives back, so only its anonymous memory is taken off.
int64_t free_in_control_groups() {
  int64_t least = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::/");
    if (!is_unified && line.find(":memory:/") == std::string::npos) continue;
    const Path root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (Path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      if (const auto limit = kernel_figure(root / group / (is_unified ? "memory.max" : "memory.limit_in_bytes"))) {
        const auto used = kernel_figure(root / group / "memory.stat", is_unified ? "anon" : "total_rss");
        least = std::min(least, *limit - used.value_or(0));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

int64_t free_memory() {
  int64_t least = free_in_control_groups();
  if (const auto kilobytes = kernel_figure("/proc/meminfo", "MemAvailable:"))
    least = std::min(least, *kilobytes * 1024);
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) continue;
    const int64_t used = kernel_figure("/proc/self/status", key).value_or(0) * 1024;
    least = std::min(least, static_cast<int64_t>(limit.rlim_cur) - used);
  }
  return std::max<int64_t>(least, 0);
}

}  // namespace smidge
