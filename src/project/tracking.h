// Follows the sources in an antenna array's recording, band by band, with the code that the firmware has.
#pragma once

#include "project/report.h"

namespace smidge {

struct TrackingSettings {
  int bands = 1;
  int memory = 16;  // decisions
};

// One window of one band in which something was sending. Angles are in degrees.
struct Sighting {
  double start = 0;  // in seconds, or in samples if there is no rate
  int band = 0;      // from 0
  double angle = 0;
  double track = 0;
};

struct Tracking {
  Path recording;
  TrackingSettings settings;
  double rate = 0;
  double step = 0;     // from one window to the next, in the unit of the starts
  size_t windows = 0;  // in each band
  std::vector<Sighting> sightings;
};

Tracking track_sources(const Model& model, const Path& recording, const TrackingSettings& settings);

// A row for each band in which anything was found.
Rows band_rows(const Tracking& tracking);
Json report_of(const Tracking& tracking);
FileSet files_of(const Tracking& tracking);

}  // namespace smidge
