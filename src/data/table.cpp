// Rows are split here, in place, and not by libcsv, which copies a byte at a time and is slower than all the rest.
#include "data/table.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "data/eight_bytes.h"

namespace smidge {
namespace {

constexpr size_t kPiece = 1 << 17;
constexpr size_t kLongestRow = 1 << 22;
constexpr size_t kLongestQuote = 1 << 12;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

// Zeros at the end of a field are only padding, as a fixed width or a loss of power leaves.
bool is_binary(std::string_view text) {
  for (size_t zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0', zero + 1)) {
    if (zero + 1 < text.size() && text[zero + 1] != 0 &&
        std::string_view(",;\t\r\n").find(text[zero + 1]) == std::string_view::npos)
      return true;
  }
  return false;
}

// The length of what makes the line a comment, or 0. The line must have an end.
size_t comment_mark(const char* line) {
  // "#N/A" is a spreadsheet's error and "#1" may be a label, so neither may vanish as a comment.
  const auto second = static_cast<unsigned char>(is_line_end(line[0]) ? 0 : line[1]);
  switch (line[0]) {
    case '#': return std::isupper(second) == 0 && std::isdigit(second) == 0 ? 1 : 0;
    case '%': return second == ' ' || second == '%' ? 1 : 0;
    case '/':
    case '`': return line[1] == line[0] ? 2 : 0;
    default: return 0;
  }
}

constexpr std::array kSeparators = {';', '\t', ',', '|', ' '};

// How many lines hold each separator outside quotes.
struct SeparatorVotes {
  int lines = 0;
  std::array<int, kSeparators.size()> holding{};

