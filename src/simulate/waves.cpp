// Water movement at a moored sensor: a periodic flow with harmonics, or the surface of a wind sea.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <iterator>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "base/random.h"
#include "simulate/simulate.h"

namespace smidge {
namespace {

// Each recording's frequency lies in one of these ranges of hertz, in turn: four octaves, with the third cut in four.
constexpr std::array kWaveBandEdges = {0.049, 0.098, 0.197, 0.246, 0.296, 0.345, 0.394, 0.788};
constexpr double kHighestWaveHertz = 2.5;

struct Sinusoid {
  double hertz = 0;
  double amplitude = 0;
};

double variance_of(const std::vector<Sinusoid>& sinusoids) {
  return std::accumulate(sinusoids.begin(), sinusoids.end(), 0.0,
                         [](double sum, const Sinusoid& one) { return sum + one.amplitude * one.amplitude / 2; });
}

double log_uniform(double low, double high, Random& random) { return low * std::pow(high / low, random.uniform()); }

// Three to six components, which weaken with their number.
std::vector<Sinusoid> harmonic_series(double hertz, double amplitude, double highest, Random& random) {
  std::vector<Sinusoid> series = {{hertz, amplitude}};
  const int components = random.between(3, 6);
  for (int k = 2; k <= components && k * hertz < highest; ++k)
    series.push_back({k * hertz, amplitude * random.uniform(0.3, 1.2) / k});
  return series;
}

// The spectrum of Hasselmann and others (1973), scaled to a significant height. Each sinusoid lies anywhere in its
// slice of the spectrum, so that the sea never repeats.
std::vector<Sinusoid> jonswap_sea(double peak, double height, double gamma, double highest, Random& random) {
  constexpr int kSlices = 400;
  const double first = peak / 2;
  const double ratio = std::min(8 * peak, highest) / first;
  std::vector<Sinusoid> sea;
  for (int slice = 0; slice < kSlices; ++slice) {
    const double hertz = first * std::pow(ratio, (slice + random.uniform()) / kSlices);
    const double x = hertz / peak;
    const double widths = (x - 1) / (x <= 1 ? 0.07 : 0.09);
    const double density =
        std::pow(x, -5) * std::exp(-1.25 * std::pow(x, -4)) * std::pow(gamma, std::exp(-widths * widths / 2));
    sea.push_back({hertz, std::sqrt(density * x)});  // a slice's width grows with its frequency
  }
  const double scale = height / 4 / std::sqrt(variance_of(sea));
  for (Sinusoid& one : sea) one.amplitude *= scale;
  return sea;
}

std::vector<float> sense_waves(const std::vector<Sinusoid>& sinusoids, double mean, const SimulationSettings& settings,
                               Random& random) {
  constexpr double kCircle = 2 * std::numbers::pi;
  const double rate = settings.number("rate");
  std::vector<std::complex<double>> phasors;
  std::vector<std::complex<double>> turns;
  for (const Sinusoid& one : sinusoids) {
    phasors.push_back(std::polar(one.amplitude, random.uniform(0, kCircle)));
    turns.push_back(std::polar(1.0, kCircle * one.hertz / rate));
  }
  const double noise = std::sqrt(variance_of(sinusoids)) * std::pow(10, -settings.number("snr") / 20);
  std::vector<float> samples(static_cast<size_t>(settings.number("seconds") * rate));
  for (float& sample : samples) {
    double value = mean + noise * random.normal();
    for (size_t i = 0; i < phasors.size(); ++i) value += (phasors[i] *= turns[i]).real();
    sample = as_count(value);
  }
  return samples;
}

std::string csv_with_times(const Recording& recording) {
  std::string text = fmt::format("time(s),{}\n", recording.channel_names[0]);
  for (size_t i = 0; i < recording.samples.size(); ++i)
    fmt::format_to(std::back_inserter(text), "{:.12g},{}\n", static_cast<double>(i) / recording.rate,
                   recording.samples[i]);
  return text;
}

Simulation simulate_waves(const SimulationSettings& settings) {
  const bool is_sea = settings.choice("model") == "jonswap";
  const double rate = settings.number("rate");
  const int recordings = settings.count("recordings");
  check_simulation_size(settings.number("seconds") * rate * recordings, "recordings, seconds or rate");
  const double given_hertz = settings.number("frequency");
  const double highest = std::min(std::max(kHighestWaveHertz, 8 * given_hertz), rate / 2);
  if (const double top = given_hertz > 0 ? given_hertz : kWaveBandEdges.back(); top >= highest)
    fail("waves of {} Hz need a rate above {} Hz; raise rate, or give a lower frequency", top, 2 * top);

  Random random(settings.seed);
  Simulation simulation{.rate = rate, .encode = csv_with_times};
  simulation.units = is_sea ? "mm" : "counts";
  for (int number = 0; number < recordings; ++number) {
    const size_t band = number % (kWaveBandEdges.size() - 1);
    const double hertz =
        given_hertz > 0 ? given_hertz : log_uniform(kWaveBandEdges[band], kWaveBandEdges[band + 1], random);
    const double height = settings.number("height") > 0 ? settings.number("height") : log_uniform(300, 1200, random);
    const std::vector<Sinusoid> sinusoids = is_sea
                                                ? jonswap_sea(hertz, height, settings.number("gamma"), highest, random)
                                                : harmonic_series(hertz, height / 2, highest, random);
    const double mean = is_sea ? 0 : random.uniform(1000, 2000);
    Recording& recording = simulation.recordings.emplace_back();
    recording.path = fmt::format("simulated{:03}.csv", number + 1);
    recording.channels = 1;
    recording.channel_names = {is_sea ? "elevation(mm)" : "flow"};
    recording.samples = sense_waves(sinusoids, mean, settings, random);
    recording.rate = rate;
    simulation.labels.push_back(
        {.file = recording.path, .label = fmt::format("{:.5g}", hertz), .origin = "the simulation"});
  }
  return simulation;
}

}  // namespace

Simulator waves_simulator() {
  return {
      "waves",
      "A current meter's flow or a sea's surface, labelled with its frequency",
      {choice_key("model", {"harmonic", "jonswap"}, "A mean flow with a Fourier series, or a wind sea"),
       count_key("recordings", 360, 1, 100'000, "Each has its own frequency, height and phases"),
       number_key("seconds", 240, 1, 1e7, "In each recording"), number_key("rate", 12.5, 1, 1000, "Samples a second"),
       number_key("snr", 10, -20, 100, "The waves' variance over that of the sensor's white noise, in dB"),
       number_key("frequency", 0, 0, 100, "The fundamental or the peak in Hz, or 0 to draw it from 0.049 to 0.788"),
       number_key("height", 0, 0, 20'000,
                  "The fundamental's in counts or a sea's significant one in mm, or 0 to draw it from 300 to 1,200"),
       number_key("gamma", 3.3, 1, 20, "The sharpness of a sea's peak")},
      simulate_waves};
}

}  // namespace smidge
