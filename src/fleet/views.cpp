#include "fleet/views.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "data/angles.h"
#include "data/clock_time.h"
#include "data/table.h"

namespace smidge::fleet {
namespace {

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

// The fields of each subject, in the order of its columns.
Texts keys_of(Subject subject) {
  switch (subject) {
    case Subject::kEvents: return {"time", "seconds", "label", "confidence", "nodes", "latitude", "longitude"};
    case Subject::kReadings: return {"time", "node", "horizon", "value", "latitude", "longitude"};
    case Subject::kNodes:
      return {"node",      "board", "place", "running", "wanted",   "state",    "problem",
              "last_seen", "rssi",  "snr",   "dropped", "latitude", "longitude"};
    case Subject::kDetections: break;
  }
  return {"time", "seconds", "node", "label", "confidence", "model", "latitude", "longitude"};
}

using ValuesVisitor = std::function<void(const std::vector<Json>&)>;

struct Heard {
  int64_t time;
  int64_t seconds;
  const Twin* twin;
  std::string label;
  double confidence;
  std::string model;
};

// A model that the fleet does not know gives only the numbers of its classes.
void visit_detections(Twins& twins, const std::map<int64_t, Twin>& nodes,
                      const std::function<void(const Heard&)>& visit) {
  twins.database().run(
      "SELECT time, seconds, node, coalesce(labels.name, 'class ' || label), confidence, "
      "coalesce(contents.name || ' ' || substr(digest, 1, 6), 'unknown') FROM detections "
      "LEFT JOIN labels USING (file, label) LEFT JOIN contents ON id = file ORDER BY time, node",
      {}, [&](const Row& row) {
        visit({row.whole(0), row.whole(1), &nodes.at(row.whole(2)), row.text(3),
               static_cast<double>(row.whole(4)) / 100, row.text(5)});
      });
}

// Its work grows with the detections that start within the rule's time of each other, and lie in nearby squares.
class EventMerger {
 public:
  EventMerger(const EventRule& rule, const ValuesVisitor& visit) : rule_(rule), visit_(visit) {}

  void add(const Heard& heard) {
    close_before(heard.time - rule_.seconds);
    Event* event = event_near(heard);
    if (event == nullptr) event = &open_.emplace_back();
    event->heard.push_back(heard);
    if (const std::optional<Point> point = point_of(*heard.twin))
      squares_[square_of(heard.label, *point)].push_back({*point, event});
  }

  void close_before(int64_t time) {
    for (; !open_.empty() && open_.front().heard[0].time < time; open_.pop_front()) {
      const std::vector<Heard>& heard = open_.front().heard;
      const Heard& best = *std::ranges::max_element(heard, {}, &Heard::confidence);
      int64_t end = 0;
      Texts names;
      for (const Heard& one : heard) {
        end = std::max(end, one.time + one.seconds);
        if (std::ranges::count(names, one.twin->name) == 0) names.push_back(one.twin->name);
        if (const std::optional<Point> point = point_of(*one.twin))
          forget(square_of(one.label, *point), &open_.front());
      }
      visit_({time_text(heard[0].time), end - heard[0].time, best.label, best.confidence,
              fmt::to_string(fmt::join(names, " ")), or_null(best.twin->latitude), or_null(best.twin->longitude)});
    }
  }

 private:
  using Point = std::array<double, 3>;                            // metres from the Earth's middle
  using Square = std::pair<std::array<int64_t, 3>, std::string>;  // and a label, which is slower to compare
  struct Event {
    std::vector<Heard> heard;
  };
  struct Member {
    Point point;
    Event* event;
  };

  static std::optional<Point> point_of(const Twin& twin) {
    constexpr double kRadius = 6'371'000;
    if (!twin.latitude || !twin.longitude) return std::nullopt;
    const std::complex<double> up = kRadius * unit_vector(*twin.latitude);
    const std::complex<double> around = up.real() * unit_vector(*twin.longitude);
    return Point{around.real(), around.imag(), up.imag()};
  }

  [[nodiscard]] Square square_of(const std::string& label, const Point& point) const {
    Square square{{}, label};
    std::ranges::transform(point, square.first.begin(), [&](double along) { return std::floor(along / rule_.metres); });
    return square;
  }

  void forget(const Square& square, const Event* event) {
    std::erase_if(squares_[square], [&](const Member& member) { return member.event == event; });
    if (squares_[square].empty()) squares_.erase(square);
  }

