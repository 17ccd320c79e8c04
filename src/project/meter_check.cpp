#include "project/meter_check.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/sea_state.h"
#include "base/parallel.h"
#include "base/text.h"
#include "compile/meter.h"
#include "project/report.h"

namespace smidge {
namespace {

std::vector<std::span<const float>> unbroken_runs(const Dataset& dataset, Segments segments) {
  std::ranges::sort(segments, {}, [](const Segment& one) { return std::pair(one.recording, one.begin); });
  Segments joined;
  for (const Segment& one : segments) {
    if (joined.empty() || joined.back().recording != one.recording || joined.back().end <= one.begin)
      joined.push_back(one);
    joined.back().end = std::max(joined.back().end, one.end);
  }
  std::vector<std::span<const float>> runs;
  for (const Segment& one : joined) runs.emplace_back(dataset.samples_at(one, one.begin), one.length());
  return runs;
}

MeterCheck measure_meter(const Model& model, const Firmware& firmware, const Budget& budget,
                         const std::vector<Bytes>& runs) {
  MeterCheck check{firmware.board, profile_meter(model, firmware, runs), {}};
  if (check.cost) within("with its meter", [&] { check_fits({firmware.board, check.cost->cost}, budget); });
  return check;
}

}  // namespace

std::vector<CheckedReading> check_readings(const Model& model, std::span<const float> samples) {
  const Signal signal = model.signal.value_or(Signal{});
  const size_t span = signal.fit_span;
  std::vector<CheckedReading> checked;
  std::vector<size_t> to_fit;
  size_t next_fit = span;
  for (const WaveReading& reading : run_meter(model, samples)) {
    if (reading.end >= next_fit) {
      to_fit.push_back(checked.size());
      next_fit = reading.end + span / 4;
    }
    checked.push_back({reading, {}});
  }
  const int harmonics = std::max(reading_of(signal).fundamental.harmonics, 1);
  in_parallel(to_fit.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      auto& [reading, fit] = checked[to_fit[i]];
      fit = fit_harmonics(samples.subspan(reading.end - span, span), signal.band_edges.front() / signal.rate,
                          signal.band_edges.back() / signal.rate, harmonics);
      fit.frequency *= signal.rate;
    }
  });
  return checked;
}

Agreement agreement_of(const std::vector<CheckedReading>& readings) {
  std::vector<double> frequencies;
  std::vector<double> amplitudes;
  std::vector<double> means;
  for (const auto& [reading, fit] : readings) {
    if (fit.amplitudes.empty()) continue;
    frequencies.push_back(std::abs(reading.frequency / fit.frequency - 1));
    amplitudes.push_back(std::abs(reading.amplitude / fit.amplitudes[0] - 1));
    means.push_back(std::abs(reading.mean - fit.mean) / fit.amplitudes[0]);
  }
  const auto close = std::ranges::count_if(frequencies, [](double error) { return error < 0.05; });
  return {std::ssize(frequencies), quantile(frequencies, 0.5),
          static_cast<double>(close) / static_cast<double>(frequencies.size()), quantile(amplitudes, 0.5),
          quantile(means, 0.5)};
}

void MeterCheck::add_to(Json& report) const {
  if (cost) {
    report["meter"] = report_of(cost->cost, board);
    report["meter"]["verified_readings"] = cost->verified_readings;
  }
  if (agreement.readings == 0) return;
  report["meter"]["against_fit"] = {{"readings", agreement.readings},
                                    {"frequency_error", agreement.frequency_error},
                                    {"within_5_percent", agreement.close_share},
                                    {"amplitude_error", agreement.amplitude_error},
                                    {"mean_error", agreement.mean_error}};
}

void MeterCheck::add_to(Summary& summary) const {
  if (cost) {
    const FormCost& form = cost->cost;
    const std::string cycles =
        fmt::format(", {} cycles a sample and {} at worst", with_commas(form.cycles), with_commas(form.longest_call));
    summary.emplace_back("Meter",
                         fmt::format("{} of RAM, {} of flash{}; {} readings gave the host's results",
                                     format_bytes(form.ram_bytes()), format_bytes(form.flash_bytes),
                                     board.core.is_timed() ? cycles : "", with_commas(cost->verified_readings)));
  }
  if (agreement.readings == 0) return;
  summary.emplace_back(
      "Readings",
      fmt::format("against {} offline fits, the median frequency is {} off ({} are within 5 %), the "
                  "amplitude {}, and the mean {} of the amplitude",
                  with_commas(agreement.readings), percent(agreement.frequency_error), percent(agreement.close_share),
                  percent(agreement.amplitude_error), percent(agreement.mean_error)));
}

MeterCheck check_meter(const Model& model, const Firmware& firmware) {
  return measure_meter(model, firmware, {}, waves_for_meter(model));
}

MeterCheck check_meter(const Model& model, const Firmware& firmware, const Budget& budget, const Dataset& dataset,
                       const Segments& test) {
  if (!plan_meter(model)) return {};
  const std::vector<std::span<const float>> runs = unbroken_runs(dataset, test);
  constexpr size_t kEmulatedRuns = 14;
  const size_t most_samples = 4 * static_cast<size_t>(model.signal.value_or(Signal{}).fit_span);
  std::vector<Bytes> emulated(std::min(runs.size(), kEmulatedRuns));
  for (size_t i = 0; i < emulated.size(); ++i) {
    const std::span<const float> run = runs[i * runs.size() / emulated.size()];
    emulated[i] = encode_samples(model, run.first(std::min(run.size(), most_samples)));
  }
  MeterCheck check = measure_meter(model, firmware, budget, emulated);
  std::vector<CheckedReading> readings;
  for (const std::span<const float> run : runs)
    std::ranges::move(check_readings(model, run), std::back_inserter(readings));
  check.agreement = agreement_of(readings);
  return check;
}

}  // namespace smidge
