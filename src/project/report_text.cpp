#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/anomalies.h"
#include "features/front_end.h"
#include "graph/streaming.h"
#include "project/report.h"
#include "train/baseline.h"

namespace smidge {
namespace {

std::string alarms_of(const Scores& scores) {
  std::vector<std::string> parts;
  const auto add = [&](int label, double share, const char* kind) {
    if (scores.has(label))
      parts.push_back(
          fmt::format("{} of {} {} windows", percent(share), with_commas(scores.classes[label].windows), kind));
  };
  add(kNormal, 1 - scores.classes[kNormal].recall, "normal");
  add(kAnomalous, scores.classes[kAnomalous].recall, "anomalous");
  return fmt::format("for {}", fmt::join(parts, ", and "));
}

std::string headline_text(const Scores& scores) {
  if (scores.task == Task::kAnomaly) {
    return scores.has(kAnomalous) ? fmt::format("F1 {:.3f}", scores.f1)
                                  : percent(1 - scores.accuracy) + " false alarms";
  }
  if (scores.task == Task::kAngle) return fmt::format("a median of {:.3g} degrees", scores.median_error());
  return scores.task == Task::kRegression ? fmt::format("RMSE {:.4g}", scores.rmse) : percent(scores.accuracy);
}

std::string baseline_text(const Baseline& baseline) { return headline_text(baseline.scores) + ", by " + baseline.name; }

std::string time_of(const Board& board, int64_t cycles) {
  const double time = milliseconds(board, cycles);
  return fmt::format("{}{:.{}f} ms", board.caveat.empty() ? (board.core.caveat.empty() ? "" : "about ") : "at least ",
                     time, time < 1 ? 3 : (time < 100 ? 2 : 0));
}

std::string size_of(int64_t bytes, int64_t available) {
  if (available == 0) return format_bytes(bytes);
  return fmt::format("{} of {}", format_bytes(bytes), format_bytes(available));
}

std::string recordings_of(const Scores& scores) {
  const double with_none = scores.recording_accuracy_with_none.value_or(scores.recording_accuracy);
  return percent(scores.recording_accuracy) + " of recordings" +
         (with_none == scores.recording_accuracy ? "" : fmt::format(", or {} if none counts", percent(with_none)));
}

// A fold that holds a single group is named after it.
std::string folds_of(const std::vector<FoldResult>& folds) {
  std::vector<std::string> each(folds.size());
  std::ranges::transform(folds, each.begin(), [](const FoldResult& fold) {
    return (fold.groups.size() == 1 ? fold.groups[0] + ": " : "") + headline_text(fold.scores);
  });
  const Scores all = pooled(folds);
  const bool has_classes = all.task == Task::kClassification || all.task == Task::kMultilabel;
  return fmt::format("{} over all their windows ({}){}", headline_text(all), fmt::join(each, ", "),
                     has_classes ? "; " + recordings_of(all) : "");
}

std::string features_of(const Build& build) {
  const std::vector<std::string>& chosen = build.fit.design.features;
  const auto validated = [&](const Trial& trial) {
    return is_quantity(build.project.task) ? fmt::format("a loss of {:.3g}", trial.best.validation_loss)
                                           : percent(trial.best.validation_accuracy);
  };
  std::string text = describe_features(chosen);
  std::string others;
  for (const Trial& trial : build.tried) {
    if (trial.features != chosen) {
      others += fmt::format("; {} for {}", validated(trial), describe_features(trial.features));
    } else if (build.tried.size() > 1) {
      text += fmt::format(" ({} on validation data", validated(trial));
    }
  }
  return others.empty() ? text : text + others + ")";
}

}  // namespace

std::string percent(double share) { return fmt::format("{:.1f} %", 100 * share); }

double milliseconds(const Board& board, int64_t cycles) { return 1000 * static_cast<double>(cycles) / board.clock; }

Summary summary_of(const Scores& scores) {
  if (scores.task == Task::kAnomaly) {
    if (!scores.has(kNormal) || !scores.has(kAnomalous)) return {{"Alarms", alarms_of(scores)}};
    const double anomalies = scores.classes[kAnomalous].windows;
    return {{"Alarms", fmt::format("{}; F1 {:.3f}, AUC {:.3f}", alarms_of(scores), scores.f1, scores.auc)},
            {"Guessing",
             fmt::format("F1 {:.3f}, by always raising the alarm", 2 * anomalies / (anomalies + scores.windows))}};
  }
  if (scores.task == Task::kAngle) {
    return {{"Error", fmt::format("{}, a mean of {:.3g}, RMSE {:.3g}, over {} windows", headline_text(scores),
                                  scores.mae, scores.rmse, with_commas(scores.windows))},
            {"Guessing", fmt::format("RMSE {:.3g} degrees, by always giving the mean direction", scores.deviation)}};
  }
  if (scores.task == Task::kRegression) {
    return {{"Error", fmt::format("RMSE {:.4g}, mean absolute {:.4g}, over {} windows", scores.rmse, scores.mae,
                                  with_commas(scores.windows))},
            {"Guessing", fmt::format("RMSE {:.4g}, by always giving the mean", scores.deviation)}};
  }
  return {{"Accuracy", fmt::format("{} of {} windows; {}; F1 {:.3f}", percent(scores.accuracy),
                                   with_commas(scores.windows), recordings_of(scores), scores.f1)},
          {"Guessing", percent(scores.majority_accuracy) + ", by always giving the commonest class"}};
}

Summary summary_of(const Profile& profile) {
  const Board& board = profile.board;
  const FormCost& shown = profile.headline();
  const bool timed = board.core.is_timed();
  Summary lines = {{"Target", board.name.empty() ? board.core.name
                                                 : fmt::format("{} ({} at {:g} MHz)", board.name, board.core.name,
                                                               board.clock / 1e6)}};
  lines.emplace_back("Cycles",
                     timed ? with_commas(shown.cycles) +
                                 (board.core.caveat.empty() ? ", modelled" : ", an estimate: " + board.core.caveat)
                           : "not modelled for this core; the sizes are those of a Cortex-M4 build");
  if (timed && board.clock > 0) {
    std::string remark = shown.wait_cycles > 0
                             ? fmt::format(", with {} cycles of waiting for flash", with_commas(shown.wait_cycles))
                             : "";
    if (!board.caveat.empty()) remark += fmt::format(" (a lower bound: {})", board.caveat);
    lines.emplace_back("Time", time_of(board, shown.cycles + shown.wait_cycles) + remark);
  }
  lines.emplace_back("RAM", fmt::format("{}, with {} of stack", size_of(shown.ram_bytes(), board.ram),
                                        format_bytes(shown.stack_bytes)));
  lines.emplace_back("Flash", size_of(shown.flash_bytes, board.flash));
  if (const std::optional<FormCost>& stream = profile.stream) {
    const FormCost& other = profile.is_for_streaming ? profile.whole : *stream;
    std::string cost =
        fmt::format("{} of RAM, {} of flash", format_bytes(other.ram_bytes()), format_bytes(other.flash_bytes));
    if (timed) cost += fmt::format(", {} cycles a decision", with_commas(other.cycles));
    if (profile.is_for_streaming) {
      lines.emplace_back("Unstreamed", cost);
      cost = "the form that the cycles, RAM and flash above are for";
    }
    if (timed && board.clock > 0) cost += "; the slowest push takes " + time_of(board, stream->longest_call);
    if (const std::optional<double> load = profile.load(); load && profile.is_for_streaming)
      cost +=
          fmt::format("; real time takes {}{} of the core", board.caveat.empty() ? "" : "at least ", percent(*load));
    lines.emplace_back("Streaming", cost);
  }
  lines.emplace_back("Verified", fmt::format("{} cases gave the host's results on the emulated {}",
                                             profile.verified_cases, board.core.emulated_as));
  return lines;
}

Summary summary_of(const Quantized& quantized) {
  if (quantized.errors.empty()) return {};
  const LayerError& worst = quantized.worst_layer();
  return {{"Rounding", fmt::format("layer {} loses most: {:.0f} dB of signal to noise in {}", worst.name, worst.own_snr,
                                   name_of(worst.type))}};
}

Summary summary_of(const Build& build) {
  Summary lines = {
      {"Data", fmt::format("{}split {}: {} windows to train on, {} to validate, {} to test",
                           build.simulated ? "simulated; " : "", build.split_method, with_commas(build.train.windows),
                           with_commas(build.validation.windows), with_commas(build.test.windows))}};
  lines.emplace_back("Features", features_of(build));
  const Summary scores = summary_of(build.fit.scores);
  lines.push_back(scores[0]);
  if (!is_float(build.project.precision)) {
    lines.emplace_back("Float", headline_text(build.fit.real_scores) + " before conversion to integers" +
                                    (build.fit.is_fine_tuned ? ", which were then fine-tuned" : ""));
  }
  lines.emplace_back("Baseline", fmt::format("{}, by {}", headline_text(build.baseline),
                                             baseline_name(build.project.task, is_for_sound(build.model.graph))));
  for (const Baseline& baseline : build.baselines) lines.emplace_back("", baseline_text(baseline));
  lines.insert(lines.end(), scores.begin() + 1, scores.end());
  if (!build.folds.empty()) {
    lines.emplace_back("Folds", folds_of(build.folds));
    for (const Baseline& baseline : pooled_baselines(build.folds)) lines.emplace_back("", baseline_text(baseline));
  }
  for (const auto& line : summary_of(build.fit.quantized)) lines.push_back(line);
  const Summary cost = build.is_for_host ? Summary() : summary_of(build.profile);
  lines.insert(lines.end(), cost.begin(), cost.end());
  build.meter.add_to(lines);
  for (const std::string& note : build.notes) lines.emplace_back("Note", note);
  return lines;
}

Rows layer_rows(const Profile& profile) {
  Rows rows = {{"Layer", "Operator", "Output", "Multiplies", "Cycles", "Each", "RAM", "Flash"}};
  const bool timed = profile.board.core.is_timed();
  for (const auto& [plan, flash_bytes, cycles] : profile.layers) {
    const bool multiplies = plan.multiplies > 0;
    rows.push_back({plan.name, plan.op, name_of(plan.type) + to_string(plan.shape),
                    multiplies ? with_commas(plan.multiplies) : "", timed ? with_commas(cycles) : "",
                    timed && multiplies
                        ? fmt::format("{:.2f}", static_cast<double>(cycles) / static_cast<double>(plan.multiplies))
                        : "",
                    format_bytes(plan.ram_bytes), format_bytes(flash_bytes)});
  }
  return rows;
}

Rows error_rows(const Quantized& quantized) {
  Rows rows = {{"Layer", "Type", "Own SNR", "Total SNR"}};
  for (const LayerError& error : quantized.errors) {
    rows.push_back({error.name, name_of(error.type), fmt::format("{:.1f} dB", error.own_snr),
                    fmt::format("{:.1f} dB", error.total_snr)});
  }
  return rows;
}

Rows mistake_rows(const Scores& scores) {
  Rows rows = {{"File", "Time", "Label", "Given", "Confidence"}};
  for (const Mistake& one : scores.mistakes) {
    rows.push_back({one.file,
                    one.in_seconds ? fmt::format("{:.2f} to {:.2f} s", one.start, one.end)
                                   : fmt::format("samples {:.0f} to {:.0f}", one.start, one.end),
                    one.truth, one.given, percent(one.confidence)});
  }
  return rows;
}

std::vector<std::string> confusion_labels(const Scores& scores, std::vector<std::string> labels) {
  if (scores.task == Task::kMultilabel) labels.emplace_back(kNoneLabel);
  return labels;
}

Rows class_rows(const Scores& scores, const std::vector<std::string>& labels) {
  Rows rows = {{"Class", "Windows", "Precision", "Recall", "F1"}};
  for (size_t i = 0; i < labels.size(); ++i) {
    const ClassScore& own = scores.classes[i];
    rows.push_back({labels[i], with_commas(own.windows), percent(own.precision), percent(own.recall),
                    fmt::format("{:.3f}", own.f1)});
  }
  return rows;
}

}  // namespace smidge
