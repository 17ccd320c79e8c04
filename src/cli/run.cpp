#include "cli/run.h"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "data/npy.h"
#include "data/source.h"

namespace smidge::cli {
namespace {

bool is_npy(const Path& path) { return ending_of(path) == ".npy"; }

// For a model of recordings, a .npy file of [samples, channels] is a recording.
bool holds_cases(const Model& model, const RunOptions& options) {
  if (!std::ranges::all_of(options.inputs, is_npy)) return false;
  if (!model.signal) return true;
  if (options.inputs.size() > 1) return false;
  const Shape shape = npy_shape(options.inputs[0]);
  const Tensor& input = model.graph.input();
  return shape.size() > 2 || (shape.size() == 2 && shape[1] != input.channels() && holds_cases_of(input, shape));
}

void deliver(const RunOptions& options, const std::string& content, const std::string& what, Output& output) {
  if (options.file.empty()) {
    output.text = content;
    return;
  }
  write_file(options.file, content);
  output.text.clear();
  announce(options.file, what, output);
}

// Real inputs get real results.
void deliver_results(const Graph& graph, const Bytes& results, bool as_real, const RunOptions& options,
                     Output& output) {
  std::vector<Array> arrays;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    Array& array = arrays.emplace_back(output_array(graph, results, i));
    const Tensor& tensor = graph.tensors[graph.outputs[i]];
    if (as_real && !tensor.scales.empty()) array = {Type::kFloat32, array.shape, to_bytes(tensor.decode(array.data))};
  }
  const int cases = arrays[0].shape[0];
  output.json["cases"] = cases;
  if (is_npy(options.file)) {
    deliver(options, serialize_npy(arrays[0]), fmt::format("{} results", cases), output);
    for (size_t i = 1; i < arrays.size(); ++i) {
      const Path file = Path(options.file).replace_filename(port_name(options.file.stem(), i) + ".npy");
      write_file(file, serialize_npy(arrays[i]));
      output.text += fmt::format("Wrote output {} to {}\n", i, file.string());
      output.json["files"].push_back(file.string());
    }
    return;
  }
  std::vector<std::vector<double>> rows(cases);
  for (const Array& array : arrays) {
    const std::vector<double> values = to_doubles(array.type, array.data);
    for (size_t i = 0; i < values.size(); ++i) rows[i / (values.size() / cases)].push_back(values[i]);
  }
  std::string text;
  for (const std::vector<double>& row : rows) text += fmt::format("{:.9g}\n", fmt::join(row, ","));
  if (options.file.empty()) output.json["outputs"] = rows;
  deliver(options, text, fmt::format("{} results", cases), output);
}

class RawSink : public WindowSink {
 public:
  explicit RawSink(Spool& values) : values_(values) {}
  void add(const ScannedWindows& windows) override { values_.append(as_text(windows.results)); }

 private:
  Spool& values_;
};

void save_raw_outputs(const Model& model, Runner& runner, const Path& recording, const Path& file, Output& output) {
  const Tensor& result = model.graph.output();
  Spool values;
  scan_recordings(model, runner, {recording}, [&](size_t /*index*/) { return std::make_unique<RawSink>(values); });
  Shape shape = result.shape;
  shape.insert(shape.begin(), static_cast<int>(values.size() / result.bytes()));
  write_file(file, [&](const Writer& write) {
    write(serialize_npy({result.type, shape}));
    values.copy_to(write);
  });
  output.json["cases"] = shape[0];
  announce(file, fmt::format("{} results", shape[0]), output);
}

bool asks_for_detections(const RunOptions& options) {
  return options.detections || options.format.value_or(ListFormat::kCsv) != ListFormat::kCsv ||
         !options.clips.empty() || !options.classes.empty() || options.least_confidence || options.gap;
}

void run_recordings(const Model& model, Runner& runner, const RunOptions& options, Output& output) {
  const std::vector<Path> files = recordings_for(model, options.inputs);
  check_not_among(options.file, files);
  if (is_npy(options.file)) {
    if (files.size() > 1) throw UsageError("a .npy output holds the results of one recording; for several, write CSV");
    return save_raw_outputs(model, runner, files[0], options.file, output);
  }
  const bool is_sound = takes_sound(model) && std::ranges::any_of(files, has_audio_ending);
  const bool merges = asks_for_detections(options) || (is_sound && !is_quantity(signal_of(model).task));
  (merges && !options.windows ? list_detections : list_decisions)(model, runner, files, options, output);
}

void declare_detection_options(Command& command, RunOptions& options) {
  command.optional("--format", "FORMAT",
                   "csv, raven or audacity. With the last two, -o may be a folder for a file for each recording",
                   [&options](const std::string& name) {
                     options.format = static_cast<ListFormat>(choose(name, {"csv", "raven", "audacity"}, "format"));
                   });
  command.flag("--windows", "A row for each window: the default, unless the model is of sound", options.windows);
  command.flag("--detections", "Merge windows of one class into detections: the default for sound", options.detections);
  command.repeated("--class", "CLASS", "Detect only this class. By default all but none, background, noise and silence",
                   [&options](const std::string& name) { options.classes.push_back(name); });
  command.optional("--min-confidence", "SHARE", "Pass over windows that are less sure than this, such as 0.8",
                   [&options](const std::string& text) { options.least_confidence = parse_share(text); });
  command.optional(
      "--merge-gap", "LENGTH", "Also merge detections of a class that are this near, such as 5s",
      [&options](const std::string& text) { options.gap = parse_number(text) == 0 ? 0 : parse_seconds(text); });
  command.optional("--clips", "DIR", "Save each detection as a short WAV file in DIR/CLASS/, to review and train on",
                   store(options.clips));
}

}  // namespace

