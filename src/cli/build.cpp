#include "project/build.h"

#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/learn.h"

namespace smidge::cli {
namespace {

struct BuildOptions {
  Path source;
  Path folder;
  TargetOptions target;
  std::vector<std::function<void(Project&)>> overrides;
};

void build_and_save(const BuildOptions& options, Output& output) {
  const std::optional<Path> file = project_file_of(options.source);
  if (file && forecast::is_forecast_project(*file))
    return build_forecast(*file, options.overrides, options.folder, options.target, output);
  Project project = file ? read_project(*file) : Project{{.path = options.source}};
  for (const auto& override : options.overrides) override(project);
  if (const std::optional<Board>& board = options.target.board) {
    project.board = board->name;
    project.core = board->core.name;
  }
  project.goal = options.target.goal.value_or(project.goal);
  project.tunable |= options.target.tunable;
  check_writable(options.folder);

  const Build result = build(project, [](const std::string& stage) { fmt::print(stderr, "{}\n", stage); });
  save_build(result, options.folder, !file);
  output.json = report_of(result);
  Summary summary = summary_of(result);
  summary.emplace_back("Wrote", fmt::format("model.smidge, {}report.html and report.json in {}",
                                            result.is_for_host ? "" : "firmware/, ", options.folder.string()));
  output.text = to_text(summary);
}

}  // namespace

Action build_command(Command& command) {
  const auto options = std::make_shared<BuildOptions>();
  // A setting is tried at once, so that a bad one is a usage error, and applied once the project file has been read.
  const auto setting = [&](const char* name, const char* value, const char* help,
                           void (*apply)(Project&, const std::string&)) {
    command.optional(name, value, help, [=](const std::string& text) {
      Project trial;
      apply(trial, text);
      options->overrides.emplace_back([=](Project& project) { apply(project, text); });
    });
  };
  using Text = const std::string&;
  command.required("SOURCE", "", "A project file, a folder of recordings, or a labels.csv", store(options->source));
  command.required("-o,--output", "DIR", "Where to write the model, the firmware and the reports",
                   store(options->folder));
  options->target.declare(command);
  setting("--data", "DIR", "Recordings to use in place of the project's",
          [](Project& project, Text text) { project.path = text; });
  setting("--rate", "HZ", "Samples a second; sound is resampled to it",
          [](Project& project, Text text) { project.reading.rate = parse_rate(text); });
  setting("--window", "LENGTH", "The signal behind each decision: 2s, 250ms, or a number of samples",
          [](Project& project, Text text) {
            parse_duration(text);
            project.window = text;
          });
  setting("--overlap", "SHARE", "How much of a window the next one repeats (about 50%)",
          [](Project& project, Text text) {
            project.overlap = parse_share(text);
            project.hop.reset();
          });
  setting("--task", "TASK", "classification (the default), multilabel, regression, angle or anomaly",
          [](Project& project, Text text) { project.task = choose(text, kLastTask, "task"); });
  setting("--split", "BY", "recording, group or time",
          [](Project& project, Text text) { project.split.by = choose(text, SplitBy::kTime, "way to split"); });
  setting("--test", "SHARE", "How much of the data to test on (20%)",
          [](Project& project, Text text) { project.split.test = parse_share(text); });
  setting("--folds", "N", "Also cross-validate, by group or recording",
          [](Project& project, Text text) { project.folds = static_cast<int>(parse_whole(text, 2, 1000)); });
  setting("--from", "MODEL", "Keep this model, and train only a new last layer for it",
          [](Project& project, Text text) { project.base = text; });
  setting("--epochs", "N", "The most passes over the data", [](Project& project, Text text) {
    project.train.epochs = static_cast<int>(parse_whole(text, 1, 1'000'000));
  });
  setting("--seed", "N", "The same seed gives the same model (1)",
          [](Project& project, Text text) { project.train.seed = parse_whole(text, 0, INT64_MAX); });
  setting("--name", "NAME", "Starts the firmware's file and function names (model)",
          [](Project& project, Text text) { check_firmware_name(project.name = text); });
  declare_studio_link(command);
  return [options](Output& output) { build_and_save(*options, output); };
}

}  // namespace smidge::cli
