#pragma once

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "base/files.h"
#include "base/text.h"

namespace smidge {

// Registers NAME/STEM for each file that an environment variable lists. It returns a value so that it can run before
// main.
inline bool register_listed_files(const std::string& name, const char* variable,
                                  void (*measure)(benchmark::State&, const Path&), benchmark::TimeUnit unit) {
  const char* files = std::getenv(variable);
  for (const Path file : split(files != nullptr ? files : "", " \n"))
    benchmark::RegisterBenchmark((name + "/" + file.stem().string()).c_str(), measure, file)->Unit(unit);
  return true;
}

}  // namespace smidge
