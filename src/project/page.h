// A self-contained report page. It holds its content as JSON, and the studio's components that draw it
// (web/src/report).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "project/report.h"

namespace smidge::page {

constexpr int kPageFormatVersion = 1;

// A table or a plot, as the JSON of a Block of web/src/report/content.ts.
struct Block {
  std::string json;
};
Block block_of(std::string_view kind, Json fields);

struct Section {
  std::string title;
  std::string explanation;
  std::vector<Block> blocks;
};

// One of the few numbers that head a page.
struct Figure {
  std::string name;
  std::string value;
  std::string note;
};

std::string html(const std::string& title, const Summary& summary, const std::vector<Section>& sections,
                 const std::vector<Figure>& figures = {});

// The JSON that such a page holds.
std::string content_of(std::string_view html);

// With `shares`, one for each row below the heading, the cells of that column get bars.
Block table(const Rows& rows, size_t column = 0, const std::vector<double>& shares = {});

struct Series {
  enum class Style : uint8_t { kLine, kBars };

  std::string name;
  const char* colour = "good";                    // one of the style sheet's
  std::vector<std::pair<double, double>> points;  // a NaN breaks a line; bars are evenly spaced
  Style style = Style::kLine;
};

// Both axes start at 0. With `choices`, a point's x is its place among them, and y covers only the points' range.
Block chart(const std::string& x_title, const std::string& y_title, const std::vector<Series>& series,
            const std::vector<std::string>& choices = {});

// Columns side by side from 0, each of cells from 0 up. A cell's shade is its share of the largest in its column.
// Where there are too many columns to see, neighbours are added up.
struct HeatMap {
  double column_width = 1;
  double cell_height = 1;
  std::vector<std::vector<double>> columns;
};
Block heat_map(const std::string& x_title, const std::string& y_title, const HeatMap& map);

// Adds values to a sum that grows to hold them.
void add_into(std::vector<double>& sums, const std::vector<double>& values);

}  // namespace smidge::page
