// The start of a table of samples, from which the meaning of its columns is worked out.
#pragma once

#include <vector>

#include "data/read_settings.h"
#include "data/table.h"

namespace smidge {

struct TableStart {
  size_t first_line = 0;  // of the data
  size_t width = 0;
  bool has_header = false;
  Texts names;  // one for each column; empty for those that have none
  Texts units;  // the same, from a row below the header
  std::vector<size_t> lines;
  std::vector<Texts> columns;  // the cells of the first rows
};

// Passes over titles, comments and units. It reads a few thousand rows, and fails if none holds numbers.
TableStart read_table_start(Table& table, const ReadSettings& settings);

// The words of a column's name in lower case: "GPS_EpochTime(s)" has gps, epoch, time and s.
Texts words_of(std::string_view name);

// Whether the settings or common use make this cell a missing value.
class MissingValues {
 public:
  explicit MissingValues(const Texts& declared);

  [[nodiscard]] bool has(std::string_view cell) const;
  [[nodiscard]] bool has_number(double value) const {
    for (const double number : numbers_) {
      if (number == value) return true;
    }
    return false;
  }

 private:
  Texts words_;
  std::vector<double> numbers_;
};

}  // namespace smidge
