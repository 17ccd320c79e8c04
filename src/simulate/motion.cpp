#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "simulate/simulate.h"

namespace smidge {
namespace {

constexpr double kWristRate = 50;
constexpr double kCountsPerG = 4096;             // a range of 8 g in 16 bits
constexpr double kCountsPerRadianASecond = 939;  // 2,000 degrees a second
constexpr double kFullTurn = 2 * std::numbers::pi;

// The forearm swings about its z axis, and each swing brings two jolts along gravity.
struct Movement {
  const char* name;
  double hertz;
  double swing;  // radians
  double jolt;   // g
  double pitch;  // of the forearm at rest, radians
};

constexpr std::array kMovements = {
    Movement{"idle", 0.3, 0.03, 0.005, -0.4}, Movement{"run", 1.35, 0.45, 0.7, -0.2},
    Movement{"shake", 4.0, 0.15, 0.25, 0.1},  Movement{"walk", 0.9, 0.3, 0.25, -0.9},
    Movement{"wave", 1.6, 0.4, 0.05, 0.5},
};

// Each recording is another wearer, with their own pace, vigour and fit of the strap.
std::vector<float> record_movement(const Movement& movement, const SimulationSettings& settings, Random& random) {
  const double hertz = movement.hertz * random.uniform(0.8, 1.2);
  const double swing = movement.swing * random.uniform(0.6, 1.4);
  const double jolt = movement.jolt * random.uniform(0.6, 1.4);
  const double pitch = movement.pitch + 0.35 * random.normal();
  const double roll = 0.4 * random.normal();
  double phase = random.uniform(0, kFullTurn);
  double drift = 0;
  const double noisiness = settings.number("noise");
  const int length = static_cast<int>(settings.number("seconds") * kWristRate);
  std::vector<float> samples;
  const auto add_vector = [&](double x, double y, double z, double counts, double noise) {
    for (const double value : {x, y * std::cos(roll) - z * std::sin(roll), y * std::sin(roll) + z * std::cos(roll)}) {
      samples.push_back(as_count((value + noisiness * noise * random.normal()) * counts));
    }
  };
  for (int i = 0; i < length; ++i) {
    drift = 0.98 * drift + 0.015 * random.normal();
    const double pace = kFullTurn * hertz * (1 + drift);
    phase += pace / kWristRate;
    const double angle = pitch + swing * std::sin(phase);
    const double turning = swing * pace * std::cos(phase);
    const double upward = 1 + jolt * (std::sin(2 * phase) + 0.4 * std::sin(4 * phase + 1));
    constexpr double kForearmOverG = 0.25 / 9.81;
    add_vector(upward * std::sin(angle) - kForearmOverG * turning * turning,
               upward * std::cos(angle) - kForearmOverG * swing * pace * pace * std::sin(phase), 0, kCountsPerG, 0.03);
    add_vector(0, 0, turning, kCountsPerRadianASecond, 0.05);
  }
  return samples;
}

Simulation simulate_motion(const SimulationSettings& settings) {
  const int recordings = settings.count("recordings");
  check_simulation_size(settings.number("seconds") * recordings * kWristRate * kMovements.size() * 6,
                        "recordings or seconds");
  Random random(settings.seed);
  Simulation simulation{.rate = kWristRate, .units = "counts: 4096 to a g, 939 to a rad/s"};
  for (const Movement& movement : kMovements) {
    for (int number = 1; number <= recordings; ++number) {
      const Path path = Path(movement.name) / fmt::format("simulated{:03}.csv", number);
      simulation.recordings.push_back(
          {path, 6, {"ax", "ay", "az", "gx", "gy", "gz"}, record_movement(movement, settings, random)});
      simulation.labels.push_back({.file = path, .label = movement.name, .origin = "the simulation"});
    }
  }
  return simulation;
}

}  // namespace

Simulator motion_simulator() {
  return {"motion", "An accelerometer and a gyroscope on a wrist: idle, walk, run, wave and shake", sensor_keys(),
          simulate_motion};
}

}  // namespace smidge
