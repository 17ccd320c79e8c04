// A libFuzzer target for the parsers of recordings and labels (docs/contributing.md).
#include "base/files.h"
#include "support/hostile_data.h"

// NOLINTBEGIN(readability-identifier-naming)
// Seeds the corpus, which is the first argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
  smidge::FileSet files;
  for (const std::string& seed : smidge::data_seeds()) files.emplace("seed" + std::to_string(files.size()), seed);
  smidge::write_files((*argv)[1], files);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  smidge::try_data({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
