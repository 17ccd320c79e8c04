#include "data/timestamps.h"

#include <date/date.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.h"

namespace smidge {
namespace {

// A run of digits, or a month's name. The common forms are read from these, since date::parse needs to be told the
// format and takes longer than all the rest of a row.
struct Part {
  int value = 0;
  int digits = 0;  // 0 for a month's name
  char before = ' ';
};

struct Parts {
  std::array<Part, 12> items;
  size_t count = 0;
  char half_of_day = 0;  // 'a' or 'p'
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }

bool add_word(const std::string& word, Parts& parts) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  constexpr std::array kIgnored = {"utc", "gmt", "mon", "tue", "wed", "thu", "fri", "sat", "sun"};
  const auto* month = std::ranges::find_if(kMonths, [&](std::string_view name) { return name.starts_with(word); });
  if (word == "am" || word == "pm") {
    parts.half_of_day = word[0];
  } else if (word.size() >= 3 && month != kMonths.end()) {
    parts.items[parts.count++] = {static_cast<int>(month - kMonths.begin()) + 1};
  } else {
    return std::ranges::count(kIgnored, word) > 0;
  }
  return true;
}

bool split_parts(std::string_view text, Parts& parts) {
  for (size_t at = 0; at < text.size();) {
    if (parts.count == parts.items.size()) return false;
    const size_t start = at;
    if (is_digit(text[at])) {
      Part& part = parts.items[parts.count++] = {.before = at > 0 ? text[at - 1] : ' '};
      for (; at < text.size() && is_digit(text[at]); ++at) {
        if (part.digits == 9) continue;
        part.value = part.value * 10 + (text[at] - '0');
        ++part.digits;
      }
    } else if (is_letter(text[at])) {
      while (at < text.size() && is_letter(text[at])) ++at;
      const bool is_iso_mark = at == start + 1 && (text[start] == 'T' || text[start] == 'Z');
      if (!is_iso_mark && !add_word(lower_case(text.substr(start, at - start)), parts)) return false;
    } else if (std::string_view(" -:./,+_").find(text[at++]) == std::string_view::npos) {
      return false;
    }
  }
  return parts.count >= 2;
}

std::optional<double> seconds_of_date(Part first, Part second, Part third, DateOrder order) {
  const bool year_first = first.digits == 4;
  if (year_first) std::swap(first, third);
  if (!year_first && first.digits > 0 && second.digits > 0 && second.before != '.') {
    if (order == DateOrder::kUnknown) return std::nullopt;
    if (order == DateOrder::kMonthFirst) std::swap(first, second);
  } else if (first.digits == 0) {
    std::swap(first, second);
  }
  if (first.digits > 2 || second.digits > 2 || (third.digits != 2 && third.digits != 4)) return std::nullopt;
  const date::year_month_day day =
      date::year(third.value + (third.digits == 2 ? 2000 : 0)) / second.value / first.value;
  if (!day.ok()) return std::nullopt;
  return 86400.0 * date::sys_days(day).time_since_epoch().count();
}

// Hours, minutes and seconds, a fraction, and a zone.
std::optional<double> seconds_of_day(const Part* part, const Part* end, char half_of_day) {
  const auto is_zone = [](const Part& one) { return one.before == '+' || one.before == '-'; };
  const bool has_dashes = end - part >= 3 && part[1].before == '-' && part[2].before == '-';
  double seconds = 0;
  int unit = 3600;
  for (; unit > 0 && part != end && (unit == 3600 || has_dashes || !is_zone(*part)); unit /= 60, ++part) {
    if (part->digits == 0 || part->value > (unit == 3600 ? 24 : 60)) return std::nullopt;
    const bool in_halves = unit == 3600 && half_of_day != 0;
    seconds += unit * (in_halves ? part->value % 12 + (half_of_day == 'p' ? 12 : 0) : part->value);
  }
  if (unit == 0 && part != end && !is_zone(*part)) {
    constexpr std::array kPlaces = {0.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9};
    seconds += part->value * (part->before == '.' || part->before == ',' ? kPlaces[part->digits] : 1e-3);
    ++part;
  }
  if (part != end && is_zone(*part) && part->digits <= 4) {
    const int sign = part->before == '+' ? -60 : 60;
    seconds += sign * (part->digits == 4 ? part->value / 100 * 60 + part->value % 100 : part->value * 60);
    if (++part != end && part->before == ':' && part->digits == 2) seconds += sign * part++->value;
  }
  return part == end ? std::optional(seconds) : std::nullopt;
}

}  // namespace

std::optional<double> parse_timestamp(std::string_view text, DateOrder order) {
  Parts parts;
  if (!split_parts(text, parts)) return std::nullopt;
  const Part* part = parts.items.data();
  const Part* end = part + parts.count;
  if (part[1].before == ':') {
    // A spreadsheet shows a fine time as minutes, seconds and tenths.
    if (parts.count == 3 && part[2].before != ':') {
      const std::array with_hour = {Part{0, 1}, part[0], part[1], part[2]};
      return seconds_of_day(with_hour.begin(), with_hour.end(), 0);
    }
    return seconds_of_day(part, end, parts.half_of_day);
  }
  if (parts.count < 3) return std::nullopt;
  const std::optional<double> day = seconds_of_date(part[0], part[1], part[2], order);
  const std::optional<double> time = seconds_of_day(part + 3, end, parts.half_of_day);
  return day && time ? std::optional(*day + *time) : std::nullopt;
}

std::optional<double> parse_timestamp(std::string_view text, const std::string& format) {
  std::istringstream stream{std::string(text)};
  date::fields<std::chrono::microseconds> fields;
  fields.has_tod = true;  // asks for the time of day, which is otherwise skipped
  std::chrono::minutes zone{0};
  date::from_stream(stream, format.c_str(), fields, static_cast<std::string*>(nullptr), &zone);
  if (stream.fail() || stream.peek() != EOF || (!fields.ymd.ok() && !fields.has_tod)) return std::nullopt;
  const double days = fields.ymd.ok() ? date::sys_days(fields.ymd).time_since_epoch().count() : 0;
  return 86400 * days + std::chrono::duration<double>(fields.tod.to_duration() - zone).count();
}

bool looks_like_timestamp(std::string_view cell) {
  return parse_timestamp(cell, DateOrder::kDayFirst) || parse_timestamp(cell, DateOrder::kMonthFirst);
}

}  // namespace smidge
