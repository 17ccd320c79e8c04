#include "project/page.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"

namespace smidge::page {
namespace {

constexpr std::string_view kContentStart = R"(<script id="content" type="application/json">)";

}  // namespace

Block block_of(std::string_view kind, Json fields) {
  fields["kind"] = kind;
  return {json_text(fields)};
}

std::string html(const std::string& title, const Summary& summary, const std::vector<Section>& sections,
                 const std::vector<Figure>& figures) {
  Json content = {
      {"version", kPageFormatVersion}, {"title", title}, {"figures", Json::array()}, {"summary", Json::array()}};
  for (const auto& [name, value, note] : figures)
    content["figures"].push_back({{"name", name}, {"value", value}, {"note", note}});
  for (const auto& [name, value] : summary) content["summary"].push_back(Json::array({name, value}));
  for (const Section& section : sections) {
    Json& own = content["sections"].emplace_back(Json{{"title", section.title}, {"explanation", section.explanation}});
    for (const Block& block : section.blocks) own["blocks"].push_back(Json::parse(block.json));
  }
  std::string text = json_text(content);
  replace_all(text, "<", "\\u003c");  // so that no label can end the element
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Smidge report</title>\n{}{}</script>\n"
      "<style>{}</style>\n<body><noscript>This page needs JavaScript to draw itself.</noscript>\n"
      "<script>{}</script>\n</html>\n",
      kContentStart, text, embedded_file("web/report.css"), embedded_file("web/report.js"));
}

std::string content_of(std::string_view html) {
  const size_t start = html.find(kContentStart);
  if (start == std::string_view::npos) fail("it is no report of Smidge's; build it again");
  html.remove_prefix(start + kContentStart.size());
  return std::string(html.substr(0, html.find('<')));
}

Block table(const Rows& rows, size_t column, const std::vector<double>& shares) {
  Json fields = {{"rows", Json::array()}};
  for (const Texts& row : rows) fields["rows"].push_back(row);
  if (!shares.empty()) fields["bars"] = {{"column", column}, {"shares", shares}};
  return block_of("table", std::move(fields));
}

Block chart(const std::string& x_title, const std::string& y_title, const std::vector<Series>& series,
            const std::vector<std::string>& choices) {
  Json fields = {{"x", x_title}, {"y", y_title}, {"series", Json::array()}};
  if (!choices.empty()) fields["choices"] = choices;
  for (const Series& one : series) {
    fields["series"].push_back({{"name", one.name},
                                {"colour", one.colour},
                                {"bars", one.style == Series::Style::kBars},
                                {"points", one.points}});
  }
  return block_of("chart", std::move(fields));
}

Block heat_map(const std::string& x_title, const std::string& y_title, const HeatMap& map) {
  constexpr size_t kMostColumns = 600;
  const size_t together = map.columns.size() / kMostColumns + 1;
  std::vector<std::vector<double>> sums((map.columns.size() + together - 1) / together);
  for (size_t i = 0; i < map.columns.size(); ++i) add_into(sums[i / together], map.columns[i]);
  std::vector<std::vector<int>> shades;
  for (const std::vector<double>& column : sums) {
    const double largest = column.empty() ? 0 : std::ranges::max(column);
    std::vector<int>& own = shades.emplace_back();
    for (const double value : column)
      own.push_back(value > 0 ? static_cast<int>(std::lround(255 * value / largest)) : 0);
  }
  return block_of("heat", {{"x", x_title},
                           {"y", y_title},
                           {"end", map.column_width * static_cast<double>(map.columns.size())},
                           {"cell_height", map.cell_height},
                           {"columns", shades}});
}

void add_into(std::vector<double>& sums, const std::vector<double>& values) {
  sums.resize(std::max(sums.size(), values.size()));
  std::transform(values.begin(), values.end(), sums.begin(), sums.begin(), std::plus());
}

}  // namespace smidge::page
