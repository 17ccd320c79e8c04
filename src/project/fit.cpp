#include "project/fit.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "compile/arm/unrolled.h"
#include "features/extraction.h"
#include "nn/reduce.h"
#include "passes/passes.h"
#include "project/array_training.h"
#include "project/mistakes.h"
#include "project/sound.h"
#include "train/fine_tuning.h"

namespace smidge {
namespace {

// In validation accuracy: another seed moves it by about this much.
constexpr double kChanceDifference = 0.005;

// Judges integer graphs against the float one, on windows that are not test data. A model is too sure of the windows
// that it has learnt for rounding to show there, so an integer graph's errors are added to the outputs of the model
// as it was before it learnt the validation windows.
class Judge {
 public:
  Judge(const Graph& real, const Graph& validated, Task task, std::vector<Example> examples)
      : task_(task),
        examples_(std::move(examples)),
        exact_(predict(real, examples_)),
        outputs_(predict(validated, examples_)),
        scores_(score(task, outputs_, examples_)) {}

  double operator()(const Graph& integer) const {
    std::vector<float> outputs = predict(integer, examples_);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] += outputs_[i] - exact_[i];
    const Scores scores = score(task_, outputs, examples_);
    if (task_ == Task::kAngle) return (scores.mae - scores_.mae) / (0.02 * scores_.mae + 0.01);
    if (task_ == Task::kRegression)
      return (scores.rmse - scores_.rmse) / (0.02 * scores_.rmse + 0.001 * scores_.deviation + 1e-30);
    const int classes = integer.output().count();
    double changed = 0;
    for (size_t at = 0; at < outputs.size(); at += classes) {
      changed += nn::index_of_largest(&outputs[at], classes) != nn::index_of_largest(&outputs_[at], classes) ? 1 : 0;
    }
    // Changed answers may cancel out here and not on the next data, so they have a limit of their own.
    constexpr double kMostLost = 0.003;
    constexpr double kMostChanged = 0.01;
    return std::max((scores_.accuracy - scores.accuracy) / kMostLost, changed / scores.windows / kMostChanged);
  }

