// Bytes a second on one thread, for the recordings that SMIDGE_RECORDINGS lists, separated by spaces.
// reading_peer.py writes some, and times the same files in pandas.
#include <benchmark/benchmark.h>

#include "data/recording.h"
#include "listed_files.h"

namespace smidge {
namespace {

void reading(benchmark::State& state, const Path& file) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_recording(file).length());
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(std::filesystem::file_size(file)));
}

[[maybe_unused]] const bool kRegistered =
    register_listed_files("reading", "SMIDGE_RECORDINGS", reading, benchmark::kMillisecond);

}  // namespace
}  // namespace smidge
