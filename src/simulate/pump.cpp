#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "simulate/simulate.h"

namespace smidge {
namespace {

constexpr double kRate = 208;
constexpr double kTurn = 2 * std::numbers::pi;
constexpr int kRunsOfACassette = 2;

using Axes = std::array<double, 3>;

// The tube in its cassette. An old one has gone soft and flat: it loads the motor less, so that the rotor turns a
// little faster, and it no longer cushions the rollers. Cassettes of one age differ about as much as the ages do.
struct Cassette {
  double load = 0;   // on the motor; 0 when it is stopped
  double knock = 0;  // as a roller meets the tube
  double hertz = 0;  // at which rollers pass
};

Cassette make_cassette(bool is_old, Random& random) {
  const double wear = is_old ? random.uniform(0.7, 1.1) : random.uniform(0, 0.25);
  const double load = (1 - 0.25 * wear) * random.uniform(0.88, 1.12);
  return {load, (0.4 + wear) * random.uniform(0.85, 1.15), (10.5 - 2 * load) * random.uniform(0.97, 1.03)};
}

// In counts. Each run has its own supply voltage, tilt of the sensor, and hum from the machines around it. How
// tightly the cassette sits decides how much of its vibration reaches the frame, so strength alone does not tell its
// age.
std::vector<float> record(const Cassette& cassette, const SimulationSettings& settings, Random& random) {
  constexpr double kFrameHertz = 37;  // at which the frame rings after a knock
  constexpr double kMotorTurnsInAPass = 2.6;
  const double hertz = cassette.hertz * random.uniform(0.97, 1.03);
  const double coupling = random.uniform(0.7, 1.4);
  const double hum_hertz = random.uniform(20, 26);
  const double hum = random.uniform(0, 25);
  std::array<double, 9> offsets = {0, 0, 16384, 0, 0, 0, 140, -30, 280};
  constexpr std::array<double, 3> kOffsetSpread = {15, 2, 3};
  constexpr std::array<double, 3> kNoise = {22, 5, 3};
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += kOffsetSpread[i / 3] * random.normal();

  double passes = random.uniform(0, 30);
  double drift = 0;
  const double noisiness = settings.number("noise");
  const int length = static_cast<int>(settings.number("seconds") * kRate);
  std::vector<float> samples;
  for (int i = 0; i < length; ++i) {
    drift = 0.995 * drift + 0.002 * random.normal();
    passes += hertz * (1 + drift) / kRate;
    const double angle = kTurn * passes;
    const double since_knock = hertz > 0 ? (passes - std::floor(passes)) / hertz : 0;
    const double ring = cassette.knock * std::exp(-25 * since_knock) * std::sin(kTurn * kFrameHertz * since_knock);
    const double squeeze = cassette.load * std::sin(angle) + 0.3 * cassette.knock * std::sin(2 * angle + 1);
    const double sway = cassette.load * std::sin(angle / 3);  // the rotor has three rollers
    const double magnet = hertz > 0 ? std::sin(kMotorTurnsInAPass * angle) : 0;
    const double current = cassette.load + 0.5 * squeeze;
    const double floor = hum * std::sin(kTurn * hum_hertz * i / kRate);
    const std::array<Axes, 3> sensors = {
        Axes{coupling * (60 * squeeze + 70 * ring), coupling * (25 * sway + 40 * ring + 15 * magnet),
             coupling * (30 * squeeze + 110 * ring) + floor},
        Axes{coupling * (3 * squeeze + 4 * ring), coupling * 2 * sway + 0.05 * floor, coupling * 4 * squeeze},
        Axes{14 * current + 5 * magnet, -9 * current + 7 * magnet, 6 * current}};
    for (size_t axis = 0; axis < offsets.size(); ++axis) {
      const double noise = noisiness * kNoise[axis / 3] * random.normal();
      samples.push_back(as_count(offsets[axis] + sensors[axis / 3][axis % 3] + noise));
    }
  }
  return samples;
}

// The last cassettes are for the test, and those before them for validation: a quarter each, but at least one.
const char* side_of(int cassette, int cassettes) {
  if (cassettes < 3) return "";
  const int held = std::max(cassettes / 4, 1);
  if (cassette < cassettes - 2 * held) return "train";
  return cassette < cassettes - held ? "validation" : "test";
}

// Training, validation and test data come from different cassettes.
Simulation simulate_pump(const SimulationSettings& settings) {
  const int recordings = settings.count("recordings");
  check_simulation_size(settings.number("seconds") * recordings * kRate * 3 * 9, "recordings or seconds");
  Random random(settings.seed);
  Simulation simulation{.rate = kRate, .units = "counts: 16384 to a g, 114 to a degree/s, 667 to a gauss"};
  const Texts channels = {"acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z", "mag_x", "mag_y", "mag_z"};
  const int cassettes = (recordings + kRunsOfACassette - 1) / kRunsOfACassette;
  for (const std::string label : {"new", "old", "stopped"}) {
    Cassette cassette;
    for (int number = 0; number < recordings; ++number) {
      const int index = number / kRunsOfACassette;
      const int run = number % kRunsOfACassette;
      if (run == 0 && label != "stopped") cassette = make_cassette(label == "old", random);
      const char* side = side_of(index, cassettes);
      const Path path = Path(side) / label / fmt::format("simulated_cassette{:02}_run{}.csv", index + 1, run + 1);
      simulation.recordings.push_back({path, 9, channels, record(cassette, settings, random)});
      simulation.labels.push_back({.file = path,
                                   .label = label,
                                   .side = parse_side(side).value_or(Side::kUnassigned),
                                   .origin = "the simulation"});
    }
  }
  return simulation;
}

}  // namespace

Simulator pump_simulator() {
  return {"pump", "Nine axes on a peristaltic pump: stopped, or running with a new or an old cassette", sensor_keys(),
          simulate_pump};
}

}  // namespace smidge
