// Numbers as spreadsheets and loggers write them, in any country.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace smidge {

// Takes "1,5", "1.234,5", "1 234.5", "−2" and "80%". `decimal` settles only what is ambiguous, such as "1,234".
std::optional<double> parse_cell(std::string_view cell, char decimal = '.');

// Empty, or a word for that: NA, NaN, null, #N/A, a dash and their like.
bool is_missing_word(std::string_view cell);

// Whether it was surely meant as a number, though perhaps in a form that parse_cell refuses, such as "(3)" or "5 g".
bool looks_numeric(std::string_view cell);

// Works out the decimal mark of some cells.
class DecimalMark {
 public:
  void see(std::string_view cell);
  void merge(const DecimalMark& other);

  // `around` has seen the rest of the table, and `given` is the setting. Fails if nothing settles a cell like "1,234".
  [[nodiscard]] char decide(const DecimalMark& around, const std::string& given) const;

 private:
  bool has_point_ = false;
  bool has_comma_ = false;
  std::string doubtful_;
};

}  // namespace smidge
