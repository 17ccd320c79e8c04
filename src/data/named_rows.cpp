#include "data/named_rows.h"

#include "base/text.h"
#include "data/cells.h"
#include "data/names.h"
#include "data/table.h"

namespace smidge {

std::string heading_key(std::string_view heading) {
  return fmt::format("{}", fmt::join(split(bare_name(heading), " _-"), "_"));
}

NamedRows::NamedRows(const Path& path, const Texts& headings, HeaderTest is_header, const ReadSettings& settings,
                     bool only_header)
    : path_(path), settings_(settings) {
  constexpr size_t kMostTitleLines = 50;
  Table table(path);
  name_columns(headings);
  for (size_t tried = 0; headings.empty() && !is_header(*this, settings); ++tried) {
    if (tried == kMostTitleLines || !table.next(true)) return;
    name_columns({table.fields().begin(), table.fields().begin() + table.filled()});
  }
  has_header_ = true;
  while (!only_header && table.next()) {
    rows_.push_back({table.line(), {table.fields().begin(), table.fields().begin() + table.filled()}});
  }
}

NamedRows::Column NamedRows::find(const Texts& names) const {
  for (const std::string& name : names) {
    if (const auto found = columns_.find(heading_key(name)); found != columns_.end()) return found->second;
  }
  return std::nullopt;
}

std::string NamedRows::text(const Row& row, Column column) {
  return column && *column < row.fields.size() ? std::string(without_formula_guard(row.fields[*column])) : "";
}

char NamedRows::decimal_mark(std::initializer_list<Column> columns) const {
  DecimalMark mark;
  for (const Row& row : rows_) {
    for (const Column column : columns) mark.see(text(row, column));
  }
  return mark.decide(mark, settings_.decimal);
}

std::optional<double> NamedRows::position(const Row& row, Column column, char decimal) const {
  const std::string cell = text(row, column);
  if (cell.empty()) return std::nullopt;
  const std::string& heading = headings_[*column];
  const std::optional<double> value = parse_cell(cell, decimal);
  if (!value || !(*value >= 0 && *value < 1e12)) fail("the {} '{}' is not a number from 0 up", heading, cell);
  const Texts words = split(fold(heading), " _()[]");
  const std::map<std::string, double> units = {{"ms", 1e-3}, {"min", 60}, {"h", 3600}};
  if (words.size() > 1 && words.back().starts_with("sample"))
    fail("for samples, name the columns first_row and last_row");
  return !words.empty() && units.contains(words.back()) ? *value * units.at(words.back()) : *value;
}

std::vector<LabelRow> NamedRows::parse_all(const std::function<void(const Row&, std::vector<LabelRow>&)>& parse) const {
  std::vector<LabelRow> labels;
  Texts errors;
  for (const Row& row : rows_) {
    const size_t known = labels.size();
    try {
      parse(row, labels);
    } catch (const Error& error) {
      errors.push_back(fmt::format("line {}: {}", row.line, error.what()));
      if (errors.size() == 50) break;
    }
    for (size_t i = known; i < labels.size(); ++i)
      labels[i].origin = fmt::format("{}: line {}", path_.string(), row.line);
  }
  if (!errors.empty()) fail("{}", fmt::join(errors, "\n  "));
  return labels;
}

void NamedRows::name_columns(const Texts& headings) {
  headings_ = headings;
  columns_.clear();
  for (size_t i = 0; i < headings.size(); ++i) columns_.emplace(heading_key(headings[i]), i);
  columns_.erase("");
}

}  // namespace smidge
