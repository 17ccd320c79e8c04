// A client of an MQTT broker, which reconnects by itself.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/files.h"

struct mosquitto;

namespace smidge::fleet {

struct Broker {
  std::string host;
  int port = 0;
  bool uses_tls = false;
  Path authority;  // a certificate to trust in place of the system's
  std::string user;
  std::string password;

  [[nodiscard]] std::string address() const;
};

// From mqtt://HOST[:PORT] or mqtts://HOST[:PORT].
Broker parse_broker(const std::string& address);

struct Message {
  std::string topic;
  std::string payload;
};

class Mqtt {
 public:
  // With an `identity`, the broker keeps its messages while it is away.
  Mqtt(Broker broker, const std::string& identity, std::vector<std::string> subscriptions);
  Mqtt(const Mqtt&) = delete;
  Mqtt& operator=(const Mqtt&) = delete;
  ~Mqtt();

  // Fails, with the reason, unless it has subscribed within this time.
  void wait_until_ready(double seconds);
  [[nodiscard]] bool is_ready() const { return is_ready_; }
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  // Sends what is waiting, and takes what comes within the time. Messages are acknowledged only by the next call, or by
  // `flush`, so the caller can store them first.
  std::vector<Message> exchange(double seconds);
  void flush();

  void publish(const Message& message, bool needs_acknowledgement);

 private:
  void connect();
  void read(double seconds);
  void note(int result);

  Broker broker_;
  std::vector<std::string> subscriptions_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
  std::vector<Message> arrived_;
  bool is_ready_ = false;
  bool was_refused_ = false;
  std::string trouble_;
  double next_try_ = 0;
};

}  // namespace smidge::fleet
