// Small helpers for the words and numbers that users write and read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace smidge {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// One form for all the ways to write a word in Unicode and in letter case. It is for comparing, not for showing.
std::string fold(std::string_view text);

// With accents joined to their letters, as most systems but macOS store them.
std::string composed(std::string_view text);

void replace_all(std::string& text, std::string_view from, std::string_view to);

// The non-empty pieces between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);

// The whole text as a number, or nothing.
std::optional<double> parse_number(std::string_view text);

// The name that is fewest edits away from `word`.
std::string nearest(std::string_view word, const std::vector<std::string>& names);

// The position of `word` among `names`, in any letter case. Fails with the nearest name; `what` says what they name.
size_t choose(std::string_view word, const std::vector<std::string>& names, std::string_view what);

// The name_of() each value of an enumeration, from 0 to `last`.
template <class Enum>
std::vector<std::string> names_up_to(Enum last) {
  std::vector<std::string> names;
  for (int value = 0; value <= static_cast<int>(last); ++value) names.emplace_back(name_of(static_cast<Enum>(value)));
  return names;
}

template <class Enum>
Enum choose(std::string_view word, Enum last, std::string_view what) {
  return static_cast<Enum>(choose(word, names_up_to(last), what));
}

// Orders runs of digits by value, so that "run2" comes before "run10".
bool natural_less(const std::string& a, const std::string& b);

std::string with_commas(int64_t number);  // 1,234,567
std::string format_bytes(int64_t bytes);  // 512 B, 12.3 kB; a kB is 1,024 bytes

}  // namespace smidge
