#include "project/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "project/html.h"

namespace smidge::html {
namespace {

struct ChartAxis {
  // In steps of 1, 2 or 5.
  explicit ChartAxis(double largest, double smallest = 0) {
    const double least = (largest > smallest ? largest - smallest : 1) / 7;
    double step = std::pow(10, std::floor(std::log10(least)));
    step *= least > 5 * step ? 10 : (least > 2 * step ? 5 : 2);
    low = std::floor(smallest / step + 1e-6) * step;
    const int steps = static_cast<int>(std::ceil((smallest + 7 * least - low) / step - 1e-6));
    high = low + steps * step;
    for (int tick = 0; tick <= steps; ++tick)
      ticks.emplace_back(low + tick * step, fmt::format("{:.6g}", low + tick * step));
  }

  explicit ChartAxis(const std::vector<std::string>& choices)
      : low(-0.5), high(static_cast<double>(choices.size()) - 0.5) {
    for (const std::string& choice : choices) ticks.emplace_back(ticks.size(), choice);
  }

  [[nodiscard]] double share(double value) const { return (value - low) / (high - low); }

  double low;
  double high;
  std::vector<std::pair<double, std::string>> ticks;
};

class ChartFrame {
 public:
  static constexpr double kLeft = 56;
  static constexpr double kRight = 620;
  static constexpr double kTop = 30;
  static constexpr double kBottom = 220;

  ChartFrame(const std::string& x_title, const std::string& y_title, ChartAxis across, ChartAxis up)
      : across_(std::move(across)), up_(std::move(up)) {
    svg_ = fmt::format(R"(<svg viewBox="0 0 640 264" role="img" aria-label="{} against {}">)", escaped(y_title),
                       escaped(x_title));
    for (const auto& [value, words] : up_.ticks) {
      const double at = y(value);
      add(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)", kLeft, kRight, at);
      svg_ += chart_text(kLeft - 8, at + 4, "end", words, "faint");
    }
    for (const auto& [value, words] : across_.ticks) {
      const double at = x(value);
      add(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/>)", at, kBottom, kBottom + 4);
      svg_ += chart_text(at, kBottom + 18, "middle", words, "faint");
    }
    svg_ += chart_text(0, 14, "start", y_title, "faint") +
            chart_text((kLeft + kRight) / 2, kBottom + 38, "middle", x_title, "faint");
  }

  // The first is furthest to the right.
  void name(const Series& series) {
    if (series.name.empty()) return;
    svg_ += chart_text(legend_end_, 14, "end", "● " + series.name, series.colour);
    legend_end_ -= 28 + 6.5 * static_cast<double>(series.name.size());
  }

  // Each run starts with a step of no length, whose round cap shows a point that stands alone.
  void line(const Series& series) {
    add(R"x(<path style="fill:none;stroke:var(--{});stroke-width:2;stroke-linecap:round;stroke-linejoin:round" d=")x",
        series.colour);
    bool starts = true;
    for (const auto& [across, up] : series.points) {
      if (!std::isnan(up)) add(starts ? "M{:.1f},{:.1f}h0" : "L{:.1f},{:.1f}", x(across), y(up));
      starts = std::isnan(up);
    }
    svg_ += "\"/>";
  }

  void box(double left, double bottom, double width, double height, const char* colour, double opacity) {
    add(R"x(<rect x="{:.1f}" y="{:.1f}" width="{:.2f}" height="{:.2f}" style="fill:var(--{})" opacity="{:.2f}"/>)x",
        x(left), y(bottom + height), x(width) - x(0), y(0) - y(height), colour, opacity);
  }

  [[nodiscard]] std::string finish() const { return svg_ + "</svg>\n"; }

 private:
  template <class... Args>
  void add(const char* format, const Args&... args) {
    svg_ += fmt::format(fmt::runtime(format), args...);
  }
  [[nodiscard]] double x(double value) const { return std::lerp(kLeft, kRight, across_.share(value)); }
  [[nodiscard]] double y(double value) const { return std::lerp(kBottom, kTop, up_.share(value)); }

  ChartAxis across_;
  ChartAxis up_;
  double legend_end_ = kRight;
  std::string svg_;
};

double bar_spacing(const Series& series) {
  const bool has_bars = series.style == Series::Style::kBars && series.points.size() > 1;
  return has_bars ? series.points[1].first - series.points[0].first : 0;
}

}  // namespace

void add_into(std::vector<double>& sums, const std::vector<double>& values) {
  sums.resize(std::max(sums.size(), values.size()));
  std::transform(values.begin(), values.end(), sums.begin(), sums.begin(), std::plus());
}

std::string chart(const std::string& x_title, const std::string& y_title, const std::vector<Series>& series) {
  double widest = 0;
  double highest = 0;
  for (const Series& one : series) {
    for (const auto& [across, up] : one.points) {
      widest = std::fmax(widest, across + bar_spacing(one) / 2);
      highest = std::fmax(highest, up);
    }
  }
  ChartFrame frame(x_title, y_title, ChartAxis(widest), ChartAxis(highest));
  for (auto one = series.rbegin(); one != series.rend(); ++one) {
    frame.name(*one);
    if (one->style == Series::Style::kLine) {
      frame.line(*one);
      continue;
    }
    const double width = 0.85 * bar_spacing(*one);
    for (const auto& [across, up] : one->points) frame.box(across - width / 2, 0, width, up, one->colour, 1);
  }
  return frame.finish();
}

std::string chart_by_choice(const std::string& x_title, const std::vector<std::string>& choices,
                            const std::string& y_title, const std::vector<Series>& series) {
  double lowest = HUGE_VAL;
  double highest = 0;
  for (const Series& one : series) {
    for (const auto& [place, up] : one.points) {
      lowest = std::fmin(lowest, up);
      highest = std::fmax(highest, up);
    }
  }
  // A narrower range would make chance look like an effect.
  ChartFrame frame(x_title, y_title, ChartAxis(choices), ChartAxis(highest, std::min(lowest, 0.95 * highest)));
  for (auto one = series.rbegin(); one != series.rend(); ++one) {
    frame.name(*one);
    frame.line(*one);
  }
  return frame.finish();
}

std::string chart(const std::string& x_title, const std::string& y_title, const HeatMap& map) {
  constexpr size_t kMostColumns = 140;
  const size_t together = map.columns.size() / kMostColumns + 1;
  std::vector<std::vector<double>> columns((map.columns.size() + together - 1) / together);
  size_t cells = 0;
  for (size_t i = 0; i < map.columns.size(); ++i) {
    add_into(columns[i / together], map.columns[i]);
    cells = std::max(cells, map.columns[i].size());
  }
  const double end = map.column_width * static_cast<double>(map.columns.size());
  ChartFrame frame(x_title, y_title, ChartAxis(end), ChartAxis(map.cell_height * static_cast<double>(cells)));
  const double width = map.column_width * static_cast<double>(together);
  for (int column = 0; column < std::ssize(columns); ++column) {
    const std::vector<double>& values = columns[column];
    const double largest = values.empty() ? 0 : std::ranges::max(values);
    for (int cell = 0; cell < std::ssize(values); ++cell) {
      constexpr double kFaintest = 0.02;
      if (values[cell] <= kFaintest * largest) continue;
      frame.box(column * width, cell * map.cell_height, std::min(width, end - column * width), map.cell_height, "good",
                values[cell] / largest);
    }
  }
  return frame.finish();
}

}  // namespace smidge::html
