// Far radio sources, as an antenna array with 12-bit converters receives them (docs/directions.md).
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "base/random.h"
#include "data/npy.h"
#include "simulate/simulate.h"

namespace smidge {
namespace {

using Phasor = std::complex<double>;

// Of power 1, by Marsaglia's method.
Phasor complex_noise(Random& random) {
  while (true) {
    const Phasor point(random.uniform(-1, 1), random.uniform(-1, 1));
    if (const double power = std::norm(point); power < 1 && power > 0)
      return point * std::sqrt(-std::log(power) / power);
  }
}

// Each receiver has its own gain and phase. Each antenna also picks up the others, less the further away they are.
std::vector<Phasor> flawed_response(const SimulationSettings& settings, const AntennaArray& array) {
  if (settings.number("gain_error") + settings.number("phase_error") + settings.number("coupling") == 0) return {};
  const int antennas = settings.count("antennas");
  Random random(settings.count("unit"));
  std::vector<Phasor> response;
  for (int receiver = 0; receiver < antennas; ++receiver) {
    const double decibels = settings.number("gain_error") * random.normal();
    const Phasor gain = std::pow(10, decibels / 20) * unit_vector(settings.number("phase_error") * random.normal());
    for (int antenna = 0; antenna < antennas; ++antenna) {
      double spacings = std::abs(antenna - receiver);
      if (array.shape == ArrayShape::kCircular)
        spacings = unit_vector(180 * spacings / antennas).imag() / unit_vector(180.0 / antennas).imag();
      const Phasor leak = settings.number("coupling") / spacings * unit_vector(-360 * spacings * array.spacing);
      response.push_back(antenna == receiver ? gain : gain * leak);
    }
  }
  return response;
}

std::string npy_of(const Recording& recording) {
  const std::vector<int16_t> counts(recording.samples.begin(), recording.samples.end());
  return serialize_npy({Type::kInt16, {static_cast<int>(recording.length()), recording.channels}, to_bytes(counts)});
}

class Scene {
 public:
  explicit Scene(const SimulationSettings& settings)
      : settings_(settings),
        random_(settings.seed),
        antennas_(settings.count("antennas")),
        snapshots_(settings.count("snapshots")),
        bands_(settings.count("bands")),
        array_{static_cast<ArrayShape>(settings.count("shape")), settings.number("spacing")},
        lowest_snr_(settings.number("snr")),
        highest_snr_(settings.given.contains("snr") && !settings.given.contains("snr_high")
                         ? lowest_snr_
                         : settings.number("snr_high")) {
    array_.response = flawed_response(settings, array_);
    const bool is_a_line = array_.is_a_line(antennas_);
    if (is_a_line && settings.choice("span") == "360") fail_on_mirror("the span is 360 degrees", "a span of 180");
    if (is_a_line || settings.choice("span") == "180") span_ = 180;
    if (highest_snr_ < lowest_snr_) fail("snr_high is below snr; raise it");
  }

  // The receiver tunes to one band at a time, and each burst has a source of its own.
  Simulation bursts() {
    constexpr int kFiles = 25;
    const int count = settings_.count("bursts");
    check_simulation_size(2.0 * count * snapshots_ * antennas_, "bursts or snapshots");
    Simulation simulation = start();

    for (int burst = 0; burst < count; ++burst) {
      if (burst % ((count + kFiles - 1) / kFiles) == 0)
        add_recording(simulation, fmt::format("simulated_{:02}.npy", simulation.recordings.size() + 1));
      Recording& recording = simulation.recordings.back();
      const Source source = new_source(random_.between(0, bands_ - 1));
      const std::vector<Phasor> steering = steering_of(source, source.angle);
      const double gain = gain_for(1 + source.amplitude * source.amplitude);
      for (int i = 0; i < snapshots_; ++i) {
        const Phasor wave = complex_noise(random_);
        for (const Phasor own : steering) append(gain * (own * wave + complex_noise(random_)), recording);
      }
      const size_t end = recording.length();
      simulation.labels.push_back({.file = recording.path,
                                   .label = fmt::format("{}", source.angle),
                                   .start = end - snapshots_,
                                   .end = end,
                                   .origin = "the simulation",
                                   .in_rows = true});
    }
    simulation.other_files = {

        {"project.toml", fmt::format("[data]\npath = \".\"\nwindow = {0}\nhop = {0}\n"
                                     "array = {{ shape = \"{1}\", spacing = {2} }}\n\n[model]\ntask = \"angle\"\n",
                                     snapshots_, name_of(array_.shape), array_.spacing)}};
    return simulation;
  }

