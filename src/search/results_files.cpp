#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "data/table.h"
#include "search/results.h"

namespace smidge::search {
namespace {

std::vector<std::pair<const char*, std::optional<double>>> figures_of(const Cost& cost) {
  const auto size = [](int64_t bytes) { return bytes > 0 ? std::optional(static_cast<double>(bytes)) : std::nullopt; };
  return {{"cycles", cost.cycles},
          {"milliseconds", cost.milliseconds},
          {"load", cost.load},
          {"ram_bytes", size(cost.ram_bytes)},
          {"ram_share", cost.ram_share},
          {"flash_bytes", size(cost.flash_bytes)},
          {"flash_share", cost.flash_share},
          {"microjoules", cost.microjoules},
          {"microamps", cost.microamps},
          {"battery_days", cost.battery_days}};
}

bool is_on_front(const Destination& target, size_t entry) { return std::ranges::count(target.front, entry) > 0; }

Json report_of(const Metrics& metrics) {
  Json report = Json::object();
  for (const auto& [name, value] : metrics) report[name] = value;
  return report;
}

Json report_of(const Cost& cost) {
  Json report = {{"fits", cost.problem.empty()}};
  if (!cost.problem.empty()) report["reason"] = cost.problem;
  for (const auto& [name, figure] : figures_of(cost)) {
    if (!figure) continue;
    const auto whole = static_cast<int64_t>(*figure);
    report[name] = static_cast<double>(whole) == *figure ? Json(whole) : Json(*figure);
  }
  return report;
}

Json report_of(const Results& results, size_t index) {
  const Entry& entry = results.entries[index];
  Json report = {{"number", index + 1}, {"choices", Json::object()}, {"status", status_of(results, index)}};
  for (size_t axis = 0; axis < results.axes.size(); ++axis)
    report["choices"][results.axes[axis]] = entry.choice.values[axis];
  if (!entry.problem.empty()) report["reason"] = entry.problem;
  report.update({{"features", entry.latest.features},
                 {"layers", entry.latest.layers},
                 {"weights", entry.latest.weights},
                 {"early_scores", entry.early_scores}});
  for (size_t metric = 0; !entry.repeats.empty() && metric < entry.latest.metrics.size(); ++metric) {
    const Spread spread = entry.spread_of(metric);
    report["validation"][entry.latest.metrics[metric].first] = {
        {"min", spread.low}, {"mean", spread.mean}, {"max", spread.high}};
  }
  for (const Repeat& repeat : entry.repeats)
    report["repeats"].emplace_back(report_of(repeat.outcome.metrics))["seed"] = repeat.seed;
  if (!entry.latest.baselines.empty()) report["baselines"] = report_of(entry.latest.baselines);
  if (!entry.failures.empty()) report["failed_repeats"] = entry.failures;
  for (size_t target = 0; target < entry.costs.size(); ++target)
    report["costs"][results.targets[target].name] = report_of(entry.costs[target]);
  return report;
}

Json report_of(const Destination& target) {
  Json report = {{"name", target.name}, {"core", target.board.core.name}, {"pareto_front", Json::array()}};
  for (const size_t entry : target.front) report["pareto_front"].push_back(entry + 1);
  if (target.pick) report["recommended"] = *target.pick + 1;
  return report;
}

std::string score_fields(const Entry& entry, size_t metrics) {
  std::string fields;
  for (size_t round = 0; round < 2; ++round)
    fields += round < entry.early_scores.size() ? fmt::format(",{:.6g}", entry.early_scores[round]) : ",";
  for (size_t metric = 0; metric < metrics; ++metric) {
    const Spread spread = entry.repeats.empty() ? Spread{} : entry.spread_of(metric);
    fields +=
        entry.repeats.empty() ? ",,," : fmt::format(",{:.6g},{:.6g},{:.6g}", spread.low, spread.mean, spread.high);
  }
  return fields;
}

std::string text_fields(const Texts& texts) {
  std::string fields;
  for (const std::string& text : texts) fields += "," + csv_text(text);
  return fields;
}

}  // namespace

Json report_of(const Results& results) {
  const Rules& rules = results.rules;
  Json report = {{"version", kResultsFormatVersion},
                 {"simulated", results.simulated},
                 {"score", results.built.metrics[0].first},
                 {"minimize", name_of(rules.minimize)},
                 {"duty_cycle", rules.duty_cycle},
                 {"battery_mah", rules.battery_mah},
                 {"recommended", report_of(results, results.recommended)},
                 {"test", report_of(results.built.metrics)},
                 {"shortlist", Json::array()},
                 {"notes", results.notes}};
  for (const auto& [threshold, entry] : results.shortlist)
    report["shortlist"].push_back({{"threshold", threshold}, {"number", entry + 1}});
  for (size_t target = 0; target < results.targets.size(); ++target)
    report["targets"].emplace_back(report_of(results.targets[target]))["basis"] = basis_of(results, target);
  for (size_t entry = 0; entry < results.entries.size(); ++entry)
    report["candidates"].push_back(report_of(results, entry));
  // The keys that all commands share are those of the finished firmware.
  const Json built = Json::parse(results.files.at("report.json"));
  for (const char* key : {"accuracy", "recording_accuracy", "f1", "rmse", "cycles", "flash_bytes", "ram_bytes"}) {
    if (built.contains(key)) report[key] = built[key];
  }
  return report;
}

std::string results_csv(const Results& results) {
  std::string csv = "number" + text_fields(results.axes) + ",status,weights,score_at_16th,score_at_4th";
  for (const auto& [name, value] : results.built.metrics) csv += fmt::format(",{0}_min,{0}_mean,{0}_max", name);
  csv += ",target,on_front";
  for (const auto& [name, figure] : figures_of({})) csv += fmt::format(",{}", name);
  csv += ",reason\n";
  for (size_t index = 0; index < results.entries.size(); ++index) {
    const Entry& entry = results.entries[index];
    const std::string start =
        fmt::format("{}{},{},{}{}", index + 1, text_fields(entry.choice.values), status_of(results, index),
                    entry.latest.weights, score_fields(entry, results.built.metrics.size()));
    const auto add_row = [&](const Texts& target, const Cost& cost) {
      csv += start + text_fields(target);
      for (const auto& [name, figure] : figures_of(cost)) csv += figure ? fmt::format(",{:.9g}", *figure) : ",";
      csv += text_fields({cost.problem}) + "\n";
    };
    if (entry.costs.empty()) add_row({"", ""}, {.problem = entry.problem});
    for (size_t i = 0; i < entry.costs.size(); ++i)
      add_row({results.targets[i].name, is_on_front(results.targets[i], index) ? "true" : "false"}, entry.costs[i]);
  }
  return csv;
}

void save_results(const Results& results, const Path& folder) {
  const auto project_text = [&](size_t entry, const Path& place) {
    Settings settings = results.entries[entry].settings;
    if (const Path data = project_of(settings).path; !data.empty())
      settings[{"data", "path"}] = quote_setting(path_from(place, data));
    return "# What smidge search tried. The next search here replaces it.\n" + text_of(settings);
  };
  FileSet files = results.files;
  files["recommended.toml"] = project_text(results.recommended, folder);
  for (const size_t entry : finalists_of(results))
    files[fmt::format("finalists/{}.toml", entry + 1)] = project_text(entry, folder / "finalists");
  files["search.json"] = json_text(report_of(results), 2) + "\n";
  files["search.csv"] = results_csv(results);
  files["search.html"] = results_page(results);
  write_files(folder, files);
  // Numbers change with the grid, so an earlier search's models would pass for this one's.
  for (const auto& file : std::filesystem::directory_iterator(folder / "finalists")) {
    const Path name = file.path().filename();
    if ((name.extension() == ".smidge" || name.extension() == ".toml") && parse_number(name.stem().string()) &&
        !files.contains("finalists" / name))
      std::filesystem::remove(file);
  }
}

}  // namespace smidge::search
