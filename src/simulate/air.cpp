// Streets under one sky. Each is a box of air that traffic and heating fill, and that wind and rain empty. How well the
// wind clears a street depends on the way that the street runs, which no sensor is told.
#include "simulate/air.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "data/clock_time.h"

namespace smidge {
namespace {

constexpr double kAirStart = 1'704'067'200;  // the start of 2024
constexpr double kAirTurn = 2 * std::numbers::pi;

struct Weather {
  double temperature;
  double pressure;
  double east;  // the wind, in m/s
  double north;
  double rain;
};

// Falling pressure brings wind some hours later, and low pressure brings rain.
std::vector<Weather> make_weather(int hours, Random& random) {
  std::vector<Weather> weather;
  double trend = 0;
  double pressure = 0;
  double strength = 0;
  double direction = 0;
  double warmth = 0;
  for (int hour = 0; hour < hours; ++hour) {
    trend = 0.95 * trend - 0.002 * pressure + 0.08 * random.normal();
    pressure += trend;
    strength = 0.9 * strength - 0.2 * trend + 0.1 * random.normal();
    direction += 0.15 * random.normal();
    warmth = 0.98 * warmth + 0.4 * random.normal();
    const double sun = -std::cos(kAirTurn * (hour - 3) / 24);
    const double speed = 2 * std::exp(strength + 0.3 * sun);
    weather.push_back({11 - 9 * std::cos(kAirTurn * hour / 8766) + 4 * sun + warmth, 1013 + pressure,
                       speed * std::sin(direction), speed * std::cos(direction),
                       std::max(0.0, -0.25 * pressure - 2 + 0.5 * random.normal())});
  }
  return weather;
}

// From the hour `moved` on, the sensor is in another street.
Recording record_street(const std::vector<Weather>& weather, int moved, double missing, Random& random) {
  Recording log{.channels = 7};
  double bearing = 0;
  double traffic = 0;
  double rush = 0;
  double particles = 20;
  double dioxide = 20;
  int silent = 0;
  for (int hour = 0; hour < std::ssize(weather); ++hour) {
    if (hour == 0 || hour == moved) {
      bearing = random.uniform(0, kAirTurn);
      traffic = random.uniform(3, 9);
      rush = hour == 0 ? random.uniform(6.5, 9.5) : rush + 6;
    }
    const Weather& now = weather[hour];
    const double cars = traffic * (0.2 + std::exp(2 * std::cos(kAirTurn * (hour - rush) / 12) - 2));
    const double along = std::abs(now.east * std::sin(bearing) + now.north * std::cos(bearing));
    const double kept = std::exp(-0.03 - 0.06 * along - 0.2 * now.rain);
    particles =
        kept * particles + (cars + 0.15 * std::max(0.0, 15 - now.temperature)) * std::exp(0.3 * random.normal());
    dioxide = 0.8 * kept * dioxide + 3 * cars * std::exp(0.2 * random.normal());
    silent = random.uniform() < missing / 6 ? random.between(1, 11) : std::max(silent - 1, 0);
    for (const double value : {silent > 0 ? NAN : particles * std::exp(0.015 * random.normal()), dioxide,
                               now.temperature, now.pressure, now.east, now.north, now.rain})
      log.samples.push_back(static_cast<float>(value));
  }
  return log;
}

std::string air_log_text(const Recording& log) {
  std::string text = "time,PM2.5,NO2,temperature,pressure,wind_east,wind_north,rain\n";
  for (size_t hour = 0; hour < log.length(); ++hour) {
    text += ClockTime{kAirStart + 3600 * static_cast<double>(hour), std::nullopt}.text().substr(0, 19);
    for (int i = 0; i < log.channels; ++i) {
      const float value = log.samples[hour * log.channels + i];
      text += std::isnan(value) ? ",NA" : fmt::format(",{:.1f}", value);
    }
    text += '\n';
  }
  return text;
}

Simulation simulate_air(const SimulationSettings& settings) {
  const int hours = 24 * settings.count("days");
  check_simulation_size(7.0 * hours * settings.count("stations"), "stations or days");
  Random random(settings.seed);
  const std::vector<Weather> weather = make_weather(hours, random);
  Simulation simulation{.rate = 1.0 / 3600, .units = "µg/m³, °C, hPa, m/s and mm"};
  simulation.encode = air_log_text;
  for (int station = 1; station <= settings.count("stations"); ++station) {
    simulation.recordings.push_back(
        record_street(weather, 24 * settings.count("moved"), settings.number("missing"), random));
    simulation.recordings.back().path = fmt::format("simulated{:02}.csv", station);
  }
  return simulation;
}

}  // namespace

Simulator air_simulator() {
  return {"air",
          "Hourly pollution and weather in streets that differ",
          {count_key("stations", 4, 1, 1000, "Streets, each with a sensor"),
           count_key("days", 365, 2, 36'600, "In each log"),
           number_key("missing", 0.02, 0, 0.5, "The share of hours with no PM2.5"),
           count_key("moved", 0, 0, 36'600, "The day on which every sensor is moved to another street, if any")},
          simulate_air};
}

}  // namespace smidge
