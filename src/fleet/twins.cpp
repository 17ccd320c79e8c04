#include "fleet/twins.h"

#include "base/error.h"
#include "base/text.h"

namespace smidge::fleet {
namespace {

// A node's models each have a place, from 0. What it reports is keyed by its content, so nothing is stored twice.
constexpr const char* kFleetSchema = R"(
CREATE TABLE contents (id INTEGER PRIMARY KEY, digest TEXT UNIQUE NOT NULL, name TEXT, classes INTEGER, bytes BLOB NOT NULL);
CREATE TABLE labels (file INTEGER, label INTEGER, name TEXT NOT NULL, PRIMARY KEY (file, label)) WITHOUT ROWID;
CREATE TABLE nodes (id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL COLLATE NOCASE, board TEXT NOT NULL, address INTEGER,
  slot_bytes INTEGER, data_rate INTEGER, multicast TEXT, latitude REAL, longitude REAL,
  last_seen INTEGER, rssi REAL, snr REAL, dropped INTEGER DEFAULT 0);
CREATE TABLE models (node INTEGER, place INTEGER, running INTEGER, previous INTEGER, wanted INTEGER, is_known INTEGER DEFAULT 1,
  progress TEXT DEFAULT '', problem TEXT DEFAULT '', PRIMARY KEY (node, place)) WITHOUT ROWID;
CREATE INDEX models_by_progress ON models (progress, wanted);
CREATE TABLE installs (node INTEGER, place INTEGER, number INTEGER, file INTEGER, image INTEGER, side INTEGER, checksum INTEGER,
  signed_update INTEGER, descriptor INTEGER, goes_first INTEGER, PRIMARY KEY (node, place, number)) WITHOUT ROWID;
CREATE TABLE deployments (number INTEGER PRIMARY KEY, place INTEGER, loss REAL, attempts INTEGER);
CREATE TABLE detections (time INTEGER, node INTEGER, tag INTEGER, label INTEGER, file INTEGER, confidence INTEGER,
  seconds INTEGER, PRIMARY KEY (time, node, tag, label)) WITHOUT ROWID;
CREATE TABLE readings (time INTEGER, node INTEGER, tag INTEGER, step INTEGER, value REAL,
  PRIMARY KEY (time, node, tag, step)) WITHOUT ROWID;
CREATE TABLE counts (what TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
)";

Path fleet_file_in(const Path& folder, bool may_create) {
  Path file = folder / "fleet.sqlite";
  if (!may_create && !std::filesystem::exists(file))
    fail("{} holds no fleet; make one with smidge fleet add, or name its folder with --fleet", folder.string());
  std::filesystem::create_directories(folder);
  return file;
}

}  // namespace

Twins::Twins(const Path& folder, bool may_create)
    : folder_(folder), database_(fleet_file_in(folder, may_create), kFleetFormatVersion, kFleetSchema) {}

std::unique_ptr<SigningKey> Twins::signing_key() {
  const Path secret = folder_ / "signing.key";
  const Path known = folder_ / "signing.pub";
  const bool has_had_one = std::filesystem::exists(known);
  if (has_had_one && !std::filesystem::exists(secret))
    fail("{} has gone, and the nodes accept no other key; restore it from a copy", secret.string());
  auto key = std::make_unique<SigningKey>(private_seed(secret));
  if (!has_had_one) write_file(known, public_key_text(key->public_key()));
  if (read_public_key(known) != key->public_key()) fail("{} is not the key of {}", secret.string(), known.string());
  return key;
}

int64_t Twins::store(std::string_view content) {
  const std::string digest = digest_of(content);
  database_.run("INSERT OR IGNORE INTO contents (digest, bytes) VALUES (?, ?)", {digest, Blob{content}});
  return database_.whole("SELECT id FROM contents WHERE digest = ?", {digest}).value_or(0);
}

int64_t Twins::store(const NodeModel& model, const std::string& name) {
  const int64_t id = store(model.file);
  const Texts& labels = model.signal.labels;
  database_.run("UPDATE contents SET name = ?, classes = ? WHERE id = ? AND name IS NULL",
                {name, std::ssize(labels), id});
  for (int64_t i = 0; i < std::ssize(labels); ++i)
    database_.run("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", {id, i, labels[i]});
  return id;
}

std::string Twins::content(int64_t id) {
  std::string bytes;
  database_.run("SELECT bytes FROM contents WHERE id = ?", {id}, [&](const Row& row) { bytes = row.text(0); });
  return bytes;
}

int64_t Twins::add(const Twin& twin, const std::vector<Install>& models) {
  const Hardware& hardware = twin.hardware;
  database_.run(
      "INSERT OR REPLACE INTO nodes (id, name, board, address, slot_bytes, data_rate, multicast, latitude, longitude) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {id_of(twin.name), twin.name, hardware.board, hardware.address, hardware.slot_bytes, twin.data_rate,
       twin.multicast, twin.latitude, twin.longitude});
  const int64_t id = id_of(twin.name).value_or(0);
  database_.run("DELETE FROM models WHERE node = ?", {id});
  database_.run("DELETE FROM installs WHERE node = ?", {id});
  for (int64_t place = 0; place < std::ssize(models); ++place) {
    database_.run("INSERT INTO models (node, place, running, wanted) VALUES (?1, ?2, ?3, ?3)",
                  {id, place, models[place].number});
    add_install(id, place, models[place]);
  }
  return id;
}

void Twins::add_install(int64_t node, int64_t place, const Install& one) {
  database_.run("INSERT INTO installs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                {node, place, one.number, one.file, one.image, one.side, one.checksum, one.update, one.descriptor,
                 one.goes_first ? 1 : 0});
}

