// What a fleet knows, for people, spreadsheets and maps.
#pragma once

#include "fleet/deployment.h"
#include "project/report.h"

namespace smidge::fleet {

enum class Subject : uint8_t { kDetections, kEvents, kReadings, kNodes };
const char* name_of(Subject subject);

// Detections of one label are one event if their nodes are neighbours and they start together.
struct EventRule {
  double metres = 200;
  int64_t seconds = 3;
};

// Each is an object with the same keys, among them latitude and longitude. They come in order of time, or of name.
using RecordVisitor = std::function<void(const Json&)>;
void visit_records(Twins& twins, Subject subject, const EventRule& rule, const RecordVisitor& visit);

// Both return how many there were.
size_t write_csv(Twins& twins, Subject subject, const EventRule& rule, const Writer& write);
size_t write_geojson(Twins& twins, Subject subject, const EventRule& rule, const Writer& write);

// The nodes, and the counts of messages and of what they held.
Json status_of(Twins& twins);

Json report_of(const Deployment& deployment);
Summary summary_of(const Deployment& deployment);

std::string time_text(int64_t seconds_since_1970);
std::string duration_text(double seconds);

}  // namespace smidge::fleet
