#include "data/cells.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// Folding makes full-width digits and no-break spaces plain.
std::string plain_form(std::string_view cell) {
  std::string text(trim(fold(cell)));
  if (text.starts_with("−")) text.replace(0, 3, "-");
  if (text.ends_with('%')) text = std::string(trim(text.substr(0, text.size() - 1)));
  return text;
}

// Such as "-12.5", which most cells are, and which needs no folding.
bool is_bare_number(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  size_t digits = 0;
  size_t points = 0;
  for (const char letter : cell) {
    digits += letter >= '0' && letter <= '9' ? 1 : 0;
    points += letter == '.' ? 1 : 0;
  }
  return digits > 0 && points <= 1 && digits + points == cell.size();
}

size_t last_point_or_comma(std::string_view text) {
  size_t place = text.size() - 1;
  while (place != kNowhere && text[place] != '.' && text[place] != ',') --place;
  return place;
}

// Such as "-12,345,678".
bool is_grouped(std::string_view whole, char mark) {
  if (whole.find_first_of("+-") == 0) whole.remove_prefix(1);
  if (whole.size() < 5 || whole.size() % 4 == 0 || whole[0] == '0') return false;
  for (size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != mark : kDigits.find(whole[i]) == kNowhere) return false;
  }
  return true;
}

// Where its last point or comma is, and whether that may as well be a mark of thousands.
struct LastMark {
  size_t place;
  bool may_group;
  bool must_group;

  explicit LastMark(std::string_view text)
      : place(last_point_or_comma(text)),
        may_group(place != kNowhere && place + 4 == text.size() && is_grouped(text, text[place])),
        must_group(may_group && text.find(text[place]) < place) {}
};

}  // namespace

std::optional<double> parse_cell(std::string_view cell, char decimal) {
  if (cell.size() > 400) return std::nullopt;
  if (decimal == '.' && is_bare_number(cell)) return parse_number(cell);
  const std::string text = plain_form(cell);
  const LastMark last(text);
  const bool is_whole = last.place == kNowhere || last.must_group || (last.may_group && text[last.place] != decimal);
  std::string number = is_whole ? text : text.substr(0, last.place);
  if (const size_t mark = number.find_first_of("., '"); mark != kNowhere) {
    if (!is_grouped(number, number[mark]) || (!is_whole && number[mark] == text[last.place])) return std::nullopt;
    std::erase(number, char{number[mark]});
  }
  return parse_number(is_whole ? number : number + '.' + text.substr(last.place + 1));
}

bool is_missing_word(std::string_view cell) {
  constexpr std::array kWords = {"", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "<na>", "-", "--", "?"};
  return cell.size() <= 4 && !is_bare_number(cell) && std::ranges::count(kWords, lower_case(cell)) > 0;
}

bool looks_numeric(std::string_view cell) {
  if (is_bare_number(cell)) return true;
  const std::string text = plain_form(cell.substr(0, 400));
  const size_t last_digit = text.find_last_of(kDigits);
  if (last_digit == kNowhere) return text == "inf" || text == "-inf";
  const auto is_foreign = [](unsigned char letter) {
    return (std::isalpha(letter) != 0 && letter != 'e') || letter == ':' || letter == '/' || letter == '_';
  };
  return text[0] != 'e' && std::none_of(text.begin(), text.begin() + last_digit, is_foreign) &&
         text.size() - last_digit <= 6 && std::ranges::count(text, '-') <= (text.find('e') == kNowhere ? 1 : 2);
}

void DecimalMark::see(std::string_view cell) {
  const LastMark last(cell);
  if (last.place == kNowhere) return;
  if (last.may_group && !last.must_group) {
    if (doubtful_.empty() || cell[last.place] == ',') doubtful_ = cell;
  } else {
    ((cell[last.place] == '.') != last.must_group ? has_point_ : has_comma_) = true;
  }
}

void DecimalMark::merge(const DecimalMark& other) {
  has_point_ |= other.has_point_;
  has_comma_ |= other.has_comma_;
}

char DecimalMark::decide(const DecimalMark& around, const std::string& given) const {
  if (!given.empty()) return given[0];
  if (has_point_ != has_comma_) return has_point_ ? '.' : ',';
  if (doubtful_.empty()) return around.has_comma_ && !around.has_point_ ? ',' : '.';
  const bool is_comma = doubtful_.find(',') != kNowhere;
  if (!around.has_comma_ && (!is_comma || around.has_point_)) return '.';
  if (is_comma && around.has_comma_ && !around.has_point_) return ',';
  fail("'{}' may have a decimal mark or a mark of thousands; set decimal = \",\" or \".\" under [data]", doubtful_);
}

}  // namespace smidge
