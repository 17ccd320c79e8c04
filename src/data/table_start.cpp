#include "data/table_start.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/source.h"
#include "data/timestamps.h"

namespace smidge {
namespace {

constexpr size_t kMostTitles = 1000;
constexpr size_t kMostRows = 2048;
constexpr size_t kMostCells = 1 << 18;

struct Row {
  size_t line = 0;
  Texts cells;  // less the empty ones at the end
  size_t written = 0;
  bool is_comment = false;
};

bool is_value(const std::string& cell) { return parse_cell(cell) || looks_like_timestamp(cell); }

size_t values_in(const Row& row) { return row.is_comment ? 0 : std::ranges::count_if(row.cells, is_value); }

// It has a unit of time, one in brackets, the same one twice, or nothing for the first column.
bool is_row_of_units(const Texts& cells) {
  Texts sorted = cells;
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end() || std::ranges::any_of(cells, [](const std::string& cell) {
           return cell.empty() || cell == "s" || cell == "ms" || cell == "-" || cell == "g" ||
                  cell.find_first_of("([") == 0 || cell.find("°") != std::string::npos || cell.starts_with("m/s");
         });
}

// A row of group names above the header has blanks or repeats, as a row of units does.
bool may_be_header(const Texts& cells) {
  Texts sorted(cells.begin() + (cells[0].empty() ? 1 : 0), cells.end());
  std::ranges::sort(sorted);
  return !sorted.empty() && !sorted[0].empty() && std::ranges::adjacent_find(sorted) == sorted.end();
}

// What pandas writes for columns that have no names.
bool counts_from_zero(const Row& row) {
  const size_t first = row.cells[0].empty() ? 1 : 0;
  for (size_t i = first; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i - first)) return false;
  }
  return row.cells.size() > 1;
}

// The width that most of the later rows have.
size_t usual_width(const std::vector<Row>& rows) {
  std::map<size_t, size_t> counts;
  for (size_t i = rows.size(), seen = 0; i-- > 0 && seen < 32;) {
    if (rows[i].is_comment || std::ranges::none_of(rows[i].cells, is_value)) continue;
    ++counts[rows[i].written];
    ++seen;
  }
  if (counts.empty()) fail("it holds no rows of numbers");
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

// A title such as "Rate,100" holds a number too, but starts with text and is narrower than the data, or has a header
// below it.
size_t find_first_data(const std::vector<Row>& rows, size_t width) {
  size_t first = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    const size_t values = values_in(row);
    const bool starts_with_text = !is_value(row.cells[0]) && !is_missing_word(row.cells[0]);
    const bool all_missing =
        !row.is_comment && std::ranges::all_of(row.cells, is_missing_word) && std::ranges::count(row.cells, "-") == 0;
    const bool is_narrow = 2 * row.written <= width && (starts_with_text || row.written == 1) && i == first;
    if (values > 0 && !starts_with_text && !is_narrow) return first;
    if (values > 0 ? row.written < width && i == first : !all_missing && !(row.is_comment && first < i)) first = i + 1;
  }
  if (first == rows.size()) fail("it holds no rows of numbers");
  return first;
}

// Names such as "x,400,450" hold numbers, but have text where the rows below have none.
bool heads_numbers(const std::vector<Row>& rows, size_t first) {
  if (first + 1 >= rows.size() || rows[first + 1].is_comment) return false;
  const Row& row = rows[first];
  const Row& below = rows[first + 1];
  if (counts_from_zero(row)) {
    return row.cells[0].empty() || std::ranges::all_of(below.cells, [](const std::string& cell) {
             return cell.find('.') != std::string::npos;
           });
  }
  const Texts words = words_of(row.cells[0]);
  return !words.empty() && (words[0].starts_with("time") || words[0] == "date") && is_value(below.cells[0]);
}

