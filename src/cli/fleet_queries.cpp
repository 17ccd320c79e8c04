// The parts of smidge fleet that only read it.
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/fleet.h"
#include "data/table.h"
#include "fleet/listener.h"
#include "fleet/sensors.h"
#include "fleet/views.h"

namespace smidge::cli {
namespace {

void show_fleet(const Path& folder, Output& output) {
  fleet::Twins twins(folder, false);
  output.json = fleet::status_of(twins);
  Rows rows = {{"Node", "Board", "Runs", "State", "Last heard"}};
  Summary lines;
  for (const Json& node : output.json["nodes"]) {
    const auto text = [&](const char* key) { return node[key].is_null() ? "" : node[key].get<std::string>(); };
    const bool waits = node["wanted"] != node["running"] && !text("wanted").empty();
    rows.push_back({text("node"), text("board"), text("running"), text("state") + (waits ? ": " + text("wanted") : ""),
                    text("last_seen")});
    if (!text("problem").empty()) lines.emplace_back("Problem", text("node") + ": " + text("problem"));
    if (node["dropped"] > 0)
      lines.emplace_back("Problem", fmt::format("{}: its radio had no time for at least {} detections", text("node"),
                                                node["dropped"].get<int>()));
  }
  Texts counts;
  for (const auto& [what, count] : output.json["messages"].items()) {
    if (count > 0 || what == "accepted") counts.push_back(with_commas(count) + " " + what);
  }
  lines.emplace_back("Messages", fmt::to_string(fmt::join(counts, ", ")));
  lines.emplace_back("Stored", fmt::format("{} detections, {} readings", with_commas(output.json["detections"]),
                                           with_commas(output.json["readings"])));
  output.text = to_text(rows, rows[0].size()) + "\n" + to_text(lines);
}

struct ExportOptions {
  Path folder;
  Path file;
  fleet::Subject subject = fleet::Subject::kDetections;
  fleet::EventRule rule;
};

void export_fleet(const ExportOptions& options, Output& output) {
  const std::string ending = ending_of(options.file);
  if (!options.file.empty() && ending != ".csv" && ending != ".geojson" && ending != ".json")
    throw UsageError("the output must end in .csv or .geojson");
  const auto twins = std::make_shared<fleet::Twins>(options.folder, false);
  const bool is_map = options.file.empty() ? output.as_json : ending != ".csv";
  const auto write_all = [=](const Writer& write) {
    return (is_map ? fleet::write_geojson : fleet::write_csv)(*twins, options.subject, options.rule, write);
  };
  if (options.file.empty()) {
    output.in_pieces = write_all;
    return;
  }
  size_t count = 0;
  write_file(options.file, [&](const Writer& write) { count = write_all(write); });
  output.json = {{name_of(options.subject), count}, {"files", {options.file}}};
  output.text = fmt::format("Wrote {} {} to {}\n", with_commas(static_cast<int64_t>(count)), name_of(options.subject),
                            options.file.string());
}

struct TwinOptions {
  Path folder;
  std::string node;
  Path recording;
  Path candidate;
  int place = 0;
};

void run_twin(const TwinOptions& options, Output& output) {
  fleet::Twins twins(options.folder, false);
  const fleet::Twin twin = twins.named({options.node})[0];
  fleet::NodeModel model(twins.content(twins.running(twin, options.place).file));
  if (!options.candidate.empty()) {
    fleet::NodeModel candidate = fleet::read_node_model(options.candidate);
    within("node " + twin.name, [&] { check_same_samples(model, candidate, twin.hardware); });
    model = std::move(candidate);
  }
  const Texts labels = model.signal.labels;
  Json& reports = output.json["reports"] = Json::array();
  output.text = labels.empty() ? "end,value\n" : "start,seconds,label,confidence\n";
  const auto on_detection = [&](const link::Detection& one) {
    reports.push_back({{"start", one.time},
                       {"seconds", uint32_t{one.seconds}},
                       {"label", labels[one.label]},
                       {"confidence", one.confidence / 100.0}});
    output.text += fmt::format("{},{},{},{}\n", one.time, uint32_t{one.seconds}, csv_text(labels[one.label]),
                               one.confidence / 100.0);
  };
  const auto on_reading = [&](const link::Reading& one) {
    reports.push_back({{"end", one.time}, {"value", one.thousandths[0] / 1000.0}});
    output.text += fmt::format("{},{}\n", one.time, one.thousandths[0] / 1000.0);
  };
  const std::unique_ptr<fleet::Sensor> sensor = fleet::open_sensor_file(options.recording, 0, model);
  fleet::Listener listener(std::move(model), twin.hardware, {on_detection, on_reading});
  for (bool has_more = true; has_more;) {
    std::vector<fleet::SampleBlock> blocks;
    has_more = sensor->read(blocks);
    for (const fleet::SampleBlock& block : blocks) {
      if (block.resumes_at) listener.resume_at(*block.resumes_at);
      listener.add(block.samples);
    }
  }
  listener.finish();
}

}  // namespace

Action fleet_status(Command& command) {
  const auto folder = std::make_shared<Path>();
  declare_fleet_folder(command, *folder);
  return [folder](Output& output) { show_fleet(*folder, output); };
}

Action fleet_export(Command& command) {
  const auto options = std::make_shared<ExportOptions>();
  using Text = const std::string&;
  command.optional("WHAT", "", "detections (the default), events, readings or nodes",
                   [options](Text text) { options->subject = choose(text, fleet::Subject::kNodes, "subject"); });
  declare_fleet_folder(command, options->folder);
  command.optional("-o,--output", "FILE", "A .csv or .geojson file", store(options->file));
  command.optional("--metres", "N", "Nodes this near are neighbours, for events (200)", [options](Text text) {
    options->rule.metres = static_cast<double>(parse_whole(text, 1, 1'000'000));
  });
  command.optional("--seconds", "N", "Detections that start this near in time are one event (3)",
                   [options](Text text) { options->rule.seconds = parse_whole(text, 0, 3600); });
  return [options](Output& output) { export_fleet(*options, output); };
}

Action fleet_twin(Command& command) {
  const auto options = std::make_shared<TwinOptions>();
  command.required("NODE", "", "Its name", store(options->node));
  command.required("RECORDING", "", "What its sensor is to get", store(options->recording));
  declare_fleet_folder(command, options->folder);
  command.optional("--model", "FILE", "A candidate, in place of the model that it runs", store(options->candidate));
  command.optional("--place", "N", "Which of its models (1)", [options](const std::string& text) {
    options->place = static_cast<int>(parse_whole(text, 1, link::kMostModels)) - 1;
  });
  return [options](Output& output) { run_twin(*options, output); };
}

}  // namespace smidge::cli
