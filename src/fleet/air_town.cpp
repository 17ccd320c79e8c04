#include "fleet/air_town.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fleet/deployment.h"
#include "fleet/memory_board.h"
#include "forecast/replay.h"
#include "link/node.h"

namespace smidge::fleet {

struct AirTown::Sensor {
  // It has no model in a slot, since it teaches itself.
  static constexpr link::Layout kNoSlots = {0, 0, 1, 0};

  explicit Sensor(Twin own)
      : twin(std::move(own)),
        board(kNoSlots, "",
              [this](uint8_t port, std::string_view bytes) {
                return sent = Uplink{port, std::string(bytes)}, true;
              }),
        node(board, {kNoSlots, twin.data_rate, 0}) {}

  Twin twin;
  MemoryBoard board;
  link::Node<MemoryBoard, 1, 1> node;
  link::ChangeGate gate{2000, 10};
  std::optional<Uplink> sent;
  std::vector<link::Reading> hours;  // those still to come, the last first
};

AirTown::AirTown(Twins& twins, const std::string& board, int data_rate, uint64_t seed) {
  constexpr int kSensors = 12;
  constexpr size_t kHours = 14 * 24;
  forecast::ForecastProject project;
  project.simulation = SimulationSettings{"air", seed, {{"stations", kSensors}, {"days", 90}}};
  project.targets = {"PM2.5"};
  const forecast::Logs logs = forecast::obtain_logs(project);
  const forecast::Learner learner = design_learner(project, logs);
  const size_t channel = std::ranges::find(logs.channels, project.targets[0]) - logs.channels.begin();
  Random random(seed);
  std::vector<Twin> wanted;
  for (const forecast::Station& station : logs.stations) {
    wanted.push_back({0,
                      fmt::format("street-{:02}", wanted.size() + 1),
                      {board},
                      data_rate,
                      "",
                      37.01 + random.uniform(0, 0.01),
                      -6.49 + random.uniform(0, 0.012)});
    Sensor& sensor = *sensors_.emplace_back(std::make_unique<Sensor>(wanted.back()));
    const size_t rows = station.times.size();
    const forecast::Forecasts forecasts = replay(learner, station, 0, rows).forecasts;
    for (size_t row = rows; row-- > rows - kHours;) {
      std::vector<float> values = {logs.at(station, row, channel)};
      const std::span own = std::span(forecasts).subspan(row * learner.outputs.size(), learner.outputs.size());
      values.insert(values.end(), own.begin(), own.end());
      link::Reading& reading = sensor.hours.emplace_back();
      for (size_t i = 0; i < values.size() && std::isfinite(values[i]); ++i)
        reading.thousandths[reading.count++] = static_cast<int32_t>(std::lround(1000 * values[i]));
    }
  }
  add_nodes(twins, wanted, {}, false);
}

AirTown::~AirTown() = default;

std::vector<Station> AirTown::stations() const {
  std::vector<Station> all;
  for (const std::unique_ptr<Sensor>& own : sensors_) {
    all.push_back({own->twin, [](uint8_t, std::string_view) {},
                   [sensor = own.get()](uint32_t now) {
                     sensor->node.tick(now);
                     return std::exchange(sensor->sent, std::nullopt);
                   }});
  }
  return all;
}

void AirTown::measure(uint32_t now) {
  for (const std::unique_ptr<Sensor>& sensor : sensors_) {
    if (sensor->hours.empty()) continue;
    link::Reading reading = sensor->hours.back();
    sensor->hours.pop_back();
    reading.time = now;
    samples_ += reading.count > 0 ? 1 : 0;
    if (reading.count > 0 && sensor->gate.passes(reading.thousandths[0])) sensor->node.report(reading);
  }
}

}  // namespace smidge::fleet
