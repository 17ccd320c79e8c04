#include "fleet/demonstration.h"

#include <algorithm>
#include <cmath>

#include "fleet/air_town.h"
#include "fleet/listener.h"
#include "fleet/private_broker.h"
#include "project/build.h"

namespace smidge::fleet {
namespace {

constexpr double kEvening = 1'743'537'600;  // 1 April 2025, 20:00 UTC
constexpr double kMetresInDegree = 111'195;

Path trained_on_calls(const DemonstrationSettings& settings, const std::string& name, int recordings) {
  Project project{
      {.simulation = SimulationSettings{"calls", settings.seed, {{"recordings", recordings}, {"seconds", 6}}},
       .window = "1 s"}};
  project.layers = {"conv 16 3 batchnorm relu", "conv 24 3 stride=2 batchnorm relu",
                    "conv 24 3 stride=2 batchnorm relu", "meanmax"};
  project.train.epochs = 20;
  project.board = settings.board;
  Path file = settings.folder / name / "model.smidge";
  write_files(file.parent_path(),
              {{file.filename(), serialize_model(build(project, [](const std::string&) {}).model)}});
  return file;
}

// Nine nodes on the emulator, 120 m apart around a lake. Their models run on the host, where they give the same
// results.
class Lake {
 public:
  Lake(Twins& twins, const DemonstrationSettings& settings, const Path& model)
      : twins_(twins),
        random_(settings.seed),
        calls_(simulate({"calls", settings.seed + 1, {{"recordings", 3}, {"seconds", 5}}})) {
    const Hardware hardware{settings.board, kEmulatedSlotsAddress, 128 << 10};
    std::vector<Twin> wanted;
    for (int i = 0; i < kNodes; ++i) {
      const std::complex<double> at = place_of(i) / kMetresInDegree;
      wanted.push_back({0, fmt::format("lake-{}", i + 1), hardware, settings.data_rate, "lake", 37.0 + at.imag(),
                        -6.5 + at.real() / unit_vector(37).real()});
    }
    const std::string first_slot = add_nodes(twins, wanted, {model}, false).at("first_slot.bin");
    const Image firmware = node_firmware(hardware, settings.data_rate, twins.signing_key()->public_key());
    twins_of_nodes_ = twins.named({});
    for (int i = 0; i < kNodes; ++i) nodes_.push_back(std::make_unique<EmulatedNode>(firmware, hardware, first_slot));
  }

  [[nodiscard]] std::vector<Station> stations() const {
    std::vector<Station> all;
    for (int i = 0; i < kNodes; ++i) {
      EmulatedNode* node = nodes_[i].get();
      all.push_back({twins_of_nodes_[i], [node](uint8_t port, std::string_view bytes) { node->receive(port, bytes); },
                     [node](uint32_t now) { return node->tick(now); }});
    }
    return all;
  }

  // Something sounds somewhere, and the nodes within earshot hear it, with the model that each then runs.
  void sound(double start) {
    constexpr double kEarshot = 110;
    const size_t recording = random_.below(calls_.recordings.size());
    const std::complex<double> source(random_.uniform(0, 2 * kApart), random_.uniform(0, 2 * kApart));
    for (int i = 0; i < kNodes; ++i) {
      if (std::abs(place_of(i) - source) > kEarshot) continue;
      for (link::Detection detection : found_in(recording, i)) {
        detection.time += static_cast<uint32_t>(start);
        nodes_[i]->report(detection);
        ++detections_;
      }
    }
  }

  void add_to(Demonstration& result) const {
    result.nodes = kNodes;
    result.detections_made = detections_;
    for (const auto& node : nodes_) {
      result.nodes_updated += node->running_number() == result.plan.number ? 1 : 0;
      result.stack_bytes = std::max(result.stack_bytes, node->most_stack_bytes());
    }
  }

 private:
  static constexpr int kNodes = 9;
  static constexpr double kApart = 120;

  static std::complex<double> place_of(int node) {
    const std::div_t place = std::div(node, 3);
    return {kApart * place.rem, kApart * place.quot};
  }

  const std::vector<link::Detection>& found_in(size_t recording, int node) {
    const Twin& twin = twins_of_nodes_[node];
    const int64_t file = twins_.install(twin.id, 0, nodes_[node]->running_number()).file;
    const auto [found, is_new] = found_.try_emplace({recording, file});
    std::vector<link::Detection>& detections = found->second;
    if (is_new) {
      Listener listener(NodeModel(twins_.content(file)), twin.hardware,
                        {[&](const link::Detection& one) { detections.push_back(one); }, [](const link::Reading&) {}});
      const Tensor& input = listener.model().model.graph.input();
      if (listener.model().signal.rate == calls_.rate && input.channels() == 1)
        listener.add(calls_.recordings[recording].samples);
      listener.finish();
    }
    return detections;
  }

  Twins& twins_;
  Random random_;
  Simulation calls_;
  std::vector<Twin> twins_of_nodes_;
  std::vector<std::unique_ptr<EmulatedNode>> nodes_;
  std::map<std::pair<size_t, int64_t>, std::vector<link::Detection>> found_;
  int64_t detections_ = 0;
};

}  // namespace

Demonstration demonstrate(const DemonstrationSettings& settings, const std::function<void(const std::string&)>& tell) {
  if (std::filesystem::exists(settings.folder / "fleet.sqlite"))
    fail("{} holds a fleet already, and a simulation needs a new one; name another folder", settings.folder.string());
  Path model = settings.model;
  Path update = settings.update;
  if (model.empty()) {
    tell("Training two models on simulated calls");
    model = trained_on_calls(settings, "first", 4);
    update = trained_on_calls(settings, "second", 6);
  }
  for (const Path& file : {model, update}) read_node_model(file);

  tell("Starting the nodes, the broker and the server");
  const FolderLock lock(settings.folder, "server");
  Twins twins(settings.folder, true);
  Lake lake(twins, settings, model);
  AirTown town(twins, settings.board, settings.data_rate, settings.seed);
  const PrivateBroker own_broker(settings.folder);
  const Broker broker = private_broker_of(settings.folder);
  Server server(twins, broker, {});
  std::vector<Station> stations = lake.stations();
  std::ranges::copy(town.stations(), std::back_inserter(stations));
  RadioLink radio(server, broker, std::move(stations), settings.loss, settings.seed);

  constexpr int kMinute = 60;
  int minutes = 0;
  radio.run_until(kEvening);
  const auto pass_minute = [&] {
    if (minutes % 60 == 0) town.measure(static_cast<uint32_t>(radio.now()));
    if (minutes % 3 == 0) lake.sound(radio.now() - 5);
    radio.run_until(kEvening + kMinute * ++minutes);
  };
  while (minutes < 30) pass_minute();

  tell("Sending the update");
  Demonstration result{.plan = deploy(twins, update, settings.deployment, [](const Deployment&) { return true; })};
  const int deployed_at = minutes;
  while (twins.database().whole("SELECT 1 FROM models WHERE progress IN ('waiting', 'sending')")) pass_minute();
  result.update_seconds = kMinute * (minutes - deployed_at);
  constexpr int kNight = 6 * 60;
  for (int left = std::max(30, kNight - minutes); left > 0; --left) pass_minute();
  radio.run_until(radio.now() + 5 * kMinute);

  lake.add_to(result);
  result.air_sensors = town.stations().size();
  result.air_samples = town.samples();
  result.radio = radio.totals();
  return result;
}

}  // namespace smidge::fleet
