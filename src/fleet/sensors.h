// Where a Linux node's samples come from.
#pragma once

#include <memory>
#include <optional>

#include "fleet/hardware.h"

namespace smidge::fleet {

struct SampleBlock {
  std::vector<float> samples;        // [count, channels], in the model's order and units
  std::optional<double> resumes_at;  // seconds since 1970, if the first does not follow the one before
};

class Sensor {
 public:
  Sensor() = default;
  Sensor(const Sensor&) = delete;
  Sensor& operator=(const Sensor&) = delete;
  virtual ~Sensor() = default;

  // Appends what comes within a few hundredths of a second. Returns false once there will be no more.
  virtual bool read(std::vector<SampleBlock>& blocks) = 0;
};

double seconds_since_1970();

// Each gives the samples that this model takes.
std::unique_ptr<Sensor> open_microphone(const std::string& device, const NodeModel& model);
std::unique_ptr<Sensor> open_serial_sensor(const Path& port, int baud, const NodeModel& model);
// It is read as fast as it can be. Without a `start`, that is the time in its header or name, or else of its last
// change.
std::unique_ptr<Sensor> open_sensor_file(const Path& file, std::optional<double> start, const NodeModel& model);

}  // namespace smidge::fleet
