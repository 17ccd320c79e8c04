#include <memory>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "cli/command.h"
#include "data/npy.h"
#include "features/front_end.h"
#include "graph/executor.h"
#include "project/design.h"

namespace smidge::cli {
namespace {

struct FeaturesOptions {
  Path recording;
  std::vector<std::string> features;
  Path file;
  ReadSettings reading;
  std::optional<Duration> window;
};

// [windows, rows, the values of each output in turn]
std::vector<float> real_features(const Graph& graph, std::span<const Example> windows) {
  const Bytes results = run_cases(graph, encode_windows(graph.input(), windows));
  const int rows = graph.output().shape[0];
  std::vector<float> values;
  for (std::span<const std::byte> rest = results; !rest.empty(); rest = rest.subspan(bytes_of(graph, graph.outputs))) {
    for (int row = 0; row < rows; ++row) {
      size_t start = 0;
      for (const TensorId id : graph.outputs) {
        const Tensor& output = graph.tensors[id];
        const size_t row_bytes = output.bytes() / rows;
        for (const float value : output.decode(to_bytes(rest.subspan(start + row * row_bytes, row_bytes))))
          values.push_back(value);
        start += output.bytes();
      }
    }
  }
  return values;
}

// A batch at a time, since features can be many times the size of their samples. Returns their shape.
Shape save_features(const Graph& graph, std::span<const Example> windows, const Path& file) {
  Shape shape = {static_cast<int>(windows.size()), graph.output().shape[0], 0};
  for (const TensorId id : graph.outputs) shape[2] += graph.tensors[id].count() / shape[1];
  const size_t batch = (1 << 22) / std::max(graph.input().count(), shape[1] * shape[2]) + 1;
  write_file(file, [&](const Writer& write) {
    write(serialize_npy({Type::kFloat32, shape}));
    for (size_t done = 0; done < windows.size(); done += batch)
      write(as_text(to_bytes(real_features(graph, windows.subspan(done, std::min(batch, windows.size() - done))))));
  });
  return shape;
}

void compute(const FeaturesOptions& options, Output& output) {
  const std::string ending = ending_of(options.file);
  if (ending != ".npy" && ending != ".smidge") throw UsageError("the output must be a .npy or a .smidge file");
  Dataset dataset;
  const Recording& recording = dataset.recordings.emplace_back(read_recording(options.recording, options.reading));
  Segments stretches;
  for (const Stretch& stretch : stretches_of(recording)) stretches.push_back({0, stretch.begin, stretch.end});
  const int window = options.window.value_or(Duration{static_cast<double>(recording.length())}).samples(recording.rate);
  const std::vector<Example> windows = cut_windows(dataset, stretches, {window, window});
  if (windows.empty())
    fail("{} has no {} samples without a gap; give a shorter --window", options.recording.string(), window);
  const Graph graph = make_front_end(options.features, input_for(dataset, stretches, window), recording.rate);
  if (ending == ".smidge") {
    check_graph(graph);
    write_file(options.file, serialize_model({graph}));
    output.text = fmt::format("Wrote {}, which takes {} {} samples\n", options.file.string(), window,
                              name_of(graph.input().type));
  } else {
    const Shape shape = save_features(graph, windows, options.file);
    output.json["shape"] = shape;
    output.text = fmt::format("Wrote {}: windows, rows and values are {}\n", options.file.string(), to_string(shape));
  }
  output.json["file"] = options.file.string();
}

}  // namespace

Action features_command(Command& command) {
  const auto options = std::make_shared<FeaturesOptions>();
  command.required("RECORDING", "", "A recording in any format", store(options->recording));
  command.repeated("FEATURE", "", "Filters and features, such as \"highpass 50 Hz\" \"mfcc 13\"",
                   [=](const std::string& text) { options->features.push_back(text); });
  command.required("-o,--output", "FILE",
                   "A .npy file for the values, or a .smidge file for a model that computes them",
                   store(options->file));
  command.optional("--rate", "HZ", "Samples a second",
                   [=](const std::string& text) { options->reading.rate = parse_rate(text); });
  command.optional("--window", "LENGTH", "Cuts the recording into windows: 2s, 250ms, or a number of samples",
                   [=](const std::string& text) { options->window = parse_duration(text); });
  return [options](Output& output) { compute(*options, output); };
}

}  // namespace smidge::cli
