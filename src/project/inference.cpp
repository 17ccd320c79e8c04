#include "project/inference.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "data/anomalies.h"
#include "data/archive.h"
#include "data/label_sets.h"
#include "data/names.h"
#include "data/npy.h"
#include "data/wave_logs.h"
#include "graph/executor.h"
#include "graph/host_kernels.h"
#include "graph/sliding.h"
#include "import/import.h"
#include "project/data_settings.h"
#include "project/fundamental_labels.h"
#include "project/mistakes.h"

namespace smidge {
namespace {

Model parse_by_ending(const Path& path, std::string_view bytes) {
  const std::string ending = ending_of(path);
  if (ending == ".smidge") return parse_model(bytes);
  if (ending == ".tflite") return {import_tflite(bytes)};
  if (ending != ".onnx") fail("a model is a .smidge, .tflite or .onnx file; export it as one of those");
  std::map<std::string, std::string> beside;
  return {import_onnx(bytes, [&](const std::string& name) -> std::string_view {
    // A model from elsewhere must not be able to copy just any file into firmware.
    if (Path(name).has_parent_path()) fail("its values must be in a file beside the model, not in {}", name);
    if (!beside.contains(name)) beside[name] = read_file(path.parent_path() / name, kLargestModelFile);
    return beside[name];
  })};
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Bytes read_input(const Tensor& input, const Path& file, bool& was_real) {
  const Array array = read_npy(file);
  if (array.data.empty() || !holds_cases_of(input, array.shape)) {
    fail("{} has the shape {}, and the model takes cases of {} along the first axis", file.string(),
         to_string(array.shape), to_string(input.shape));
  }
  if (array.type == input.type && !is_float(input.type)) return array.data;
  if (!is_float(input.type) && !is_float(array.type)) {
    fail("{} holds {} values, and the model takes {}; save that type, or real values as floats", file.string(),
         name_of(array.type), name_of(input.type));
  }
  was_real |= !is_float(input.type);
  const std::vector<double> values = to_doubles(array.type, array.data);
  const auto bad =
      std::ranges::find_if(values, [](double value) { return !(std::abs(value) <= highest_of(Type::kFloat32)); });
  if (bad != values.end())
    fail("{} holds {} in case {}", file.string(), *bad, (bad - values.begin()) / input.count() + 1);
  Bytes stored(values.size() * size_of(input.type));
  input.encode(std::vector<float>(values.begin(), values.end()), stored);
  return stored;
}

// Rows that the windows of a segment share are computed once.
std::vector<float> predict_by_sliding(const Graph& graph, const SlidingGraph& sliding,
                                      std::span<const Example> windows) {
  std::vector<size_t> firsts;
  for (size_t i = 0; i <= windows.size(); ++i) {
    if (i == 0 || i == windows.size() || windows[i].segment != windows[i - 1].segment) firsts.push_back(i);
  }
  std::vector<float> outputs(windows.size() * graph.output().count());
  take_in_turn(firsts.size() - 1, [&](size_t i) {
    const std::span real(windows[firsts[i]].samples, windows[firsts[i + 1] - 1].samples + graph.input().count());
    Bytes samples(real.size() * size_of(graph.input().type));
    encode_on_host(graph.input(), real, samples);
    SlidingGraph::Position position;
    std::ranges::copy(graph.output().decode(sliding.advance(position, samples)),
                      &outputs[firsts[i] * graph.output().count()]);
  });
  return outputs;
}

// The windows are in the order of their recordings.
std::vector<float> predict_by_batches(const Model& model, Runner& runner, const Dataset& dataset,
                                      std::span<const Example> windows) {
  const std::unique_ptr<SlidingGraph> sliding = runner.sliding(signal_of(model).hop);
  const bool slides = !runner.is_on_device() && signal_of(model).hop < model.window();
  std::vector<float> outputs;
  auto next = windows.begin();
  for_each_batch(dataset, [&](size_t first, std::span<const Recording> batch) {
    std::vector<Example> held;
    for (; next != windows.end() && next->segment->recording < first + batch.size(); ++next) {
      const Recording& recording = batch[next->segment->recording - first];
      held.push_back({&recording.samples[next->position * recording.channels], next->segment});
    }
    std::ranges::copy(slides ? predict_by_sliding(model.graph, *sliding, held) : runner.predict(held),
                      std::back_inserter(outputs));
  });
  return outputs;
}

}  // namespace

bool is_model_file(const Path& path) {
  const std::string ending = ending_of(path);
  return ending == ".smidge" || ending == ".tflite" || ending == ".onnx";
}

Model load_model(const Path& path) {
  const std::string bytes = read_file(path, kLargestModelFile);
  return within(path.string(), [&] {
    Model model = parse_by_ending(path, bytes);
    for (const Node& node : model.graph.nodes)
      lower(model.graph, node);  // so that a bad layer fails with the file's name
    return model;
  });
}

Runner::Runner(const Model& model, const std::optional<Target>& emulated) : graph_(simplify(model.graph)) {
  if (!emulated) return;
  image_ = std::make_unique<Image>(model, compile(model, {*emulated}));
  device_ = std::make_unique<Device>(image_->elf(), Board{.core = emulated->board.core});
}

Runner::Runner(const Model& model, const SerialPlace& board)
    : graph_(simplify(model.graph)), device_(std::make_unique<Device>(board, model)) {}

Bytes Runner::run(std::span<const std::byte> cases) {
  if (!device_) return run_cases(graph_, cases);
  const size_t size = bytes_of(graph_, graph_.inputs);
  Progress progress(image_ ? "Emulating" : "Running", cases.size() / size);
  Bytes results;
  for (; !cases.empty(); cases = cases.subspan(size), progress.advance()) {
    const Bytes outputs = device_->run(cases.first(size)).outputs;
    results.insert(results.end(), outputs.begin(), outputs.end());
  }
  return results;
}

std::vector<float> Runner::predict(std::span<const Example> windows) {
  if (!device_) return smidge::predict(graph_, windows);
  return graph_.output().decode(run(encode_windows(graph_.input(), windows)));
}

std::unique_ptr<SlidingGraph> Runner::sliding(int hop) {
  if (!device_) return std::make_unique<SlidingGraph>(graph_, hop);
  return std::make_unique<SlidingGraph>(graph_.input(), hop,
                                        [this](std::span<const std::byte> cases) { return run(cases); });
}

const Signal& signal_of(const Model& model) {
  if (!model.signal)
    fail("this model was not built from recordings, so it has no window or labels; run it on cases in a .npy file");
  return *model.signal;
}

ReadSettings reading_for(const Signal& signal, const Path& data) {
  ReadSettings reading = reading_of(signal);
  if ((reading.files.empty() && reading.names.empty()) || !std::filesystem::exists(data)) return reading;
  const Path folder = std::filesystem::is_directory(data) ? data : std::filesystem::absolute(data).parent_path();
  if (list_files(folder, reading).recordings.empty()) reading.files.clear();
  const auto is_named = [&](const Path& file) { return match_name(file, reading.names).has_value(); };
  if (std::ranges::none_of(list_files(folder, reading).recordings, is_named)) reading.names.clear();
  return reading;
}

Scores evaluate(const Model& model, Runner& runner, const Path& path, std::vector<std::string>& notes) {
  const Signal& signal = signal_of(model);
  ReadSettings reading = reading_for(signal, path);
  if (reading.point_length.empty()) reading.point_length = std::to_string(model.window());
  reading.leaves_sound_on_disk = signal.band_edges.empty();
  const bool detects = signal.task == Task::kAnomaly;
  const bool has_sectors = signal.task == Task::kClassification && reading.resolution > 0;
  const Task read_as = has_sectors ? Task::kAngle : signal.task;
  Dataset dataset = signal.band_edges.empty()
                        ? load_dataset(path, detects ? Task::kClassification : read_as, reading, !detects)
                        : load_by_fundamental(path, reading, model);
  if (has_sectors) divide_into_sectors(dataset, reading.resolution);
  if (detects) mark_anomalies(dataset, reading.normal);
  notes = dataset.notes;
  for (Recording& recording : dataset.recordings) {
    match_channels(recording, model.graph.input().channels(), signal.channels, "the model");
  }
  within(path.string(), [&] { take_labels_of_model(dataset, signal.labels, model.window()); });
  if (std::ranges::count(dataset.segments, Side::kTest, &Segment::side) > 0 &&
      std::erase_if(dataset.segments, [](const Segment& segment) { return segment.side != Side::kTest; }) > 0) {
    notes.emplace_back("the data marks a test split, so only that was scored");
  }
  const auto too_short = std::ranges::count_if(
      dataset.segments, [&](const Segment& one) { return one.length() < static_cast<size_t>(model.window()); });
  if (too_short > 0)
    notes.push_back(fmt::format("{} recordings are shorter than a window, and were left out", too_short));
  std::ranges::stable_sort(dataset.segments, {}, &Segment::recording);
  const std::vector<Example> windows = cut_windows(dataset, dataset.segments, {model.window(), signal.hop});
  if (windows.empty())
    fail("the model's window of {} samples is longer than every recording in {}", model.window(), path.string());
  const std::vector<float> outputs = predict_by_batches(model, runner, dataset, windows);
  Scores scores = score(signal.task, outputs, windows, none_among(signal.labels));
  find_mistakes(dataset, windows, model.window(), outputs, signal.labels, path, scores);
  return scores;
}

std::vector<Path> expand_folders(const std::vector<Path>& paths, const Signal* signal) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    std::vector<Path> found = {path};
    if (std::filesystem::is_directory(path)) {
      const ReadSettings reading = signal != nullptr ? reading_for(*signal, path) : ReadSettings();
      const bool measures_waves = signal != nullptr && !signal->band_edges.empty();
      found = measures_waves ? logs_below(path, for_wave_logs(path, reading)) : list_files(path, reading).recordings;
    }
    if ((found.empty() || ending_of(path) == ".zip") && !archives_at(path, {}).empty())
      fail("{} is or holds a zip file, which only build, eval and inspect open; unpack it", path.string());
    if (found.empty()) fail("{} holds no recordings", path.string());
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

bool holds_cases_of(const Tensor& input, const Shape& shape) {
  const Shape each = without_ones({shape.begin() + (shape.empty() ? 0 : 1), shape.end()});
  return without_ones(shape) == without_ones(input.shape) || each == without_ones(input.shape) ||
         each == Shape{input.count()};
}

CaseFiles read_cases(const Graph& graph, const std::vector<Path>& files) {
  if (files.size() != graph.inputs.size())
    fail("the model has {} inputs, so it needs as many .npy files", graph.inputs.size());
  const size_t case_bytes = bytes_of(graph, graph.inputs);
  Bytes cases;
  bool were_real = false;
  size_t offset = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const size_t size = graph.tensors[graph.inputs[i]].bytes();
    const Bytes data = read_input(graph.tensors[graph.inputs[i]], files[i], were_real);
    const size_t count = data.size() / size;
    if (i > 0 && count != cases.size() / case_bytes)
      fail("{} holds {} cases, and {} holds {}", files[i].string(), count, files[0].string(),
           cases.size() / case_bytes);
    cases.resize(count * case_bytes);
    for (size_t k = 0; k < count; ++k) std::copy_n(&data[k * size], size, &cases[k * case_bytes + offset]);
    offset += size;
  }
  return {std::move(cases), were_real};
}

Array output_array(const Graph& graph, std::span<const std::byte> results, size_t output) {
  const Tensor& tensor = graph.tensors[graph.outputs[output]];
  const size_t result_bytes = bytes_of(graph, graph.outputs);
  const size_t offset =
      bytes_of(graph, {graph.outputs.begin(), graph.outputs.begin() + static_cast<ptrdiff_t>(output)});
  Array array{tensor.type, tensor.shape};

  array.shape.insert(array.shape.begin(), static_cast<int>(results.size() / result_bytes));
  for (size_t at = offset; at < results.size(); at += result_bytes) {
    const std::span<const std::byte> own = results.subspan(at, tensor.bytes());
    array.data.insert(array.data.end(), own.begin(), own.end());
  }
  return array;
}

}  // namespace smidge
