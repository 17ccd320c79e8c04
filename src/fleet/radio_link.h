// A simulated LoRaWAN gateway, with the network server behind it that passes frames to and from a broker.
#pragma once

#include "base/random.h"
#include "fleet/emulated_node.h"
#include "fleet/server.h"

namespace smidge::fleet {

// A node as the radio meets it.
struct Station {
  Twin twin;
  std::function<void(uint8_t port, std::string_view bytes)> receive;
  std::function<std::optional<Uplink>(uint32_t now)> tick;
};

struct RadioTotals {
  int64_t uplinks = 0;
  int64_t downlinks = 0;
  int64_t lost = 0;  // uplinks, and downlinks at each node that they were for
  double gateway_airtime = 0;
  double most_node_airtime = 0;
};

// Time is simulated, and stands still while messages pass through the broker. Each frame is lost to each receiver with
// the same chance; frames do not collide. A transmitter that breaks its duty cycle is a fault, and throws.
class RadioLink {
 public:
  RadioLink(Server& server, const Broker& broker, std::vector<Station> stations, double loss, uint64_t seed);

  // Runs the server and every node up to this time, in seconds since 1970.
  void run_until(double end);

  [[nodiscard]] double now() const { return now_; }
  [[nodiscard]] const RadioTotals& totals() const { return totals_; }

 private:
  struct Transmitter {
    double free_at = 0;
    double airtime = 0;

    void send(double now, double seconds, uint32_t period);
  };

  void pass_downlinks();
  void pass_uplinks();
  bool gets_through();

  Server& server_;
  Network network_;
  Mqtt client_;
  std::vector<Station> stations_;
  std::vector<Transmitter> transmitters_;
  Transmitter gateway_;
  double loss_;
  Random random_;
  double now_ = 0;
  double next_tick_ = 0;
  RadioTotals totals_;
};

}  // namespace smidge::fleet
