// A fleet's reports summed up for plots and maps, so that their size does not grow with its history.
#pragma once

#include "fleet/twins.h"
#include "project/report.h"

namespace smidge::fleet {

// Of all the nodes if `node` is 0. It covers the `seconds` up to the latest report, or all of them if that is 0.
struct Selection {
  int64_t node = 0;
  int64_t seconds = 0;
};

// {step, series: {label: [[time, count]]}, nodes: {name: count}}, in a few hundred steps at most.
Json detection_trend(Twins& twins, const Selection& selection);

// {step, series: [[[time, mean]]]}: the measurements, and then each forecast by the time when it was made.
Json reading_trend(Twins& twins, const Selection& selection);

// {name: {time, values}}: each node's last measurement, with its forecasts, unless the fleet has one a day newer.
Json latest_readings(Twins& twins);

// The models that a node has run or been sent, the latest first.
Json installs_of(Twins& twins, int64_t node);

// {number, states: {state: count}} for the nodes of the latest deployment, or null if there has been none.
Json deployment_progress(Twins& twins);

}  // namespace smidge::fleet
