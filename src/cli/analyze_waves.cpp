#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/analyze.h"
#include "compile/meter.h"
#include "project/inference.h"
#include "project/wave_survey.h"

namespace smidge::cli {
namespace {

struct WavesOptions {
  Path path;
  Path folder;
  Path project;
  Path model;
  std::string channel;
  double rate = 0;
  WaveSurveySettings settings;
};

double seconds_between(const std::string& text, double low, double high) {
  const double seconds = parse_seconds(text);
  if (seconds < low || seconds > high) fail("'{}' is not a time from {:g} s to {:g} s", text, low, high);
  return seconds;
}

double wave_hertz(const std::string& text) {
  constexpr double kHighest = 20;
  const double hertz = parse_rate(text);
  if (hertz > kHighest) fail("it may be at most {:g} Hz", kHighest);
  return hertz;
}

void survey_and_save(const WavesOptions& options, Output& output) {
  // The tables would be read as logs the next time, or replace one.
  const Path logs = std::filesystem::weakly_canonical(std::filesystem::absolute(options.path));
  const Path folder = std::filesystem::weakly_canonical(std::filesystem::absolute(options.folder));
  if (const Path way = folder.lexically_relative(logs); !way.empty() && *way.begin() != "..")
    throw UsageError(fmt::format("the output {} is among the logs; write it elsewhere", options.folder.string()));
  check_writable(options.folder);
  WaveSurveySettings settings = options.settings;
  if (!options.project.empty()) settings.reading = read_project(options.project).reading;
  if (!options.channel.empty()) settings.reading.channels = {options.channel};
  if (options.rate > 0) settings.reading.rate = options.rate;
  if (!options.model.empty()) {
    settings.model = load_model(options.model);
    if (!plan_meter(*settings.model))
      fail("{} measures no waves; build an integer model with [data.fundamental]", options.model.string());
  }
  const WaveSurvey survey = survey_waves(options.path, settings);
  const FileSet files = files_of(survey);
  if (folder == logs.parent_path() && files.contains(logs.filename()))
    throw UsageError(fmt::format("a table would replace the log {}; write elsewhere", options.path.string()));
  write_files(options.folder, files);
  output.json = report_of(survey);
  Texts names;
  for (const auto& [name, content] : files) names.push_back(name);
  output.json["files"] = names;
  Summary summary = summary_of(survey);
  summary.emplace_back("Wrote", fmt::format("{} in {}", fmt::join(names, ", "), options.folder.string()));
  output.text = to_text(summary);
}

}  // namespace

Action waves_analysis(Command& command) {
  const auto options = std::make_shared<WavesOptions>();
  WaveSurveySettings& settings = options->settings;
  using Text = const std::string&;
  command.required("PATH", "", "A log, or a folder of them", store(options->path));
  command.required("-o,--output", "DIR", "Where to write the tables and the plots", store(options->folder));
  command.optional("--channel", "NAME", "The one with the waves, by name or number (the vertical one)",
                   store(options->channel));
  command.optional("--rate", "HZ", "Samples a second, if the logs do not say",
                   [options](Text text) { options->rate = parse_rate(text); });
  command.optional("--unit", "UNIT", fmt::format("Of the samples: {}", fmt::join(wave_units(), ", ")),
                   [&](Text text) { settings.unit = wave_units()[choose(text, wave_units(), "unit")]; });
  command.optional("--project", "FILE", "Read the logs with this project file's settings", store(options->project));
  command.optional("--interval", "TIME", "Of each sea state (30min)",
                   [&](Text text) { settings.sea.interval = seconds_between(text, kSpectrumSeconds, 86'400); });
  command.optional("--low", "HZ", "The spectrum's lowest frequency (0.025, or 0.05 for an acceleration)",
                   [&](Text text) { settings.low = wave_hertz(text); });
  command.optional("--high", "HZ", "Its highest (2)", [&](Text text) { settings.sea.high = wave_hertz(text); });
  command.optional("--span", "TIME", "Of each fit of the fundamental (40.96s)",
                   [&](Text text) { settings.sea.span = seconds_between(text, 1, kSpectrumSeconds); });
  command.optional("--model", "FILE", "Also run this model's meter, and hold it against the fits",
                   store(options->model));
  return [options](Output& output) { survey_and_save(*options, output); };
}

}  // namespace smidge::cli
