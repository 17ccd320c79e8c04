// A libFuzzer target for the parsers of recordings and labels (docs/contributing.md).
#include "fuzz/corpus.h"
#include "support/hostile_data.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  return smidge::seed_corpus(*argc, *argv, smidge::data_seeds());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  smidge::try_data({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
