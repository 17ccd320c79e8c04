#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "project/html.h"
#include "search/effects.h"
#include "search/results.h"

namespace smidge::search {
namespace {

using namespace html;

// Score against cost, which is on a logarithmic axis. Each finalist has a bar from its worst repeat to its best.
class ParetoPlot {
 public:
  ParetoPlot(const Results& results, size_t target) : results_(results), destination_(results.targets[target]) {
    for (const size_t entry : finalists_of(results)) {
      const Cost& cost = results.entries[entry].costs[target];
      if (cost.ram_bytes == 0) continue;
      const Mark& mark = marks_[entry] = {cost.towards(results.rules.minimize), results.entries[entry].spread_of(0),
                                          cost.problem.empty()};
      costs_ = {std::min(costs_.first, mark.cost / 1.3), std::max(costs_.second, mark.cost * 1.3)};
      scores_ = {std::min(scores_.first, mark.score.low), std::max(scores_.second, mark.score.high)};
      cost_name_ = name_of_cost(cost);
    }
  }

  std::string draw() {
    if (marks_.empty()) return "";
    svg_ = R"(<svg viewBox="0 0 640 340" role="img" aria-label="Score against cost">)";
    draw_score_axis();
    draw_cost_axis();
    draw_front();
    for (const auto& [entry, mark] : marks_) draw_mark(entry, mark);
    return svg_ + "</svg>\n";
  }

 private:
  struct Mark {
    double cost = 0;
    Spread score;
    bool fits = false;
  };
  static constexpr double kLeft = 56;
  static constexpr double kRight = 620;
  static constexpr double kTop = 36;
  static constexpr double kBottom = 294;

  [[nodiscard]] const char* name_of_cost(const Cost& cost) const {
    const Aim aim = results_.rules.minimize;
    if (aim == Aim::kTime && cost.cycles) return cost.milliseconds ? "Milliseconds a decision" : "Cycles a decision";
    return aim == Aim::kRam ? "Bytes of RAM" : "Bytes of flash";
  }

  [[nodiscard]] double x(double cost) const {
    return std::lerp(kLeft, kRight, std::log(cost / costs_.first) / std::log(costs_.second / costs_.first));
  }
  [[nodiscard]] double y(double score) const {
    return std::lerp(kBottom, kTop, (score - scores_.first) / (scores_.second - scores_.first));
  }

  void text(double at_x, double at_y, const char* anchor, const std::string& words, const char* colour = "faint") {
    svg_ += chart_text(at_x, at_y, anchor, words, colour);
  }
  void line(double x1, double y1, double x2, double y2, const char* colour = "rule") {
    svg_ += fmt::format(R"x(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" style="stroke:var(--{})"/>)x", x1, y1,
                        x2, y2, colour);
  }

  // It is widened to whole steps of 1, 2 or 5.
  void draw_score_axis() {
    const double least = std::max({scores_.second - scores_.first, scores_.second / 100, 1e-9}) / 5;
    double step = std::pow(10, std::floor(std::log10(least)));
    step *= least > 5 * step ? 10 : (least > 2 * step ? 5 : 2);
    const double last = std::ceil(scores_.second / step - 1e-6);
    const double first = std::min(std::floor(scores_.first / step + 1e-6), last - 1);
    scores_ = {first * step, last * step};
    for (int tick = 0; tick <= last - first; ++tick) {
      const double score = (first + tick) * step;
      line(kLeft, y(score), kRight, y(score));
      text(kLeft - 8, y(score) + 4, "end", fmt::format("{:.6g}", score));
    }
    text(0, 14, "start", "Validation " + score_name(results_));
  }

