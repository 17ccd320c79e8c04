// Finds the best model of a grid on validation data, and builds it (docs/search.md).
#pragma once

#include "search/costs.h"
#include "search/slurm.h"

namespace smidge::search {

struct Repeat {
  uint64_t seed = 0;
  std::string key;
  Outcome outcome;
};

struct Spread {
  double low = 0;
  double mean = 0;
  double high = 0;
};

// All that is known of one candidate.
struct Entry {
  Choice choice;
  std::string fingerprint;
  double rate = 0;
  Outcome latest;                    // of its sizing, its last short training, or its best repeat
  std::vector<double> early_scores;  // after each short training
  std::vector<Repeat> repeats;       // those that finished, best first
  Texts failures;                    // of the repeats that did not
  std::vector<Cost> costs;           // of its best repeat, on each target
  Settings settings;                 // that build its best repeat for the first target, if it is a finalist
  std::string problem;               // why it is out

  // Over the repeats, of which there must be some.
  [[nodiscard]] Spread spread_of(size_t metric) const;
  [[nodiscard]] Point point_at(double cost) const;
};

// The least weights that reach a threshold, for one choice of sensor and rate.
struct Shortlisted {
  double threshold = 0;
  size_t entry = 0;
};

struct Destination {
  std::string name;
  Board board;
  std::vector<size_t> front;  // entries within its limits, best score first
  std::optional<size_t> pick;
};

struct Results {
  Rules rules;
  Texts axes;
  std::vector<Entry> entries;
  std::vector<Destination> targets;
  std::vector<Shortlisted> shortlist;
  size_t recommended = 0;
  Outcome built;  // its scores are those on the test data
  FileSet files;  // what the build wrote, and each finalist's model
  bool simulated = false;
  Texts notes;
  size_t jobs_done = 0;  // by this run
};

// Keeps its work in `folder`/work, and takes up whatever an earlier search finished there.
Results run_search(const Grid& grid, const Path& folder, bool on_slurm, const Tell& tell);

}  // namespace smidge::search
