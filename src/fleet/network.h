// The topics and payloads through which frames reach the broker (docs/fleet-protocol.md).
#pragma once

#include <optional>

#include "fleet/mqtt.h"

namespace smidge::fleet {

enum class NetworkKind : uint8_t { kDirect, kChirpStack, kThingsStack };
const char* name_of(NetworkKind kind);

// A frame to or from a node, or to a multicast group.
struct Frame {
  std::string name;
  uint8_t port = 0;
  std::string bytes;
  std::optional<double> rssi;
  std::optional<double> snr;
};

// Fails unless it can stand in a topic, and so be a node's or a group's.
void check_link_name(std::string_view name);

struct Network {
  NetworkKind kind = NetworkKind::kDirect;
  std::string application = "smidge";

  [[nodiscard]] std::string uplink_topics() const;
  // Nothing for a frame that holds only the network's own business. Fails if it is malformed.
  [[nodiscard]] std::optional<Frame> parse_uplink(const Message& message) const;
  [[nodiscard]] Message downlink(const Frame& frame) const;

  // A node's end of the direct kind.
  [[nodiscard]] std::string downlink_topics(const std::string& name) const;
  [[nodiscard]] static Frame parse_direct(const Message& message);
  [[nodiscard]] Message uplink(const Frame& frame) const;
};

// All direct nodes hear it. No node may have this name.
constexpr const char* kEveryNode = "all";

}  // namespace smidge::fleet
