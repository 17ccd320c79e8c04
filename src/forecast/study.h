// Replays every station, and scores the learner beside simpler ways to forecast.
#pragma once

#include <array>
#include <cmath>

#include "forecast/replay.h"

namespace smidge::forecast {

// Local: fitted to one station. Pooled: fitted on the host to all stations' rows before the test. The learner goes on
// learning at each station in both cases.
enum Method : uint8_t { kLocal, kPooled, kLocalInReals, kLocalRidge, kPooledRidge, kPersistence, kMethods };

struct Errors {
  std::array<double, kMethods> squares{};
  int64_t count = 0;

  // NaN if nothing was scored.
  [[nodiscard]] double rmse(Method method) const { return std::sqrt(squares[method] / static_cast<double>(count)); }
};

struct OutputScores {
  Errors tested;
  std::vector<Errors> by_station;  // in the test
  std::vector<Errors> by_span;     // over the whole logs; before the test, only the local learners and persistence
  int fresh_starts = 0;
};

struct Study {
  Logs logs;
  Learner learner;  // untrained
  State trained;
  int64_t first_time = 0;
  int64_t test_time = 0;
  int64_t span = 1;  // periods in each of by_span, which start at first_span
  int64_t first_span = 0;
  int64_t clipped = 0;  // readings beyond 16 bits
  std::vector<OutputScores> outputs;
};

// A forecast is scored if its row and the row at its horizon both have the target.
Study run_study(const ForecastProject& project);

}  // namespace smidge::forecast
