#include <algorithm>
#include <nlohmann/json.hpp>

#include "project/page.h"
#include "search/effects.h"
#include "search/results.h"

namespace smidge::search {
namespace {

const char* name_of_cost(Aim aim, const Cost& cost) {
  if (aim == Aim::kTime && cost.cycles) return cost.milliseconds ? "Milliseconds a decision" : "Cycles a decision";
  return aim == Aim::kRam ? "Bytes of RAM" : "Bytes of flash";
}

// Each row of its table is a finalist, in the order of its marks.
page::Block pareto_block(const Results& results, size_t target) {
  const Destination& destination = results.targets[target];
  Json fields = {
      {"x", ""}, {"y", "Validation " + score_name(results)}, {"marks", Json::array()}, {"rows", Json::array()}};
  Rows rows = cost_rows(results, target);
  const Rows scores = finalist_rows(results);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].insert(rows[i].begin() + 2, scores[i].back());
    fields["rows"].push_back(rows[i]);
  }
  for (const size_t entry : finalists_of(results)) {
    const Cost& cost = results.entries[entry].costs[target];
    const Spread score = results.entries[entry].spread_of(0);
    if (cost.ram_bytes > 0) fields["x"] = name_of_cost(results.rules.minimize, cost);
    fields["marks"].push_back({{"number", entry + 1},
                               {"title", title_of(results, entry)},
                               {"cost", cost.ram_bytes > 0 ? cost.towards(results.rules.minimize) : 0},
                               {"low", score.low},
                               {"mean", score.mean},
                               {"high", score.high},
                               {"fits", cost.problem.empty()},
                               {"on_front", std::ranges::count(destination.front, entry) > 0},
                               {"recommended", entry == destination.pick}});
  }
  return page::block_of("pareto", std::move(fields));
}

}  // namespace

std::string results_page(const Results& results) {
  std::vector<page::Section> sections;
  for (size_t target = 0; target < results.targets.size(); ++target) {
    sections.push_back(
        {"On " + results.targets[target].name, basis_of(results, target), {pareto_block(results, target)}});
  }
  sections.push_back({"Finalists",
                      "Their integer models, as the mean over the seeds and its range.",
                      {page::table(finalist_rows(results))}});
  for (const Effect& effect : effects_of(results)) {
    sections.push_back({"By " + results.axes[effect.axis],
                        "The other settings are those of the chosen model. The costs are modelled, on " +
                            results.targets[0].name + ".",
                        {effect_chart(results, effect), page::table(effect_rows(results, effect))}});
  }
  sections.push_back({"Metrics", "Of the finalists, on validation data.", {page::table(metric_rows(results))}});
  if (!results.shortlist.empty()) {
    sections.push_back({"Shortlist",
                        "For each sensor and rate, the fewest weights whose best seed reaches a threshold, among the "
                        "candidates that were trained in full.",
                        {page::table(shortlist_rows(results))}});
  }
  sections.push_back({"All candidates",
                      "Their " + score_name(results) + " on validation data, by the share of the epochs.",
                      {page::table(candidate_rows(results))}});
  return page::html("Search for " + results.targets[0].name, summary_of(results), sections);
}

}  // namespace smidge::search
