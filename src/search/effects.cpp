#include "search/effects.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "project/page.h"
#include "search/results.h"

namespace smidge::search {
namespace {

// A classifier is set beside others by its accuracy.
size_t plotted_metric(const Results& results) {
  const Metrics& metrics = results.built.metrics;
  return (std::ranges::find(metrics, "accuracy", &Metrics::value_type::first) - metrics.begin()) % metrics.size();
}

// The model's, and then the classical methods'.
std::vector<page::Series> scores_along(const Results& results, const Effect& effect) {
  constexpr std::array kColours = {"bad", "faint", "ink"};
  std::vector<page::Series> series = {{.name = "the model"}};
  for (const size_t index : effect.entries) {
    const Entry& entry = results.entries[index];
    const auto place = static_cast<double>(series[0].points.size());
    series[0].points.emplace_back(place, entry.spread_of(plotted_metric(results)).mean);
    for (const auto& [name, score] : entry.latest.baselines) {
      const size_t own = std::ranges::find(series, name, &page::Series::name) - series.begin();
      if (own == series.size()) series.push_back({name, kColours[(own - 1) % kColours.size()]});
      series[own].points.emplace_back(place, score);
    }
  }
  return series;
}

}  // namespace

std::vector<Effect> effects_of(const Results& results) {
  std::vector<Effect> effects;
  for (size_t axis = 0; axis < results.axes.size(); ++axis) {
    Effect effect{axis};
    for (size_t index = 0; index < results.entries.size(); ++index) {
      Texts values = results.entries[results.recommended].choice.values;
      values[axis] = results.entries[index].choice.values[axis];
      if (values == results.entries[index].choice.values && !results.entries[index].costs.empty())
        effect.entries.push_back(index);
    }
    std::ranges::stable_sort(effect.entries, {}, [&](size_t index) {
      const Texts words = split(results.entries[index].choice.values[axis], " ");
      return words.empty() ? 0 : parse_number(words[0]).value_or(0);
    });
    if (effect.entries.size() > 1) effects.push_back(std::move(effect));
  }
  return effects;
}

Rows effect_rows(const Results& results, const Effect& effect) {
  const std::vector<page::Series> scores = scores_along(results, effect);
  const Rows costs = cost_rows(results, 0);
  Rows rows = {{results.axes[effect.axis]}};
  for (const size_t index : effect.entries) rows.push_back({results.entries[index].choice.values[effect.axis]});
  for (const page::Series& series : scores) {
    for (Texts& row : rows) row.emplace_back();
    rows[0].back() = series.name;
    for (const auto& [place, score] : series.points)
      rows[std::lround(place) + 1].back() = fmt::format("{:#.4g}", score);
  }
  // Those rows start with the candidate's number and its standing.
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string number = i == 0 ? costs[0][0] : std::to_string(effect.entries[i - 1] + 1);
    const Texts& own = *std::ranges::find(costs, number, [](const Texts& row) { return row[0]; });
    rows[i].insert(rows[i].end(), own.begin() + 2, own.end());
  }
  return rows;
}

page::Block effect_chart(const Results& results, const Effect& effect) {
  Texts values;
  for (const size_t index : effect.entries) values.push_back(results.entries[index].choice.values[effect.axis]);
  return page::chart(results.axes[effect.axis], "Validation " + results.built.metrics[plotted_metric(results)].first,
                     scores_along(results, effect), values);
}

}  // namespace smidge::search
