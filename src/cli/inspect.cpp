#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "data/survey.h"
#include "data/wave_logs.h"
#include "project/inference.h"

namespace smidge::cli {
namespace {

std::string time_of(double seconds) {
  if (seconds < 3600) return fmt::format("{:.6g} s", seconds);
  return seconds < 2 * 86'400 ? fmt::format("{:.4g} h", seconds / 3600) : fmt::format("{:.1f} days", seconds / 86'400);
}

std::string length_of(size_t samples, double rate) {
  const std::string count = with_commas(static_cast<int64_t>(samples)) + " samples";
  return rate > 0 ? fmt::format("{} ({})", count, time_of(static_cast<double>(samples) / rate)) : count;
}

void describe_ports(const Graph& graph, const std::string& kind, const std::vector<TensorId>& ids, Summary& summary,
                    Json& json) {
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    json.push_back({{"type", name_of(tensor.type)},
                    {"shape", tensor.shape},
                    {"scale", tensor.scale()},
                    {"zero_point", tensor.zero_point}});
    const std::string encoding =
        tensor.scales.empty() ? "" : fmt::format(", scale {:g}, zero point {}", tensor.scale(), tensor.zero_point);
    summary.emplace_back(kind, name_of(tensor.type) + to_string(tensor.shape) + encoding);
  }
}

void inspect_model(const Model& model, Output& output) {
  const Graph& graph = model.graph;
  Json& json = output.json;
  Summary summary;
  describe_ports(graph, "Input", graph.inputs, summary, json["inputs"]);
  describe_ports(graph, "Output", graph.outputs, summary, json["outputs"]);
  if (const std::optional<Signal>& signal = model.signal) {
    json.update({{"task", name_of(signal->task)},
                 {"rate", signal->rate},
                 {"window", model.window()},
                 {"hop", signal->hop},
                 {"channel_names", signal->channels},
                 {"units", signal->units},
                 {"labels", signal->labels}});
    summary.emplace_back("Rate", signal->rate > 0 ? fmt::format("{} Hz", signal->rate) : "not stated");
    summary.emplace_back("Window", fmt::format("{}, every {}", length_of(model.window(), signal->rate),
                                               length_of(signal->hop, signal->rate)));
    if (!signal->channels.empty())
      summary.emplace_back("Channels", fmt::format("{}", fmt::join(signal->channels, ", ")));
    if (!signal->labels.empty()) summary.emplace_back("Classes", fmt::format("{}", fmt::join(signal->labels, ", ")));
  }
  Rows rows = {{"Layer", "Operator", "Output", "Multiplies"}};
  int64_t multiplies = 0;
  json["layers"] = Json::array();
  for (const Node& node : graph.nodes) {
    const Tensor& result = graph.result(node);
    const int64_t own = multiplies_in(graph, node);
    multiplies += own;
    rows.push_back(
        {node.name, name_of(node.op), name_of(result.type) + to_string(result.shape), own > 0 ? with_commas(own) : ""});
    json["layers"].push_back({{"name", node.name},
                              {"op", name_of(node.op)},
                              {"type", name_of(result.type)},
                              {"shape", result.shape},
                              {"multiplies", own}});
  }
  json.update({{"weights", weights_in(graph)}, {"multiplies", multiplies}});
  summary.emplace_back(
      "Size", fmt::format("{} weights, {} multiplies", with_commas(weights_in(graph)), with_commas(multiplies)));
  output.text = to_text(rows, 3) + "\n" + to_text(summary);
}

std::string describe_channels(const Dataset& dataset, const Survey& found, Json& json) {
  Rows rows = {{"Channel", "Lowest", "Highest", "Mean", "Deviation", "Clipped"}};
  const std::vector<std::string>& names = dataset.channel_names();
  for (size_t i = 0; i < found.channels.size(); ++i) {
    const ChannelTally& channel = found.channels[i];
    const std::string name = names.empty() ? std::to_string(i + 1) : names[i];
    json.push_back({{"name", name},
                    {"low", channel.low.value},
                    {"high", channel.highest()},
                    {"mean", channel.mean},
                    {"deviation", channel.deviation()},
                    {"clipped", found.clipped[i]}});
    rows.push_back({name});
    for (const double value : {double{channel.low.value}, double{channel.highest()}, channel.mean, channel.deviation()})
      rows.back().push_back(fmt::format("{:.6g}", value));
    rows.back().push_back(with_commas(static_cast<int64_t>(found.clipped[i])));
  }
  return to_text(rows, 1) + "\n";
}

std::string describe_classes(const Dataset& dataset, Summary& summary, Json& json) {
  std::vector<std::set<size_t>> recordings(dataset.labels.size());
  std::vector<int64_t> samples(dataset.labels.size());
  for (const Segment& segment : dataset.segments) {
    recordings[segment.label].insert(segment.recording);
    samples[segment.label] += static_cast<int64_t>(segment.length());
  }
  const int64_t total = std::reduce(samples.begin(), samples.end());
  Rows rows = {{"Class", "Recordings", "Samples", "Share"}};
  for (size_t i = 0; i < samples.size(); ++i) {
    json["classes"].push_back(
        {{"label", dataset.labels[i]}, {"recordings", recordings[i].size()}, {"samples", samples[i]}});
    rows.push_back({dataset.labels[i], std::to_string(recordings[i].size()), with_commas(samples[i]),
                    percent(static_cast<double>(samples[i]) / static_cast<double>(total))});
  }
  const auto [least, most] = std::ranges::minmax(samples);
  json["balance"] = static_cast<double>(least) / static_cast<double>(most);
  if (samples.size() > 1)
    summary.emplace_back(
        "Balance", fmt::format("the smallest class has {} of the samples of the largest", percent(json["balance"])));
  std::set<std::string> groups;
  for (const Segment& segment : dataset.segments) groups.insert(segment.group);
  groups.erase("");
  json["groups"] = groups.size();
  if (!groups.empty()) summary.emplace_back("Groups", std::to_string(groups.size()));
  return to_text(rows, 1) + "\n";
}

