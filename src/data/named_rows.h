// A whole table of labels, whose columns are found by name.
#pragma once

#include <map>

#include "base/error.h"
#include "data/labels.h"

namespace smidge {

// "Begin Time (s)" becomes "begin_time".
std::string heading_key(std::string_view heading);

class NamedRows {
 public:
  struct Row {
    size_t line;
    Texts fields;
  };
  using Column = std::optional<size_t>;
  using HeaderTest = bool (*)(const NamedRows&, const ReadSettings&);

  // Without `headings`, the header is the first row that `is_header` accepts. The settings must outlive this.
  NamedRows(const Path& path, const Texts& headings, HeaderTest is_header, const ReadSettings& settings,
            bool only_header = false);

  [[nodiscard]] bool has_header() const { return has_header_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const Texts& headings() const { return headings_; }

  // The first of the names that it has.
  [[nodiscard]] Column find(const Texts& names) const;

  static std::string text(const Row& row, Column column);

  [[nodiscard]] char decimal_mark(std::initializer_list<Column> columns) const;

  // In seconds, unless it counts rows.
  [[nodiscard]] std::optional<double> position(const Row& row, Column column, char decimal) const;

  // Calls parse(row, rows so far) on each. Fails with all the bad rows, up to a screenful.
  [[nodiscard]] std::vector<LabelRow> parse_all(
      const std::function<void(const Row&, std::vector<LabelRow>&)>& parse) const;

 private:
  void name_columns(const Texts& headings);

  Path path_;
  const ReadSettings& settings_;
  Texts headings_;
  std::map<std::string, size_t> columns_;
  std::vector<Row> rows_;
  bool has_header_ = false;
};

// What cannot be read as a table at all is left for the reader of recordings to explain.
template <class Test>
bool passes(Test test) {
  try {
    return test();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace smidge
