// `smidge analyze waves`: the sea states of a folder of logs, as tables and plots (docs/waves.md).
#pragma once

#include "analysis/sea_state.h"
#include "project/meter_check.h"
#include "project/report.h"

namespace smidge {

struct WaveSurveySettings {
  ReadSettings reading;
  SeaSettings sea;
  std::optional<double> low;  // by default, what suits the unit
  std::string unit;           // of the samples; by default, what the files say
  std::optional<Model> model;
};

struct WaveLog {
  std::string name;
  std::optional<double> start;  // in seconds since 1970
  std::vector<SeaState> states;
  std::vector<CheckedReading> readings;  // of the model's meter
  std::vector<double> reading_times;     // in seconds from the start
};

struct WaveSurvey {
  std::vector<WaveLog> logs;
  double interval = 0;
  bool in_metres = false;
  Texts band_names;  // the model's
  MeterCheck meter;
  Texts notes;

  // One number from each sea state, in order.
  [[nodiscard]] std::vector<double> each(const std::function<double(const SeaState&)>& value) const;
};

// The units that the samples may have.
Texts wave_units();

// One log is in memory at a time.
WaveSurvey survey_waves(const Path& path, const WaveSurveySettings& settings);

Summary summary_of(const WaveSurvey& survey);
Json report_of(const WaveSurvey& survey);
// The tables as CSV, and waves.html.
FileSet files_of(const WaveSurvey& survey);

// The fundamentals' distribution has bins this wide, in hertz, from 0 up.
constexpr double kFundamentalBin = 0.025;
std::vector<double> fundamental_counts(const SeaState& state);
double fundamental_quantile(const SeaState& state, double share);

// As 2005-07-01T00:30:00.000Z. Empty if the log has no clock.
std::string time_in(const WaveLog& log, double seconds);

std::string waves_page(const WaveSurvey& survey);

}  // namespace smidge
