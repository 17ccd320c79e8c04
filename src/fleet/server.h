// Keeps a fleet's twins up to date from a broker, and sends their updates through it.
#pragma once

#include "fleet/rollout.h"

namespace smidge::fleet {

// A message is acknowledged only once it is on disk, and one that comes again changes nothing.
class Server {
 public:
  // Fails if the broker cannot be used. The caller must hold the fleet's FolderLock.
  Server(Twins& twins, const Broker& broker, Network network);

  // Stores what comes within the time. `now` is in seconds since 1970. Returns how many messages that was.
  size_t receive(double seconds, int64_t now);

  // Publishes what is due, and returns how many messages that was. `now` is in seconds on any steady clock.
  size_t send(double now);

  [[nodiscard]] std::optional<double> next_due() const { return rollout_.next_due(); }
  [[nodiscard]] const Mqtt& client() const { return client_; }

 private:
  const char* take(const Message& message, int64_t now, std::vector<Frame>& receipts);

  Twins& twins_;
  Network network_;
  Rollout rollout_;
  Mqtt client_;
};

// Held by a fleet's one server, or by the one node that uses a folder.
class FolderLock {
 public:
  FolderLock(const Path& folder, std::string_view holder);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace smidge::fleet
