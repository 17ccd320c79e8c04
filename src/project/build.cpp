#include "project/build.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "graph/streaming.h"
#include "project/report.h"
#include "train/architecture.h"
#include "train/baseline.h"

namespace smidge {
namespace {

void check_learnable(const Dataset& dataset) {
  if (dataset.task == Task::kClassification && dataset.labels.size() < 2) {
    fail(
        "the data has only one class, '{}', and a classifier needs at least two; give each class its own folder or "
        "label",
        dataset.labels[0]);
  }
  constexpr size_t kMostClasses = 1000;
  if (dataset.labels.size() > kMostClasses) {
    fail("the data has {} classes, and the limit is {}; if the labels are quantities, use --task regression",
         dataset.labels.size(), kMostClasses);
  }
}

// Without a setting: about a second but at least 32 samples, and no longer than nearly all the recordings.
int choose_window(const Project& project, const Dataset& dataset) {
  if (project.window) return parse_duration(*project.window).samples(project.rate);
  std::vector<size_t> lengths(dataset.segments.size());
  std::ranges::transform(dataset.segments, lengths.begin(), &Segment::length);
  std::ranges::sort(lengths);
  const double wanted = project.rate > 0 ? std::clamp(std::round(project.rate), 32.0, 4096.0) : 128;
  return static_cast<int>(std::clamp<size_t>(lengths[lengths.size() / 10], 1, static_cast<size_t>(wanted)));
}

// Without a hop of its own, it is rounded to the network's stride, so that every layer can be streamed.
int choose_hop(const Project& project, const Graph& network, int window) {
  if (project.hop) {
    const int hop = parse_duration(*project.hop).samples(project.rate);
    if (hop > window) fail("the hop of {} samples is longer than the window of {}; shorten it", hop, window);
    return hop;
  }
  const int wanted = std::max(static_cast<int>(std::round(window * (1 - project.overlap.value_or(0.5)))), 1);
  const int stride = total_stride(network);
  return project.overlap || wanted < stride ? wanted : wanted / stride * stride;
}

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
  const Path root =
      std::filesystem::is_regular_file(result.project.path) ? result.project.path.parent_path() : result.project.path;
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

// An untrained int8 twin is about the least that the model can need, and takes a moment where training takes minutes.
void check_size_early(const Graph& network, const Example& example, const Tensor& input, const Target& target,
                      const Budget& budget) {
  const Quantized twin = quantize(network, {{example.samples, static_cast<size_t>(input.count())}},
                                  {.precision = Precision::kInt8, .input = input});
  check_could_fit(compile({twin.graph}, {{target.board, Goal::kRam}}), budget);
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

Build build(const Project& given, const std::function<void(const std::string&)>& tell) {
  Build result{.project = given, .simulated = given.path.empty()};
  Project& project = result.project;
  const Target target{project.board.empty() ? bare_core(project.core) : find_board(project.board), project.goal};
  check_firmware_name(project.name);
  const Dataset dataset = obtain_dataset(project, project.task);
  check_learnable(dataset);
  const int window = choose_window(project, dataset);
  const Split split = split_dataset(dataset, project.split, window);
  const std::vector<Split> folds =
      project.folds > 0 ? split_into_folds(dataset, project.split, window, project.folds) : std::vector<Split>();
  const std::vector<std::string> layers = project.layers.value_or(default_layers(window, dataset.channels()));
  const Graph network = untrained_network(dataset, split, window, layers, project.train.seed);
  const Framing framing{window, choose_hop(project, network, window)};
  project.layers = layers;
  project.window = fmt::format("{} samples", framing.window);
  project.hop = fmt::format("{} samples", framing.hop);
  describe_split(dataset, split, framing, result);
  const std::vector<Example> training = cut_windows(dataset, split.train, framing);
  const std::vector<Example> test = cut_windows(dataset, split.test, framing);
  find_cross_tool("g++");
  check_size_early(network, training[0], sample_encoding(summarize_channels(dataset, split.train), window), target,
                   project.budget);

  for (const Split& fold : folds) {
    tell(fmt::format("Training fold {} of {}", result.folds.size() + 1, folds.size()));
    result.folds.push_back(fold_result(fold, fit(project, layers, dataset, fold, framing).scores));
  }
  tell(fmt::format("Training {} weights on {} windows", with_commas(weights_in(simplify(network))),
                   with_commas(result.train.windows)));
  result.fit = fit(project, layers, dataset, split, framing);
  result.baseline = score_baseline(dataset, spread(training, 20'000), test, window);
  project.train.epochs = result.fit.trained.planned_epochs;
  result.model = {result.fit.quantized.graph, describe_signal(project, dataset, framing.hop)};

  tell(fmt::format("Compiling for {} and checking on the emulator", target.board.title()));
  result.firmware = compile(result.model, {target, project.name});
  result.profile = profile(result.model, result.firmware, encode_windows(result.model.graph.input(), spread(test, 64)));
  check_fits(result.profile, project.budget);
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
