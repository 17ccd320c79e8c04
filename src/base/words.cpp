#include "base/words.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace smidge {

Words::Words(const std::string& description) {
  constexpr std::array kUnits = {"hz", "khz", "mhz", "s", "ms", "min", "h", "samples"};
  for (const std::string& word : split(lower_case(description), " \t,")) {
    if (!words_.empty() && std::ranges::count(kUnits, word) > 0) {
      words_.back() += word;
    } else {
      words_.push_back(word);
    }
  }
}

std::string Words::take_next(std::string_view what) {
  if (words_.empty()) fail("{} is missing", what);
  std::string word = words_.front();
  words_.erase(words_.begin());
  return word;
}

bool Words::take_flag(const std::string& flag) { return std::erase(words_, flag) > 0; }

std::optional<std::string> Words::take_option(const std::string& name) {
  const auto found =
      std::ranges::find_if(words_, [&](const std::string& word) { return word.starts_with(name + "="); });
  if (found == words_.end()) return std::nullopt;
  std::string value = found->substr(name.size() + 1);
  words_.erase(found);
  return value;
}

int parse_count(const std::string& word) {
  const std::optional<double> number = parse_number(word);
  if (!number || !(*number >= 1 && *number <= 1 << 20) || *number != std::floor(*number)) {
    fail("'{}' is not a whole number from 1 up", word);
  }
  return static_cast<int>(*number);
}

}  // namespace smidge
