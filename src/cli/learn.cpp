#include "cli/learn.h"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "forecast/results.h"
#include "forecast/verilog.h"

namespace smidge::cli {
namespace {

void add_files(FileSet& files, const Path& folder, const FileSet& more) {
  for (const auto& [name, content] : more) files[folder / name] = content;
}

FileSet make_packages(const forecast::ForecastProject& project, const LearnOptions& options,
                      forecast::Results& results) {
  forecast::Learner learner = results.study.learner;
  if (options.starts_trained) learner.trained = results.study.trained;
  const forecast::Station& longest = *std::ranges::max_element(
      results.study.logs.stations, {}, [](const forecast::Station& station) { return station.times.size(); });
  const Firmware firmware =
      forecast::write_firmware(learner, project.name, options.target.board.value_or(target_of(project).board));
  check_could_fit(firmware, project.budget);
  results.verified = forecast::verify_firmware(learner, firmware, longest);
  check_fits(results.verified->profile, project.budget);
  FileSet files;
  add_files(files, "firmware", firmware.files);
  if (options.with_verilog) add_files(files, "verilog", forecast::learner_verilog(learner, longest));
  return files;
}

}  // namespace

void learn_and_save(const forecast::ForecastProject& project, const LearnOptions& options, Output& output) {
  if (!options.folder.empty()) check_writable(options.folder);
  forecast::Results results;
  results.study = forecast::run_study(project);
  results.shipped = options.starts_trained ? forecast::kPooled : forecast::kLocal;
  FileSet files = options.folder.empty() ? FileSet() : make_packages(project, options, results);
  output.json = results_json(results);
  Summary summary = results_summary(results);
  if (options.folder.empty()) {
    summary.emplace_back("Next",
                         "-o DIR writes the firmware, checks it on the emulator, and plots the error over time");
  } else {
    files["report.json"] = json_text(output.json, 2) + "\n";
    files["report.html"] = results_page(results);
    write_files(options.folder, files);
    summary.emplace_back("Wrote", fmt::format("firmware/, {}report.html and report.json in {}",
                                              options.with_verilog ? "verilog/, " : "", options.folder.string()));
  }
  output.text = to_text(score_rows(results.study), 1) + "\n" + to_text(summary);
}

void build_forecast(const Path& file, const std::vector<std::function<void(Project&)>>& apply, const Path& folder,
                    const TargetOptions& target, Output& output) {
  forecast::ForecastProject project = forecast::read_forecast_project(file);
  const double test = project.split.test;
  for (const auto& setting : apply) setting(project);
  if (project.window || project.overlap || project.folds > 0 || project.task != Project().task)
    throw UsageError("a forecast takes no --window, --overlap, --folds or --task");
  if (project.train.epochs > 0) project.epochs = project.train.epochs;
  if (project.split.test != test) project.test_from.reset();
  learn_and_save(project, {folder, target, true, false}, output);
}

Action learn_command(Command& command) {
  struct Options : LearnOptions {
    Path source;
    Path data;
    Texts targets;
    Texts horizons;
    Texts missing;
    double period = 0;
  };
  const auto options = std::make_shared<Options>();
  using Text = const std::string&;
  command.required("SOURCE", "", "A project file, a log, or a folder of logs", store(options->source));
  command.optional("-o,--output", "DIR", "Where to write the firmware and the reports", store(options->folder));
  command.optional("--data", "DIR", "Logs to use in place of the project's", store(options->data));
  command.repeated("--forecast", "COLUMN", "What to forecast", [=](Text name) { options->targets.push_back(name); });
  command.repeated("--horizon", "LENGTH", "How far ahead: 6h, or a number of samples (1, 6 and 24)", [=](Text length) {
    parse_duration(length);
    options->horizons.push_back(length);
  });
  command.optional("--period", "TIME", "Average the rows to one in so long, such as 1h",
                   [=](Text time) { options->period = parse_seconds(time); });
  command.repeated("--missing", "VALUE", "What the logs write where there is no reading, such as -200",
                   [=](Text value) { options->missing.push_back(value); });
  command.optional("--start", "WEIGHTS", "The firmware's: untrained (the default), or trained on the host",
                   [=](Text name) {
                     options->starts_trained = choose(name, {"untrained", "trained"}, "start") == 1;
                   });
  command.optional("--package", "KIND", "verilog: also write the learner as a circuit, with test benches",
                   [=](Text name) { options->with_verilog = choose(name, {"verilog"}, "package") == 0; });
  options->target.declare(command);
  return [options](Output& output) {
    if (options->with_verilog && options->folder.empty()) throw UsageError("--package needs -o DIR");
    const std::optional<Path> file = project_file_of(options->source);
    forecast::ForecastProject project = file ? forecast::read_forecast_project(*file) : forecast::ForecastProject();
    if (!file) project.path = options->source;
    if (!options->data.empty()) project.path = options->data;
    if (!options->targets.empty()) project.targets = options->targets;
    if (!options->horizons.empty()) project.horizons = options->horizons;
    if (!options->missing.empty()) project.reading.missing = options->missing;
    if (options->period > 0) project.period = options->period;
    learn_and_save(project, *options, output);
  };
}

Action table_command(Command& command) {
  struct Options : forecast::TableSettings {
    Path folder;
  };
  const auto options = std::make_shared<Options>();
  const auto count = [&](const char* name, const char* help, int& place, int low, int high) {
    command.optional(name, "N", fmt::format("{} ({})", help, place),
                     [&place, low, high](const std::string& text) { place = parse_whole(text, low, high); });
  };
  const auto number = [&](const char* name, const char* help, double& place, double low, double high) {
    command.optional(name, "N", fmt::format("{} ({})", help, place), [&place, low, high](const std::string& text) {
      place = parse_number(text).value_or(NAN);
      if (!(place >= low && place <= high)) fail("'{}' is not a number from {} to {}", text, low, high);
    });
  };
  command.optional("-o,--output", "DIR", "Where to write it as Verilog, with a test bench", store(options->folder));
  count("--bits", "Of the signal, with its sign", options->bits, 6, 20);
  number("--range", "The signal spans minus this to this", options->range, 1, 100);
  count("--segments", "The most to store, for half of the range", options->segments, 1, 4096);
  command.flag("--unequal", "Make segments shorter where the curve bends more", options->unequal);
  count("--slope-bits", "Of a stored slope", options->slope_bits, 2, 16);
  number("--gain", "The learning rate times beta, folded into the table", options->gain, 1e-3, 1);
  return [options](Output& output) {
    const forecast::FittedTable table = forecast::fit_slope_table(*options);
    output.json = {{"segments", table.segments.size()}, {"peak", table.peak}, {"error", table.error}};
    Summary summary = {{"Table", fmt::format("{} segments of f(1 - f), whose peak is stored as {}",
                                             table.segments.size(), with_commas(std::llround(table.peak)))},
                       {"Error", fmt::format("at most {:.3f} % of the peak", 100 * table.error)}};
    if (!options->folder.empty()) {
      write_files(options->folder, forecast::table_verilog(table));
      summary.emplace_back("Wrote", "smidge_table.v, its unit and a test bench in " + options->folder.string());
    }
    output.text = to_text(summary);
  };
}

}  // namespace smidge::cli
