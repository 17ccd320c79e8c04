#include "fleet/radio_link.h"

#include <algorithm>
#include <stdexcept>

namespace smidge::fleet {
namespace {

// Calls take() until it has counted this many.
void await_messages(size_t count, const std::function<size_t()>& take) {
  for (const double end = steady_seconds() + 30; count > 0; count -= std::min(count, take())) {
    if (steady_seconds() > end) fail("the broker has stopped passing messages on");
  }
}

}  // namespace

RadioLink::RadioLink(Server& server, const Broker& broker, std::vector<Station> stations, double loss, uint64_t seed)
    : server_(server),
      client_(broker, "", {network_.downlink_topics("+")}),
      stations_(std::move(stations)),
      transmitters_(stations_.size()),
      loss_(loss),
      random_(seed) {
  client_.wait_until_ready(10);
}

void RadioLink::Transmitter::send(double now, double seconds, uint32_t period) {
  if (now < free_at - 1e-3) throw std::logic_error("a transmitter has broken its duty cycle");
  free_at = now + seconds * period;
  airtime += seconds;
}

bool RadioLink::gets_through() {
  const bool is_lost = random_.uniform() < loss_;
  totals_.lost += is_lost ? 1 : 0;
  return !is_lost;
}

void RadioLink::run_until(double end) {
  constexpr double kTickSeconds = 5;
  if (now_ == 0) now_ = next_tick_ = end;
  while (now_ < end) {
    pass_downlinks();
    if (now_ >= next_tick_) {
      pass_uplinks();
      next_tick_ = now_ + kTickSeconds;
    }
    now_ = std::clamp(server_.next_due().value_or(end), now_ + 1e-3, std::max(now_ + 1e-3, std::min(next_tick_, end)));
  }
}

void RadioLink::pass_downlinks() {
  await_messages(server_.send(now_), [&] {
    const std::vector<Message> messages = client_.exchange(0.1);
    for (const Message& message : messages) {
      const Frame frame = Network::parse_direct(message);
      int data_rate = link::kNoRadio;
      for (const Station& station : stations_) {
        if (frame.name != station.twin.name && frame.name != station.twin.multicast) continue;
        data_rate = station.twin.data_rate;
        if (gets_through()) station.receive(frame.port, frame.bytes);
      }
      gateway_.send(now_, downlink_seconds(data_rate, frame.bytes.size()), link::kDownlinkPeriod);
      totals_.gateway_airtime = gateway_.airtime;
      ++totals_.downlinks;
    }
    return messages.size();
  });
}

void RadioLink::pass_uplinks() {
  size_t passed = 0;
  for (size_t i = 0; i < stations_.size(); ++i) {
    const Twin& twin = stations_[i].twin;
    const std::optional<Uplink> uplink = stations_[i].tick(static_cast<uint32_t>(now_));
    if (!uplink) continue;
    transmitters_[i].send(now_, link::airtime(twin.data_rate, uplink->bytes.size(), true) / 1e6, link::kUplinkPeriod);
    totals_.most_node_airtime = std::max(totals_.most_node_airtime, transmitters_[i].airtime);
    ++totals_.uplinks;
    if (!gets_through()) continue;
    client_.publish(network_.uplink({twin.name, uplink->port, uplink->bytes}), false);
    ++passed;
  }
  await_messages(passed, [&] {
    client_.flush();
    return server_.receive(0.1, static_cast<int64_t>(now_));
  });
}

}  // namespace smidge::fleet
