// A fleet's twins, read while its server may be writing, and deployments for that server to send.
#include "fleet/trends.h"
#include "fleet/views.h"
#include "studio/api.h"

namespace smidge::studio {
namespace {

fleet::Twins twins_of(const Request& request) { return {inner_path(request.text("fleet")), false}; }

fleet::Selection selection_in(fleet::Twins& twins, const Request& request) {
  const std::string node = request.text("node");
  return {node.empty() ? 0 : twins.named({node})[0].id, static_cast<int64_t>(request.number("seconds", 0, 1e12))};
}

// The map enlarges those of this zoom when it comes closer. Null if there are none.
Json closest_tiles() {
  for (int zoom = 19; zoom >= 0; --zoom) {
    if (std::filesystem::is_directory(fmt::format("tiles/{}", zoom))) return zoom;
  }
  return nullptr;
}

Reply describe_fleet(const Request& request) {
  fleet::Twins twins = twins_of(request);
  Json nodes = Json::array();
  visit_records(twins, fleet::Subject::kNodes, {}, [&](const Json& record) { nodes.push_back(record); });
  return reply({{"nodes", nodes},
                {"readings", latest_readings(twins)},
                {"deployment", deployment_progress(twins)},
                {"tiles", closest_tiles()}});
}

Reply describe_twin(const Request& request) {
  fleet::Twins twins = twins_of(request);
  const fleet::Selection selection = selection_in(twins, request);
  return reply({{"detections", detection_trend(twins, selection)},
                {"readings", reading_trend(twins, selection)},
                {"installs", installs_of(twins, selection.node)}});
}

// Without a model it rolls back. Unless it is `confirmed`, it only states the cost.
Reply deploy_to_fleet(const Request& request) {
  fleet::Twins twins = twins_of(request);
  const fleet::DeploySettings settings{.nodes = request.arguments.value("nodes", Texts()),
                                       .place = static_cast<int>(request.number("place", 1, link::kMostModels)) - 1};
  const fleet::Announcer announce = [&](const fleet::Deployment&) {
    return request.arguments.value("confirmed", false);
  };
  const std::string model = request.text("model");
  const fleet::Deployment deployment =
      model.empty() ? roll_back(twins, settings, announce) : deploy(twins, inner_path(model), settings, announce);
  Json lines = Json::array();
  for (const auto& [name, text] : summary_of(deployment)) lines.push_back(Json::array({name, text}));
  return reply({{"summary", lines}, {"changes", deployment.transfers.size() + deployment.cancelled}});
}

}  // namespace

Routes fleet_routes(Workspace& /*workspace*/) {
  return {
      {"GET fleet", describe_fleet},
      {"GET twin", describe_twin},
      {"GET detections",
       [](const Request& request) {
         fleet::Twins twins = twins_of(request);
         return reply(detection_trend(twins, selection_in(twins, request)));
       }},
      {"POST deploy", deploy_to_fleet},
      {"GET tile",
       [](const Request& request) {
         return Reply{"image/png", read_file(fmt::format("tiles/{}/{}/{}.png", request.number("z", 0, 30),
                                                         request.number("x", 0, 1e10), request.number("y", 0, 1e10)),
                                             1 << 24)};
       }},
  };
}

}  // namespace smidge::studio
