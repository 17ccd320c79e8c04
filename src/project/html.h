// The parts of a self-contained report page.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "project/report.h"

namespace smidge::html {

std::string escaped(std::string_view text);

// All up to the end of the summary. The caller adds sections, and closes the html element.
std::string page_start(std::string_view title, const Summary& summary);

// It takes HTML, where the others take text.
std::string section(std::string_view title, std::string_view explanation, const std::string& content);

// `attributes` gives those of the cell at a row and column.
std::string table(const Rows& rows, const std::function<std::string(size_t, size_t)>& attributes = {});

// For an SVG chart. `colour` is one of the style sheet's.
std::string chart_text(double x, double y, const char* anchor, std::string_view words, const char* colour);

}  // namespace smidge::html
