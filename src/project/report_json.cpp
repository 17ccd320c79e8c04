#include <cmath>
#include <nlohmann/json.hpp>

#include "data/anomalies.h"
#include "project/report.h"

namespace smidge {
namespace {

Json headline_of(const Scores& scores) {
  if (scores.task == Task::kAngle)
    return {{"median_error", scores.median_error()}, {"rmse", scores.rmse}, {"mae", scores.mae}};
  if (scores.task == Task::kRegression) return {{"rmse", scores.rmse}, {"mae", scores.mae}};
  Json headline = {{"accuracy", scores.accuracy}, {"recording_accuracy", scores.recording_accuracy}};
  if (scores.recording_accuracy_with_none)
    headline["recording_accuracy_with_none"] = *scores.recording_accuracy_with_none;
  if (scores.task != Task::kAnomaly || scores.has(kAnomalous)) headline["f1"] = scores.f1;
  if (scores.task == Task::kAnomaly) {
    if (scores.has(kNormal)) headline["false_alarm_rate"] = 1 - scores.classes[kNormal].recall;
    if (scores.has(kAnomalous)) headline["detection_rate"] = scores.classes[kAnomalous].recall;
    if (scores.has(kNormal) && scores.has(kAnomalous)) headline["auc"] = scores.auc;
  }
  return headline;
}

Json report_of(const SideSummary& side) { return {{"recordings", side.recordings}, {"windows", side.windows}}; }

}  // namespace

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json report_of(const Mistake& mistake) {
  return {{"file", mistake.file},
          {mistake.in_seconds ? "start" : "start_sample", mistake.start},
          {mistake.in_seconds ? "end" : "end_sample", mistake.end},
          {"label", mistake.truth},
          {"given", mistake.given},
          {"confidence", mistake.confidence}};
}

Json report_of(const Scores& scores, const std::vector<std::string>& labels) {
  Json report = headline_of(scores);
  report["windows"] = scores.windows;
  if (is_quantity(scores.task)) {
    report["constant_rmse"] = scores.deviation;
    return report;
  }
  report["majority_accuracy"] = scores.majority_accuracy;
  for (size_t i = 0; i < labels.size(); ++i) {
    const ClassScore& own = scores.classes[i];
    report["classes"].push_back({{"label", labels[i]},
                                 {"windows", own.windows},
                                 {"precision", own.precision},
                                 {"recall", own.recall},
                                 {"f1", own.f1}});
  }
  report["confusion"] = scores.confusion;
  report["recordings"] = scores.recordings;
  report["mistakes"] = Json::array();
  for (const Mistake& mistake : scores.mistakes) report["mistakes"].push_back(report_of(mistake));
  return report;
}

Json report_of(const FormCost& cost, const Board& board) {
  Json report = Json::object();
  if (board.core.is_timed()) report["cycles"] = cost.cycles;
  if (board.core.is_timed() && board.clock > 0) {
    report["wait_cycles"] = cost.wait_cycles;
    report["milliseconds"] = milliseconds(board, cost.cycles + cost.wait_cycles);
    report["longest_call_milliseconds"] = milliseconds(board, cost.longest_call);
  }
  report.update({{"flash_bytes", cost.flash_bytes},
                 {"ram_bytes", cost.ram_bytes()},
                 {"state_bytes", cost.state_bytes},
                 {"stack_bytes", cost.stack_bytes}});
  return report;
}

Json report_of(const Profile& profile) {
  const Board& board = profile.board;
  Json report = report_of(profile.headline(), board);
  if (profile.is_for_streaming) report.update({{"form", "stream"}, {"whole", report_of(profile.whole, board)}});
  report["core"] = board.core.name;
  if (!board.name.empty()) report["board"] = board.name;
  if (!board.core.caveat.empty()) report["cycles_are_an_estimate"] = board.core.caveat;
  if (!board.caveat.empty()) report["time_is_lower_bound"] = board.caveat;
  if (profile.stream) report["stream"] = report_of(*profile.stream, board);
  if (const std::optional<double> load = profile.load()) report["stream"]["load"] = *load;
  report["verified_cases"] = profile.verified_cases;
  report["layers"] = Json::array();
  for (const auto& [plan, flash_bytes, cycles] : profile.layers) {
    Json layer = {{"name", plan.name},
                  {"op", plan.op},
                  {"shape", plan.shape},
                  {"type", name_of(plan.type)},
                  {"multiplies", plan.multiplies},
                  {"ram_bytes", plan.ram_bytes},
                  {"flash_bytes", flash_bytes}};
    if (board.core.is_timed()) layer["cycles"] = cycles;
    report["layers"].push_back(std::move(layer));
  }
  return report;
}

Json report_of(const Quantized& quantized) {
  Json report = {{"layers", Json::array()}};
  if (!quantized.errors.empty()) report["worst_layer"] = quantized.worst_layer().name;
  for (const LayerError& error : quantized.errors) {
    report["layers"].push_back({{"name", error.name},
                                {"type", name_of(error.type)},
                                {"own_snr_db", error.own_snr},
                                {"total_snr_db", error.total_snr}});
  }
  return report;
}

Json report_of(const Build& build) {
  const Signal signal = build.model.signal.value_or(Signal{});
  Json report = {{"version", kReportFormatVersion}, {"task", name_of(signal.task)}, {"simulated", build.simulated}};
  report.update(report_of(build.fit.scores, signal.labels));
  report["float"] = headline_of(build.fit.real_scores);
  report["baseline"] = headline_of(build.baseline);
  for (const Baseline& baseline : build.baselines) report["baselines"][baseline.key] = headline_of(baseline.scores);
  if (!build.is_for_host) report.update(report_of(build.profile));
  build.meter.add_to(report);
  report["quantization"] = report_of(build.fit.quantized);
  report["quantization"]["fine_tuned"] = build.fit.is_fine_tuned;
  report["data"] = {{"rate", signal.rate},
                    {"window", build.model.window()},
                    {"hop", signal.hop},
                    {"channels", build.model.graph.input().channels()},
                    {"split", build.split_method},
                    {"train", report_of(build.train)},
                    {"validation", report_of(build.validation)},
                    {"test", report_of(build.test)},
                    {"test_files", build.test_files}};
  report["features"] = build.fit.design.features;
  for (const Trial& trial : build.tried) {
    if (signal.task == Task::kAnomaly) break;
    Json& entry = report["features_tried"].emplace_back(
        Json{{"features", trial.features}, {"validation_loss", trial.best.validation_loss}});
    if (signal.task == Task::kClassification) entry["validation_accuracy"] = trial.best.validation_accuracy;
  }
  Json& training = report["training"] = {{"seed", build.project.train.seed},
                                         {"best_epoch", build.fit.trained.best_epoch},
                                         {"refit_epochs", build.fit.trained.refit_epochs}};
  if (!build.project.augmentation.empty()) training["augmentation"] = build.project.augmentation;
  for (size_t i = 0; i < build.fit.trained.thresholds.size(); ++i) {
    if (signal.labels[i] != kNoneLabel)
      training["thresholds"][signal.labels[i]] = 1 / (1 + std::exp(-build.fit.trained.thresholds[i]));
  }
  for (const Epoch& epoch : build.fit.trained.epochs) {
    training["epochs"].push_back({{"train_loss", epoch.train_loss}, {"validation_loss", epoch.validation_loss}});
  }
  for (const FoldResult& fold : build.folds) {
    Json entry = report_of(fold.scores, signal.labels);
    entry["groups"] = fold.groups;
    report["folds"].push_back(std::move(entry));
  }
  if (!build.folds.empty()) {
    Json& over_folds = report["over_folds"] = headline_of(pooled(build.folds));
    for (const Baseline& baseline : pooled_baselines(build.folds))
      over_folds["baselines"][baseline.key] = headline_of(baseline.scores);
  }
  report["notes"] = build.notes;
  return report;
}

}  // namespace smidge
