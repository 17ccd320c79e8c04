#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "search/results.h"

namespace smidge::search {
namespace {

std::string in_words(std::string metric) {
  std::ranges::replace(metric, '_', ' ');
  if (metric.ends_with("f1")) metric.replace(metric.size() - 2, 1, "F");
  return metric == "rmse" ? "RMSE" : (metric == "mae" ? "MAE" : metric);
}

std::string score_text(double score) { return fmt::format("{:#.4g}", score); }

std::string spread_text(const Spread& spread) {
  if (spread.low == spread.high) return score_text(spread.low);
  return fmt::format("{} ({} to {})", score_text(spread.mean), score_text(spread.low), score_text(spread.high));
}

std::string amount_text(std::optional<double> amount) {
  if (!amount) return "";
  return *amount >= 100 ? with_commas(std::llround(*amount)) : fmt::format("{:.3g}", *amount);
}

std::string size_text(int64_t bytes, std::optional<double> share) {
  if (bytes == 0) return "";
  return format_bytes(bytes) + (share ? fmt::format(" ({})", percent(*share)) : "");
}

Texts row_of(const Results& results, std::optional<size_t> entry, const Texts& rest) {
  Texts row = entry ? results.entries[*entry].choice.values : results.axes;
  row.insert(row.begin(), entry ? std::to_string(*entry + 1) : "No.");
  row.insert(row.end(), rest.begin(), rest.end());
  return row;
}

Texts heading_of(const Results& results, const Texts& rest) { return row_of(results, std::nullopt, rest); }

void drop_empty_columns(Rows& rows) {
  for (size_t column = rows[0].size(); column-- > 0;) {
    if (std::any_of(rows.begin() + 1, rows.end(), [&](const Texts& row) { return !row[column].empty(); })) continue;
    for (Texts& row : rows) row.erase(row.begin() + static_cast<ptrdiff_t>(column));
  }
}

std::string counts_of(const Results& results) {
  std::map<std::string, int> counts;
  for (size_t entry = 0; entry < results.entries.size(); ++entry) ++counts[status_of(results, entry)];
  counts["finalist"] += counts.extract("recommended").mapped();
  Texts parts;
  for (const auto& [status, count] : counts)
    parts.push_back(fmt::format("{} {}{}", with_commas(count), status, status == "finalist" && count > 1 ? "s" : ""));
  return fmt::format("{} candidates{}: {}", with_commas(std::ssize(results.entries)),
                     results.simulated ? " on simulated data" : "", fmt::join(parts, ", "));
}

}  // namespace

const char* status_of(const Results& results, size_t entry) {
  const Entry& own = results.entries[entry];
  if (entry == results.recommended) return "recommended";
  if (own.problem.empty()) return own.costs.empty() ? "dropped" : "finalist";
  // Sizing keeps an outcome with an error, and one that counts weights got as far as the limits.
  return !own.costs.empty() || (!own.latest.error.empty() && own.latest.work > 0) ? "over a limit" : "failed";
}

std::string title_of(const Results& results, size_t entry) {
  Texts parts;
  for (size_t axis = 0; axis < results.axes.size(); ++axis)
    parts.push_back(results.axes[axis] + " " + results.entries[entry].choice.values[axis]);
  return fmt::format("number {}{}{}", entry + 1, parts.empty() ? "" : ": ", fmt::join(parts, "; "));
}

std::string score_name(const Results& results) { return in_words(results.built.metrics[0].first); }

std::vector<size_t> finalists_of(const Results& results) {
  std::vector<size_t> finalists;
  for (size_t entry = 0; entry < results.entries.size(); ++entry) {
    if (!results.entries[entry].costs.empty()) finalists.push_back(entry);
  }
  std::ranges::stable_sort(finalists, {}, [&](size_t entry) { return -results.entries[entry].point_at(0).merit; });
  return finalists;
}

Summary summary_of(const Results& results) {
  const Entry& best = results.entries[results.recommended];
  Summary lines = {
      {"Searched", counts_of(results)},
      {"Chosen", fmt::format("{}; seed {}", title_of(results, results.recommended), best.repeats[0].seed)},
      {"Layers", fmt::format("{}", fmt::join(best.latest.layers, ", "))},
      {"Validation", fmt::format("{} {} over {} seed{}", score_name(results), spread_text(best.spread_of(0)),
                                 best.repeats.size(), best.repeats.size() > 1 ? "s" : "")},
      {"Test", fmt::format("{} {}, scored once", score_name(results), score_text(results.built.metrics[0].second))}};
  lines.insert(lines.end(), results.built.summary.begin(), results.built.summary.end());
  std::set<std::string> explained;
  for (size_t entry = 0; entry < results.entries.size(); ++entry) {
    const std::string& problem = results.entries[entry].problem;
    if (!problem.empty() && explained.insert(status_of(results, entry)).second)
      lines.emplace_back("Out", fmt::format("number {}, for one: {}", entry + 1, problem));
  }
  for (const std::string& note : results.notes) lines.emplace_back("Note", note);
  return lines;
}

Rows finalist_rows(const Results& results) {
  Rows rows = {heading_of(results, {"Weights", "Validation " + score_name(results)})};
  for (const size_t entry : finalists_of(results)) {
    const Entry& own = results.entries[entry];
    rows.push_back(row_of(results, entry, {with_commas(own.latest.weights), spread_text(own.spread_of(0))}));
  }
  return rows;
}

Rows metric_rows(const Results& results) {
  Rows rows = {{"No."}};
  for (const auto& [name, value] : results.built.metrics) rows[0].push_back(in_words(name));
  for (const size_t entry : finalists_of(results)) {
    rows.push_back({std::to_string(entry + 1)});
    for (size_t metric = 0; metric < results.built.metrics.size(); ++metric)
      rows.back().push_back(spread_text(results.entries[entry].spread_of(metric)));
  }
  return rows;
}

Rows cost_rows(const Results& results, size_t target) {
  const Destination& destination = results.targets[target];
  Rows rows = {{"No.", "Standing", "Cycles", "ms", "RAM", "Flash", "uJ", "Mean uA", "Battery days"}};
  for (const size_t entry : finalists_of(results)) {
    const Cost& cost = results.entries[entry].costs[target];
    const char* standing = std::ranges::count(destination.front, entry) > 0 ? "on the front" : "beaten";
    if (entry == destination.pick) standing = "recommended";
    if (!cost.problem.empty()) standing = "over a limit";
    rows.push_back({std::to_string(entry + 1), standing, amount_text(cost.cycles), amount_text(cost.milliseconds),
                    size_text(cost.ram_bytes, cost.ram_share), size_text(cost.flash_bytes, cost.flash_share),
                    amount_text(cost.microjoules), amount_text(cost.microamps), amount_text(cost.battery_days)});
  }
  drop_empty_columns(rows);
  return rows;
}

Rows shortlist_rows(const Results& results) {
  Rows rows = {heading_of(results, {"Threshold", "Weights", "Best " + score_name(results)})};
  for (const auto& [threshold, entry] : results.shortlist) {
    const Outcome& best = results.entries[entry].latest;
    rows.push_back(row_of(
        results, entry, {fmt::format("{}", threshold), with_commas(best.weights), score_text(best.metrics[0].second)}));
  }
  return rows;
}

Rows candidate_rows(const Results& results) {
  Rows rows = {heading_of(results, {"Weights", "At 1/16", "At 1/4", "In full", "Status", "Reason"})};
  for (size_t entry = 0; entry < results.entries.size(); ++entry) {
    const Entry& own = results.entries[entry];
    const auto early = [&](size_t round) {
      return round < own.early_scores.size() ? score_text(own.early_scores[round]) : "";
    };
    rows.push_back(row_of(results, entry,
                          {own.latest.weights > 0 ? with_commas(own.latest.weights) : "", early(0), early(1),
                           own.repeats.empty() ? "" : score_text(own.spread_of(0).mean), status_of(results, entry),
                           own.problem.empty() ? fmt::format("{}", fmt::join(own.failures, "; ")) : own.problem}));
  }
  drop_empty_columns(rows);
  return rows;
}

std::string basis_of(const Results& results, size_t target) {
  const Board& board = results.targets[target].board;
  if (!board.core.is_timed()) return "Its time is not modelled, and the sizes are those of a Cortex-M4 build.";
  std::string text = "Modelled, for each decision of model_push.";
  if (!board.core.caveat.empty()) text += fmt::format(" The cycles are an estimate: {}.", board.core.caveat);
  if (!board.caveat.empty()) text += fmt::format(" The time is a lower bound: {}.", board.caveat);
  if (!board.power) return text + " There are no power figures for it.";
  const Power& power = *board.power;
  text += fmt::format(" The chip alone runs on {} mW at {} V", power.run_milliwatts, power.volts);
  if (power.sleep_microamps) {
    text += fmt::format(" and sleeps on {} uA; it measures {:g} % of the time, on {} mAh", *power.sleep_microamps,
                        100 * results.rules.duty_cycle, results.rules.battery_mah);
  }
  return text + fmt::format(". Source: {}.", power.source);
}

}  // namespace smidge::search
