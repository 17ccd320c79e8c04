// The rows of run, one for each window.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/run.h"
#include "data/angles.h"
#include "data/table.h"
#include "device/host_meter.h"
#include "project/season.h"

namespace smidge::cli {
namespace {

// As rows of CSV, and of JSON if that is wanted, with a part for each file.
struct Decisions {
  explicit Decisions(size_t files) : csv(files), json(files), counts(files) {}

  Spool csv;
  Spool json;
  std::vector<size_t> counts;
};

const char* answer_columns(const Model& model) {
  if (plan_meter(model)) return "label,confidence,frequency,amplitude,mean";
  const Task task = signal_of(model).task;
  if (is_quantity(task)) return task == Task::kAngle ? "angle" : "value";
  return task == Task::kAnomaly ? "label,score" : "label,confidence";
}

// A multilabel model has a row for each label that is present, or one that says none.
std::vector<Json> answer_fields(const Signal& signal, std::span<const float> outputs) {
  if (signal.task == Task::kRegression) return {Json{{"value", outputs[0]}}};
  if (signal.task == Task::kAngle)
    return {Json{{"angle", wrap_degrees(std::round(degrees_of(outputs[0], outputs[1]) * 100) / 100)}}};
  const char* measure = signal.task == Task::kAnomaly ? "score" : "confidence";
  std::vector<Json> rows;
  const auto add = [&](const std::string& label, float confidence) {
    rows.push_back(Json{{"label", label}, {measure, to_thousandths(confidence)}});
  };
  for (const Answer& answer : answers_in(signal.task, outputs)) add(signal.labels[answer.label], answer.confidence);
  if (rows.empty()) add(kNoneLabel, 1 / (1 + std::exp(std::ranges::max(outputs))));
  return rows;
}

// Times are in seconds, or in samples if there is no rate.
class DecisionSink : public WindowSink {
 public:
  DecisionSink(const Model& model, Path path, size_t index, bool with_json, Decisions& decisions)
      : model_(model), path_(std::move(path)), index_(index), with_json_(with_json), decisions_(decisions) {
    if (plan_meter(model)) meter_.emplace(model);
  }

  void add(const ScannedWindows& windows) override {
    const Signal& signal = signal_of(model_);
    const double rate = signal.rate > 0 ? signal.rate : 1;
    const std::vector<float> outputs = model_.graph.output().decode(windows.results);
    const size_t each = outputs.size() / windows.count;
    std::string csv;
    std::string json;
    for (size_t i = 0; i < windows.count; ++i) {
      const double start = windows.first + static_cast<double>(i * signal.hop);
      for (const Json& fields : answer_fields(signal, std::span(outputs).subspan(i * each, each))) {
        Json decision = {{"file", path_.string()}, {"start", start / rate}, {"end", (start + model_.window()) / rate}};
        decision.update(fields);
        if (meter_) decision.update(reading_at(*meter_, windows, i));
        for (const Json& field : decision) csv += csv_field(field) + ",";
        csv.back() = '\n';
        if (with_json_) json += "," + json_text(decision);
      }
    }
    decisions_.csv.append(csv, index_);
    decisions_.json.append(json, index_);
    decisions_.counts[index_] += windows.count;
  }

 private:
  // Gives the meter the samples that this window adds. The fields are null until it has settled.
  Json reading_at(HostMeter& meter, const ScannedWindows& windows, size_t index) const {
    const size_t hop = signal_of(model_).hop;
    const size_t end = index * hop + model_.window();
    const bool is_first = index == 0 && windows.starts_stretch;
    if (is_first) meter.reset();
    const size_t sample_bytes = size_of(model_.graph.input().type);
    const auto* logits = reinterpret_cast<const int16_t*>(&windows.results[index * model_.graph.output().bytes()]);
    for (size_t at = is_first ? 0 : end - hop; at + 1 < end; ++at)
      meter.push(&windows.samples[at * sample_bytes], nullptr);
    const signal::MeterReading* given = meter.push(&windows.samples[(end - 1) * sample_bytes], logits);
    if (given == nullptr) return {{"frequency", nullptr}, {"amplitude", nullptr}, {"mean", nullptr}};
    const WaveReading reading = in_real_units(model_, *given, end);
    return {{"frequency", reading.frequency}, {"amplitude", reading.amplitude}, {"mean", reading.mean}};
  }

  const Model& model_;
  Path path_;
  size_t index_;
  bool with_json_;
  Decisions& decisions_;
  std::optional<HostMeter> meter_;
};

}  // namespace

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? csv_text(value.get<std::string>()) : fmt::format("{:.9g}", value.get<double>());
}

void list_decisions(const Model& model, Runner& runner, const std::vector<Path>& files, const RunOptions& options,
                    Output& output) {
  const auto decisions = std::make_shared<Decisions>(files.size());
  const std::vector<ScannedFile> scanned = scan_recordings(model, runner, files, [&](size_t index) {
    return std::make_unique<DecisionSink>(model, files[index], index, output.as_json, *decisions);
  });
  report_scan(scanned, output);
  std::vector<size_t> whole;  // a file that turns out to be bad leaves no rows
  size_t count = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    if (scanned[i].failure.empty()) count += decisions->counts[whole.emplace_back(i)];
  }
  const Content csv = [decisions, whole, columns = answer_columns(model)](const Writer& write) {
    write(fmt::format("file,start,end,{}\n", columns));
    for (const size_t i : whole) decisions->csv.copy_to(write, i);
  };
  if (options.file.empty()) {
    output.in_pieces = csv;
  } else {
    write_file(options.file, csv);
    announce(options.file, fmt::format("{} decisions", count), output);
  }
  const Content json = [decisions, whole](const Writer& write) {
    for (const size_t i : whole) decisions->json.copy_to(write, i);
  };
  if (output.as_json) print_with_list("decisions", json, output);
}

}  // namespace smidge::cli
