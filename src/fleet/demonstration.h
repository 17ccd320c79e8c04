// A simulated fleet: nine listening nodes around one gateway, and a town of air sensors (docs/fleet.md).
#pragma once

#include "fleet/deployment.h"
#include "fleet/radio_link.h"

namespace smidge::fleet {

struct DemonstrationSettings {
  Path folder;  // for the fleet, which must be new
  // What the listening nodes start with, and are sent. Without them, both are trained on simulated calls.
  Path model;
  Path update;
  std::string board = "rp2040";
  int data_rate = 2;
  double loss = 0.1;
  DeploySettings deployment;
  uint64_t seed = 1;
};

struct Demonstration {
  size_t nodes = 0;
  size_t nodes_updated = 0;
  size_t air_sensors = 0;
  Deployment plan;
  double update_seconds = 0;  // from the deployment until the server had finished with it
  RadioTotals radio;
  int64_t detections_made = 0;
  int64_t air_samples = 0;
  uint32_t stack_bytes = 0;  // the most that a listening node used
};

Demonstration demonstrate(const DemonstrationSettings& settings, const std::function<void(const std::string&)>& tell);

}  // namespace smidge::fleet
