// The main job: recordings in, verified firmware out.
#pragma once

#include <functional>

#include "project/baselines.h"
#include "project/fit.h"
#include "project/meter_check.h"

namespace smidge {

struct SideSummary {
  int recordings = 0;
  int windows = 0;
};

struct FoldResult {
  std::vector<std::string> groups;  // those that it was tested on
  Scores scores;
  std::vector<Baseline> baselines;
};

// The headline scores of all the folds, each weighted by its windows, or for those of recordings by its recordings.
Scores pooled(const std::vector<FoldResult>& folds);
std::vector<Baseline> pooled_baselines(std::vector<FoldResult> folds);

// A design that was trained, with its best epoch on validation data.
struct Trial {
  std::vector<std::string> features;
  Epoch best;
};

struct Build {
  Project project;  // with every choice that was left open filled in
  Model model;
  Firmware firmware;
  Fit fit;
  Scores baseline;
  std::vector<Baseline> baselines;  // the classical methods
  Profile profile;
  MeterCheck meter;
  std::vector<FoldResult> folds;
  std::vector<Trial> tried;

  bool simulated = false;
  std::string split_method;
  SideSummary train;
  SideSummary validation;
  SideSummary test;
  std::vector<std::string> test_files;
  std::vector<std::string> notes;
  bool is_for_host = false;  // it is too large for any microcontroller, so it has no firmware and no profile
};

// It writes nothing. `tell` hears of each stage as it starts.
Build build(const Project& given, const std::function<void(const std::string&)>& tell);

// The same on a dataset that `obtain_dataset` has already given for this project.
Build build(const Project& given, const Dataset& dataset, const std::function<void(const std::string&)>& tell);

// Both fail with the reason, in a moment where training takes minutes.
void check_learnable(const Dataset& dataset);
void check_size_early(const Design& design, const Target& target, const Budget& budget);

// model.smidge, firmware/ and the reports, and with `with_project` the project file too.
void save_build(const Build& result, const Path& folder, bool with_project);

}  // namespace smidge