void describe_files(const Dataset& dataset, const Survey& found, Summary& summary, Json& json) {
  constexpr size_t kMostShown = 5;
  json.update({{"recordings", dataset.recordings.size()}, {"duplicates", found.copies.size()}});
  if (dataset.recordings.size() == 1) return;
  summary.emplace_back(
      "Files", fmt::format("{}, of which {} are duplicates of others", dataset.recordings.size(), found.copies.size()));
  for (const auto& [copy, original] : found.copies) {
    const std::string name = dataset.recordings[copy].path;
    const std::string other = dataset.recordings[original].path;
    json["copies"].push_back({{"file", name}, {"same_as", other}});
    if (json["copies"].size() <= kMostShown)
      summary.emplace_back("Duplicate", fmt::format("{} repeats {}", name, other));
  }
}

// A buoy's card holds other tables too, or files with an ending of its own.
Dataset dataset_or_buoy_logs(const Project& project) {
  DataSettings data = project;
  data.reading.leaves_sound_on_disk = data.reading.fundamental.edges.empty();
  try {
    return obtain_dataset(data, project.task, false);
  } catch (const Error&) {
    if (!data.reading.files.empty() || !std::filesystem::is_directory(data.path) ||
        buoy_files_in(data.path, data.reading).empty())
      throw;
  }
  data.reading = for_wave_logs(data.path, data.reading);
  Dataset dataset = obtain_dataset(data, project.task, false);
  dataset.notes.push_back(
      fmt::format("only {} was read, as a buoy's waves; smidge analyze waves measures them", data.reading.files[0]));
  return dataset;
}

void inspect_data(const Project& project, Output& output) {
  const Dataset dataset = dataset_or_buoy_logs(project);
  const Survey found = survey(dataset);
  const double rate = dataset.rate;
  const size_t clipped = std::reduce(found.clipped.begin(), found.clipped.end());
  Json& json = output.json = {{"channels", dataset.channels()},
                              {"channel_names", dataset.channel_names()},
                              {"audio", dataset.is_audio()},
                              {"samples", found.samples},
                              {"gaps", found.gaps},
                              {"clipped", clipped}};
  if (rate > 0)
    json.update({{"rate", rate},
                 {"seconds", static_cast<double>(found.samples) / rate},
                 {"gap_seconds", found.gap_periods / rate}});
  output.text = describe_channels(dataset, found, json["channel_summaries"]);
  const std::string period = rate < 1 ? ", a sample every " + time_of(1 / rate) : "";
  Summary summary = {
      {"Rate", rate > 0 ? fmt::format("{:g} Hz{}", rate, dataset.is_audio() ? ", sound" : period) : "not stated"},
      {"Length", length_of(found.samples, rate)},
      {"Gaps", found.gaps == 0 ? "none"
                               : fmt::format("{}, which leave out {}", found.gaps,
                                             length_of(std::llround(std::min(found.gap_periods, 1e18)), rate))},
      {"Clipping",
       clipped == 0 ? "none"
                    : fmt::format("{} values rest at a channel's limit", with_commas(static_cast<int64_t>(clipped)))}};
  if (!dataset.labels.empty()) output.text += describe_classes(dataset, summary, json);
  describe_files(dataset, found, summary, json);
  Texts notes = dataset.notes;
  if (const std::optional<Placeholder> placeholder = placeholder_in(dataset)) notes.push_back(placeholder->remark());
  Texts telltales;
  for (const size_t channel : found.telltales) telltales.push_back(json["channel_summaries"][channel]["name"]);
  if (!telltales.empty()) {
    notes.push_back(
        fmt::format("these channels only tell the files apart, so leave them out with channels under [data]: {}",
                    fmt::join(telltales, ", ")));
  }
  json["notes"] = notes;
  for (const std::string& note : notes) summary.emplace_back("Note", note);
  output.text += to_text(summary);
}

}  // namespace

Action inspect_command(Command& command) {
  struct Options {
    Path path;
    Path project;
    double rate = 0;
  };
  const auto options = std::make_shared<Options>();
  command.required("PATH", "", "A recording, a folder of them, a labels file, a project file or a model",
                   store(options->path));
  command.optional("--project", "FILE", "Read PATH with this project file's settings", store(options->project));
  command.optional("--rate", "HZ", "Samples a second; sound is resampled to it",
                   [options](const std::string& text) { options->rate = parse_rate(text); });
  return [options](Output& output) {
    if (is_model_file(options->path)) return inspect_model(load_model(options->path), output);
    const std::optional<Path> file = options->project.empty() ? project_file_of(options->path) : options->project;
    Project project = file ? read_project(*file) : Project();
    if (!file || !options->project.empty()) {
      project.path = options->path;
      project.reading.test_groups = project.reading.validation_groups = {};  // part of the data may lack them
    }
    if (options->rate > 0) project.reading.rate = options->rate;
    inspect_data(project, output);
  };
}

}  // namespace smidge::cli
