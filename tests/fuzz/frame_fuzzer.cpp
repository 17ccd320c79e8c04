// A libFuzzer target for the fleet's decoders, on the server and on a node (docs/contributing.md).
#include "fuzz/corpus.h"
#include "support/hostile_frames.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  return smidge::seed_corpus(*argc, *argv, smidge::frame_seeds());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  smidge::try_frames({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