  Event* event_near(const Heard& heard) {
    const std::optional<Point> point = point_of(*heard.twin);
    for (int around = 0; point && around < 27; ++around) {
      Square square = square_of(heard.label, *point);
      for (int axis = 0, rest = around; axis < 3; ++axis, rest /= 3) square.first[axis] += rest % 3 - 1;
      const auto found = squares_.find(square);
      if (found == squares_.end()) continue;
      for (const auto& [other, event] : found->second) {
        if (std::hypot(other[0] - (*point)[0], other[1] - (*point)[1], other[2] - (*point)[2]) <= rule_.metres)
          return event;
      }
    }
    return nullptr;
  }

  EventRule rule_;
  const ValuesVisitor& visit_;
  std::deque<Event> open_;
  std::map<Square, std::vector<Member>> squares_;
};

void visit_nodes(Twins& twins, const ValuesVisitor& visit) {
  twins.database().run(
      "WITH named AS (SELECT node, place, number, name || ' ' || substr(digest, 1, 6) AS model FROM installs JOIN "
      "contents ON id = file) "
      "SELECT name, board, coalesce(models.place, 0) + 1, iif(is_known, runs.model, iif(is_known = 0, 'unknown', '')), "
      "wants.model, progress, "
      "iif(is_known = 0, 'it runs a model that the fleet does not know; add it again with that one', problem), "
      "last_seen, rssi, snr, dropped, latitude, longitude FROM nodes LEFT JOIN models ON models.node = id "
      "LEFT JOIN named AS runs ON (runs.node, runs.place, runs.number) = (id, models.place, running) "
      "LEFT JOIN named AS wants ON (wants.node, wants.place, wants.number) = (id, models.place, wanted) ORDER BY name, "
      "models.place",
      {}, [&](const Row& row) {
        const bool was_seen = row.number(7).has_value();
        const std::string state = row.text(5).empty() ? (was_seen ? "up to date" : "never heard") : row.text(5);
        visit({row.text(0), row.text(1), row.whole(2), row.text(3), row.text(4), state, row.text(6),
               was_seen ? Json(time_text(row.whole(7))) : Json(), or_null(row.number(8)), or_null(row.number(9)),
               row.whole(10), or_null(row.number(11)), or_null(row.number(12))});
      });
}

void visit_values(Twins& twins, Subject subject, const EventRule& rule, const ValuesVisitor& visit) {
  if (subject == Subject::kNodes) return visit_nodes(twins, visit);
  std::map<int64_t, Twin> nodes;
  for (const Twin& twin : twins.named({})) nodes[twin.id] = twin;
  if (subject == Subject::kReadings) {
    twins.database().run("SELECT time, node, step, value FROM readings ORDER BY time, node", {}, [&](const Row& row) {
      const Twin& twin = nodes.at(row.whole(1));
      visit({time_text(row.whole(0)), twin.name, row.whole(2), or_null(row.number(3)), or_null(twin.latitude),
             or_null(twin.longitude)});
    });
  } else if (subject == Subject::kEvents) {
    EventMerger merger(rule, visit);
    visit_detections(twins, nodes, [&](const Heard& heard) { merger.add(heard); });
    merger.close_before(INT64_MAX);
  } else {
    visit_detections(twins, nodes, [&](const Heard& one) {
      visit({time_text(one.time), one.seconds, one.twin->name, one.label, one.confidence, one.model,
             or_null(one.twin->latitude), or_null(one.twin->longitude)});
    });
  }
}

}  // namespace

const char* name_of(Subject subject) {
  return std::array{"detections", "events", "readings", "nodes"}[static_cast<size_t>(subject)];
}

std::string time_text(int64_t seconds_since_1970) {
  return ClockTime{static_cast<double>(seconds_since_1970), 0}.text().substr(0, 19) + "Z";
}

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.1f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

void visit_records(Twins& twins, Subject subject, const EventRule& rule, const RecordVisitor& visit) {
  const Texts keys = keys_of(subject);
  twins.database().snapshot([&] {
    visit_values(twins, subject, rule, [&](const std::vector<Json>& values) {
      Json record;
      for (size_t i = 0; i < keys.size(); ++i) record[keys[i]] = values[i];
      visit(record);
    });
  });
}

size_t write_csv(Twins& twins, Subject subject, const EventRule& rule, const Writer& write) {
  size_t count = 0;
  write(fmt::format("{}\n", fmt::join(keys_of(subject), ",")));
  std::string row;
  const ValuesVisitor write_row = [&](const std::vector<Json>& values) {
    row.clear();
    for (const Json& field : values) {
      if (field.is_string()) row += csv_text(field.get_ref<const std::string&>());
      if (field.is_number()) fmt::format_to(std::back_inserter(row), "{}", field.get<double>());
      row += ',';
    }
    row.back() = '\n';
    write(row);
    ++count;
  };
  twins.database().snapshot([&] { visit_values(twins, subject, rule, write_row); });
  return count;
}

size_t write_geojson(Twins& twins, Subject subject, const EventRule& rule, const Writer& write) {
  size_t count = 0;
  write(R"({"type":"FeatureCollection","features":[)");
  visit_records(twins, subject, rule, [&](Json record) {
    Json geometry;
    if (!record["latitude"].is_null())
      geometry = {{"type", "Point"}, {"coordinates", {record["longitude"], record["latitude"]}}};
    record.erase("latitude");
    record.erase("longitude");
    write((count++ > 0 ? ",\n" : "\n") +
          json_text({{"type", "Feature"}, {"geometry", geometry}, {"properties", record}}));
  });
  write("\n]}\n");
  return count;
}

Json status_of(Twins& twins) {
  Json status = {{"nodes", Json::array()}};
  visit_records(twins, Subject::kNodes, {}, [&](const Json& record) { status["nodes"].push_back(record); });
  Database& database = twins.database();
  for (const char* what : {"accepted", "control", "repeated", "empty", "unknown", "malformed"})
    status["messages"][what] =
        database.whole("SELECT count FROM counts WHERE what = ?", {std::string_view(what)}).value_or(0);
  status["detections"] = database.whole("SELECT count(*) FROM detections").value_or(0);
  status["readings"] = database.whole("SELECT count(*) FROM readings WHERE step = 0").value_or(0);
  return status;
}

Json report_of(const Deployment& deployment) {
  Json report = {{"update_bytes", deployment.most_bytes()},
                 {"airtime_seconds", deployment.total(&PlannedTransfer::airtime)},
                 {"elapsed_seconds", deployment.total(&PlannedTransfer::elapsed)},
                 {"unchanged", deployment.unchanged},
                 {"cancelled", deployment.cancelled},
                 {"transfers", Json::array()}};
  for (const PlannedTransfer& one : deployment.transfers) {
    report["transfers"].push_back({{"nodes", one.nodes},
                                   {"first", one.goes_first},
                                   {"multicast", one.is_multicast},
                                   {"bytes", one.bytes},
                                   {"fragments", one.fragments},
                                   {"parity", one.parity},
                                   {"airtime_seconds", one.airtime},
                                   {"elapsed_seconds", one.elapsed}});
  }
  return report;
}

Summary summary_of(const Deployment& deployment) {
  Summary lines;
  for (const PlannedTransfer& one : deployment.transfers) {
    const std::string whom = one.nodes.size() <= 3 ? fmt::to_string(fmt::join(one.nodes, ", "))
                                                   : with_commas(std::ssize(one.nodes)) + " nodes";
    std::string text = fmt::format("{} bytes in {} fragments and {} of parity, to {}{}",
                                   with_commas(static_cast<int64_t>(one.bytes)), one.fragments, one.parity, whom,
                                   one.nodes.size() == 1 ? "" : (one.is_multicast ? " by multicast" : ", one by one"));
    if (one.data_rate != link::kNoRadio)
      text += fmt::format(": {} on the air at DR{}", duration_text(one.airtime), one.data_rate);
    lines.emplace_back(one.goes_first ? "First" : "Update", text);
  }
  if (const double airtime = deployment.total(&PlannedTransfer::airtime); airtime > 0) {
    lines.emplace_back(
        "In all", fmt::format("{} on the air, and at least {} at EU868's duty cycle of 10 %", duration_text(airtime),
                              duration_text(deployment.total(&PlannedTransfer::elapsed))));
  }
  if (deployment.unchanged > 0) lines.emplace_back("Unchanged", fmt::format("{} already run it", deployment.unchanged));
  if (deployment.cancelled > 0)
    lines.emplace_back("Cancelled", fmt::format("{} no longer wait for another model", deployment.cancelled));
  return lines;
}

}  // namespace smidge::fleet
