#include "fleet/deployment.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "fleet/transfer.h"

namespace smidge::fleet {
namespace {

// Compiling takes seconds, during which the server must be able to write. So contents are stored one by one, and only
// the last step is a transaction.
class Planner {
 public:
  Planner(Twins& twins, const DeploySettings& settings)
      : twins_(twins), settings_(settings), key_(twins.signing_key()) {}

  void keep(const Twin& twin, bool was_waiting) {
    kept_.push_back(twin.id);
    ++(was_waiting ? deployment_.cancelled : deployment_.unchanged);
  }

  void send(const Twin& twin, int64_t file) {
    moves_.push_back({twin, twins_.running(twin, settings_.place), {.file = file}});
  }

  Deployment finish(const Announcer& announce) {
    choose_number();
    choose_first();
    for (Move& move : moves_) within("node " + move.twin.name, [&] { prepare(move); });
    plan_transfers();
    if (announce(deployment_)) twins_.database().transaction([&] { queue(); });
    return deployment_;
  }

 private:
  struct Move {
    Twin twin;
    Install from;
    Install to;
  };

  // A report names its model by the low bits of this number, so those should differ from the running model's.
  void choose_number() {
    std::set<int64_t> taken;
    for (const Move& move : moves_) taken.insert(move.from.number % link::kNumbersInTag);
    int64_t& number = deployment_.number =
        twins_.database().whole("SELECT max(number) FROM deployments").value_or(0) + 1;
    while (taken.size() < link::kNumbersInTag && taken.contains(number % link::kNumbersInTag)) ++number;
  }

  // Those that were heard from last are the likeliest to answer.
  void choose_first() {
    std::map<int64_t, int64_t> last_seen;
    twins_.database().run("SELECT id, last_seen FROM nodes", {},
                          [&](const Row& row) { last_seen[row.whole(0)] = row.whole(1); });
    std::ranges::stable_sort(moves_, std::greater(), [&](const Move& move) { return last_seen[move.twin.id]; });
    for (size_t i = 0; i < settings_.first && moves_.size() > settings_.first; ++i) moves_[i].to.goes_first = true;
  }

  const NodeModel& model_in(int64_t file) {
    if (!models_.contains(file)) models_.emplace(file, NodeModel(twins_.content(file)));
    return models_.at(file);
  }

  void prepare(Move& move) {
    const Hardware& hardware = move.twin.hardware;
    const int64_t side = 1 - move.from.side;
    Install& made = updates_[{hardware, move.from.image, move.to.file, side}];
    if (made.update == 0) {
      const NodeModel& model = model_in(move.to.file);
      check_same_samples(model_in(move.from.file), model, hardware);
      const std::string image = image_for(model, hardware, side);
      const auto number = static_cast<uint32_t>(deployment_.number);
      const link::Manifest manifest{.model = static_cast<uint8_t>(settings_.place),
                                    .side = static_cast<uint8_t>(side),
                                    .board = hardware.layout().board,
                                    .number = number,
                                    .seed = number,
                                    .test_checksum = self_test_of(model.model, number)};
      const std::string update = signed_update(*key_, manifest, twins_.content(move.from.image), image);
      made = {number,
              move.to.file,
              twins_.store(image),
              side,
              checksum_of(image),
              twins_.store(update),
              checksum_of(update)};
    }
    made.goes_first = move.to.goes_first;
    move.to = made;
  }

  void plan_transfers() {
    std::map<std::tuple<bool, int64_t, int, std::string>, std::vector<const Twin*>> groups;
    for (const Move& move : moves_)
      groups[{!move.to.goes_first, move.to.update, move.twin.data_rate, move.twin.multicast}].push_back(&move.twin);
    for (const auto& [key, twins] : groups) {
      const auto& [goes_later, update, data_rate, multicast] = key;
      const std::string block = twins_.content(update);
      const Transfer transfer(block, data_rate);
      const link::Session& session = transfer.session();
      if (const uint32_t most = twins[0]->hardware.most_fragments(session.size); session.fragments > most) {
        fail("node {} has room for {} fragments, and the update takes {}; use a smaller model or a faster data rate",
             twins[0]->name, most, session.fragments);
      }
      const size_t frames = frames_to_send(session.fragments, settings_.loss.value_or(usual_loss(data_rate)));
      PlannedTransfer plan{.goes_first = !goes_later,
                           .is_multicast = !multicast.empty() && twins.size() > 1,
                           .data_rate = data_rate,
                           .bytes = block.size(),
                           .fragments = session.fragments,
                           .parity = frames - session.fragments};
      for (const Twin* twin : twins) plan.nodes.push_back(twin->name);
      const auto count = static_cast<double>(twins.size());
      plan.airtime = (plan.is_multicast ? 1 : count) * static_cast<double>(frames) *
                         downlink_seconds(data_rate, transfer.frame(0).size()) +
                     count * (downlink_seconds(data_rate, transfer.setup_request().size()) +
                              downlink_seconds(data_rate, Transfer::status_request().size()));
      plan.elapsed = plan.airtime * link::kDownlinkPeriod;
      deployment_.transfers.push_back(std::move(plan));
    }
  }