  void add(std::string_view line) {
    unsigned held = 0;
    bool quoted = false;
    for (const char letter : line) {
      if (letter >= '-' && letter <= '9') continue;
      quoted ^= letter == '"';
      for (size_t i = 0; i < kSeparators.size(); ++i) held |= !quoted && letter == kSeparators[i] ? 1U << i : 0;
    }
    ++lines;
    for (size_t i = 0; i < holding.size(); ++i) holding[i] += static_cast<int>(held >> i & 1);
  }
};

bool starts_with_number(std::string_view line) {
  const auto* first = std::ranges::find_if_not(line, [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '"' || letter == '+' || letter == '-' || letter == '.';
  });
  return first == line.end() || (*first >= '0' && *first <= '9');
}

// The separator that most lines hold. Lines that start with a number decide, if there are any, since titles may
// outnumber them. Commas come late, since they may be decimal ones. A line end must follow the text.
char find_separator(std::string_view text, bool decimal_comma) {
  SeparatorVotes all;
  SeparatorVotes numeric;
  bool has_quotes = false;
  for (size_t at = 0; at < text.size() && numeric.lines < 200; ++at) {
    const size_t begin = at;
    while (at < text.size() && !is_line_end(text[at])) ++at;
    const std::string_view whole = text.substr(begin, at - begin);
    if (whole.size() == 5 && whole[3] == '=' && lower_case(whole).starts_with("sep") && whole[4] != ' ' &&
        std::ranges::count(kSeparators, whole[4]) > 0)
      return whole[4];
    const std::string_view line = trim(whole);
    if (line.empty() || comment_mark(line.data()) > 0) continue;
    if (numeric.lines < 2) all.add(line);
    if (!starts_with_number(line)) continue;
    numeric.add(line);
    has_quotes |= decimal_comma && line.find('"') != std::string::npos;
  }
  const SeparatorVotes& votes = numeric.lines > 1 ? numeric : all;
  for (size_t i = 0; i < kSeparators.size(); ++i) {
    if (kSeparators[i] == ',' && decimal_comma && !has_quotes && numeric.lines > 0) continue;
    if (2 * votes.holding[i] > votes.lines) return kSeparators[i];
  }
  return decimal_comma ? ';' : ',';
}

}  // namespace

Table::Table(const Path& path, bool decimal_comma) : file_(path) {
  rewind();
  const std::string_view start = std::string_view(buffer_).substr(at_, 1 << 15);
  if (is_binary(start.substr(0, 4096))) fail("this is binary data or UTF-16 text; save or export it as CSV in UTF-8");
  separator_ = find_separator(start, decimal_comma);
  for (const char letter : {'\n', '\r', separator_, separator_ == ' ' ? '\t' : '\n'}) ends_field_[letter] = true;
}

void Table::rewind() {
  at_ = line_ = breaks_in_row_ = 0;
  if (!has_all_ || offset_ != size()) {
    buffer_.assign(kSlack, '\n');
    offset_ = 0;
    refill();
  }
  if (buffer_.starts_with("\xef\xbb\xbf")) at_ = 3;
}

void Table::refill() {
  const size_t kept = size() - at_;
  if (kept >= kLongestRow) fail("line {} is longer than {}", line_ + 1, format_bytes(kLongestRow));
  const size_t wanted = std::min(std::max(kPiece, kept), file_.size() + 1);
  buffer_.erase(0, std::exchange(at_, 0));
  buffer_.resize(kept + wanted);
  const size_t count = file_.read(offset_, std::span(buffer_).subspan(kept));
  buffer_.resize(kept + count);
  buffer_.append(kSlack, '\n');
  offset_ += count;
  has_all_ = count < wanted;
}

bool Table::next(bool with_comments) {
  while (!has_all_ || at_ < size()) {
    line_ += std::exchange(breaks_in_row_, 0);
    if (!split_row()) {
      breaks_in_row_ = 0;
      refill();
      continue;
    }
    ++line_;
    filled_ = fields_.size();
    while (filled_ > 0 && fields_[filled_ - 1].empty()) --filled_;
    if (filled_ > 0 && (with_comments || !is_comment_)) return true;
  }
  return false;
}

// Returns false if the row may go on beyond the buffer.
bool Table::split_row() {
  const char separator = separator_;
  const auto is_padding = [separator](char letter) {
    return static_cast<unsigned char>(letter) <= ' ' &&
           (letter == ' ' || letter == '\0' || (letter == '\t' && separator != '\t'));
  };
  fields_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  const char* at = &buffer_[at_];
  while (is_padding(*at)) ++at;
  const size_t mark = comment_mark(at);
  is_comment_ = mark > 0;
  for (at += mark;; ++at) {
    while (is_padding(*at)) ++at;
    if (separator == ' ' && is_line_end(*at)) break;
    if (const char* after = *at == '"' && !is_comment_ ? take_quoted(at) : nullptr) {
      at = after;
    } else {
      const char* begin = at;
      while (at = find_break(at, separator), !ends_field_[static_cast<unsigned char>(*at)]) ++at;
      const char* end = at;
      while (end > begin && is_padding(end[-1])) --end;
      fields_.emplace_back(begin, end - begin);
    }
    if (is_line_end(*at)) break;
  }
  const size_t end = at - buffer_.data();
  if (!has_all_ && end + kLongestQuote >= size()) return false;
  at_ = end + (*at == '\r' && at[1] == '\n' && end + 1 < size() ? 2 : 1);
  return true;
}

// Returns where the field ends, or null if the quote is not closed there and so is a letter like any other.
const char* Table::take_quoted(const char* quote) {
  const std::string_view rest = std::string_view(buffer_).substr(quote + 1 - buffer_.data(), kLongestQuote);
  size_t close = rest.find('"');
  while (close != std::string_view::npos && rest.substr(close, 2) == "\"\"") close = rest.find('"', close + 2);
  if (close == std::string_view::npos) return nullptr;
  const char* after = &rest[close] + 1;
  while (*after == ' ' && separator_ != ' ') ++after;
  if (!ends_field_[static_cast<unsigned char>(*after)]) return nullptr;
  std::string_view field = rest.substr(0, close);
  breaks_in_row_ += std::ranges::count(field, '\n');
  if (field.find('"') != std::string_view::npos) {
    std::string& plain = unescaped_.emplace_back();
    for (size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) plain += field[i];
    field = plain.append(kSlack, ' ');
  }
  fields_.push_back(trim(field));
  return after;
}

// Apostrophes before a formula get one more, so that taking one away is always right.
static bool needs_formula_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  return text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
}

std::string_view without_formula_guard(std::string_view field) {
  return field.starts_with('\'') && needs_formula_guard(field) ? field.substr(1) : field;
}

std::string csv_text(std::string_view text) {
  std::string safe = (needs_formula_guard(text) ? "'" : "") + std::string(text);
  if (safe.find_first_of(",;\"\r\n\t") == std::string::npos) return safe;
  std::string quoted(csv_write(nullptr, 0, safe.data(), safe.size()), '\0');
  csv_write(quoted.data(), quoted.size(), safe.data(), safe.size());
  return quoted;
}

}  // namespace smidge
