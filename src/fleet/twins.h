// A fleet's folder: a twin of each node, with all that it has reported, and the key that signs its updates.
#pragma once

#include "base/error.h"
#include "fleet/database.h"
#include "fleet/hardware.h"
#include "fleet/network.h"
#include "fleet/uplinks.h"

namespace smidge::fleet {

constexpr int kFleetFormatVersion = 1;

struct Twin {
  int64_t id = 0;
  std::string name;
  Hardware hardware;
  int data_rate = link::kNoRadio;
  std::string multicast;
  std::optional<double> latitude;
  std::optional<double> longitude;
};

// A model that a node has run, or is to. Contents are given by their numbers in the fleet's store.
struct Install {
  int64_t number = 0;
  int64_t file = 0;
  int64_t image = 0;
  int64_t side = 0;
  int64_t checksum = 0;  // of the image
  int64_t update = 0;    // 0 for what it was added with
  int64_t descriptor = 0;
  bool goes_first = false;
};

// A fault of one message, and not of the fleet's files.
class Malformed : public Error {
 public:
  using Error::Error;
};

class Twins {
 public:
  // Unless it `may_create` one, it fails if the folder holds no fleet.
  Twins(const Path& folder, bool may_create);

  [[nodiscard]] const Path& folder() const { return folder_; }
  Database& database() { return database_; }

  // Makes it on first use, with its public half beside it.
  std::unique_ptr<SigningKey> signing_key();

  // Each content is stored once.
  int64_t store(std::string_view content);
  int64_t store(const NodeModel& model, const std::string& name);
  std::string content(int64_t id);

  // It takes the place of any node of that name, and keeps what that has reported.
  int64_t add(const Twin& twin, const std::vector<Install>& models);
  void add_install(int64_t node, int64_t place, const Install& one);

  // In order of their names, or as named. Fails on a name that none has.
  std::vector<Twin> named(const std::vector<std::string>& names);
  std::optional<int64_t> id_of(std::string_view name);

  // Fails if the node has no model at this place, or runs one that the fleet does not know.
  Install running(const Twin& twin, int64_t place);
  Install install(int64_t node, int64_t place, int64_t number);

  // Returns how many detections and readings were new. One that cannot be right is Malformed, and changes nothing.
  int record(int64_t node, const Frame& frame, const Report& report, int64_t now);
  void count(const char* what, int64_t more);

 private:
  void record_status(int64_t node, const link::Status& status);

  Path folder_;
  Database database_;
};

}  // namespace smidge::fleet
