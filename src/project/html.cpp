#include "project/html.h"

#include <fmt/format.h>

#include "base/embedded.h"

namespace smidge::html {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    safe += std::string_view("<>&\"'").find(letter) == std::string_view::npos
                ? std::string(1, letter)
                : fmt::format("&#{};", static_cast<int>(letter));
  }
  return safe;
}

std::string section(std::string_view title, std::string_view explanation, const std::string& content) {
  return fmt::format("<section>\n<h2>{}</h2>\n<p>{}</p>\n{}</section>\n", title, explanation, content);
}

std::string table(const Rows& rows, const std::function<std::string(size_t, size_t)>& attributes) {
  std::string html = "<table>\n<thead>";
  for (size_t row = 0; row < rows.size(); ++row) {
    html += "<tr>";
    for (size_t column = 0; column < rows[row].size(); ++column) {
      const bool is_heading = row == 0 || column == 0;
      html += fmt::format("<{0}{1}>{2}</{0}>", is_heading ? "th" : "td",
                          attributes && !is_heading ? attributes(row - 1, column - 1) : "", escaped(rows[row][column]));
    }
    html += row == 0 ? "</tr></thead>\n" : "</tr>\n";
  }
  return html + "</table>\n";
}

std::string chart_text(double x, double y, const char* anchor, std::string_view words, const char* colour) {
  return fmt::format(R"x(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" style="fill:var(--{})">{}</text>)x", x, y, anchor,
                     colour, escaped(words));
}

std::string page_start(std::string_view title, const Summary& summary) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width\">\n<title>{0}: Smidge report</title>\n<style>\n{1}</style>\n<h1>{0}</h1>\n<dl>\n",
      escaped(title), embedded_file("src/project/report.css"));
  for (const auto& [name, value] : summary) html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", name, escaped(value));
  return html + "</dl>\n";
}

}  // namespace smidge::html
