// A pond at night: four made-up frogs that call now and then, over wind, insects and birds.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "data/wav.h"
#include "simulate/simulate.h"

namespace smidge {
namespace {

constexpr double kPondRate = 16'000;

// A call is a tone with overtones, cut into pulses.
struct Voice {
  const char* name;
  double hertz;
  double sweep;  // the share by which the pitch rises over a call
  int partials;
  double pulse_hertz;  // 0 for an unbroken call
  double seconds;
  double pause;
};

// Two of them share a pitch, so a spectrum alone cannot tell them apart.
constexpr std::array kFrogs = {
    Voice{"croaker", 650, 0.05, 5, 70, 0.4, 1.6},
    Voice{"peeper", 2600, 0.2, 2, 0, 0.15, 1.4},
    Voice{"piper", 1400, 0, 1, 0, 0.12, 2.5},
    Voice{"triller", 1500, 0.08, 2, 18, 0.7, 1.5},
};

class Pond {
 public:
  Pond(double seconds, Random& random) : sound_(static_cast<size_t>(seconds * kPondRate)), random_(random) {}

  // Each animal has its own size, warmth and distance. The first call starts within the recording, however short.
  void add_caller(const Voice& kind, double level) {
    Voice voice = kind;
    voice.hertz *= random_.uniform(0.9, 1.1);
    voice.pulse_hertz *= random_.uniform(0.8, 1.2);
    const double seconds = static_cast<double>(sound_.size()) / kPondRate;
    double start = random_.uniform(0, std::min(voice.pause, seconds / 2));
    while (start < seconds) {
      const double length = voice.seconds * random_.uniform(0.8, 1.2);
      add_call(voice, start, length, level * random_.uniform(0.7, 1));
      start += length + voice.pause * random_.uniform(0.4, 2);
    }
  }

  // A bird or an insect: any voice above those of the frogs.
  void add_stranger(double level) {
    const double pulse_hertz = random_.below(2) == 0 ? 0 : random_.uniform(10, 60);
    add_caller({"", random_.uniform(3800, 6000), random_.uniform(-0.2, 0.2), 1, pulse_hertz, random_.uniform(0.05, 1),
                random_.uniform(0.5, 4)},
               level);
  }

  // Hiss, and gusts of rumble.
  void add_weather(double level) {
    const double wind = random_.uniform(0, 1);
    const double gust_hertz = random_.uniform(0.1, 0.5);
    double rumble = 0;
    for (size_t n = 0; n < sound_.size(); ++n) {
      const double hiss = random_.normal();
      rumble = 0.98 * rumble + wind * hiss;
      const double gust = 1 + 0.6 * std::sin(2 * std::numbers::pi * gust_hertz * static_cast<double>(n) / kPondRate);
      sound_[n] += static_cast<float>(level * (hiss + gust * rumble));
    }
  }

  std::vector<float> recorded() {
    for (float& sample : sound_) sample = as_count(sample * 32768) / 32768;
    return std::move(sound_);
  }

 private:
  void add_call(const Voice& voice, double start, double length, double level) {
    const auto first = static_cast<size_t>(start * kPondRate);
    const size_t count = std::min(static_cast<size_t>(length * kPondRate), sound_.size() - first);
    double phase = random_.uniform(0, 2 * std::numbers::pi);
    for (size_t n = 0; n < count; ++n) {
      const double time = static_cast<double>(n) / kPondRate;
      phase += 2 * std::numbers::pi * voice.hertz * (1 + voice.sweep * time / length) / kPondRate;
      const double pulse = std::pow(std::cos(std::numbers::pi * voice.pulse_hertz * time), 4);
      double tone = 0;
      for (int partial = 1; partial <= voice.partials; ++partial) tone += std::sin(partial * phase) / partial;
      sound_[first + n] +=
          static_cast<float>(level * std::sqrt(std::sin(std::numbers::pi * time / length)) * pulse * tone);
    }
  }

  std::vector<float> sound_;
  Random& random_;
};

Simulation simulate_calls(const SimulationSettings& settings) {
  const int recordings = settings.count("recordings");
  const double seconds = settings.number("seconds");
  check_simulation_size((kFrogs.size() + 1) * kPondRate * recordings * seconds, "recordings or seconds");
  Random random(settings.seed);
  const auto loudness = [&] { return std::pow(10, random.uniform(-36, -14) / 20); };
  Simulation simulation{.rate = kPondRate, .encode = wav_of};
  for (size_t kind = 0; kind <= kFrogs.size(); ++kind) {
    for (int number = 1; number <= recordings; ++number) {
      Pond pond(seconds, random);
      std::string label = kNoneLabel;
      if (kind < kFrogs.size()) {
        const double level = loudness();
        label = kFrogs[kind].name;
        pond.add_caller(kFrogs[kind], level);
        if (random.uniform() < settings.number("together")) {
          const Voice& other = kFrogs[(kind + 1 + random.below(kFrogs.size() - 1)) % kFrogs.size()];
          label += fmt::format("+{}", other.name);
          pond.add_caller(other, level * random.uniform(0.5, 1));
        }
      }
      if (kind == kFrogs.size() || random.below(3) == 0) pond.add_stranger(loudness());
      pond.add_weather(settings.number("noise") * random.uniform(0.0005, 0.003));
      const Path path = Path(label) / fmt::format("simulated{:03}.wav", number);
      simulation.recordings.push_back(
          {.path = path, .channels = 1, .samples = pond.recorded(), .rate = kPondRate, .is_audio = true});
      simulation.labels.push_back({.file = path, .label = label, .origin = "the simulation"});
    }
  }
  return simulation;
}

}  // namespace

Simulator calls_simulator() {
  std::vector<SimulatorKey> keys = sensor_keys();
  keys.push_back(number_key("together", 0, 0, 1, "The share of recordings with a second species, for multilabel"));
  return {"calls", "Four frogs at a pond, and nights without them, as 16 kHz sound", keys, simulate_calls};
}

}  // namespace smidge