  void draw_cost_axis() {
    const double ratio = costs_.second / costs_.first;
    std::vector<double> multiples = {1, 2, 5};
    if (ratio < 10) multiples = {1, 1.5, 2, 3, 4, 5, 7};
    if (ratio > 1000) multiples = {1};
    for (int power = static_cast<int>(std::floor(std::log10(costs_.first))); power <= std::log10(costs_.second);
         ++power) {
      for (const double multiple : multiples) {
        const double cost = multiple * std::pow(10, power);
        if (cost < costs_.first || cost > costs_.second) continue;
        line(x(cost), kTop, x(cost), kBottom);
        text(x(cost), kBottom + 18, "middle",
             cost < 1000 ? fmt::format("{:.3g}", cost) : with_commas(std::llround(cost)));
      }
    }
    text((kLeft + kRight) / 2, kBottom + 40, "middle", cost_name_);
  }

  // As steps: the best score that each budget buys.
  void draw_front() {
    svg_ += R"x(<polyline style="stroke:var(--good);opacity:0.4" points=")x";
    double right = kRight;
    for (const size_t entry : destination_.front) {
      const Mark& mark = marks_.at(entry);
      svg_ += fmt::format("{0:.1f},{2:.1f} {1:.1f},{2:.1f} ", right, x(mark.cost), y(mark.score.mean));
      right = x(mark.cost);
    }
    svg_ += "\"/>";
    text(kRight - 180, 14, "end", "● On the front", "good");
    text(kRight - 105, 14, "end", "● Beaten");
    text(kRight, 14, "end", "● Over a limit", "bad");
  }

  void draw_mark(size_t entry, const Mark& mark) {
    const char* colour = std::ranges::count(destination_.front, entry) > 0 ? "good" : (mark.fits ? "faint" : "bad");
    const double at_x = x(mark.cost);
    const double at_y = y(mark.score.mean);
    const auto circle = [&](int radius, const std::string& style) {
      svg_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" style="{}"><title>{}</title></circle>)", at_x, at_y,
                          radius, style, escaped(title_of(results_, entry)));
    };
    line(at_x, y(mark.score.low), at_x, y(mark.score.high), colour);
    circle(4, fmt::format("fill:var(--{})", colour));
    if (entry == destination_.pick) circle(8, "fill:none;stroke:var(--good);stroke-width:2");
    text(at_x + 8, at_y - 8, "start", std::to_string(entry + 1), colour);
  }

  const Results& results_;
  const Destination& destination_;
  std::map<size_t, Mark> marks_;
  std::pair<double, double> costs_ = {HUGE_VAL, 0};
  std::pair<double, double> scores_ = {HUGE_VAL, 0};
  const char* cost_name_ = "";
  std::string svg_;
};

}  // namespace

std::string results_page(const Results& results) {
  std::string page = page_start("Search for " + results.targets[0].name, summary_of(results));
  for (const Effect& effect : effects_of(results)) {
    page += section("By " + escaped(results.axes[effect.axis]),
                    "The other settings are those of the chosen model. The costs are modelled, on " +
                        escaped(results.targets[0].name) + ".",
                    effect_chart(results, effect) + table(effect_rows(results, effect)));
  }
  page += section("Finalists",
                  "Their integer models, as the mean over the seeds and its range. In the plots the ring marks the "
                  "recommended one.",
                  table(finalist_rows(results)));
  for (size_t target = 0; target < results.targets.size(); ++target) {
    page += section("On " + escaped(results.targets[target].name), escaped(basis_of(results, target)),
                    ParetoPlot(results, target).draw() + table(cost_rows(results, target)));
  }
  page += section("Metrics", "Of the finalists, on validation data.", table(metric_rows(results)));
  if (!results.shortlist.empty()) {
    page += section("Shortlist",
                    "For each sensor and rate, the fewest weights whose best seed reaches a threshold, among the "
                    "candidates that were trained in full.",
                    table(shortlist_rows(results)));
  }
  page += section("All candidates", "Their " + score_name(results) + " on validation data, by the share of the epochs.",
                  table(candidate_rows(results)));
  return page + "</html>\n";
}

}  // namespace smidge::search
