// Plots for report pages, as SVG with linear axes.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace smidge::html {

struct Series {
  enum class Style : uint8_t { kLine, kBars };

  std::string name;
  const char* colour = "good";                    // one of the style sheet's
  std::vector<std::pair<double, double>> points;  // a NaN breaks a line; bars are evenly spaced
  Style style = Style::kLine;
};

// Both axes start at 0.
std::string chart(const std::string& x_title, const std::string& y_title, const std::vector<Series>& series);

// A point's x is its place among the choices, from 0. The other axis covers only the range of the points.
std::string chart_by_choice(const std::string& x_title, const std::vector<std::string>& choices,
                            const std::string& y_title, const std::vector<Series>& series);

// Columns side by side from 0, each of cells from 0 up. A cell's shade is its share of the largest in its column.
// Where there are too many columns to see, neighbours are added up.
struct HeatMap {
  double column_width = 1;
  double cell_height = 1;
  std::vector<std::vector<double>> columns;
};
std::string chart(const std::string& x_title, const std::string& y_title, const HeatMap& map);

// Adds values to a sum that grows to hold them.
void add_into(std::vector<double>& sums, const std::vector<double>& values);

}  // namespace smidge::html
