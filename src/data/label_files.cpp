#include "data/label_files.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/names.h"
#include "data/recording.h"
#include "data/table.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMostTitleLines = 50;

// "Begin Time (s)" becomes "begin_time".
std::string heading_key(std::string_view heading) {
  return fmt::format("{}", fmt::join(split(bare_name(heading), " _-"), "_"));
}

// A whole table of labels, whose columns are found by name.
class NamedRows {
 public:
  struct Row {
    size_t line;
    Texts fields;
  };

  // Without `headings`, the header is the first row that `is_header` accepts.
  NamedRows(const Path& path, const Texts& headings, bool (*is_header)(const NamedRows&, const ReadSettings&),
            const ReadSettings& settings, bool only_header = false)
      : path_(path), settings_(settings) {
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

  [[nodiscard]] bool has_header() const { return has_header_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const Texts& headings() const { return headings_; }

  // The first of the names that it has.
  using Column = std::optional<size_t>;
  [[nodiscard]] Column find(const Texts& names) const {
    for (const std::string& name : names) {
      if (const auto found = columns_.find(heading_key(name)); found != columns_.end()) return found->second;
    }
    return std::nullopt;
  }

  static std::string text(const Row& row, Column column) {
    return column && *column < row.fields.size() ? std::string(without_formula_guard(row.fields[*column])) : "";
  }

  [[nodiscard]] char decimal_mark(std::initializer_list<Column> columns) const {
    DecimalMark mark;
    for (const Row& row : rows_) {
      for (const Column column : columns) mark.see(text(row, column));
    }
    return mark.decide(mark, settings_.decimal);
  }

  // In seconds, unless it counts rows.
  [[nodiscard]] std::optional<double> position(const Row& row, Column column, char decimal) const {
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

  // Calls parse(row, rows so far) on each. Fails with all the bad rows, up to a screenful.
  template <class Parse>
  [[nodiscard]] std::vector<LabelRow> parse_all(Parse parse) const {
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

 private:
  void name_columns(const Texts& headings) {
    headings_ = headings;
    columns_.clear();
    for (size_t i = 0; i < headings.size(); ++i) columns_.emplace(heading_key(headings[i]), i);
    columns_.erase("");
  }

  Path path_;
  const ReadSettings& settings_;
  Texts headings_;
  std::map<std::string, size_t> columns_;
  std::vector<Row> rows_;
  bool has_header_ = false;
};

NamedRows::Column file_column(const NamedRows& table) { return table.find({"file", "filename", "file_name", "path"}); }

NamedRows::Column label_column(const NamedRows& table, const ReadSettings& settings) {
  return table.find(settings.label_column.empty() ? Texts{"label", "class"} : Texts{settings.label_column});
}

bool has_file_and_label(const NamedRows& table, const ReadSettings& settings) {
  return file_column(table) && label_column(table, settings);
}

bool has_raven_header(const NamedRows& table, const ReadSettings& /*settings*/) {
  return table.find({"Begin Time"}) && table.find({"End Time"}) && table.find({"Selection", "View"});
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

std::vector<LabelRow> read_raven(const NamedRows& table, const ReadSettings& settings) {
  const auto begin = table.find({"Begin Time"});
  const auto end = table.find({"End Time"});
  const auto offset = table.find({"File Offset"});
  const auto file = table.find({"Begin File", "Begin Path"});
  const auto whole_path = table.find({"Begin Path"});
  const auto number = table.find({"Selection"});
  const auto label =
      table.find(settings.label_column.empty() ? Texts{"Annotation", "Label", "Class", "Species", "Common Name"}
                                               : Texts{settings.label_column});
  const auto is_text = [](const std::string& field) { return !looks_numeric(field) && !is_missing_word(field); };
  // Beside the view and the file's name, text must be somebody's labels.
  for (size_t column = 0; !label && !table.rows().empty() && column < table.headings().size(); ++column) {
    const std::string heading = heading_key(table.headings()[column]);
    const bool is_own = heading == "view" || heading.starts_with("begin_") || heading.starts_with("end_");
    if (!settings.label_column.empty() || (!is_own && is_text(NamedRows::text(table.rows()[0], column)))) {
      fail("set label_column under [data] to the one of its columns that holds the labels: {}",
           fmt::join(table.headings(), ", "));
    }
  }
  const char decimal = table.decimal_mark({begin, end, offset});
  std::set<std::string> seen;  // a selection has a row for each view
  return table.parse_all([&](const NamedRows::Row& row, std::vector<LabelRow>& rows) {
    std::string name = NamedRows::text(row, file);
    name.erase(0, name.find_last_of("/\\") + 1);
    if (NamedRows::text(row, whole_path).starts_with('/')) name = NamedRows::text(row, whole_path);
    LabelRow own{name, NamedRows::text(row, label), table.position(row, begin, decimal),
                 table.position(row, end, decimal)};
    if (!own.start || !own.end) fail("it needs a begin time and an end time");
    if (!seen.insert(fmt::format("{} {} {} {}", label_key(NamedRows::text(row, number)), name, *own.start, *own.end))
             .second)
      return;
    // Over several files, times run from the start of the first.
    if (const std::optional<double> start = file ? table.position(row, offset, decimal) : std::nullopt) {
      own.end = *start + (*own.end - *own.start);
      own.start = start;
    } else if (!rows.empty() && rows[0].file != own.file) {
      fail("a table over several files needs the column File Offset (s); add that measurement in Raven");
    }
    rows.push_back(std::move(own));
  });
}

std::vector<LabelRow> read_audacity(const Path& path, const ReadSettings& settings) {
  const NamedRows table(path, {"start", "end"}, nullptr, settings);
  const char decimal = table.decimal_mark({0, 1});
  return table.parse_all([&](const NamedRows::Row& row, std::vector<LabelRow>& rows) {
    if (row.fields[0] == "\\") return;  // the frequencies of the label before
    const std::optional<double> start = table.position(row, 0, decimal);
    const std::optional<double> end = table.position(row, 1, decimal);
    if (!start || !end) fail("an Audacity label needs a start and an end");
    rows.push_back({"", fmt::format("{}", fmt::join(row.fields.begin() + 2, row.fields.end(), " ")), start, end});
  });
}

// What cannot be read as a table at all is left for the reader of recordings to explain.
template <class Test>
bool passes(Test test) {
  try {
    return test();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool is_label_table(const Path& path, const ReadSettings& settings) {
  return passes(
      [&] { return NamedRows(path, settings.label_header, has_file_and_label, settings, true).has_header(); });
}

bool is_raven_table(const Path& path) {
  return passes([&] { return NamedRows(path, {}, has_raven_header, {}, true).has_header(); });
}

bool is_audacity_file(const Path& path) {
  return passes([&] {
    Table table(path);
    if (!table.next()) return true;
    const Fields fields = table.fields();
    return fields.size() >= 2 && parse_cell(fields[0]) && parse_cell(fields[1]) &&
           (table.separator() == '\t' ? fields.size() <= 3 : fields.size() > 2 && !looks_numeric(fields[2]));
  });
}

std::vector<LabelRow> read_label_table(const Path& path, const ReadSettings& settings) {
  const bool has_own_header = NamedRows(path, {}, has_file_and_label, settings, true).has_header();
  const NamedRows table(path, has_own_header ? Texts() : settings.label_header, has_file_and_label, settings);
  const auto file = file_column(table);
  const auto label = label_column(table, settings);
  if (table.rows().empty() || !label || (!file && settings.names.empty())) {
    fail(
        "it needs a header with the columns file and {}, and a row for each recording; label_header under [data] "
        "stands in for a header",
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

std::vector<LabelRow> read_annotations(const Path& path, const ReadSettings& settings) {
  const NamedRows table(path, {}, has_raven_header, settings);
  return table.has_header() ? read_raven(table, settings) : read_audacity(path, settings);
}

}  // namespace smidge