 private:
  Task task_;
  std::vector<Example> examples_;
  std::vector<float> exact_;
  std::vector<float> outputs_;
  Scores scores_;
};

// With thresholds, some windows always lie next to one, so changed answers would be a noisy measure. This takes the
// error of the logits, as far out as they matter.
double logit_shortfall(std::span<const float> exact, std::span<const float> actual) {
  constexpr float kReach = 4;
  constexpr double kMostError = 0.15;
  double sum = 0;
  for (size_t i = 0; i < exact.size(); ++i)
    sum += std::pow(std::clamp(exact[i], -kReach, kReach) - std::clamp(actual[i], -kReach, kReach), 2);
  return std::sqrt(sum / static_cast<double>(exact.size())) / kMostError;
}

// A split's windows, once they have been through a front end.
struct SplitFeatures : Features {
  Segments training;
  Segments validation;
};

SplitFeatures features_by_side(const Graph& front_end, const Dataset& dataset, const Split& split,
                               const Framing& framing) {
  Segments both = split.train;
  both.insert(both.end(), split.validation.begin(), split.validation.end());
  for (size_t i = 0; i < both.size(); ++i) both[i].side = i < split.train.size() ? Side::kTrain : Side::kValidation;
  constexpr int kWindowsInHop = 4;
  SplitFeatures features{features_of(front_end, dataset, both, framing, kWindowsInHop)};
  for (const Segment& segment : features.dataset.segments)
    (segment.side == Side::kTrain ? features.training : features.validation).push_back(segment);
  return features;
}

// Makes the whole models from the trained network, on windows that are its own input.
void convert_network(const Project& project, const TrainSettings& settings, const Dataset& dataset,
                     const Segments& training, const Segments& validation, const Framing& framing, bool to_integers,
                     Fit& result) {
  const Design& design = result.design;
  const Graph real = simplify(result.trained.graph);
  result.real = attach(design.front_end, real);
  if (!to_integers) return;

  const std::vector<Example> examples = cut_windows(dataset, training, framing);
  Cases cases;
  for (const Example& example : spread(examples, 512)) cases.emplace_back(example.samples, real.input().count());

  std::vector<Example> judged = spread(cut_windows(dataset, validation, framing), 2000);
  for (const Example& example : spread(examples, 400 - std::min<size_t>(judged.size(), 400))) judged.push_back(example);
  std::function<double(const Graph&)> shortfall;
  if (settings.with_thresholds) {
    shortfall = [&, exact = predict(real, judged)](const Graph& integer) {
      return logit_shortfall(exact, predict(integer, judged));
    };
  } else {
    shortfall = Judge(real, simplify(result.trained.validated), dataset.task, judged);
  }
  result.quantized = quantize(real, cases,
                              {.precision = project.precision,
                               .input = design.front_end.output(),
                               .wide_outputs = true,
                               .shortfall = shortfall,
                               .for_unrolling = arm::unrolls_tiny_layers(target_of(project))});
  Graph& integer = result.quantized.graph;
  if (const double calibrated = project.fine_tune && !is_float(project.precision) ? shortfall(integer) : 0;
      calibrated > 1) {
    std::optional<Graph> tuned = fine_tune(integer, real, spread(examples, 20'000), settings.seed);
    result.is_fine_tuned = tuned && shortfall(*tuned) < calibrated;
    if (tuned && result.is_fine_tuned) integer = std::move(*tuned);
  }
  result.quantized.graph = attach(design.front_end, result.quantized.graph);
}

}  // namespace

int64_t work_of(const Design& design) {
  const Graph model = simplify(attach(design.front_end, design.network));
  int64_t work = 0;
  for (const Node& node : model.nodes) work += work_in(model, node);
  return work;
}

Fit fit(const Project& project, Design design, const Dataset& dataset, const Split& split, bool to_integers) {
  if (dataset.task == Task::kAnomaly && !project.augmentation.empty())
    fail("a detector learns what is normal from the recordings as they are; remove [augment]");
  if (dataset.task == Task::kAnomaly) return fit_detector(project, std::move(design), dataset, split);
  if (project.array && (project.array->resteer || project.array->realign)) {
    const ArrayTraining turned = array_training(*project.array, dataset, split, project.reading.resolution);
    Project once = project;
    once.array.reset();
    return fit(once, std::move(design), turned.dataset, turned.split, to_integers);
  }
  Fit result{std::move(design)};
  const Graph& network = result.design.network;
  const Framing& framing = result.design.framing;
  const TrainSettings settings = training_for(project, dataset, result.design);
  if (result.design.features.empty()) {
    result.trained = train(network, dataset, split.train, split.validation, framing, settings);
    convert_network(project, settings, dataset, split.train, split.validation, framing, to_integers, result);
    return result;
  }
  const std::optional<KeptParts>& kept = result.design.kept;
  SplitFeatures rows = features_by_side(kept ? kept->spectrum : result.design.front_end, dataset, split, framing);
  result.trained = train(network, rows.dataset, rows.training, rows.validation, rows.framing, settings,
                         kept ? &kept->layers : nullptr);
  if (kept) rows = features_by_side(result.design.front_end, dataset, split, framing);
  convert_network(project, settings, rows.dataset, rows.training, rows.validation, rows.framing, to_integers, result);
  return result;
}

void rank(std::vector<Fit>& fits, Task task) {
  double as_good = 0;
  for (const Fit& one : fits) as_good = std::max(as_good, one.best_epoch().validation_accuracy - kChanceDifference);
  std::ranges::stable_sort(fits, {}, [&](const Fit& one) {
    const Epoch best = one.best_epoch();
    return std::pair(
        task == Task::kClassification ? -std::min(best.validation_accuracy, as_good) : best.validation_loss,
        work_of(one.design));
  });
}

bool could_beat(const Design& design, const Fit& rival) {
  return rival.best_epoch().validation_accuracy < 1 - kChanceDifference || work_of(design) < work_of(rival.design);
}

void score_on_test(Fit& fit, const Project& project, const Dataset& dataset, const Split& split) {
  const std::vector<Example> test = cut_windows(dataset, split.test, fit.design.framing);
  const int none = none_among(fit.design.labels);
  fit.real_scores = score(dataset.task, predict(fit.real, test), test, none);
  const std::vector<float> outputs = predict(fit.quantized.graph, test);
  fit.scores = score(dataset.task, outputs, test, none);
  find_mistakes(dataset, test, fit.design.framing.window, outputs, fit.design.labels, project.path, fit.scores);
}

}  // namespace smidge
