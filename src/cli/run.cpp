#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/progress.h"
#include "cli/command.h"
#include "data/anomalies.h"
#include "data/npy.h"
#include "data/table.h"
#include "nn/reduce.h"
#include "nn/softmax.h"
#include "project/inference.h"
#include "project/scan.h"

namespace smidge::cli {
namespace {

struct RunOptions {
  ModelOptions model;
  std::vector<Path> inputs;
  Path file;
  PlaceOptions place;
};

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

void announce(const Path& file, const std::string& what, Output& output) {
  output.text = fmt::format("Wrote {} to {}\n", what, file.string());
  output.json["files"].push_back(file.string());
}

void deliver(const RunOptions& options, const std::string& content, const std::string& what, Output& output) {
  if (options.file.empty()) {
    output.text = content;
    return;
  }
  write_file(options.file, content);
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

// Decisions as rows of CSV, and of JSON if that is wanted. Times are in seconds, or in samples if there is no rate.
class Decisions {
 public:
  Decisions(const Model& model, bool with_json) : model_(model), signal_(signal_of(model)), with_json_(with_json) {
    const char* answer = signal_.task == Task::kAnomaly ? "label,score" : "label,confidence";
    csv_.append(fmt::format("file,start,end,{}\n", signal_.task == Task::kAngle
                                                       ? "angle"
                                                       : (signal_.task == Task::kRegression ? "value" : answer)));
  }

  // A file that turns out to be bad leaves none.
  Texts add_file(const Path& path, Runner& runner) {
    const std::tuple before(csv_.size(), json_.size(), count_);
    try {
      return scan_recording(model_, path, [&](std::span<const Example> windows, std::span<const double> starts) {
        const std::vector<float> outputs = runner.predict(windows);
        const size_t each = outputs.size() / starts.size();
        for (size_t i = 0; i < starts.size(); ++i) add(path, starts[i], std::span(outputs).subspan(i * each, each));
      });
    } catch (const Error&) {
      csv_.cut_to(std::get<0>(before));
      json_.cut_to(std::get<1>(before));
      count_ = std::get<2>(before);
      throw;
    }
  }

  [[nodiscard]] size_t count() const { return count_; }
  void write_csv(const Writer& write) { csv_.copy_to(write); }

  // `others` has the object's other keys, at least one.
  void write_json(const Json& others, const Writer& write) {
    write("{\"decisions\":[");
    json_.copy_to(write);
    write("]," + json_text(others).substr(1) + "\n");
  }

 private:
  void add(const Path& path, double start, std::span<const float> outputs) {
    const double rate = signal_.rate > 0 ? signal_.rate : 1;
    Json decision = {{"file", path.string()}, {"start", start / rate}, {"end", (start + model_.window()) / rate}};
    if (signal_.task == Task::kRegression) {
      decision["value"] = outputs[0];
    } else if (signal_.task == Task::kAngle) {
      decision["angle"] = wrap_degrees(std::round(degrees_of(outputs[0], outputs[1]) * 100) / 100);
    } else if (signal_.task == Task::kAnomaly) {
      decision["label"] = signal_.labels[outputs[0] > 1 ? kAnomalous : kNormal];
      decision["score"] = std::round(outputs[0] * 1e3) / 1e3;
    } else {
      const auto count = static_cast<int>(outputs.size());
      std::vector<float> shares(count);
      nn::softmax_float(1, count, outputs.data(), 1, shares.data());
      const int best = nn::index_of_largest(outputs.data(), count);
      decision["label"] = signal_.labels[best];
      decision["confidence"] = std::round(shares[best] * 1e3) / 1e3;
    }
    std::string row;
    for (const Json& field : decision) {
      row +=
          (field.is_string() ? csv_text(field.get<std::string>()) : fmt::format("{:.9g}", field.get<double>())) + ",";
    }
    row.back() = '\n';
    csv_.append(row);
    if (with_json_) json_.append((count_ > 0 ? "," : "") + json_text(decision));
    ++count_;
  }

  const Model& model_;
  const Signal& signal_;
  bool with_json_;
  Spool csv_;
  Spool json_;
  size_t count_ = 0;
};

void save_raw_outputs(const Model& model, Runner& runner, const Path& recording, const Path& file, Output& output) {
  const Tensor& result = model.graph.output();
  Spool values;
  scan_recording(model, recording, [&](std::span<const Example> windows, std::span<const double> /*starts*/) {
    values.append(as_text(runner.run(encode_windows(model.graph.input(), windows))));
  });
  Shape shape = result.shape;
  shape.insert(shape.begin(), static_cast<int>(values.size() / result.bytes()));
  write_file(file, [&](const Writer& write) {
    write(serialize_npy({result.type, shape}));
    values.copy_to(write);
  });
  output.json["cases"] = shape[0];
  announce(file, fmt::format("{} results", shape[0]), output);
}

void run_recordings(const Model& model, Runner& runner, const RunOptions& options, Output& output) {
  const std::vector<Path> files = expand_folders(options.inputs, &signal_of(model));
  const auto is_output = [&](const Path& file) {
    std::error_code absent;
    return std::filesystem::equivalent(file, options.file, absent);
  };
  if (std::ranges::any_of(files, is_output)) {
    throw UsageError(fmt::format("the output {} is among the recordings; write it elsewhere", options.file.string()));
  }
  if (is_npy(options.file)) {
    if (files.size() > 1) throw UsageError("a .npy output holds the results of one recording; for several, write CSV");
    return save_raw_outputs(model, runner, files[0], options.file, output);
  }
  const auto decisions = std::make_shared<Decisions>(model, output.as_json);
  Texts failures;
  Progress progress("Running", files.size());
  for (const Path& file : files) {
    try {
      for (const std::string& note : decisions->add_file(file, runner))
        output.json["notes"].push_back(fmt::format("{}: {}", file.string(), note));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
    progress.advance();
  }
  if (failures.size() == files.size()) fail_with_all(failures);
  for (const std::string& failure : failures) fmt::print(stderr, "smidge: {}\n", failure);
  output.json["failures"] = failures;
  output.status = failures.empty() ? 0 : 1;
  const Content csv = [decisions](const Writer& write) { decisions->write_csv(write); };
  if (options.file.empty()) {
    output.in_pieces = csv;
  } else {
    write_file(options.file, csv);
    announce(options.file, fmt::format("{} decisions", decisions->count()), output);
  }
  if (output.as_json)
    output.in_pieces = [decisions, &output](const Writer& write) { decisions->write_json(output.json, write); };
}

}  // namespace

Action run_command(Command& command) {
  const auto options = std::make_shared<RunOptions>();
  options->model.declare(command);
  command.repeated("INPUT", "", "Recordings or folders of them; or a .npy file of cases for each of the model's inputs",
                   [options](const std::string& path) { options->inputs.emplace_back(path); });
  command.optional("-o,--output", "FILE", "A .npy file for the raw outputs, or any other for CSV",
                   store(options->file));
  options->place.declare(command);
  return [options](Output& output) {
    const std::optional<Target> target = options->place.emulated();
    std::error_code absent;
    for (const Path& read : options->inputs) {
      if (std::filesystem::equivalent(read, options->file, absent) ||
          std::filesystem::equivalent(options->model.path, options->file, absent)) {
        throw UsageError(fmt::format("the output {} is also an input; choose another name", options->file.string()));
      }
    }
    if (!options->file.empty() && !std::filesystem::exists(options->file)) check_writable(options->file);
    const Model model = options->model.load(output);
    Runner runner(model, target);
    if (holds_cases(model, *options)) {
      const CaseFiles given = read_cases(model.graph, options->inputs);
      return deliver_results(model.graph, runner.run(given.cases), given.were_real, *options, output);
    }
    run_recordings(model, runner, *options, output);
  };
}

}  // namespace smidge::cli
