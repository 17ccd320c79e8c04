// The rows of a text table, separated by commas, semicolons, tabs or spaces. It holds only a piece of the file.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace smidge {

using Fields = std::span<const std::string_view>;

class Table {
 public:
  // With `decimal_comma`, commas separate fields only if the numbers are in quotes.
  explicit Table(const Path& path, bool decimal_comma = false);

  // Moves to the next row that holds anything. Returns false at the end of the file.
  bool next(bool with_comments = false);
  void rewind();

  // Trimmed and unquoted. They last until the next move. Eight bytes may be read from anywhere within one.
  [[nodiscard]] Fields fields() const { return fields_; }
  [[nodiscard]] size_t filled() const { return filled_; }  // the count of fields, less the empty ones at the end
  [[nodiscard]] size_t line() const { return line_; }      // from 1
  [[nodiscard]] bool is_comment() const { return is_comment_; }
  [[nodiscard]] bool lacks_line_end() const { return at_ > size(); }
  [[nodiscard]] size_t bytes_passed() const { return offset_ - size() + at_; }
  [[nodiscard]] size_t bytes_in_all() const { return file_.size(); }
  [[nodiscard]] char separator() const { return separator_; }

 private:
  static constexpr size_t kSlack = 8;

  [[nodiscard]] size_t size() const { return buffer_.size() - kSlack; }
  void refill();
  bool split_row();
  const char* take_quoted(const char* quote);

  InputFile file_;
  char separator_ = ',';
  std::array<bool, 256> ends_field_{};
  std::string buffer_;  // and line ends after it, so that no scan needs to check its bounds
  size_t at_ = 0;
  size_t offset_ = 0;  // in the file, of the end of the buffer
  bool has_all_ = false;
  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
  size_t filled_ = 0;
  size_t line_ = 0;
  size_t breaks_in_row_ = 0;
  bool is_comment_ = false;
};

// A field of a CSV file that spreadsheets show as text, never run as a formula.
std::string csv_text(std::string_view text);

// A field without the apostrophe that csv_text put before it.
std::string_view without_formula_guard(std::string_view field);

}  // namespace smidge
