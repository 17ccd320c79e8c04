// A table row by row, for those who need each row's time, and the rest of a row in which a value is missing.
#pragma once

#include "data/sample_budget.h"

namespace smidge {

struct TimedRows {
  Recording rows;  // with NaN for what is missing, and no gaps
  // In sample periods, from where the table's clock starts counting, or from the first row if it has none.
  std::vector<double> times;
};

// A row whose time is missing is left out. Errors leave it to the caller to name the file.
TimedRows read_timed_rows(const Path& path, const ReadSettings& settings, SampleBudget& budget);

}  // namespace smidge
