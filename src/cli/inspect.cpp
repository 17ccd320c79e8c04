#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "project/inference.h"

namespace smidge::cli {
namespace {

std::string length_of(size_t samples, double rate) {
  const std::string count = with_commas(static_cast<int64_t>(samples)) + " samples";
  return rate > 0 ? fmt::format("{} ({:.6g} s)", count, static_cast<double>(samples) / rate) : count;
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

std::string describe_channels(const Dataset& dataset, Json& json) {
  Rows rows = {{"Channel", "Lowest", "Highest", "Mean", "Deviation"}};
  const std::vector<std::string>& names = dataset.channel_names();
  for (const ChannelSummary& channel : summarize_channels(dataset, dataset.segments)) {
    const std::string name = names.empty() ? std::to_string(rows.size()) : names[rows.size() - 1];
    json.push_back({{"name", name},
                    {"low", channel.low},
                    {"high", channel.high},
                    {"mean", channel.mean},
                    {"deviation", channel.deviation}});
    rows.push_back({name});
    for (const double value : {double{channel.low}, double{channel.high}, channel.mean, channel.deviation})
      rows.back().push_back(fmt::format("{:.6g}", value));
  }
  return to_text(rows, 1) + "\n";
}

std::string describe_classes(const Dataset& dataset, size_t total, Json& json) {
  std::vector<std::set<size_t>> recordings(dataset.labels.size());
  std::vector<int64_t> samples(dataset.labels.size());
  for (const Segment& segment : dataset.segments) {
    recordings[segment.label].insert(segment.recording);
    samples[segment.label] += static_cast<int64_t>(segment.length());
  }
  Rows rows = {{"Class", "Recordings", "Samples", "Share"}};
  for (size_t i = 0; i < samples.size(); ++i) {
    json.push_back({{"label", dataset.labels[i]}, {"recordings", recordings[i].size()}, {"samples", samples[i]}});
    rows.push_back({dataset.labels[i], std::to_string(recordings[i].size()), with_commas(samples[i]),
                    percent(static_cast<double>(samples[i]) / static_cast<double>(total))});
  }
  return to_text(rows, 1) + "\n";
}

void inspect_data(const Path& path, double rate, Output& output) {
  const Dataset dataset = load_dataset(path, Task::kClassification, {.rate = rate}, false);
  const bool is_one = dataset.labels.empty();
  rate = dataset.rate;
  size_t samples = 0;
  for (const Segment& segment : dataset.segments) samples += segment.length();
  Json& json = output.json = {{"channels", dataset.channels()}, {"samples", samples}};
  if (rate > 0) json["seconds"] = static_cast<double>(samples) / rate;
  output.text = describe_channels(dataset, json["channel_summaries"]);
  Summary summary = {{"Length", length_of(samples, rate)}};
  if (!is_one) {
    output.text += describe_classes(dataset, samples, json["classes"]);
    const size_t copies =
        dataset.recordings.size() - std::set(dataset.originals.begin(), dataset.originals.end()).size();
    json.update({{"recordings", dataset.recordings.size()}, {"duplicates", copies}, {"notes", dataset.notes}});
    summary.emplace_back("Files",
                         fmt::format("{}, of which {} are copies of others", dataset.recordings.size(), copies));
  }
  for (const std::string& note : dataset.notes) summary.emplace_back("Note", note);
  output.text += to_text(summary);
}

}  // namespace

Action inspect_command(Command& command) {
  struct Options {
    Path path;
    double rate = 0;
  };
  const auto options = std::make_shared<Options>();
  command.required("PATH", "", "A recording, a folder of labelled recordings, a labels.csv, or a model",
                   store(options->path));
  command.optional("--rate", "HZ", "Samples a second, for lengths and label times",
                   [options](const std::string& text) { options->rate = parse_rate(text); });
  return [options](Output& output) {
    is_model_file(options->path) ? inspect_model(load_model(options->path), output)
                                 : inspect_data(options->path, options->rate, output);
  };
}

}  // namespace smidge::cli
