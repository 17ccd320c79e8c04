#include "project/build.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/survey.h"
#include "features/extraction.h"
#include "features/front_end.h"
#include "graph/streaming.h"
#include "project/report.h"
#include "project/retraining.h"
#include "project/sound.h"
#include "train/baseline.h"

namespace smidge {
namespace {

SideSummary summarize(const Segments& segments, const Framing& framing) {
  std::set<size_t> recordings;
  size_t windows = 0;
  for (const Segment& segment : segments) {
    recordings.insert(segment.recording);
    windows += framing.count_in(segment.length());
  }
  return {static_cast<int>(recordings.size()), static_cast<int>(windows)};
}

void describe_split(const Dataset& dataset, const Split& split, const Framing& framing, Build& result) {
  result.split_method = split.method;
  result.train = summarize(split.train, framing);
  result.validation = summarize(split.validation, framing);
  result.test = summarize(split.test, framing);
  const Path root = folder_of_data(result.project.path);
  std::set<size_t> listed;
  for (const Segment& segment : split.test) {
    if (listed.insert(segment.recording).second)
      result.test_files.push_back(dataset.recordings[segment.recording].path.lexically_proximate(root));
  }
  result.notes = dataset.notes;
  result.notes.insert(result.notes.end(), split.notes.begin(), split.notes.end());
}

FoldResult fold_result(const Split& split, Scores scores) {
  std::set<std::string> groups;
  for (const Segment& segment : split.test) groups.insert(segment.group);
  groups.erase("");
  return {{groups.begin(), groups.end()}, std::move(scores)};
}

// The mean and spread of a waveform say next to nothing, so for sound it gets those of the bands.
Scores simple_baseline(const Project& project, const Dataset& dataset, const Split& split, const Design& design) {
  const auto score_on = [&](const Dataset& known, const Segments& training, const Dataset& unknown,
                            const Segments& test, const Framing& framing) {
    return score_baseline(known, spread(cut_windows(known, training, framing), 20'000),
                          cut_windows(unknown, test, framing), framing.window, project.detector.false_alarms);
  };
  if (!is_for_sound(design.front_end)) return score_on(dataset, split.train, dataset, split.test, design.framing);
  const Features known = features_of(design.front_end, dataset, split.train, design.framing, 1);
  const Dataset unknown = features_of(design.front_end, dataset, split.test, design.framing, 1).dataset;
  return score_on(known.dataset, known.dataset.segments, unknown, unknown.segments, known.framing);
}

// A cross compiler would take hours over its source. With a limit on flash, it is refused as any other model is.
bool is_for_host(const Design& design, const Target& target, const Budget& budget) {
  constexpr int64_t kMostWeightsInFirmware = int64_t{1} << 23;
  return target.board.flash == 0 && budget.flash_bytes == 0 && budget.ram_bytes == 0 &&
         weights_in(design.network) > kMostWeightsInFirmware;
}

// Drops those for which `check` fails, or if that is all of them, fails as the first did.
template <class Choice, class Check>
void keep_passing(std::vector<Choice>& choices, size_t wanted, Check check) {
  std::vector<Choice> kept;
  std::string first_error;
  for (size_t i = 0; i < choices.size() && kept.size() < wanted; ++i) {
    try {
      check(choices[i]);
      kept.push_back(std::move(choices[i]));
    } catch (const Error& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  if (kept.empty()) fail("{}", first_error);
  choices = std::move(kept);
}

using Tell = std::function<void(const std::string&)>;

// The best comes first. Without validation data to choose by, only the likeliest design is tried.
std::vector<Fit> fit_designs(const Project& project, const Dataset& dataset, const Split& split, int window,
                             const Target& target, const Tell& tell) {
  std::vector<Design> designs = make_designs(project, dataset, split, window);
  keep_passing(designs, cut_windows(dataset, split.validation, {window, window}).empty() ? 1 : designs.size(),
               [&](const Design& design) {
                 if (!is_for_host(design, target, project.budget)) check_size_early(design, target, project.budget);
               });
  std::vector<Fit> fits;
  for (Design& design : designs) {
    if (!fits.empty() && !could_beat(design, fits[0])) continue;
    tell(fmt::format("Training {} weights on {} windows of {}", with_commas(weights_in(simplify(design.network))),
                     with_commas(summarize(split.train, design.framing).windows), describe_features(design.features)));
    fits.push_back(fit(project, std::move(design), dataset, split));
  }
  rank(fits, dataset.task);
  return fits;
}

// The first line holds a checksum of the rest, which tells a file that the user has edited from one that may be
// replaced.
std::string sealed(const std::string& text) {
  return fmt::format(
      "# What smidge build chose. Edit it and build from it; an edited file is never replaced. {:08x}\n{}",
      static_cast<uint32_t>(XXH3_64bits(text.data(), text.size())), text);
}

bool may_replace(const Path& file) {
  if (!std::filesystem::exists(file)) return true;
  const std::string text = read_file(file);
  return text == sealed(text.substr(text.find('\n') + 1));
}

}  // namespace

Scores pooled(const std::vector<FoldResult>& folds) {
  Scores all{.task = folds[0].scores.task, .classes = std::vector<ClassScore>(folds[0].scores.classes.size())};
  for (const FoldResult& fold : folds) {
    all.windows += fold.scores.windows;
    all.recordings += fold.scores.recordings;
  }
  for (const FoldResult& fold : folds) {
    const double share = static_cast<double>(fold.scores.windows) / all.windows;
    all.accuracy += share * fold.scores.accuracy;
    const double recordings = static_cast<double>(fold.scores.recordings) / std::max(all.recordings, 1);
    all.recording_accuracy += recordings * fold.scores.recording_accuracy;
    if (const std::optional<double>& own = fold.scores.recording_accuracy_with_none)
      all.recording_accuracy_with_none = all.recording_accuracy_with_none.value_or(0) + recordings * *own;
    all.f1 += share * fold.scores.f1;
    all.auc += share * fold.scores.auc;
    all.mae += share * fold.scores.mae;
    for (size_t i = 0; i < all.classes.size(); ++i) {
      all.classes[i].windows += fold.scores.classes[i].windows;
      all.classes[i].recall += share * fold.scores.classes[i].recall;
    }
    all.rmse = std::hypot(all.rmse, std::sqrt(share) * fold.scores.rmse);
    all.angle_errors.insert(all.angle_errors.end(), fold.scores.angle_errors.begin(), fold.scores.angle_errors.end());
  }
  std::ranges::sort(all.angle_errors);
  return all;
}

std::vector<Baseline> pooled_baselines(std::vector<FoldResult> folds) {
  std::vector<Baseline> all = folds[0].baselines;
  for (size_t i = 0; i < all.size(); ++i) {
    for (FoldResult& fold : folds) fold.scores = fold.baselines[i].scores;
    all[i].scores = pooled(folds);
  }
  return all;
}

void check_learnable(const Dataset& dataset) {
  if (dataset.task == Task::kClassification && dataset.labels.size() < 2) {
    fail(
        "the data has only one class, '{}', and a classifier needs at least two; give each class its own folder or "
        "label",
        dataset.labels[0]);
  }
  if (dataset.task == Task::kMultilabel && dataset.labels.empty())
    fail("all the data is labelled none; label the stretches in which something is heard");
  constexpr size_t kMostClasses = 1000;
  if (dataset.labels.size() > kMostClasses) {
    fail("the data has {} classes, and the limit is {}; if the labels are quantities, use --task regression",
         dataset.labels.size(), kMostClasses);
  }
}

// An untrained int8 twin is about the least that the model can need.
void check_size_early(const Design& design, const Target& target, const Budget& budget) {
  const Quantized twin = quantize(design.network, {design.some_inputs.begin(), design.some_inputs.end()},
                                  {.precision = Precision::kInt8, .input = design.front_end.output()});
  check_could_fit(compile({attach(design.front_end, twin.graph)}, {{target.board, Goal::kRam, target.tunable}}), budget,
                  is_for_sound(design.front_end));
}

Build build(const Project& given, const std::function<void(const std::string&)>& tell) {
  Project project = given;
  if (!project.base.empty()) follow_base(project);
  const Dataset dataset = obtain_dataset(project, project.task);
  if (const auto found = placeholder_in(dataset); found && found->is_usual() && project.reading.missing.empty())
    fail("{}, and if it is real, missing = [\"NA\"]", found->remark());
  return build(project, dataset, tell);
}

Build build(const Project& given, const Dataset& dataset, const std::function<void(const std::string&)>& tell) {
  Build result{.project = given, .simulated = given.path.empty()};
  Project& project = result.project;
  const Target target = target_of(project);
  check_firmware_name(project.name);
  check_learnable(dataset);
  const int window = choose_window(project, dataset);
  const Split split = split_dataset(dataset, project.split, window);
  const std::vector<Split> folds =
      project.folds > 0 ? split_into_folds(dataset, project.split, window, project.folds) : std::vector<Split>();
  find_cross_tool("g++");

  for (const Split& fold : folds) {
    tell(fmt::format("Fold {} of {}", result.folds.size() + 1, folds.size()));
    Fit best = std::move(fit_designs(project, dataset, fold, window, target, tell)[0]);
    score_on_test(best, project, dataset, fold);
    result.folds.push_back(fold_result(fold, best.scores));
    result.folds.back().baselines =
        classical_baselines(project, dataset, cut_windows(dataset, fold.test, best.design.framing), window);
  }
  std::vector<Fit> fits = fit_designs(project, dataset, split, window, target, tell);
  for (const Fit& each : fits) result.tried.push_back({each.design.features, each.best_epoch()});
  keep_passing(fits, 1, [&](const Fit& each) {
    const Framing& framing = each.design.framing;
    result.model = {each.quantized.graph, signal_for(project, dataset, each.design)};
    result.is_for_host = is_for_host(each.design, target, project.budget);
    if (result.is_for_host) {
      // It takes the place of any earlier build's header.
      result.firmware = {project.name, target.board, {{project.name + ".h", "#error \"too large for firmware\"\n"}}};
      return;
    }
    tell(fmt::format("Compiling for {} and checking on the emulator", target.board.title()));
    result.firmware = compile(result.model, {target, project.name});
    const std::vector<Example> cases = spread(cut_windows(dataset, split.test, framing), 64);
    result.profile = profile(result.model, result.firmware, encode_windows(result.model.graph.input(), cases));
    check_fits(result.profile, project.budget);
    result.meter = check_meter(result.model, result.firmware, project.budget, dataset, split.test);
  });
  result.fit = std::move(fits[0]);
  score_on_test(result.fit, project, dataset, split);

  const Design& design = result.fit.design;
  result.baseline = simple_baseline(project, dataset, split, design);
  result.baselines = classical_baselines(project, dataset, cut_windows(dataset, split.test, design.framing), window);
  describe_split(dataset, split, design.framing, result);
  if (project.task == Task::kAnomaly && (result.train.windows + 1) * project.detector.false_alarms < 1) {
    result.notes.push_back(
        fmt::format("{} normal windows cannot show a false-alarm rate under {}, so expect about that",
                    result.train.windows, percent(1.0 / (result.train.windows + 1))));
  }
  if (result.is_for_host)
    result.notes.emplace_back("no microcontroller could hold this model, so it has no firmware; smidge run can use it");
  if (project.base.empty()) {
    project.features = design.features;
    project.layers = design.layers;
  }
  if (project.task != Task::kAnomaly)
    project.augmentation.merge(amounts_of(training_for(project, dataset, design).augmentation));
  project.window = fmt::format("{} samples", window);
  project.hop = fmt::format("{} samples", design.framing.hop);
  project.train.epochs = result.fit.trained.planned_epochs;
  return result;
}

void save_build(const Build& result, const Path& folder, bool with_project) {
  FileSet files = {{"model.smidge", serialize_model(result.model)},
                   {"report.json", json_text(report_of(result), 2) + "\n"},
                   {"report.html", report_page(result)}};
  for (const auto& [name, content] : result.firmware.files) files["firmware" / name] = content;
  if (with_project && may_replace(folder / "project.toml"))
    files["project.toml"] = sealed(write_project(result.project, folder));
  write_files(folder, files);
}

}  // namespace smidge
