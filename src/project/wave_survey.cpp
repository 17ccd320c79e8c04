#include "project/wave_survey.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/progress.h"
#include "base/text.h"
#include "data/clock_time.h"
#include "data/table.h"
#include "data/wave_logs.h"

namespace smidge {
namespace {

struct WaveUnit {
  const char* name;
  double in_metres;  // or in metres a second squared
  bool is_acceleration;
};

constexpr std::array kWaveUnits = {WaveUnit{"m", 1, false},      WaveUnit{"cm", 0.01, false},
                                   WaveUnit{"mm", 0.001, false}, WaveUnit{"ft", 0.3048, false},
                                   WaveUnit{"m/s2", 1, true},    WaveUnit{"m/s^2", 1, true},
                                   WaveUnit{"g", 9.80665, true}, WaveUnit{"mg", 0.00980665, true}};

class WaveSurveyor {
 public:
  WaveSurveyor(const Path& path, const WaveSurveySettings& settings)
      : settings_(settings), reading_(for_wave_logs(path, settings.reading)) {
    survey_.interval = settings.sea.interval;
    if (settings.model && settings.model->signal) survey_.band_names = settings.model->signal->labels;
    const bool is_folder = std::filesystem::is_directory(path);
    const std::vector<Path> files = is_folder ? logs_below(path, reading_) : std::vector{path};
    if (files.empty()) fail("{} holds no recordings; docs/data.md lists the formats", path.string());
    Progress progress("Analysing", files.size());
    for (const Path& file : files) {
      add(file, is_folder ? file.lexically_relative(path) : file.filename());
      progress.advance();
    }
    if (survey_.each(&SeaState::height).empty())
      fail("{} never has the {:g} s without a gap that a spectrum needs", path.string(), kSpectrumSeconds);
  }

  WaveSurvey finish() {
    std::vector<CheckedReading> readings;
    for (const WaveLog& log : survey_.logs) readings.insert(readings.end(), log.readings.begin(), log.readings.end());
    survey_.meter.agreement = agreement_of(readings);
    if (!survey_.in_metres)
      survey_.notes.emplace_back("no known unit is stated, so heights are in the samples' own; --unit names it");
    const std::vector<double> disturbed = survey_.each(&SeaState::disturbed);
    if (const auto count = std::ssize(disturbed) - std::ranges::count(disturbed, 0)) {
      survey_.notes.push_back(fmt::format(
          "{} intervals had minutes with over three times their usual height, which were left out of them", count));
    }
    if (unused_seconds_ >= 1)
      survey_.notes.push_back(fmt::format("{:.0f} s lie in intervals too short for a spectrum", unused_seconds_));
    return std::move(survey_);
  }

 private:
  void add(const Path& file, const std::string& name) {
    const Recording recording = read_recording(file, reading_);
    require_one_channel(recording);
    if (recording.rate == 0) fail("{} states no sample rate; give --rate", file.string());
    for (const std::string& note : recording.notes) survey_.notes.push_back(fmt::format("{}: {}", name, note));
    WaveLog log{name, start_of_log(file, reading_), {}, {}, {}};
    within(file.string(), [&] {
      const SeaSettings sea = settings_for(recording);
      // Intervals follow the clock, unless the log starts within a sample of a new one.
      const double slack = 1 / recording.rate;
      const double lead = log.start ? std::max(std::fmod(*log.start + slack, sea.interval) - slack, 0.0) : 0;
      log.states = sea_states(recording, lead, sea);
    });
    unused_seconds_ += static_cast<double>(recording.length()) / recording.rate;
    for (const SeaState& state : log.states) unused_seconds_ -= state.seconds;
    if (settings_.model) add_readings(*settings_.model, file, log);
    survey_.logs.push_back(std::move(log));
  }

  SeaSettings settings_for(const Recording& recording) {
    const std::string name = settings_.unit.empty() ? unit_of_log(recording) : settings_.unit;
    const auto* unit = std::ranges::find(kWaveUnits, name, &WaveUnit::name);
    const bool is_known = unit != kWaveUnits.end();
    if (std::exchange(survey_.in_metres, is_known) != is_known && !survey_.logs.empty())
      fail("only some of the logs state a unit; give --unit, or analyse them apart");
    SeaSettings sea = settings_.sea;
    sea.scale = is_known ? unit->in_metres : 1;
    sea.is_acceleration = is_known && unit->is_acceleration;
    // Integrating twice amplifies the noise of the lowest bins beyond any swell.
    constexpr double kLowestForAcceleration = 0.05;
    sea.low = settings_.low.value_or(sea.is_acceleration ? kLowestForAcceleration : sea.low);
    return sea;
  }

