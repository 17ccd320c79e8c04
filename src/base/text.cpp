#include "base/text.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <memory>
#include <numeric>

#include "base/error.h"

namespace smidge {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Bytes that are not UTF-8 stay as they are.
std::string map_unicode(std::string_view text, int options) {
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; })) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
                                 static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> release(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), size);
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string fold(std::string_view text) {
  return lower_case(map_unicode(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE));
}

std::string composed(std::string_view text) { return map_unicode(text, 0); }

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string changed;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size())
    changed.append(text, done, at - done).append(to);
  text = changed.append(text, done);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    pieces.emplace_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::string nearest(std::string_view word, const std::vector<std::string>& names) {
  const std::string lower = lower_case(word);
  return std::ranges::min(names, {}, [&](const std::string& name) { return edit_distance(lower, lower_case(name)); });
}

size_t choose(std::string_view word, const std::vector<std::string>& names, std::string_view what) {
  const auto found = std::ranges::find(names, fold(word), fold);
  if (found == names.end()) {
    fail("there is no {} '{}'; did you mean '{}'? The choices are {}", what, word, nearest(word, names),
         fmt::join(names, ", "));
  }
  return found - names.begin();
}

bool natural_less(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

std::string with_commas(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const double kilobytes = static_cast<double>(bytes) / 1024;
  if (kilobytes < 1024) return fmt::format("{:.1f} kB", kilobytes);
  const double megabytes = kilobytes / 1024;
  return megabytes < 1024 ? fmt::format("{:.1f} MB", megabytes) : fmt::format("{:.1f} GB", megabytes / 1024);
}

}  // namespace smidge