  // All the bands at once, sampled that many times as fast, with sources that last and may move.
  Simulation wideband() {
    constexpr int kUsualBursts = 200;
    const int count = settings_.given.contains("bursts") ? settings_.count("bursts") : kUsualBursts;
    const int length = snapshots_ * bands_;
    check_simulation_size(2.0 * count * length * antennas_, "bursts, snapshots or bands");
    const std::vector<Source> sources = lasting_sources();
    double power = bands_;
    std::vector<Waveform> waveforms;
    for (const Source& source : sources) {
      power += source.amplitude * source.amplitude;
      waveforms.emplace_back(bands_, random_);
    }
    const double gain = gain_for(power);
    Simulation simulation = start();
    add_recording(simulation, "simulated_wideband.npy");
    std::string& truth = simulation.other_files["simulated_truth.csv"] = "start,band,angle\n";
    for (int burst = 0; burst < count; ++burst) {
      std::vector<Phasor> received(static_cast<size_t>(length) * antennas_);
      for (Phasor& value : received) value = std::sqrt(bands_) * complex_noise(random_);
      for (size_t index = 0; index < sources.size(); ++index) {
        const Source& source = sources[index];
        const double angle = angle_after(source, burst);
        truth += fmt::format("{},{},{:.3f}\n", burst * length, source.band + 1, angle);
        const std::vector<Phasor> steering = steering_of(source, angle);
        for (int i = 0; i < length; ++i) {
          const Phasor wave =
              waveforms[index].next() * unit_vector(360 * offset_of(source) / bands_ * (burst * length + i));
          for (int k = 0; k < antennas_; ++k) received[i * antennas_ + k] += steering[k] * wave;
        }
      }
      for (const Phasor value : received) append(gain * value, simulation.recordings[0]);
    }
    return simulation;
  }

 private:
  struct Source {
    int band;
    double angle;
    double amplitude;  // against the noise in its band
  };

  // Noise of power 1 that fills the middle 70 % of one band.
  class Waveform {
   public:
    Waveform(int bands, Random& random) : bands_(bands), random_(random), symbols_(kSymbols) {
      constexpr double kShare = 0.7;
      for (Phasor& symbol : symbols_) symbol = complex_noise(random);
      for (int i = 0; i < kSymbols * bands; ++i) {
        const double time = (i + 0.5) / bands - kSymbols / 2.0;
        const double sinc = std::sin(std::numbers::pi * kShare * time) / (std::numbers::pi * kShare * time);
        pulse_.push_back(std::sqrt(kShare) * sinc * std::pow(unit_vector(180 * time / kSymbols).real(), 2));
      }
    }

    Phasor next() {
      if (++phase_ == bands_) {
        phase_ = 0;
        symbols_.pop_back();
        symbols_.insert(symbols_.begin(), complex_noise(random_));
      }
      Phasor sum;
      for (int age = 0; age < kSymbols; ++age) sum += symbols_[age] * pulse_[age * bands_ + phase_];
      return sum;
    }

   private:
    static constexpr int kSymbols = 32;
    int bands_;
    Random& random_;
    std::vector<Phasor> symbols_;  // the newest first
    std::vector<double> pulse_;
    int phase_ = 0;
  };

  [[nodiscard]] Simulation start() const { return {.units = "counts", .encode = npy_of, .array = array_}; }

  void add_recording(Simulation& simulation, const Path& path) const {
    Texts names;
    for (int k = 1; k <= antennas_; ++k) names.insert(names.end(), {fmt::format("i{}", k), fmt::format("q{}", k)});
    simulation.recordings.push_back({path, 2 * antennas_, names});
  }

