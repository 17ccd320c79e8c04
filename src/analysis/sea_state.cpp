#include "analysis/sea_state.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "base/parallel.h"

namespace smidge {
namespace {

// Samples with no gap, all in one interval.
struct Piece {
  double start = 0;
  std::span<const float> samples;
};

std::map<int64_t, std::vector<Piece>> pieces_by_interval(const Recording& recording, double lead, double interval) {
  std::map<int64_t, std::vector<Piece>> pieces;
  const double rate = recording.rate;
  for (const Stretch& stretch : stretches_of(recording)) {
    const std::span<const float> samples = recording.samples_in(stretch);
    for (size_t done = 0; done < samples.size();) {
      const double start = (stretch.time + static_cast<double>(done)) / rate;
      const double number = std::floor((lead + start + 0.5 / rate) / interval);
      const double room = std::max(std::round(((number + 1) * interval - lead - start) * rate), 1.0);
      const size_t count = std::min(samples.size() - done, static_cast<size_t>(room));
      pieces[static_cast<int64_t>(number)].push_back({start, samples.subspan(done, count)});
      done += count;
    }
  }
  return pieces;
}

double total_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Welch's method. The window is flat but for an eighth at each end, where it overlaps its neighbour and their powers
// add up to one. So every wave counts alike towards the height, which with a bell-shaped window it would not.
class SeaAnalyser {
 public:
  SeaAnalyser(double rate, const SeaSettings& settings)
      : settings_(settings),
        rate_(rate),
        first_bin_(static_cast<int>(std::max(std::ceil(settings.low / kSpectrumStep - 1e-6), 2.0))),
        taper_(std::lround(kSpectrumSeconds * rate)) {
    for (int bin = first_bin_; bin * kSpectrumStep <= settings.high + 1e-9 && bin * kSpectrumStep < rate / 2; ++bin)
      frequencies_.push_back(bin * kSpectrumStep / rate);
    if (frequencies_.size() < 3) {
      fail("at a rate of {:g} Hz it holds no spectrum from {:g} to {:g} Hz; check --rate, --low and --high", rate,
           settings.low, settings.high);
    }
    const auto length = static_cast<double>(taper_.size());
    for (int n = 0; n < length; ++n) {
      const double from_end = std::min(n + 0.5, length - n - 0.5) / length;
      taper_[n] = std::sin(std::numbers::pi / 2 * std::min(from_end / kTapered, 1.0));
    }
  }

  [[nodiscard]] SeaState describe(const std::vector<Piece>& pieces) const {
    SeaState state{.start = pieces[0].start, .first_bin = first_bin_};
    std::vector<std::vector<double>> spectra;
    double sum = 0;
    for (const Piece& piece : pieces) {
      add_spectra(piece.samples, spectra);
      add_fits(piece, state.fits);
      state.seconds += static_cast<double>(piece.samples.size()) / rate_;
      sum = std::accumulate(piece.samples.begin(), piece.samples.end(), sum);
    }
    if (spectra.empty()) return state;
    state.mean = sum / rate_ / state.seconds;
    state.disturbed = drop_disturbed(spectra);
    state.transforms = static_cast<int>(spectra.size());
    state.spectrum.resize(frequencies_.size());
    for (const std::vector<double>& one : spectra) {
      for (size_t bin = 0; bin < one.size(); ++bin) state.spectrum[bin] += one[bin] / state.transforms;
    }
    smooth(state.spectrum);
    add_statistics(state);
    return state;
  }

 private:
  static constexpr double kTapered = 1.0 / 8;

  void add_spectra(std::span<const float> samples, std::vector<std::vector<double>>& spectra) const {
    const size_t length = taper_.size();
    if (samples.size() < length) return;
    const size_t spare = samples.size() - length;
    const double lengths = static_cast<double>(spare) / static_cast<double>(length);
    const auto steps = static_cast<size_t>(std::max(std::round(lengths / (1 - kTapered)), std::ceil(lengths)));
    for (size_t step = 0; step <= steps; ++step)
      spectra.push_back(spectrum_of(samples.subspan(spare * step / std::max<size_t>(steps, 1), length)));
  }