  void queue() {
    Database& database = twins_.database();
    for (const int64_t node : kept_)
      database.run("UPDATE models SET wanted = running, progress = '', problem = '' WHERE node = ? AND place = ?",
                   {node, settings_.place});
    if (moves_.empty()) return;
    if (database.whole("SELECT max(number) FROM deployments") >= deployment_.number)
      fail("another deployment came between; try again");
    database.run("INSERT INTO deployments VALUES (?, ?, ?, ?)",
                 {deployment_.number, settings_.place, settings_.loss, settings_.attempts});
    for (const Move& move : moves_) {
      twins_.add_install(move.twin.id, settings_.place, move.to);
      database.run("UPDATE models SET wanted = ?, progress = 'waiting', problem = '' WHERE node = ? AND place = ?",
                   {deployment_.number, move.twin.id, settings_.place});
    }
  }

  Twins& twins_;
  const DeploySettings& settings_;
  std::unique_ptr<SigningKey> key_;
  std::vector<Move> moves_;
  std::vector<int64_t> kept_;
  std::map<int64_t, NodeModel> models_;
  std::map<std::tuple<Hardware, int64_t, int64_t, int64_t>, Install> updates_;
  Deployment deployment_;
};

bool is_waiting(Twins& twins, const Twin& twin, int place) {
  return twins.database()
      .whole("SELECT 1 FROM models WHERE node = ? AND place = ? AND wanted != running", {twin.id, place})
      .has_value();
}

// The file's own name says little, since every build calls it model.smidge.
std::string name_for_people(const Path& file) {
  const Path whole = std::filesystem::absolute(file).lexically_normal();
  return whole.parent_path().filename() / whole.filename();
}

}  // namespace

double usual_loss(int data_rate) { return data_rate == link::kNoRadio ? 0 : 0.1; }

size_t Deployment::most_bytes() const {
  return transfers.empty() ? 0 : std::ranges::max(transfers, {}, &PlannedTransfer::bytes).bytes;
}

double Deployment::total(double PlannedTransfer::*seconds) const {
  double sum = 0;
  for (const PlannedTransfer& transfer : transfers) sum += transfer.*seconds;
  return sum;
}

FileSet add_nodes(Twins& twins, const std::vector<Twin>& nodes, const std::vector<Path>& models, bool may_replace) {
  const Hardware& hardware = nodes.at(0).hardware;
  const size_t most = hardware.is_linux() ? link::kMostModels : 1;
  if (models.size() > most) fail("this node can run at most {} model{}", most, most > 1 ? "s" : "");
  for (const Twin& twin : nodes) {
    within("node " + twin.name, [&] {
      check_link_name(twin.name);
      if (lower_case(twin.name) == kEveryNode) fail("that name stands for every node; choose another");
      if (!may_replace && twins.id_of(twin.name))
        fail("the fleet has it already; give --replace to describe it afresh");
    });
  }
  const std::unique_ptr<SigningKey> key = twins.signing_key();
  FileSet files = hardware.is_linux() ? FileSet() : firmware_files(hardware, nodes[0].data_rate, key->public_key());
  // A microcontroller starts above every update so far, so that none of them can be played to it.
  const int64_t number =
      hardware.is_linux() ? 0 : twins.database().whole("SELECT max(number) FROM deployments").value_or(0);
  std::vector<Install> installs;
  for (const Path& path : models) {
    const NodeModel model = read_node_model(path);
    const std::string image = within(path.string(), [&] { return image_for(model, hardware, 0); });
    installs.push_back({number, twins.store(model, name_for_people(path)), twins.store(image), 0, checksum_of(image)});
    if (!hardware.is_linux()) files["first_slot.bin"] = slot_content(number, image);
  }
  twins.database().transaction([&] {
    for (const Twin& twin : nodes) twins.add(twin, installs);
  });
  return files;
}

Deployment deploy(Twins& twins, const Path& model, const DeploySettings& settings, const Announcer& announce) {
  const int64_t file = twins.store(read_node_model(model), name_for_people(model));
  Planner planner(twins, settings);
  bool has_any = false;
  for (const Twin& twin : twins.named(settings.nodes)) {
    if (settings.nodes.empty() &&
        !twins.database().whole("SELECT 1 FROM models WHERE node = ? AND place = ?", {twin.id, settings.place}))
      continue;
    has_any = true;
    twins.running(twin, settings.place).file == file ? planner.keep(twin, is_waiting(twins, twin, settings.place))
                                                     : planner.send(twin, file);
  }
  if (!has_any)
    fail("no node has a model number {} to replace; add nodes with smidge fleet add --model", settings.place + 1);
  return planner.finish(announce);
}

Deployment roll_back(Twins& twins, DeploySettings settings, const Announcer& announce) {
  Database& database = twins.database();
  if (settings.nodes.empty()) {
    database.run(
        "SELECT name, place FROM models JOIN nodes ON id = node WHERE (wanted, place) = "
        "(SELECT number, place FROM deployments ORDER BY number DESC LIMIT 1)",
        {}, [&](const Row& row) {
          settings.nodes.push_back(row.text(0));
          settings.place = static_cast<int>(row.whole(1));
        });
    if (settings.nodes.empty()) fail("there is no deployment to take back; name the nodes with --node");
  }
  settings.first = 0;  // they have all run it before
  Planner planner(twins, settings);
  for (const Twin& twin : twins.named(settings.nodes)) {
    const std::optional<int64_t> previous =
        database.whole("SELECT previous FROM models WHERE node = ? AND place = ?", {twin.id, settings.place});
    if (is_waiting(twins, twin, settings.place)) {
      planner.keep(twin, true);
    } else if (previous) {
      planner.send(twin, twins.install(twin.id, settings.place, *previous).file);
    } else {
      fail("node {} has run no other model", twin.name);
    }
  }
  return planner.finish(announce);
}

}  // namespace smidge::fleet
