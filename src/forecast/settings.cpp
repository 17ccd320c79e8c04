#include "forecast/settings.h"

#include "base/text.h"
#include "base/units.h"
#include "data/timestamps.h"
#include "learn/network.h"

namespace smidge::forecast {
namespace {

using Value = const SettingValue&;

Texts lengths_of(Value value) {
  Texts lengths = value.one_or_more();
  for (const std::string& length : lengths) parse_duration(length);
  return lengths;
}

void read_forecast_model(Value table, ForecastProject& project) {
  table.apply({
      {"task", [](Value /*value*/) {}},
      {"targets", [&](Value value) { project.targets = value.one_or_more(); }},
      {"horizons", [&](Value value) { project.horizons = lengths_of(value); }},
      {"cycles", [&](Value value) { project.cycles = lengths_of(value); }},
      {"changes",
       [&](Value value) {
         project.changes.emplace();
         value.for_each(
             [&](const std::string& name, Value spans) { project.changes->emplace_back(name, lengths_of(spans)); });
       }},
      {"steps",
       [&](Value value) {
         value.for_each([&](const std::string& name, Value step) { project.steps[name] = step.number(1e-30, 1e30); });
       }},
      {"period", [&](Value value) { project.period = parse_seconds(value.text()); }},
      {"neurons", [&](Value value) { project.neurons = value.count(1, learn::kMostNeurons); }},
      {"segments", [&](Value value) { project.segments = value.count(4, 256); }},
      {"unequal", [&](Value value) { project.unequal = value.flag(); }},
      {"proportional", [&](Value value) { project.proportional = value.flag(); }},
  });
}

void read_forecast_train(Value table, ForecastProject& project) {
  table.apply({
      {"learning_rate", [&](Value value) { project.learning_rate = value.number(1e-4, 0.03); }},
      {"epochs", [&](Value value) { project.epochs = value.count(1, 100); }},
      {"seed", [&](Value value) { project.train.seed = value.integer(0, UINT32_MAX); }},
  });
}

void read_forecast_split(Value table, ForecastProject& project) {
  table.apply({
      {"test", [&](Value value) { project.split.test = parse_share(value.text()); }},
      {"test_from",
       [&](Value value) {
         project.test_from = parse_timestamp(value.text(), DateOrder::kUnknown);
         if (!project.test_from) fail("'{}' is not a date such as \"2016-03-01\"", value.text());
       }},
  });
}

}  // namespace

bool is_forecast_project(const SettingValue& root) {
  bool is_forecast = false;
  root.for_each([&](const std::string& name, Value table) {
    if (name != "model" || !table.is_table()) return;
    table.for_each([&](const std::string& key, Value value) {
      is_forecast |= key == "task" && !value.is_list() && lower_case(value.text()) == "forecast";
    });
  });
  return is_forecast;
}

bool is_forecast_project(const Path& file) {
  bool is_forecast = false;
  read_settings(read_file(file, 1 << 20), file, [&](Value root) { is_forecast = is_forecast_project(root); });
  return is_forecast;
}

ForecastProject read_forecast_project(const Path& file) {
  if (!is_forecast_project(file))
    fail("{} is no forecast; set task = \"forecast\" under [model], or use smidge build", file.string());
  ForecastProject project;
  read_settings(read_file(file, 1 << 20), file, [&](Value root) {
    Project common = read_project(root, file.has_parent_path() ? file.parent_path() : ".",
                                  {{"model", [&](Value table) { read_forecast_model(table, project); }},
                                   {"train", [&](Value table) { read_forecast_train(table, project); }},
                                   {"split", [&](Value table) { read_forecast_split(table, project); }}});
    common.train = project.train;
    common.split = project.split;
    static_cast<Project&>(project) = std::move(common);
  });
  const ReadSettings& reading = project.reading;
  if (project.window || project.hop || project.overlap || reading.resample > 0 || !reading.fill.empty() ||
      !reading.gap.empty() || !reading.join.empty() || !project.augmentation.empty()) {
    fail(
        "{}: a forecast has no window, hop, overlap, resample, gap, fill, join or [augment]; remove it. To average "
        "rows, set period under [model]",
        file.string());
  }
  if (!reading.group_column.empty())
    fail("{}: a forecast takes no group_column; give each station its own files", file.string());
  return project;
}

}  // namespace smidge::forecast