  void add_readings(const Model& model, const Path& file, WaveLog& log) const {
    ReadSettings at_its_rate = reading_;
    at_its_rate.resample = model.signal.value_or(Signal{}).rate;
    const Recording recording = read_recording(file, at_its_rate);
    for (const Stretch& stretch : stretches_of(recording)) {
      for (CheckedReading& one : check_readings(model, recording.samples_in(stretch))) {
        log.reading_times.push_back((stretch.time + static_cast<double>(one.reading.end)) / recording.rate);
        log.readings.push_back(std::move(one));
      }
    }
  }

  const WaveSurveySettings& settings_;
  ReadSettings reading_;
  WaveSurvey survey_;
  double unused_seconds_ = 0;
};

// A row that starts with its file and its time. A NaN leaves its cell empty.
void add_wave_row(const WaveLog& log, double seconds, const std::vector<double>& values, std::string& table,
                  const std::string& last = "") {
  table += fmt::format("{},{},{:.2f}", csv_text(log.name), time_in(log, seconds), seconds);
  for (const double value : values) table += std::isnan(value) ? "," : fmt::format(",{:.6g}", value);
  table += last + "\n";
}

std::string readings_table(const WaveSurvey& survey) {
  std::string table = "file,time,second,frequency,amplitude,mean,fit_frequency,fit_amplitude,fit_mean,band\n";
  for (const WaveLog& log : survey.logs) {
    for (size_t i = 0; i < log.readings.size(); ++i) {
      const auto& [reading, fit] = log.readings[i];
      std::vector<double> values = {reading.frequency, reading.amplitude, reading.mean};
      if (!fit.amplitudes.empty()) values.insert(values.end(), {fit.frequency, fit.amplitudes[0], fit.mean});
      values.resize(6, NAN);
      add_wave_row(log, log.reading_times[i], values, table, "," + csv_text(survey.band_names[reading.band]));
    }
  }
  return table;
}

double median_fundamental(const WaveSurvey& survey) {
  return quantile(survey.each([](const SeaState& state) { return fundamental_quantile(state, 0.5); }), 0.5);
}

}  // namespace

std::vector<double> WaveSurvey::each(const std::function<double(const SeaState&)>& value) const {
  std::vector<double> values;
  for (const WaveLog& log : logs) std::ranges::transform(log.states, std::back_inserter(values), value);
  return values;
}

Texts wave_units() {
  Texts names;
  for (const WaveUnit& unit : kWaveUnits) names.emplace_back(unit.name);
  return names;
}

WaveSurvey survey_waves(const Path& path, const WaveSurveySettings& settings) {
  return WaveSurveyor(path, settings).finish();
}

std::string time_in(const WaveLog& log, double seconds) {
  return log.start ? ClockTime{std::round(*log.start + seconds), 0}.text() : "";
}

std::vector<double> fundamental_counts(const SeaState& state) {
  std::vector<double> counts;
  for (const TimedFit& one : state.fits) {
    const auto bin = static_cast<size_t>(one.fit.frequency / kFundamentalBin);
    counts.resize(std::max(counts.size(), bin + 1));
    ++counts[bin];
  }
  return counts;
}

double fundamental_quantile(const SeaState& state, double share) {
  std::vector<double> frequencies;
  for (const TimedFit& one : state.fits) frequencies.push_back(one.fit.frequency);
  return quantile(frequencies, share);
}

Summary summary_of(const WaveSurvey& survey) {
  const auto spread = [&](double SeaState::*member, const char* unit) {
    const std::vector<double> values = survey.each(member);
    if (std::isnan(quantile(values, 0.5))) return std::string("none");
    return fmt::format("{:.4g}{} in the median, from {:.4g} to {:.4g}", quantile(values, 0.5), unit,
                       quantile(values, 0), quantile(values, 1));
  };
  const std::vector<double> seconds = survey.each(&SeaState::seconds);
  Summary lines = {
      {"Data", fmt::format("{:.1f} h in {} intervals of up to {:g} min, from {} {}",
                           std::accumulate(seconds.begin(), seconds.end(), 0.0) / 3600, seconds.size(),
                           survey.interval / 60, survey.logs.size(), survey.logs.size() == 1 ? "file" : "files")},
      {"Height", "Hm0 " + spread(&SeaState::height, survey.in_metres ? " m" : "")},
      {"Peak", "Tp " + spread(&SeaState::peak_period, " s")},
      {"Mean", "Tm01 " + spread(&SeaState::mean_period, " s")},
      {"Crossing", "Tm02 " + spread(&SeaState::crossing_period, " s")}};
  if (const double hertz = median_fundamental(survey); !std::isnan(hertz))
    lines.emplace_back("Fits", fmt::format("a fundamental of {:.3f} Hz in the median", hertz));
  survey.meter.add_to(lines);
  constexpr size_t kMostNotes = 12;
  for (size_t i = survey.notes.size() - std::min(survey.notes.size(), kMostNotes); i < survey.notes.size(); ++i)
    lines.emplace_back("Note", survey.notes[i]);
  if (survey.notes.size() > kMostNotes)
    lines.emplace_back("Note", fmt::format("--json lists {} more", survey.notes.size() - kMostNotes));
  return lines;
}

Json report_of(const WaveSurvey& survey) {
  Json report = {{"version", kReportFormatVersion},
                 {"intervals", survey.each(&SeaState::height).size()},
                 {"height_unit", survey.in_metres ? "m" : ""},
                 {"hm0", quantile(survey.each(&SeaState::height), 0.5)},
                 {"tp", quantile(survey.each(&SeaState::peak_period), 0.5)},
                 {"tm01", quantile(survey.each(&SeaState::mean_period), 0.5)},
                 {"tm02", quantile(survey.each(&SeaState::crossing_period), 0.5)},
                 {"fundamental", median_fundamental(survey)}};
  survey.meter.add_to(report);
  report["notes"] = survey.notes;
  return report;
}

FileSet files_of(const WaveSurvey& survey) {
  const std::string place = "file,time,second,";
  FileSet files = {{"waves.html", waves_page(survey)}};
  std::string& waves = files["waves.csv"] =
      place + "seconds,hm0,tp,tm01,tm02,mean,fundamental_q1,fundamental,fundamental_q3,disturbed\n";
  std::string& spectra = files["spectra.csv"] = place + "frequency,density\n";
  std::string& distribution = files["distribution.csv"] = place + "low,high,fits\n";
  std::string& fundamentals = files["fundamentals.csv"] =
      place + "frequency,mean,explained,harmonics,a1,a2,a3,a4,a5,a6\n";
  for (const WaveLog& log : survey.logs) {
    for (const SeaState& state : log.states) {
      add_wave_row(log, state.start,
                   {state.seconds, state.height, state.peak_period, state.mean_period, state.crossing_period,
                    state.mean, fundamental_quantile(state, 0.25), fundamental_quantile(state, 0.5),
                    fundamental_quantile(state, 0.75), 1.0 * state.disturbed / (state.disturbed + state.transforms)},
                   waves);
      for (int i = 0; i < std::ssize(state.spectrum); ++i)
        add_wave_row(log, state.start, {(state.first_bin + i) * kSpectrumStep, state.spectrum[i]}, spectra);
      const std::vector<double> counts = fundamental_counts(state);
      for (int i = 0; i < std::ssize(counts); ++i) {
        if (counts[i] > 0)
          add_wave_row(log, state.start, {i * kFundamentalBin, (i + 1) * kFundamentalBin, counts[i]}, distribution);
      }
      for (const auto& [start, fit] : state.fits) {
        std::vector<double> values = {fit.frequency, fit.mean, fit.explained,
                                      static_cast<double>(fit.amplitudes.size())};
        values.insert(values.end(), fit.amplitudes.begin(), fit.amplitudes.end());
        values.resize(4 + kUsualHarmonics, NAN);
        add_wave_row(log, start, values, fundamentals);
      }
    }
  }
  if (!survey.band_names.empty()) files["readings.csv"] = readings_table(survey);
  return files;
}

}  // namespace smidge