void announce(const Path& file, const std::string& what, Output& output) {
  output.text += fmt::format("Wrote {} to {}\n", what, file.string());
  output.json["files"].push_back(file.string());
}

void check_not_among(const Path& file, const std::vector<Path>& recordings) {
  const auto is_output = [&](const Path& recording) {
    std::error_code absent;
    return std::filesystem::equivalent(recording, file, absent);
  };
  if (std::ranges::any_of(recordings, is_output))
    throw UsageError(fmt::format("the output {} is among the recordings; write it elsewhere", file.string()));
}

void report_scan(const std::vector<ScannedFile>& files, Output& output) {
  Texts failures;
  for (const ScannedFile& file : files) {
    for (const std::string& note : file.notes)
      output.json["notes"].push_back(fmt::format("{}: {}", file.path.string(), note));
    if (!file.failure.empty()) fmt::print(stderr, "smidge: {}\n", failures.emplace_back(file.failure));
  }
  if (const auto first = std::ranges::find(files, true, &ScannedFile::exceeds_input); first != files.end()) {
    const auto others = std::ranges::count(files, true, &ScannedFile::exceeds_input) - 1;
    const std::string note = fmt::format(
        "{}{}: many values lie beyond the model's range, and were clipped; are they in the units of its training data?",
        first->path.string(), others > 0 ? fmt::format(" and {} more", others) : "");
    fmt::print(stderr, "Note: {}\n", note);
    output.json["notes"].push_back(note);
  }
  output.json["failures"] = failures;
  output.status = failures.empty() ? 0 : 1;
}

void print_with_list(const std::string& key, const Content& items, Output& output) {
  output.in_pieces = [key, items, &output](const Writer& write) {
    write(fmt::format("{{\"{}\":[", key));
    bool is_first = true;
    items([&](std::string_view piece) { write(piece.substr(std::exchange(is_first, false) ? 1 : 0)); });
    write("]," + json_text(output.json).substr(1) + "\n");
  };
}

Action run_command(Command& command) {
  const auto options = std::make_shared<RunOptions>();
  options->model.declare(command);
  command.repeated("INPUT", "", "Recordings or folders of them; or a .npy file of cases for each of the model's inputs",
                   [options](const std::string& path) { options->inputs.emplace_back(path); });
  command.optional("-o,--output", "FILE",
                   "CSV; or for detections, NAME.selections.txt for Raven and NAME.txt for one recording's Audacity "
                   "labels; or a .npy file for the raw outputs",
                   store(options->file));
  declare_detection_options(command, *options);
  options->place.declare(command);
  return [options](Output& output) {
    options->place.check();
    if (asks_for_detections(*options) && (options->windows || is_npy(options->file)))
      throw UsageError("--windows and a .npy output have a row for each window, so take no options for detections");
    std::error_code absent;
    for (const Path& read : options->inputs) {
      if ((std::filesystem::equivalent(read, options->file, absent) && !std::filesystem::is_directory(read)) ||
          std::filesystem::equivalent(options->model.path, options->file, absent)) {
        throw UsageError(fmt::format("the output {} is also an input; choose another name", options->file.string()));
      }
    }
    if (!options->file.empty() && !std::filesystem::exists(options->file)) check_writable(options->file);
    const Model model = options->model.load(output);
    Runner runner = options->place.runner_for(model);
    if (holds_cases(model, *options)) {
      if (asks_for_detections(*options)) throw UsageError("detections need recordings, not cases in a .npy file");
      const CaseFiles given = read_cases(model.graph, options->inputs);
      return deliver_results(model.graph, runner.run(given.cases), given.were_real, *options, output);
    }
    run_recordings(model, runner, *options, output);
  };
}

}  // namespace smidge::cli
