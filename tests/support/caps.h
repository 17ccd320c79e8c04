#pragma once

#include "support/testing.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SMIDGE_HAS_SHADOW_MEMORY
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SMIDGE_HAS_SHADOW_MEMORY
#endif

namespace smidge {

#ifdef SMIDGE_HAS_SHADOW_MEMORY
constexpr bool kHasShadowMemory = true;
#else
constexpr bool kHasShadowMemory = false;
#endif

// Runs the real program within 1.5 GB, which leaves room for many threads' stacks, and some seconds of CPU. A
// sanitizer's shadow memory fits under no such cap, so there it runs without one.
inline Process::Result run_under_caps(const std::vector<std::string>& arguments, int seconds = 10) {
  std::vector<std::string> command = smidge_command(arguments);
  if (!kHasShadowMemory)
    command.insert(command.begin(), {"prlimit", "--data=1500000000", "--cpu=" + std::to_string(seconds)});
  return run_program(command);
}

inline std::string refusal_under_caps(const std::vector<std::string>& arguments) {
  const Process::Result result = run_under_caps(arguments, 5);
  EXPECT_EQ(result.status, 1) << result.output;  // the cap on time ends it by a signal
  return result.output;
}

}  // namespace smidge
