#include "fleet/mqtt.h"

#include <mosquitto.h>
#include <poll.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace smidge::fleet {
namespace {

Mqtt& owner_of(void* context) { return *static_cast<Mqtt*>(context); }

bool is_this_machine(const std::string& host) { return host == "localhost" || host == "127.0.0.1" || host == "::1"; }

}  // namespace

std::string Broker::address() const {
  return fmt::format(fmt::runtime(host.find(':') == std::string::npos ? "{}://{}:{}" : "{}://[{}]:{}"),
                     uses_tls ? "mqtts" : "mqtt", host, port);
}

Broker parse_broker(const std::string& address) {
  const bool uses_tls = address.starts_with("mqtts://");
  if ((!uses_tls && !address.starts_with("mqtt://")) || address.find('@') != std::string::npos)
    fail("a broker's address is mqtt://HOST[:PORT] or mqtts://HOST[:PORT], without a user or password");
  Broker broker{address.substr(address.find("://") + 3), uses_tls ? 8883 : 1883, uses_tls};
  if (broker.host.ends_with('/')) broker.host.pop_back();
  if (const size_t colon = broker.host.rfind(':'); colon != std::string::npos && !broker.host.ends_with(']')) {
    const double port = parse_number(broker.host.substr(colon + 1)).value_or(0);
    if (!(port >= 1 && port <= 65535)) fail("the port must be from 1 to 65535");
    broker.port = static_cast<int>(port);
    broker.host.erase(colon);
  }
  std::erase_if(broker.host, [](char letter) { return letter == '[' || letter == ']'; });
  if (broker.host.empty()) fail("it names no host");
  return broker;
}

Mqtt::Mqtt(Broker broker, const std::string& identity, std::vector<std::string> subscriptions)
    : broker_(std::move(broker)), subscriptions_(std::move(subscriptions)), client_(nullptr, mosquitto_destroy) {
  if (!broker_.password.empty() && !broker_.uses_tls && !is_this_machine(broker_.host))
    fail("the password would cross the network in the clear; use mqtts://");
  if (!broker_.authority.empty() && !broker_.uses_tls) fail("a certificate is only of use with mqtts://");
  [[maybe_unused]] static const int started = mosquitto_lib_init();
  std::signal(SIGPIPE, SIG_IGN);
  client_.reset(mosquitto_new(identity.empty() ? nullptr : identity.c_str(), identity.empty(), this));
  mosquitto* client = client_.get();
  if (client == nullptr) fail("libmosquitto cannot start");
  // Told of threads, it writes only when asked to. Otherwise it would acknowledge a message before passing it on.
  mosquitto_threaded_set(client, true);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_int_option(client, MOSQ_OPT_SEND_MAXIMUM, 1000);
  if (!broker_.user.empty()) mosquitto_username_pw_set(client, broker_.user.c_str(), broker_.password.c_str());
  if (broker_.uses_tls && broker_.authority.empty()) mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
  if (!broker_.authority.empty() &&
      mosquitto_tls_set(client, broker_.authority.c_str(), nullptr, nullptr, nullptr, nullptr) != MOSQ_ERR_SUCCESS)
    fail("cannot read the certificate {}", broker_.authority.string());

  mosquitto_connect_callback_set(client, [](mosquitto* own, void* context, int refusal) {
    Mqtt& self = owner_of(context);
    self.was_refused_ = refusal != 0;
    if (self.was_refused_) self.trouble_ = mosquitto_connack_string(refusal);
    std::vector<char*> topics;
    for (std::string& topic : self.subscriptions_) topics.push_back(topic.data());
    if (refusal == 0)
      mosquitto_subscribe_multiple(own, nullptr, static_cast<int>(topics.size()), topics.data(), 1, 0, nullptr);
  });
  mosquitto_subscribe_callback_set(client, [](mosquitto*, void* context, int, int count, const int* granted) {
    Mqtt& self = owner_of(context);
    self.is_ready_ = std::all_of(granted, granted + count, [](int quality) { return quality <= 2; });
    self.was_refused_ = !self.is_ready_;
    self.trouble_ = self.is_ready_ ? "" : "it refuses the subscription";
  });
  mosquitto_disconnect_callback_set(client,
                                    [](mosquitto*, void* context, int) { owner_of(context).is_ready_ = false; });
  mosquitto_log_callback_set(client, [](mosquitto*, void* context, int level, const char* text) {
    if (level != MOSQ_LOG_ERR) return;
    Mqtt& self = owner_of(context);
    self.trouble_ = text;
    self.was_refused_ |= self.trouble_.find("verif") != std::string::npos;  // a bad certificate will not mend itself
  });
  mosquitto_message_callback_set(client, [](mosquitto*, void* context, const mosquitto_message* message) {
    std::string payload;
    if (message->payloadlen > 0) payload.assign(static_cast<const char*>(message->payload), message->payloadlen);
    owner_of(context).arrived_.push_back({message->topic, std::move(payload)});
  });
}

