#include "fleet/network.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "fleet/secrets.h"

namespace smidge::fleet {
namespace {

uint8_t port_of(double number) {
  if (!(number >= 0 && number <= 255) || number != static_cast<int>(number)) fail("its port is none");
  return static_cast<uint8_t>(number);
}

struct UplinkKeys {
  const char* port;
  const char* bytes;
  const char* gateways;
};

// Both servers leave out what is 0 or empty. The signal is that at the gateway that heard it best.
std::optional<Frame> frame_in(const nlohmann::json& uplink, const UplinkKeys& keys, std::string name) {
  Frame frame{std::move(name), port_of(uplink.value(keys.port, 0.0)), from_base64(uplink.value(keys.bytes, ""))};
  if (frame.port == 0) return std::nullopt;
  for (const nlohmann::json& gateway : uplink.value(keys.gateways, nlohmann::json::array())) {
    const double rssi = gateway.value("rssi", 0.0);
    if (rssi == 0 || rssi <= frame.rssi) continue;
    frame.rssi = rssi;
    frame.snr = gateway.value("snr", 0.0);
  }
  return frame;
}

}  // namespace

const char* name_of(NetworkKind kind) {
  switch (kind) {
    case NetworkKind::kChirpStack: return "chirpstack";
    case NetworkKind::kThingsStack: return "things-stack";
    case NetworkKind::kDirect: break;
  }
  return "direct";
}

void check_link_name(std::string_view name) {
  const auto is_special = [](unsigned char letter) {
    return letter < ' ' || letter == 127 || letter == '/' || letter == '+' || letter == '#';
  };
  if (name.empty() || name.size() > 64 || std::ranges::any_of(name, is_special))
    fail("a name in a topic takes 1 to 64 bytes, and none of / + or #");
}

std::string Network::uplink_topics() const {
  switch (kind) {
    case NetworkKind::kChirpStack: return fmt::format("application/{}/device/+/event/up", application);
    case NetworkKind::kThingsStack: return fmt::format("v3/{}/devices/+/up", application);
    case NetworkKind::kDirect: break;
  }
  return application + "/+/up/+";
}

std::optional<Frame> Network::parse_uplink(const Message& message) const {
  if (kind == NetworkKind::kDirect) return parse_direct(message);
  constexpr size_t kLongest = 1 << 16;
  constexpr int kDeepest = 32;
  const std::vector<std::string> levels = split(message.topic, "/");
  if (levels.size() < 5 || message.payload.size() > kLongest) fail("it is no uplink");
  try {
    const auto check_depth = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
      if (depth > kDeepest) fail("it is nested too deeply");
      return true;
    };
    const nlohmann::json event = nlohmann::json::parse(message.payload, check_depth);
    if (kind == NetworkKind::kChirpStack) return frame_in(event, {"fPort", "data", "rxInfo"}, levels[3]);
    return frame_in(event.at("uplink_message"), {"f_port", "frm_payload", "rx_metadata"}, levels[3]);
  } catch (const nlohmann::json::exception& error) {
    fail("{}", error.what());
  }
}

Message Network::downlink(const Frame& frame) const {
  if (kind == NetworkKind::kDirect)
    return {fmt::format("{}/{}/down/{}", application, frame.name, frame.port), frame.bytes};
  if (kind == NetworkKind::kChirpStack) {
    const std::string device = lower_case(frame.name);
    const nlohmann::json command = {
        {"devEui", device}, {"confirmed", false}, {"fPort", frame.port}, {"data", to_base64(frame.bytes)}};
    return {fmt::format("application/{}/device/{}/command/down", application, device), command.dump()};
  }
  const nlohmann::json one = {{"f_port", frame.port}, {"frm_payload", to_base64(frame.bytes)}, {"priority", "NORMAL"}};
  return {fmt::format("v3/{}/devices/{}/down/push", application, frame.name),
          nlohmann::json{{"downlinks", nlohmann::json::array({one})}}.dump()};
}

std::string Network::downlink_topics(const std::string& name) const {
  return fmt::format("{}/{}/down/+", application, name);
}

Frame Network::parse_direct(const Message& message) {
  const std::vector<std::string> levels = split(message.topic, "/");
  if (levels.size() != 4) fail("its topic is not APPLICATION/NODE/WAY/PORT");
  return {levels[1], port_of(parse_number(levels[3]).value_or(-1)), message.payload};
}

Message Network::uplink(const Frame& frame) const {
  return {fmt::format("{}/{}/up/{}", application, frame.name, frame.port), frame.bytes};
}

}  // namespace smidge::fleet