void find_header(const std::vector<Row>& rows, size_t first, char separator, const ReadSettings& settings,
                 TableStart& start) {
  size_t filled = 0;
  for (size_t i = first; i < std::min(rows.size(), first + 8); ++i) {
    if (!rows[i].is_comment) filled = filled == 0 ? rows[i].cells.size() : std::min(filled, rows[i].cells.size());
  }
  std::vector<const Row*> above;
  for (size_t i = first; i-- > 0 && above.size() < 2;) {
    // NumPy writes a header as a comment, but a remark split at its spaces is none.
    const Row& row = rows[i];
    const bool fits =
        row.cells.size() == filled && filled > 1 &&
        (separator != ' ' || std::ranges::all_of(row.cells, [](const std::string& cell) { return cell.size() <= 4; }));
    if (!row.is_comment || (fits && i + 1 == first && std::ranges::none_of(row.cells, is_value))) above.push_back(&row);
  }
  if (above.empty()) return;
  if (above[0]->is_comment && above.size() == 2 && above[1]->cells.size() >= filled) above.erase(above.begin());
  if (above.size() == 2 && above[1]->cells.size() >= std::max(above[0]->cells.size(), filled) &&
      values_in(*above[1]) == 0 && may_be_header(above[1]->cells) && is_row_of_units(above[0]->cells)) {
    start.units = above[0]->cells;
    above.erase(above.begin());
  }
  const Texts& names = above[0]->cells;
  if (separator == ' ' && names.size() > filled) {
    // "Time (s)" was split at its space.
    for (const std::string& word : names) {
      if (!start.names.empty() && word.find_first_of("([") == 0) {
        start.names.back() += " " + word;
      } else {
        start.names.push_back(word);
      }
    }
    if (start.names.size() != filled) start.names.clear();
  } else if (names.size() >= filled || (names.size() > 1 && 2 * names.size() > filled && values_in(*above[0]) == 0)) {
    start.names = names;
  } else if (settings.decimal.empty() && names.size() == 1 && filled == 2 && separator == ',' &&
             std::all_of(rows.begin() + first, rows.end(), [](const Row& row) {
               return row.cells.back().find_first_not_of("0123456789") == std::string::npos || row.cells.size() == 1;
             })) {
    fail("line {} may be one number with a decimal comma, or two numbers; set decimal = \",\" or \".\" under [data]",
         start.first_line);
  }
}

}  // namespace

TableStart read_table_start(Table& table, const ReadSettings& settings) {
  std::vector<Row> rows;
  rows.reserve(256);
  for (size_t cells = 0;
       rows.size() < kMostRows && (cells < kMostCells || rows.size() < 4) && table.next(rows.size() < kMostTitles);) {
    if (table.filled() > kMostChannels)
      fail("line {} has more than {} columns", table.line(), with_commas(kMostChannels));
    // The reader judges a last line that may be cut off.
    if (table.lacks_line_end() && rows.size() > 8) break;
    rows.push_back({table.line(),
                    {table.fields().begin(), table.fields().begin() + table.filled()},
                    table.fields().size(),
                    table.is_comment()});
    cells += table.filled();
  }
  size_t first = find_first_data(rows, usual_width(rows));
  if (heads_numbers(rows, first)) ++first;
  TableStart start{.first_line = rows[first].line};
  find_header(rows, first, table.separator(), settings, start);
  if (start.names.empty()) start.names = settings.columns;
  start.has_header = !start.names.empty();
  start.width = std::max(start.names.size(), std::min(rows[first].written, kMostChannels));
  start.names.resize(start.width);
  start.units.resize(start.width);
  start.columns.resize(start.width);
  for (Texts& column : start.columns) column.reserve(std::min(rows.size(), kMostCells / start.width + 4));
  for (size_t i = first; i < rows.size() && (start.lines.size() < 4 || start.lines.size() * start.width < kMostCells);
       ++i) {
    if (rows[i].is_comment) continue;
    start.lines.push_back(rows[i].line);
    rows[i].cells.resize(start.width);
    for (size_t column = 0; column < start.width; ++column)
      start.columns[column].push_back(std::move(rows[i].cells[column]));
  }
  return start;
}

Texts words_of(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = i > 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0 &&
                             std::isupper(static_cast<unsigned char>(name[i])) != 0;
    if (starts_word && name.substr(i - 1, 2) != "mS") spaced += ' ';
    spaced += name[i];
  }
  return split(fold(spaced), " _-()[]/:,");
}

MissingValues::MissingValues(const Texts& declared) {
  for (const std::string& text : declared) {
    words_.push_back(lower_case(text));
    if (const std::optional<double> number = parse_number(text)) numbers_.push_back(*number);
  }
}

bool MissingValues::has(std::string_view cell) const {
  return is_missing_word(cell) || (!words_.empty() && std::ranges::count(words_, lower_case(cell)) > 0);
}

}  // namespace smidge