  Source new_source(int band) {
    double angle = std::floor(random_.uniform(0, span_) * 1000) / 1000;
    if (settings_.given.contains("angle")) angle = wrap_degrees(settings_.number("angle"));
    return {band, angle, std::pow(10, random_.uniform(lowest_snr_, highest_snr_) / 20)};
  }

  std::vector<Source> lasting_sources() {
    const int count = settings_.given.contains("occupied") ? settings_.count("occupied") : (bands_ + 2) / 3;
    if (count > bands_) fail("{} bands cannot hold {} sources; raise bands, or lower occupied", bands_, count);
    std::vector<int> bands(bands_);
    std::iota(bands.begin(), bands.end(), 0);
    random_.shuffle(bands);
    std::sort(bands.begin(), bands.begin() + count);
    std::vector<Source> sources;
    for (const int band : std::span(bands).first(count)) sources.push_back(new_source(band));
    return sources;
  }

  // In a half plane it turns back at the edges.
  [[nodiscard]] double angle_after(const Source& source, int bursts) const {
    const double angle = source.angle + settings_.number("turn") * bursts;
    return span_ == 360 ? wrap_degrees(angle) : std::abs(degrees_between(0, angle));
  }

  // In bands, from the middle of them all.
  [[nodiscard]] double offset_of(const Source& source) const { return source.band + 0.5 - bands_ / 2.0; }

  [[nodiscard]] std::vector<Phasor> steering_of(const Source& source, double angle) const {
    std::vector<Phasor> steering =
        array_.steering(antennas_, angle, 1 + offset_of(source) * settings_.number("bandwidth"));
    for (Phasor& value : steering) value *= source.amplitude;
    return steering;
  }

  // A gain control that is right to within 2 dB.
  double gain_for(double power) { return 500 * random_.uniform(0.8, 1.25) / std::sqrt(power); }

  static void append(Phasor value, Recording& recording) {
    for (const double part : {value.real(), value.imag()})
      recording.samples.push_back(as_count(std::clamp(part, -2048.0, 2047.0)));
  }

  const SimulationSettings& settings_;
  Random random_;
  int antennas_;
  int snapshots_;
  int bands_;
  AntennaArray array_;
  double lowest_snr_;
  double highest_snr_;
  double span_ = 360;
};

}  // namespace

Simulator array_simulator() {
  return {"array",
          "Radio sources at an antenna array, as i and q samples labelled with their angle",
          {count_key("antennas", 4, 2, 8, "In the array"), choice_key("shape", {"circular", "linear"}, "Of the array"),
           number_key("spacing", 0.4, 0.01, 10, "Wavelengths between neighbouring antennas"),
           choice_key("span", {"widest", "180", "360"}, "Degrees over which the sources lie"),
           number_key("angle", 0, 0, 360, "Of every source, in degrees; without it each has its own"),
           number_key("snr", 0, -40, 100, "In dB at each antenna: the lowest, or given alone, the only one"),
           number_key("snr_high", 20, -40, 100, "The highest, in dB"),
           count_key("snapshots", 128, 1, 8192, "Samples in a burst"),
           count_key("bursts", 50'000, 1, 1'000'000, "In all; a wide capture has 200 by default"),
           number_key("gain_error", 0, 0, 20, "The deviation of the receivers' gains, in dB"),
           number_key("phase_error", 0, 0, 180, "The deviation of their phases, in degrees"),
           number_key("coupling", 0, 0, 0.9, "The share of its neighbour's amplitude that an antenna picks up"),
           count_key("unit", 1, 0, 1'000'000, "Which array: the same unit has the same errors, whatever the seed"),
           count_key("bands", 1, 1, 16, "Side by side in the spectrum, each with its own carrier"),
           number_key("bandwidth", 0.005, 0, 0.1, "Of each band, as a share of the middle frequency"),
           choice_key("capture", {"bursts", "wide"}, "Labelled bursts of one band each, or all the bands at once"),
           count_key("occupied", 1, 0, 16, "Bands with a source in a wide capture; a third of them by default"),
           number_key("turn", 0, -90, 90, "Degrees that the sources of a wide capture move in each burst")},
          [](const SimulationSettings& settings) {
            Scene scene(settings);
            return settings.choice("capture") == "wide" ? scene.wideband() : scene.bursts();
          }};
}

}  // namespace smidge
