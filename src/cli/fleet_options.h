// What smidge node and smidge fleet share of the command line.
#pragma once

#include "cli/command.h"
#include "fleet/network.h"

namespace smidge::cli {

// --broker, with --user, --password-file, --certificate and --application.
struct BrokerOptions {
  std::optional<fleet::Broker> broker;
  std::string user;
  Path password_file;
  Path certificate;
  fleet::Network network;

  void declare(Command& command);
  // Nothing if none was named.
  [[nodiscard]] std::optional<fleet::Broker> named() const;
};

// Says on standard error when the link goes and comes back.
class LinkWatch {
 public:
  void look_at(const fleet::Mqtt& client);

 private:
  bool was_down_ = false;
};

}  // namespace smidge::cli
