// Time for a front end on one thread, from float samples to float features. bench/features_peer.py times librosa.
#include <benchmark/benchmark.h>

#include "base/random.h"
#include "features/front_end.h"
#include "graph/executor.h"

namespace smidge {
namespace {

void features(benchmark::State& state, const char* description, int rate) {
  const int count = 5 * rate;
  const Graph graph = make_front_end({description}, {Type::kInt16, {count, 1}, {0x1p-15F}}, rate);
  Random random(1);
  std::vector<float> samples(count);
  for (float& sample : samples) sample = static_cast<float>(0.1 * random.normal());
  Executor executor(graph);
  while (state.KeepRunning()) benchmark::DoNotOptimize(executor.run_real(samples));
}

BENCHMARK_CAPTURE(features, logmel_128_at_44k, "logmel 128 frame=2048 hop=512", 44'100)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(features, logmel_40_at_16k, "logmel 40 frame=512 hop=256", 16'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace smidge