// It sends nothing more, since what it has not acknowledged may not have been stored.
Mqtt::~Mqtt() = default;

void Mqtt::note(int result) {
  if (result == MOSQ_ERR_SUCCESS) return;
  is_ready_ = false;
  const bool says_more = result == MOSQ_ERR_ERRNO || result == MOSQ_ERR_EAI;
  if (trouble_.empty() || (says_more && !broker_.uses_tls)) trouble_ = mosquitto_strerror(result);
}

void Mqtt::connect() {
  constexpr int kKeepAlive = 30;
  constexpr double kPause = 0.5;
  if (steady_seconds() < next_try_) return;
  next_try_ = steady_seconds() + kPause;
  note(mosquitto_connect_async(client_.get(), broker_.host.c_str(), broker_.port, kKeepAlive));
}

void Mqtt::wait_until_ready(double seconds) {
  for (const double end = steady_seconds() + seconds;
       !is_ready_ && !was_refused_ && arrived_.empty() && steady_seconds() < end;) {
    flush();
    read(0.02);
  }
  if (!is_ready_ && arrived_.empty())
    fail("cannot use the broker {}: {}", broker_.address(), trouble_.empty() ? "it does not answer" : trouble_);
}

// What came while it was getting ready must be stored before anything is acknowledged.
void Mqtt::flush() {
  if (!arrived_.empty()) return;
  if (mosquitto_socket(client_.get()) < 0) connect();
  if (mosquitto_socket(client_.get()) < 0) return;
  note(mosquitto_loop_misc(client_.get()));
  if (mosquitto_want_write(client_.get())) note(mosquitto_loop_write(client_.get(), 1));
}

// The library reads a packet a call. TLS may hold more of them than the socket shows.
void Mqtt::read(double seconds) {
  constexpr size_t kMostAtOnce = 4000;
  pollfd socket{mosquitto_socket(client_.get()), POLLIN, 0};
  if (mosquitto_want_write(client_.get()) && is_ready_) socket.events |= POLLOUT;
  poll(&socket, 1, static_cast<int>(std::ceil(1000 * seconds)));
  socket.events = POLLIN;
  for (size_t calls = 0; calls < kMostAtOnce && mosquitto_socket(client_.get()) >= 0; ++calls) {
    const size_t before = arrived_.size();
    note(mosquitto_loop_read(client_.get(), 1));
    if (arrived_.size() == before && poll(&socket, 1, 0) <= 0) break;
  }
}

std::vector<Message> Mqtt::exchange(double seconds) {
  flush();
  read(arrived_.empty() ? seconds : 0);
  return std::exchange(arrived_, {});
}

void Mqtt::publish(const Message& message, bool needs_acknowledgement) {
  mosquitto_publish(client_.get(), nullptr, message.topic.c_str(), static_cast<int>(message.payload.size()),
                    message.payload.data(), needs_acknowledgement ? 1 : 0, false);
}

}  // namespace smidge::fleet
