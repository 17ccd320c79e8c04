// One-line descriptions, such as "conv 16 5 stride=2 relu" or "highpass 20 Hz order=4".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace smidge {

// Each word is taken as it is understood, so what is left over is a mistake. A number and its unit are one word.
class Words {
 public:
  explicit Words(const std::string& description);

  // Fails if there is none; `what` names it.
  std::string take_next(std::string_view what);
  bool take_flag(const std::string& flag);
  // The value of name=value.
  std::optional<std::string> take_option(const std::string& name);

  [[nodiscard]] bool empty() const { return words_.empty(); }

 private:
  std::vector<std::string> words_;
};

// A whole number from 1 up.
int parse_count(const std::string& word);

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

}  // namespace smidge
