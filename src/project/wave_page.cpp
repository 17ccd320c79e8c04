// The plots of `smidge analyze waves`.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "project/page.h"
#include "project/wave_survey.h"

namespace smidge {
namespace {

// Logs may be years apart, so the intervals stand end to end, and a line breaks where time does not run on.
class WavesPage {
 public:
  explicit WavesPage(const WaveSurvey& survey) : survey_(survey) {
    double last_end = NAN;
    for (const WaveLog& log : survey.logs) {
      if (!log.start) last_end = NAN;
      for (const SeaState& state : log.states) {
        const double start = log.start.value_or(0) + state.start;
        follows_.push_back(std::abs(start - last_end) < survey.interval);
        last_end = start + state.seconds;
      }
    }
    const std::vector<double> seconds = survey.each(&SeaState::seconds);
    hours_each_ = std::ranges::max(seconds) / 3600;
  }

  [[nodiscard]] std::string write() const {
    return page::html(
        "Waves", summary_of(survey_),
        {{"Height",
          "The significant height, four times the deviation of the surface.",
          {page::chart(kHours, survey_.in_metres ? "Hm0 (m)" : "Hm0", {in_time("", "good", &SeaState::height)})}},
         {"Periods",
          "That of the spectrum's peak, its mean, and that between zero crossings.",
          {page::chart(kHours, "Seconds",
                       {in_time("Tp", "good", &SeaState::peak_period), in_time("Tm01", "bad", &SeaState::mean_period),
                        in_time("Tm02", "faint", &SeaState::crossing_period)})}},
         {"Spectrum", "The median over the intervals, and each one against its own peak.", spectra()},
         {"Fundamentals", "Of least-squares Fourier series: over all the logs, and in each interval.", fundamentals()},
         {"Intervals", "waves.csv has them all.", {page::table(rows())}}});
  }

 private:
  static constexpr const char* kHours = "Hours, with the intervals end to end";

  [[nodiscard]] page::Series in_time(const char* name, const char* colour, double SeaState::*member) const {
    page::Series series{name, colour, {}};
    const std::vector<double> values = survey_.each(member);
    for (int i = 0; i < std::ssize(values); ++i) {
      if (!follows_[i]) series.points.emplace_back(0, NAN);
      series.points.emplace_back((i + 0.5) * hours_each_, values[i]);
    }
    return series;
  }

  // Drops the thin tail of each column, which would squeeze the rest into a corner.
  static size_t trim_tail(const std::vector<double>& overall, page::HeatMap& map) {
    std::vector<double> totals(overall.size());
    std::partial_sum(overall.begin(), overall.end(), totals.begin());
    const size_t most = std::ranges::lower_bound(totals, 0.99 * totals.back()) - totals.begin();
    const size_t kept = std::min(most + most / 4 + 2, overall.size());
    for (std::vector<double>& column : map.columns) column.resize(kept);
    return kept;
  }

  [[nodiscard]] std::vector<page::Block> spectra() const {
    page::HeatMap map{hours_each_, kSpectrumStep, {}};
    std::vector<std::vector<double>> by_bin;
    for (const WaveLog& log : survey_.logs) {
      for (const SeaState& state : log.states) {
        std::vector<double>& column = map.columns.emplace_back(state.first_bin);
        column.insert(column.end(), state.spectrum.begin(), state.spectrum.end());
        by_bin.resize(std::max(by_bin.size(), column.size()));
        for (size_t bin = state.first_bin; bin < column.size(); ++bin) by_bin[bin].push_back(column[bin]);
      }
    }
    std::vector<double> medians;
    medians.reserve(by_bin.size());
    for (const std::vector<double>& values : by_bin) medians.push_back(values.empty() ? 0 : quantile(values, 0.5));
    const auto kept = static_cast<int>(trim_tail(medians, map));
    page::Series line;
    for (int bin = 0; bin < kept; ++bin)
      line.points.emplace_back(bin * kSpectrumStep, by_bin[bin].empty() ? NAN : medians[bin]);
    return {page::chart("Hertz", survey_.in_metres ? "m²/Hz" : "Density", {line}),
            page::heat_map(kHours, "Hertz", map)};
  }

  [[nodiscard]] std::vector<page::Block> fundamentals() const {
    page::HeatMap map{hours_each_, kFundamentalBin, {}};
    std::vector<double> counts(2);
    for (const WaveLog& log : survey_.logs) {
      for (const SeaState& state : log.states)
        page::add_into(counts, map.columns.emplace_back(fundamental_counts(state)));
    }
    const double all = std::max(std::accumulate(counts.begin(), counts.end(), 0.0), 1.0);
    const auto kept = static_cast<int>(trim_tail(counts, map));
    page::Series bars{.style = page::Series::Style::kBars};
    for (int bin = 0; bin < kept; ++bin)
      bars.points.emplace_back((bin + 0.5) * kFundamentalBin, 100 * counts[bin] / all);
    return {page::chart("Hertz", "Percent of the fits", {bars}), page::heat_map(kHours, "Hertz", map)};
  }

  [[nodiscard]] Rows rows() const {
    constexpr size_t kMostRows = 200;
    Rows rows = {{"Start", "Hour", "Minutes", survey_.in_metres ? "Hm0 (m)" : "Hm0", "Tp (s)", "Tm01 (s)", "Tm02 (s)",
                  "Fundamental (Hz)"}};
    for (const WaveLog& log : survey_.logs) {
      for (const SeaState& state : log.states) {
        if (rows.size() > kMostRows) return rows;
        Texts row = {log.start ? time_in(log, state.start) : fmt::format("{} at {:.0f} s", log.name, state.start)};
        for (const auto& [value, decimals] :
             {std::pair(static_cast<double>(rows.size() - 1) * hours_each_, 1), std::pair(state.seconds / 60, 0),
              std::pair(state.height, 2), std::pair(state.peak_period, 1), std::pair(state.mean_period, 1),
              std::pair(state.crossing_period, 1), std::pair(fundamental_quantile(state, 0.5), 3)})
          row.push_back(std::isnan(value) ? "" : fmt::format("{:.{}f}", value, decimals));
        rows.push_back(std::move(row));
      }
    }
    return rows;
  }

  const WaveSurvey& survey_;
  std::vector<bool> follows_;  // each interval, on the one before
  double hours_each_ = 0;
};

}  // namespace

std::string waves_page(const WaveSurvey& survey) { return WavesPage(survey).write(); }

}  // namespace smidge
