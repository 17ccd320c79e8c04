#include "project/fundamental_labels.h"

#include <algorithm>
#include <cmath>

#include "analysis/harmonics.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "data/wave_logs.h"

namespace smidge {
namespace {

constexpr int kLongestFit = 8192;
// The device turns a phasor through each period, and needs this many samples in one.
constexpr int kShortestPeriod = 8;

void check_rate_for_bands(const Dataset& dataset, const FundamentalSettings& settings) {
  const double least = kShortestPeriod * settings.edges.back();
  if (dataset.rate < least) {
    fail("bands up to {:g} Hz need a rate of {:g} Hz, and the data's is {:g} Hz; set resample under [data]",
         settings.edges.back(), least, dataset.rate);
  }
}

// The places to fit, a quarter of a span apart. A recording that is much of the data is cut into groups by time, so
// that a split can hold whole hours out.
Segments spans_to_fit(const Dataset& dataset, size_t span) {
  constexpr size_t kParts = 20;
  size_t total = 0;
  for (const Segment& segment : dataset.segments) total += segment.length();
  const size_t part_length = std::max(total / kParts, 2 * span);
  Segments spans;
  for (const Segment& segment : dataset.segments) {
    const Recording& recording = dataset.recordings[segment.recording];
    const bool has_parts = segment.group.empty() && recording.length() >= 2 * part_length;
    Segment fitted = segment;
    for (; (fitted.end = fitted.begin + span) <= segment.end; fitted.begin += span / 4) {
      const size_t part = fitted.begin / part_length;
      if (has_parts && part != (fitted.end - 1) / part_length) continue;
      if (has_parts) fitted.group = fmt::format("{}, part {}", recording.path.string(), part + 1);
      spans.push_back(fitted);
    }
  }
  return spans;
}

// A fit that finds no wave gets the label -1.
void fit_spans(const Dataset& dataset, const FundamentalSettings& settings, Segments& spans) {
  const std::vector<double>& edges = settings.edges;
  in_parallel(spans.size(), [&](size_t begin, size_t end) {
    for (Segment& one : std::span(spans).subspan(begin, end - begin)) {
      const HarmonicFit fit =
          fit_harmonics({dataset.samples_at(one, one.begin), one.length()}, edges.front() / dataset.rate,
                        edges.back() / dataset.rate, settings.harmonics);
      one.target = static_cast<float>(fit.frequency * dataset.rate);
      const auto above = std::upper_bound(edges.begin() + 1, edges.end() - 1, one.target);
      one.label = fit.amplitudes.empty() ? -1 : static_cast<int>(above - edges.begin()) - 1;
    }
  });
}

// Numbers the labels afresh, and drops the segments of the others.
void keep_bands(Dataset& dataset, const Texts& kept) {
  std::vector<int> numbers;
  for (const std::string& label : dataset.labels) {
    const auto found = std::ranges::find(kept, label);
    numbers.push_back(found == kept.end() ? -1 : static_cast<int>(found - kept.begin()));
  }
  for (Segment& segment : dataset.segments) segment.label = numbers[segment.label];
  std::erase_if(dataset.segments, [](const Segment& segment) { return segment.label < 0; });
  dataset.labels = kept;
}

}  // namespace

FundamentalSettings read_fundamental(const SettingValue& table) {
  FundamentalSettings settings{.harmonics = kUsualHarmonics};
  const auto read_edges = [&](const SettingValue& value) {
    for (const std::string& edge : value.texts()) settings.edges.push_back(parse_rate(edge));
    if (std::ranges::adjacent_find(settings.edges, std::greater_equal()) != settings.edges.end())
      fail("each must be higher than the one before");
    const auto is_too_wide = [](double low, double high) { return high > 2.5 * low; };
    if (std::ranges::adjacent_find(settings.edges, is_too_wide) != settings.edges.end())
      fail("each may be at most 2.5 times the one before, since a band's filter passes about an octave");
  };
  table.apply({{"edges", read_edges},
               {"names", [&](const SettingValue& value) { settings.names = value.texts(); }},
               {"span", [&](const SettingValue& value) { parse_duration(settings.span = value.text()); }},
               {"harmonics", [&](const SettingValue& value) { settings.harmonics = value.count(1, kMostHarmonics); }}});
  const std::vector<double>& edges = settings.edges;
  if (edges.size() < 3) fail("it needs the edges of at least two bands in hertz, such as edges = [0.1, 0.2, 0.4]");
  const bool is_named = !settings.names.empty();
  for (size_t i = 1; !is_named && i < edges.size(); ++i)
    settings.names.push_back(fmt::format("{} to {} Hz", edges[i - 1], edges[i]));
  const auto is_bad = [&](const std::string& name) {
    return name.empty() || std::ranges::count(settings.names, fold(name), fold) > 1;
  };
  if (settings.names.size() != edges.size() - 1 || std::ranges::any_of(settings.names, is_bad))
    fail("{} edges make {} bands, so it needs as many different names", edges.size(), edges.size() - 1);
  return settings;
}

std::string literal_of(const FundamentalSettings& settings) {
  Texts names = settings.names;
  std::ranges::transform(names, names.begin(), quote_setting);
  return fmt::format("{{ edges = [{}], names = [{}], harmonics = {}{} }}", fmt::join(settings.edges, ", "),
                     fmt::join(names, ", "), settings.harmonics,
                     settings.span.empty() ? "" : ", span = " + quote_setting(settings.span));
}

int span_of(const FundamentalSettings& settings, double rate) {
  const double longest_period = rate / settings.edges.front();
  const double span =
      settings.span.empty() ? std::ceil(2 * longest_period) : parse_duration(settings.span).samples(rate);
  if (span < longest_period) {
    fail("a fit of {} samples cannot find a fundamental of {:g} Hz; give [data.fundamental] a span of at least {:.0f}",
         span, settings.edges.front(), std::ceil(longest_period));
  }
  if (span > kLongestFit) {
    fail("a fit would take {} samples, and may take {}; shorten the span, raise the lowest edge, or resample", span,
         kLongestFit);
  }
  return static_cast<int>(span);
}

void label_by_fundamental(Dataset& dataset, const FundamentalSettings& settings, int window, size_t fewest) {
  require_one_channel(dataset.recordings[0]);
  check_rate_for_bands(dataset, settings);
  const int span = span_of(settings, dataset.rate);
  if (window > span)
    fail("the window of {} samples is longer than the fit's {}; lengthen span under [data.fundamental]", window, span);
  Segments spans = spans_to_fit(dataset, span);
  if (spans.empty())
    fail("no recording has the {} samples without a gap that a fit needs; shorten span under [data.fundamental]", span);
  fit_spans(dataset, settings, spans);
  if (const size_t still = std::erase_if(spans, [](const Segment& one) { return one.label < 0; }))
    dataset.notes.push_back(fmt::format("{} stretches never change, and were left out", still));
  // Room for windows to slide over the fit's own quarter, so that training meets every alignment.
  const int length = std::min(span, std::max(window, span / 4) + std::min(window, span / 4) / 2);
  for (Segment& one : spans) {
    one.begin += (span - length) / 2;
    one.end = one.begin + length;
  }
  dataset.segments = std::move(spans);
  dataset.labels = settings.names;
  Texts common;
  Texts rare;
  for (int band = 0; band < std::ssize(settings.names); ++band) {
    const auto fits = static_cast<size_t>(std::ranges::count(dataset.segments, band, &Segment::label));
    (fits >= fewest ? common : rare).push_back(settings.names[band]);
  }
  if (rare.empty()) return;
  if (common.size() < 2)
    fail("fewer than two bands hold {} fits of the data; record more, or move the edges under [data.fundamental]",
         fewest);
  dataset.notes.push_back(
      fmt::format("bands with fewer than {} fits were left out: {}", fewest, fmt::join(rare, ", ")));
  keep_bands(dataset, common);
}

Dataset load_by_fundamental(const Path& path, const ReadSettings& reading, const Model& model) {
  Dataset dataset = load_dataset(path, Task::kClassification, for_wave_logs(path, reading), false);
  label_by_fundamental(dataset, reading.fundamental, model.window(), 0);
  const size_t fits = dataset.segments.size();
  keep_bands(dataset, model.signal ? model.signal->labels : Texts());
  if (const size_t others = fits - dataset.segments.size())
    dataset.notes.push_back(
        fmt::format("{} of {} fits lie in bands that the model lacks, and were left out", others, fits));
  return dataset;
}

std::vector<double> edges_of(const FundamentalSettings& settings, const Texts& labels) {
  std::vector<double> edges;
  for (const std::string& label : labels) {
    const size_t band = choose(label, settings.names, "band");
    edges.insert(edges.end(), {settings.edges[band], settings.edges[band + 1]});
  }
  return edges;
}

std::vector<float> bands_by_fourier_peak(const FundamentalSettings& settings, const Dataset& dataset,
                                         std::span<const Example> windows, int window) {
  const std::vector<double> edges = edges_of(settings, dataset.labels);
  std::vector<float> scores;
  for (const Example& example : windows) {
    const double hertz = dataset.rate * strongest_frequency({example.samples, static_cast<size_t>(window)},
                                                            edges.front() / dataset.rate, edges.back() / dataset.rate);
    for (size_t i = 0; i < edges.size(); i += 2)
      scores.push_back(static_cast<float>(-std::abs(std::log(hertz / std::clamp(hertz, edges[i], edges[i + 1])))));
  }
  return scores;
}

}  // namespace smidge
