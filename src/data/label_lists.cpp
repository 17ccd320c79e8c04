// Lists of labelled recordings, such as labels.csv.
#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/label_files.h"
#include "data/named_rows.h"
#include "data/names.h"
#include "data/table.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

NamedRows::Column file_column(const NamedRows& table) { return table.find({"file", "filename", "file_name", "path"}); }

NamedRows::Column label_column(const NamedRows& table, const ReadSettings& settings) {
  return table.find(settings.label_column.empty() ? Texts{"label", "class"} : Texts{settings.label_column});
}

bool has_file_and_label(const NamedRows& table, const ReadSettings& settings) {
  return file_column(table) && label_column(table, settings);
}

// Finds the recording that a row means: by its path, or by the fields that its name shares with the row.
class FileFinder {
 public:
  FileFinder(const Path& labels_file, const NamedRows& table, const ReadSettings& settings)
      : folder_(labels_file.parent_path()), table_(table), settings_(settings), column_(file_column(table)) {}

  Path find(const NamedRows::Row& row) {
    std::string name = NamedRows::text(row, column_);
    std::ranges::replace(name, '\\', '/');
    Path file = (folder_ / name).lexically_normal();
    if (std::error_code ignored; column_ && fs::is_regular_file(file, ignored)) return file;
    if (files_.empty()) index_files();
    const std::string key =
        column_ ? fold(file.native())
                : key_of([&](const std::string& field) { return NamedRows::text(row, table_.find({field})); });
    const size_t count = files_.count(key);
    if (count == 1) return files_.find(key)->second;
    if (column_) fail("there is no file {}; paths start at the labels file's folder", file.string());
    fail("{} recordings named \"{}\" have {}, and exactly one must", count, settings_.names, key);
  }

 private:
  template <class Field>
  std::string key_of(Field field) const {
    Texts parts;
    for (const std::string& name : shared_fields_) parts.push_back(name + " " + label_key(field(name)));
    return fmt::format("{}", fmt::join(parts, " and "));
  }

  // A list that was typed on another system may spell a name in another letter case or Unicode form.
  void index_files() {
    files_.emplace("\n", "");
    for (const Path& file : list_files(folder_.empty() ? "." : folder_, settings_).recordings) {
      if (column_) {
        files_.emplace(fold(file.lexically_normal().native()), file.lexically_normal());
      } else if (std::optional<NameFields> fields = match_name(file, settings_.names)) {
        for (const auto& [name, value] : *fields) {
          if (table_.find({name})) shared_fields_.insert(name);
        }
        files_.emplace(key_of([&](const std::string& name) { return (*fields)[name]; }), file.lexically_normal());
      }
    }
  }

  Path folder_;
  const NamedRows& table_;
  const ReadSettings& settings_;
  NamedRows::Column column_;
  std::set<std::string> shared_fields_;
  std::multimap<std::string, Path> files_;
};

}  // namespace

bool is_label_table(const Path& path, const ReadSettings& settings) {
  return passes(
      [&] { return NamedRows(path, settings.label_header, has_file_and_label, settings, true).has_header(); });
}

std::vector<LabelRow> read_label_table(const Path& path, const ReadSettings& settings) {
  const bool has_own_header = NamedRows(path, {}, has_file_and_label, settings, true).has_header();
  const NamedRows table(path, has_own_header ? Texts() : settings.label_header, has_file_and_label, settings);
  const auto file = file_column(table);
  const auto label = label_column(table, settings);
  if (table.rows().empty() || !label || (!file && settings.names.empty())) {
    fail(
        "it needs a header with the columns file and {}, and a row for each recording; under [data], label_column "
        "names another column for the labels, and label_header stands in for a header",
        settings.label_column.empty() ? "label" : settings.label_column);
  }
  const auto first_row = table.find({"first_row"});
  const auto last_row = table.find({"last_row"});
  const auto start = table.find({"start", "start_s", "start_ms", "start_time", "begin", "begin_time", "onset"});
  const auto end = table.find({"end", "end_s", "end_ms", "end_time", "stop", table.find({"onset"}) ? "offset" : ""});
  const auto group = table.find({settings.group_column, "group", "fold"});
  const auto split = table.find({"split"});
  const char decimal = table.decimal_mark({start, end});
  const std::set used = {file, label, first_row, last_row, start, end, group, split};
  FileFinder finder(path, table, settings);
  return table.parse_all([&](const NamedRows::Row& row, std::vector<LabelRow>& rows) {
    if (row.fields.size() > table.headings().size()) {
      fail("it has {} values where the header has {}; quote a value that holds the separator", row.fields.size(),
           table.headings().size());
    }
    if ((file && NamedRows::text(row, file).empty()) || NamedRows::text(row, label).empty()) {
      fail("it needs both a file and a label; remove a row of units or totals");
    }
    const std::optional<Side> side = parse_side(NamedRows::text(row, split));
    if (!side) fail("the split '{}' is not train, validation or test", NamedRows::text(row, split));
    const bool in_rows = !(NamedRows::text(row, first_row) + NamedRows::text(row, last_row)).empty();
    std::optional<double> first = in_rows ? table.position(row, first_row, '.') : table.position(row, start, decimal);
    const std::optional<double> last = in_rows ? table.position(row, last_row, '.') : table.position(row, end, decimal);
    if (in_rows && first && --*first < 0) fail("rows count from 1");
    rows.push_back(
        {finder.find(row), NamedRows::text(row, label), first, last, NamedRows::text(row, group), *side, "", in_rows});
    for (size_t column = 0; column < row.fields.size(); ++column) {
      if (!used.contains(column) && !row.fields[column].empty())
        rows.back().others.emplace_back(table.headings()[column], NamedRows::text(row, column));
    }
  });
}

std::string label_table_text(const std::vector<LabelRow>& rows, const Path& folder, const ReadSettings& settings) {
  Texts headings = {
      "file",     settings.label_column.empty() ? "label" : settings.label_column, "start", "end", "first_row",
      "last_row", settings.group_column.empty() ? "group" : settings.group_column, "split"};
  std::vector<Texts> table;
  for (const LabelRow& row : rows) {
    const auto number = [&](const std::optional<double>& value, bool in_rows, double offset) {
      return value && row.in_rows == in_rows ? fmt::format("{}", *value + offset) : "";
    };
    const std::string name = row.file.lexically_proximate(folder.lexically_normal());
    Texts& cells = table.emplace_back(Texts{
        name.starts_with('#') ? "./" + name : name, row.label, number(row.start, false, 0), number(row.end, false, 0),
        number(row.start, true, 1), number(row.end, true, 0), row.group, name_of(row.side)});
    for (const auto& [heading, cell] : row.others) {
      size_t column = 0;
      while (column < headings.size() &&
             (headings[column] != heading || (column < cells.size() && !cells[column].empty())))
        ++column;
      if (column == headings.size()) headings.push_back(heading);
      cells.resize(std::max(cells.size(), column + 1));
      cells[column] = cell;
    }
  }
  std::set<size_t> needed = {0, 1};
  for (Texts& cells : table) {
    cells.resize(headings.size());
    for (size_t column = 0; column < cells.size(); ++column) {
      if (!cells[column].empty()) needed.insert(column);
    }
  }
  table.insert(table.begin(), headings);
  std::string text;
  for (const Texts& cells : table) {
    for (const size_t column : needed) text += csv_text(cells[column]) + ",";
    text.back() = '\n';
  }
  return text;
}

}  // namespace smidge