std::optional<int64_t> Twins::id_of(std::string_view name) {
  return database_.whole("SELECT id FROM nodes WHERE name = ?", {name});
}

std::vector<Twin> Twins::named(const std::vector<std::string>& names) {
  std::vector<Twin> all;
  std::map<int64_t, size_t> positions;
  database_.run(
      "SELECT id, name, board, address, slot_bytes, data_rate, multicast, latitude, longitude FROM nodes ORDER BY name",
      {}, [&](const Row& row) {
        const Hardware hardware{row.text(2), static_cast<uint32_t>(row.whole(3)), static_cast<uint32_t>(row.whole(4))};
        positions[row.whole(0)] = all.size();
        all.push_back({row.whole(0), row.text(1), hardware, static_cast<int>(row.whole(5)), row.text(6), row.number(7),
                       row.number(8)});
      });
  if (names.empty()) return all;
  std::vector<Twin> chosen;
  for (const std::string& name : names) {
    const std::optional<int64_t> id = id_of(name);
    if (!id) fail("the fleet has no node '{}'; smidge fleet status lists them", name);
    if (const auto position = positions.extract(*id)) chosen.push_back(all[position.mapped()]);
  }
  return chosen;
}

Install Twins::install(int64_t node, int64_t place, int64_t number) {
  Install found;
  database_.run(
      "SELECT file, image, side, checksum, signed_update, descriptor, goes_first FROM installs WHERE node = ? AND "
      "place = ? AND number = ?",
      {node, place, number}, [&](const Row& row) {
        found = {number,       row.whole(0), row.whole(1), row.whole(2),
                 row.whole(3), row.whole(4), row.whole(5), row.whole(6) != 0};
      });
  return found;
}

Install Twins::running(const Twin& twin, int64_t place) {
  const std::optional<int64_t> number =
      database_.whole("SELECT running FROM models WHERE node = ? AND place = ? AND is_known", {twin.id, place});
  if (!number)
    fail("node {} runs no model number {} that the fleet knows; add it again with the models that it has", twin.name,
         place + 1);
  return install(twin.id, place, *number);
}

int Twins::record(int64_t node, const Frame& frame, const Report& report, int64_t now) {
  // By tag: the model's file, and its count of classes. A tag most likely means the model that is known to run.
  std::map<uint32_t, std::pair<std::optional<int64_t>, int64_t>> models;
  for (const link::Detection& one : report.detections) {
    const auto [model, is_new] = models.try_emplace(one.tag, std::nullopt, INT64_MAX);
    if (is_new) {
      database_.run(
          "SELECT file, classes FROM installs JOIN models USING (node, place) JOIN contents ON id = file "
          "WHERE node = ? AND place = ? AND number % 64 = ? AND is_known ORDER BY number = running DESC, number DESC "
          "LIMIT 1",
          {node, one.tag / link::kNumbersInTag, one.tag % link::kNumbersInTag}, [&, &model = model](const Row& row) {
            model->second = {row.whole(0), row.whole(1)};
          });
    }
    if (one.label >= model->second.second) throw Malformed("a detection names a class that its model lacks");
  }
  int added = 0;
  for (const link::Detection& one : report.detections) {
    added += database_.run("INSERT OR IGNORE INTO detections VALUES (?, ?, ?, ?, ?, ?, ?)",
                           {one.time, node, int64_t{one.tag}, int64_t{one.label}, models[one.tag].first,
                            int64_t{one.confidence}, int64_t{one.seconds}});
  }
  if (const std::optional<link::Reading>& reading = report.reading) {
    int values = 0;
    for (int step = 0; step < reading->count; ++step) {
      values += database_.run("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?)",
                              {reading->time, node, int64_t{reading->tag}, step, reading->thousandths[step] / 1000.0});
    }
    added += values > 0 ? 1 : 0;
  }
  if (report.status) record_status(node, *report.status);
  database_.run("UPDATE nodes SET last_seen = ?, rssi = coalesce(?, rssi), snr = coalesce(?, snr) WHERE id = ?",
                {now, frame.rssi, frame.snr, node});
  return added;
}

void Twins::record_status(int64_t node, const link::Status& status) {
  const int64_t place = status.model;
  const Install reported = install(node, place, status.number);
  const bool is_known = reported.file != 0 && reported.checksum == status.checksum;
  database_.run("UPDATE nodes SET dropped = ? WHERE id = ?", {int64_t{status.dropped}, node});
  database_.run(
      "UPDATE models SET previous = iif(running = ?1 OR NOT is_known, previous, running), running = ?1, is_known = ?2, "
      "progress = iif(wanted = ?1, '', progress), problem = iif(wanted = ?1, '', problem) WHERE node = ?3 AND place = "
      "?4",
      {status.number, is_known ? 1 : 0, node, place});
  if (status.outcome <= link::Outcome::kInstalled) return;
  // A node cannot tell which of its models a forged update was for, so this goes by the transfer.
  database_.run(
      "UPDATE models SET progress = 'refused', problem = ? WHERE node = ? AND wanted != running AND ? = "
      "(SELECT descriptor FROM installs WHERE node = models.node AND place = models.place AND number = wanted)",
      {std::string_view(reason_of(status.outcome)), node, status.tried});
}

void Twins::count(const char* what, int64_t more) {
  if (more > 0)
    database_.run("INSERT INTO counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2",
                  {std::string_view(what), more});
}

}  // namespace smidge::fleet