  [[nodiscard]] std::vector<double> spectrum_of(std::span<const float> samples) const {
    std::vector<double> values(samples.begin(), samples.end());
    const auto length = static_cast<double>(values.size());
    const double mean = total_of(values) / length;
    for (size_t n = 0; n < values.size(); ++n) values[n] = (values[n] - mean) * taper_[n] * settings_.scale;
    std::vector<double> densities;
    for (const std::complex<double>& sum : fourier_sums(values, frequencies_)) {
      const double radians = 2 * std::numbers::pi * frequencies_[densities.size()] * rate_;
      densities.push_back(2 * std::norm(sum) / ((1 - kTapered) * length * rate_) /
                          (settings_.is_acceleration ? std::pow(radians, 4) : 1));
    }
    return densities;
  }

  // No sea triples its height for a few minutes. A buoy that is handled, or loses its satellites, does.
  static int drop_disturbed(std::vector<std::vector<double>>& spectra) {
    std::vector<double> powers(spectra.size());
    std::ranges::transform(spectra, powers.begin(), total_of);
    const double limit = 9 * quantile(powers, 0.5);
    return static_cast<int>(std::erase_if(spectra, [&](const auto& one) { return total_of(one) > limit; }));
  }

  // Each bin gives a quarter to either neighbour, which steadies the peak and keeps the total.
  static void smooth(std::vector<double>& spectrum) {
    const std::vector<double> raw = spectrum;
    for (size_t i = 0; i < raw.size(); ++i)
      spectrum[i] = (raw[i == 0 ? 0 : i - 1] + 2 * raw[i] + raw[std::min(i + 1, raw.size() - 1)]) / 4;
  }

  static void add_statistics(SeaState& state) {
    const std::vector<double>& spectrum = state.spectrum;
    const auto moment = [&](int order) {
      double sum = 0;
      for (int i = 0; i < std::ssize(spectrum); ++i)
        sum += spectrum[i] * std::pow((state.first_bin + i) * kSpectrumStep, order) * kSpectrumStep;
      return sum;
    };
    state.height = 4 * std::sqrt(moment(0));
    state.mean_period = moment(0) / moment(1);
    state.crossing_period = std::sqrt(moment(0) / moment(2));
    const auto peak = std::ranges::max_element(spectrum);
    const bool is_inside = peak != spectrum.begin() && peak + 1 != spectrum.end();
    const double bin = static_cast<double>(state.first_bin + (peak - spectrum.begin())) +
                       (is_inside ? peak_offset(peak[-1], *peak, peak[1]) : 0);
    state.peak_period = *peak > 0 ? kSpectrumSeconds / bin : NAN;
  }

  // A fit needs two periods.
  void add_fits(const Piece& piece, std::vector<TimedFit>& fits) const {
    const auto span = static_cast<size_t>(std::lround(settings_.span * rate_));
    const double low = std::max(settings_.low, 2 / settings_.span) / rate_;
    const double high = std::min(settings_.high / rate_, 0.45);
    for (size_t begin = 0; low < high && begin + span <= piece.samples.size(); begin += span) {
      HarmonicFit fit = fit_harmonics(piece.samples.subspan(begin, span), low, high, kUsualHarmonics);
      fit.frequency *= rate_;
      if (!fit.amplitudes.empty()) fits.push_back({piece.start + static_cast<double>(begin) / rate_, std::move(fit)});
    }
  }

  SeaSettings settings_;
  double rate_;
  int first_bin_;
  std::vector<double> taper_;
  std::vector<double> frequencies_;  // in cycles a sample
};

}  // namespace

std::vector<SeaState> sea_states(const Recording& recording, double lead, const SeaSettings& settings) {
  if (static_cast<double>(recording.length()) < std::round(kSpectrumSeconds * recording.rate)) return {};
  const SeaAnalyser analyser(recording.rate, settings);
  std::vector<std::vector<Piece>> intervals;
  for (auto& [number, pieces] : pieces_by_interval(recording, lead, settings.interval))
    intervals.push_back(std::move(pieces));
  std::vector<SeaState> states(intervals.size());
  in_parallel(states.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) states[i] = analyser.describe(intervals[i]);
  });
  std::erase_if(states, [](const SeaState& state) { return state.transforms == 0; });
  return states;
}

double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - std::floor(place));
}

}  // namespace smidge
