// Training samples a second, on one thread. training_peers.py times the same networks in Keras and PyTorch.
#include <benchmark/benchmark.h>

#include "base/random.h"
#include "train/architecture.h"
#include "train/trainer.h"

namespace smidge {
namespace {

void training(benchmark::State& state, int window, int channels, int classes, int epochs,
              const std::vector<std::string>& layers) {
  constexpr size_t kExamples = 2048;
  Random random(1);
  Dataset dataset{.recordings = {{.channels = channels}}, .labels = std::vector<std::string>(classes)};
  dataset.recordings[0].samples.resize(kExamples * window * channels);
  for (float& sample : dataset.recordings[0].samples) sample = static_cast<float>(random.normal());
  for (size_t i = 0; i < kExamples; ++i)
    dataset.segments.push_back({0, i * window, (i + 1) * window, static_cast<int>(random.below(classes))});
  const Graph graph = make_network(layers, window, summarize_channels(dataset, dataset.segments), classes, 1);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(train(graph, dataset, dataset.segments, {}, {window, window}, {.epochs = epochs}));
  }
  state.SetItemsProcessed(state.iterations() * epochs * static_cast<int64_t>(kExamples));
}

BENCHMARK_CAPTURE(training, dense_small, 32, 1, 7, 100, {"dense 5 relu", "dense 5 relu"});
BENCHMARK_CAPTURE(training, dense_medium, 32, 1, 7, 50, {"dense 64 relu", "dense 32 relu"});
BENCHMARK_CAPTURE(training, dense_large, 128, 3, 6, 20, {"dense 128 relu", "dense 64 relu"});
BENCHMARK_CAPTURE(training, cnn_1d, 128, 6, 6, 10,
                  {"conv 24 5 stride=2 batchnorm relu", "conv 32 5 stride=2 batchnorm relu",
                   "conv 32 5 stride=2 batchnorm relu", "mean"});
BENCHMARK_CAPTURE(training, cnn_2d, 40, 100, 5, 2,
                  {"conv 8 3x3 relu", "maxpool 2x2", "conv 16 3x3 relu", "maxpool 2x2", "conv 32 3x3 relu",
                   "maxpool 2x2", "dense 32 relu"});
BENCHMARK_CAPTURE(training, gru, 50, 3, 3, 10, {"batchnorm", "gru 16", "dropout 0.2"});
BENCHMARK_CAPTURE(training, lstm_stacked, 50, 3, 3, 5, {"batchnorm", "lstm 32", "lstm 16", "dropout 0.2"});
BENCHMARK_CAPTURE(training, gru_wide, 200, 6, 3, 1, {"batchnorm", "gru 64", "dropout 0.2"});

}  // namespace
}  // namespace smidge
