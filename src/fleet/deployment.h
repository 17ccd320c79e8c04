// Adding nodes to a fleet, and choosing the models that they are to run. The server does the sending.
#pragma once

#include "fleet/twins.h"

namespace smidge::fleet {

// They all start with these models, and must have the same hardware. Returns what a microcontroller's firmware needs.
FileSet add_nodes(Twins& twins, const std::vector<Twin>& nodes, const std::vector<Path>& models, bool may_replace);

struct DeploySettings {
  std::vector<std::string> nodes;  // or all that have a model at the place
  int place = 0;
  std::optional<double> loss;  // of frames, which the parity is to cover. By default a tenth by radio, and else none
  size_t first = 2;            // nodes that must take it before the rest get it
  int attempts = 4;
};

double usual_loss(int data_rate);

// The nodes that get the same frames at the same time.
struct PlannedTransfer {
  std::vector<std::string> nodes;
  bool goes_first = false;
  bool is_multicast = false;
  int data_rate = link::kNoRadio;
  size_t bytes = 0;
  size_t fragments = 0;
  size_t parity = 0;
  double airtime = 0;  // seconds, of the gateway, with the requests to each node
  double elapsed = 0;  // within the duty cycle, if nothing has to be repeated
};

struct Deployment {
  int64_t number = 0;
  std::vector<PlannedTransfer> transfers;
  size_t unchanged = 0;  // nodes that already run the model
  size_t cancelled = 0;  // nodes that were waiting for another, and now keep theirs

  [[nodiscard]] size_t most_bytes() const;
  [[nodiscard]] double total(double PlannedTransfer::*seconds) const;
};

// Each works out and signs the updates, and lets `announce` state their cost. If that returns true, they are queued.
using Announcer = std::function<bool(const Deployment&)>;
Deployment deploy(Twins& twins, const Path& model, const DeploySettings& settings, const Announcer& announce);

// Each node goes back to the model before its own, or stops waiting for a new one. Without names, those are the nodes
// of the latest deployment.
Deployment roll_back(Twins& twins, DeploySettings settings, const Announcer& announce);

}  // namespace smidge::fleet
