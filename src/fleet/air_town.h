// Simulated air sensors, each of which has learnt its own street, and reports when its reading has changed.
#pragma once

#include "fleet/radio_link.h"

namespace smidge::fleet {

class AirTown {
 public:
  // It adds its sensors to the fleet.
  AirTown(Twins& twins, const std::string& board, int data_rate, uint64_t seed);
  AirTown(const AirTown&) = delete;
  AirTown& operator=(const AirTown&) = delete;
  ~AirTown();

  [[nodiscard]] std::vector<Station> stations() const;

  // Each takes its next hourly sample.
  void measure(uint32_t now);
  [[nodiscard]] int64_t samples() const { return samples_; }

 private:
  struct Sensor;
  std::vector<std::unique_ptr<Sensor>> sensors_;
  int64_t samples_ = 0;
};

}  // namespace smidge::fleet
