// Runs a second on one host thread, for the models that SMIDGE_MODELS lists, separated by spaces.
// inference_peer.py times the same files in TensorFlow Lite.
#include "project/inference.h"

#include <benchmark/benchmark.h>

#include "device/profile.h"
#include "graph/executor.h"
#include "listed_files.h"

namespace smidge {
namespace {

void inference(benchmark::State& state, const Path& file) {
  const Graph graph = simplify(load_model(file).graph);
  Executor executor(graph);
  const Bytes input = random_cases(graph, 1);
  Bytes output(bytes_of(graph, graph.outputs));
  while (state.KeepRunning()) executor.run_case(input, output);
}

[[maybe_unused]] const bool kRegistered =
    register_listed_files("inference", "SMIDGE_MODELS", inference, benchmark::kMicrosecond);

}  // namespace
}  // namespace smidge
