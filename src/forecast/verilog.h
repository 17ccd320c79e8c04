// The table unit and the whole learner as synthesizable Verilog, with test benches (docs/verilog.md).
#pragma once

#include "forecast/learner.h"

namespace smidge::forecast {

// The module smidge_table, and a bench that tries every signal against the C++.
FileSet table_verilog(const FittedTable& table);

// Those, the module smidge_sensor, and a bench that replays the station's first rows.
FileSet learner_verilog(const Learner& learner, const Station& station, size_t rows = 1000);

}  // namespace smidge::forecast
