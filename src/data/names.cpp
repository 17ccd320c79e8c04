#include "data/names.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

bool matches(const std::string& wildcard, const std::string& text) {
  return fnmatch(fold(wildcard).c_str(), fold(text).c_str(), 0) == 0;
}

std::vector<size_t> pick_by_number(const std::string& wanted, size_t count) {
  const size_t dash = wanted.find('-');
  const std::optional<double> first = parse_number(wanted.substr(0, dash));
  const std::optional<double> last = dash == std::string::npos ? first : parse_number(wanted.substr(dash + 1));
  std::vector<size_t> picked;
  if (!first || !last || !(*first >= 1 && *first <= *last && *last <= static_cast<double>(count))) return picked;
  for (auto number = static_cast<size_t>(*first); number <= static_cast<size_t>(*last); ++number) {
    picked.push_back(number - 1);
  }
  return picked;
}

std::vector<size_t> pick_one(const Texts& names, const std::string& wanted) {
  std::vector<size_t> picked;
  const auto take = [&](const auto& fits) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() && fits(names[i])) picked.push_back(i);
    }
    return !picked.empty();
  };
  const bool found = take([&](const std::string& name) { return name == wanted; }) ||
                     take([&](const std::string& name) { return fold(name) == fold(wanted); }) ||
                     take([&](const std::string& name) { return same_channel(name, wanted); }) ||
                     take([&](const std::string& name) { return matches(wanted, name); });
  return found ? picked : pick_by_number(wanted, names.size());
}

// `failed` remembers the pairs of lengths that did not match, which keeps the work polynomial.
bool match_from(std::string_view text, std::string_view pattern, NameFields& fields,
                std::set<std::pair<size_t, size_t>>& failed) {
  const size_t plain = std::min(pattern.find_first_of("{*"), pattern.size());
  if (lower_case(text.substr(0, plain)) != lower_case(pattern.substr(0, plain))) return false;
  text.remove_prefix(plain);
  pattern.remove_prefix(plain);
  if (pattern.empty()) return text.empty();
  if (!failed.emplace(text.size(), pattern.size()).second) return false;
  const bool is_field = pattern[0] == '{';
  const std::string_view rest = pattern.substr(is_field ? pattern.find('}') + 1 : 1);
  const size_t longest = std::min(text.find_first_of(is_field && rest.starts_with('.') ? "/." : "/"), text.size());
  for (size_t taken = longest + 1; taken-- > (is_field ? 1 : 0);) {
    if (!match_from(text.substr(taken), rest, fields, failed)) continue;
    if (is_field) fields[lower_case(pattern.substr(1, pattern.find('}') - 1))] = text.substr(0, taken);
    return true;
  }
  return false;
}

}  // namespace

std::string label_key(std::string_view label) {
  std::string key(trim(fold(label)));
  if (key.size() > 1 && key.ends_with('.')) key.pop_back();
  const std::optional<double> number = parse_number(key);
  // Longer numbers are serial numbers, whose last digits a double would lose.
  return number && std::abs(*number) < 1e15 && key.find('e') == std::string::npos ? fmt::format("{}", *number) : key;
}

std::string bare_name(std::string_view name) {
  const std::string folded = fold(name);
  return std::string(trim(std::string_view(folded).substr(0, folded.find_first_of("(["))));
}

bool same_channel(std::string_view a, std::string_view b) {
  const auto unit_of = [](std::string_view name) {
    std::string unit = fold(name);
    unit.erase(0, unit.find_first_of("(["));
    // A symbol outside ASCII has other bytes in another encoding, but "µs" must still differ from "s".
    std::ranges::replace_if(
        unit, [](unsigned char letter) { return letter > 127; }, '?');
    unit.erase(std::unique(unit.begin(), unit.end(), [](char x, char y) { return x == '?' && y == '?'; }), unit.end());
    std::erase_if(unit, [](char letter) { return std::string_view(" ()[]").find(letter) != std::string_view::npos; });
    return unit;
  };
  return bare_name(a) == bare_name(b) && (unit_of(a).empty() || unit_of(b).empty() || unit_of(a) == unit_of(b));
}

std::vector<size_t> pick_by_name(const Texts& names, const Texts& wanted, std::string_view setting) {
  std::vector<size_t> picked;
  std::vector<bool> taken(names.size());
  for (const std::string& one : wanted) {
    const std::vector<size_t> found = pick_one(names, one);
    if (found.empty()) {
      Texts named = names;
      std::erase(named, "");
      fail("{} asks for '{}', and it has {}", setting, one,
           named.empty() ? fmt::format("only the numbers 1 to {}", names.size())
                         : fmt::format("{}", fmt::join(named, ", ")));
    }
    for (const size_t position : found) {
      if (!taken[position]) picked.push_back(position);
      taken[position] = true;
    }
  }
  return picked;
}

bool matches_any(const Path& relative, const Texts& wildcards) {
  for (auto first = relative.begin(); !wildcards.empty() && first != relative.end(); ++first) {
    Path run;
    for (auto part = first; part != relative.end(); ++part) {
      run /= *part;
      const auto fits = [&](const std::string& one) { return run == one || run / "" == one || matches(one, run); };
      if (std::ranges::any_of(wildcards, fits)) return true;
    }
  }
  return false;
}

std::optional<NameFields> match_name(const Path& path, std::string_view pattern) {
  const Path whole = std::filesystem::absolute(path).lexically_normal();
  Path end = whole.filename();
  Path above = whole.parent_path();
  for (auto slashes = std::ranges::count(pattern, '/'); slashes > 0; --slashes, above = above.parent_path()) {
    end = above.filename() / end;
  }
  for (const Path& text : {Path(end).replace_extension(), end}) {
    NameFields fields;
    std::set<std::pair<size_t, size_t>> failed;
    if (match_from(text.native(), pattern, fields, failed)) return fields;
  }
  return std::nullopt;
}

void check_name_pattern(std::string_view pattern) {
  const size_t last = pattern.rfind('{');
  if (last == std::string_view::npos || pattern.find('}', last) == std::string_view::npos) {
    fail("'{}' is not a pattern such as \"{{label}}_{{group}}.csv\"", pattern);
  }
}

}  // namespace smidge
