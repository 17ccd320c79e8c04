#pragma once

#include "base/files.h"

namespace smidge {

// The corpus is a fuzzer's first argument.
inline int seed_corpus(int argc, char** argv, const std::vector<std::string>& seeds) {
  if (argc < 2 || !std::filesystem::is_directory(argv[1])) return 0;
  FileSet files;
  for (const std::string& seed : seeds) files.emplace("seed" + std::to_string(files.size()), seed);
  write_files(argv[1], files);
  return 0;
}

}  // namespace smidge
