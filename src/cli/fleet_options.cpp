#include "cli/fleet_options.h"

#include <cstdlib>

#include "base/text.h"

namespace smidge::cli {

void BrokerOptions::declare(Command& command) {
  command.optional("--broker", "ADDRESS", "mqtt://HOST[:PORT], or with TLS mqtts://HOST[:PORT]",
                   [this](const std::string& text) { broker = fleet::parse_broker(text); });
  command.optional("--user", "NAME", "At the broker", store(user));
  command.optional("--password-file", "FILE", "Its last line is that user's password; or set SMIDGE_MQTT_PASSWORD",
                   store(password_file));
  command.optional("--certificate", "FILE", "The authority to trust, in place of the system's", store(certificate));
  command.optional("--application", "ID", "The part of the topics that names the fleet (smidge)",
                   [this](const std::string& text) { fleet::check_link_name(network.application = text); });
}

std::optional<fleet::Broker> BrokerOptions::named() const {
  if (!broker) {
    if (!user.empty() || !password_file.empty() || !certificate.empty())
      throw UsageError("a user, password or certificate needs --broker");
    return std::nullopt;
  }
  fleet::Broker whole = *broker;
  whole.user = user;
  whole.authority = certificate;
  if (const char* password = std::getenv("SMIDGE_MQTT_PASSWORD"); password != nullptr && !user.empty())
    whole.password = password;
  if (password_file.empty()) return whole;
  if (user.empty()) throw UsageError("a password needs --user");
  for (const std::string& line : split(read_file(password_file, 1 << 16), "\r\n")) whole.password = line;
  return whole;
}

void LinkWatch::look_at(const fleet::Mqtt& client) {
  const bool is_down = !client.is_ready() && !client.trouble().empty();
  if (is_down && !was_down_) fmt::print(stderr, "The broker is out of reach: {}\n", client.trouble());
  if (was_down_ && client.is_ready()) fmt::print(stderr, "The broker is back\n");
  was_down_ = is_down || (was_down_ && !client.is_ready());
}

}  // namespace smidge::cli
