#pragma once

#include <chrono>

namespace smidge {

// For lengths of time. It starts anywhere, and is never set back.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace smidge
