#include "fleet/trends.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace smidge::fleet {
namespace {

struct Period {
  int64_t first = 0;
  int64_t step = 60;
};

// `ends` gives the times of the first and last rows.
Period period_of(Twins& twins, const char* ends, int64_t seconds) {
  constexpr int64_t kMostSteps = 200;
  constexpr int64_t kDay = 86'400;
  constexpr std::array<int64_t, 6> kSteps = {60, 300, 900, 3600, 6 * 3600, kDay};
  Period period;
  twins.database().run(ends, {}, [&](const Row& row) {
    period.first = std::max(row.whole(0), seconds > 0 ? row.whole(1) - seconds : 0);
    const int64_t least = (row.whole(1) - period.first) / kMostSteps;
    const auto* step = std::ranges::lower_bound(kSteps, least);
    period.step = step != kSteps.end() ? *step : (least / kDay + 1) * kDay;
  });
  return period;
}

std::map<int64_t, std::string> node_names(Twins& twins) {
  std::map<int64_t, std::string> names;
  twins.database().run("SELECT id, name FROM nodes", {}, [&](const Row& row) { names[row.whole(0)] = row.text(1); });
  return names;
}

}  // namespace

// Rows come in order of time, so counting them here spares SQLite a sort of them all.
Json detection_trend(Twins& twins, const Selection& selection) {
  const auto [first, step] = period_of(
      twins, "SELECT (SELECT min(time) FROM detections), (SELECT max(time) FROM detections)", selection.seconds);
  std::map<std::pair<int64_t, int64_t>, std::map<int64_t, int64_t>> by_class;
  std::unordered_map<int64_t, int64_t> by_node;
  twins.database().run("SELECT time / ?1 * ?1, file, label, node FROM detections WHERE time >= ?2 AND ?3 IN (0, node)",
                       {step, first, selection.node}, [&](const Row& row) {
                         ++by_class[{row.whole(1), row.whole(2)}][row.whole(0)];
                         ++by_node[row.whole(3)];
                       });
  std::map<std::string, std::map<int64_t, int64_t>> by_label;
  for (const auto& [known, counts] : by_class) {
    std::string label = fmt::format("class {}", known.second);
    twins.database().run("SELECT name FROM labels WHERE file = ? AND label = ?", {known.first, known.second},
                         [&](const Row& row) { label = row.text(0); });
    for (const auto& [time, count] : counts) by_label[label][time] += count;
  }
  std::map<std::string, int64_t> by_name;
  for (const auto& [id, name] : node_names(twins)) {
    if (by_node.contains(id)) by_name[name] = by_node[id];
  }
  return {{"step", step}, {"series", by_label}, {"nodes", by_name}};
}

Json reading_trend(Twins& twins, const Selection& selection) {
  const auto [first, step] =
      period_of(twins, "SELECT (SELECT min(time) FROM readings), (SELECT max(time) FROM readings)", selection.seconds);
  std::vector<std::vector<std::pair<int64_t, double>>> series;
  twins.database().run(
      "SELECT step, time / ?1 * ?1, avg(value) FROM readings WHERE time >= ?2 AND ?3 IN (0, node) GROUP BY 1, 2",
      {step, first, selection.node}, [&](const Row& row) {
        series.resize(row.whole(0) + 1);
        series.back().emplace_back(row.whole(1), row.number(2).value_or(0));
      });
  return {{"step", step}, {"series", series}};
}

Json latest_readings(Twins& twins) {
  const std::map<int64_t, std::string> names = node_names(twins);
  std::map<std::string, Json> latest;
  twins.database().run(
      "SELECT node, time, step, value FROM (SELECT node, max(time) AS time FROM readings WHERE step = 0 AND time >= "
      "(SELECT max(time) FROM readings) - 86400 GROUP BY node) JOIN readings USING (time, node)",
      {}, [&](const Row& row) {
        Json& own = latest[names.at(row.whole(0))];
        own["time"] = row.whole(1);
        own["values"][row.whole(2)] = row.number(3).value_or(0);
      });
  return latest;
}

Json installs_of(Twins& twins, int64_t node) {
  Json installs = Json::array();
  twins.database().run(
      "SELECT place + 1, number, name || ' ' || substr(digest, 1, 6), iif(number = running, 'running', iif(number = "
      "wanted, progress, "
      "iif(number = previous, 'previous', ''))) FROM installs JOIN models USING (node, place) JOIN contents ON id = "
      "file "
      "WHERE node = ? ORDER BY place, number DESC",
      {node}, [&](const Row& row) {
        installs.push_back(
            {{"place", row.whole(0)}, {"number", row.whole(1)}, {"model", row.text(2)}, {"state", row.text(3)}});
      });
  return installs;
}

Json deployment_progress(Twins& twins) {
  const std::optional<int64_t> number = twins.database().whole("SELECT max(number) FROM deployments");
  if (!number) return nullptr;
  Json progress = {{"number", *number}, {"states", Json::object()}};
  twins.database().run(
      "SELECT iif(running = number, 'updated', iif(wanted = number, progress, 'cancelled')), count(*) FROM installs "
      "JOIN models USING (node, place) WHERE number = ? GROUP BY 1",
      {*number}, [&](const Row& row) { progress["states"][row.text(0)] = row.whole(1); });
  return progress;
}

}  // namespace smidge::fleet
