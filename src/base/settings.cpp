#include "base/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

// It already names its line, so the tables around it leave it alone.
class PlacedError : public Error {
  using Error::Error;
};

std::string in_toml(const toml::node& value) {
  std::ostringstream text;
  text << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return text.str();
}

class TomlValue : public SettingValue {
 public:
  explicit TomlValue(const toml::node& node) : node_(node) {}

  [[nodiscard]] std::string text() const override {
    refuse_list();
    if (node_.is_number()) return fmt::format("{}", node_.value_or(0.0));
    if (!node_.is_string()) fail("it must be text in quotes");
    return node_.value_or(std::string());
  }

  [[nodiscard]] std::vector<std::string> texts() const override {
    if (!node_.is_array()) fail("it must be a list in square brackets");
    std::vector<std::string> items;
    for (const toml::node& item : *node_.as_array()) items.push_back(TomlValue(item).text());
    return items;
  }

  [[nodiscard]] double number(double low, double high) const override {
    refuse_list();
    const double value = node_.value_or(low);
    if (!node_.is_number() || !(value >= low && value <= high)) fail("it must be a number from {} to {}", low, high);
    return value;
  }

  [[nodiscard]] int64_t integer(int64_t low, int64_t high) const override {
    refuse_list();
    const int64_t value = node_.value_or(low);
    if (!node_.is_integer() || value < low || value > high) fail("it must be a whole number from {} to {}", low, high);
    return value;
  }

  [[nodiscard]] bool flag() const override {
    refuse_list();
    if (!node_.is_boolean()) fail("it must be true or false");
    return node_.value_or(false);
  }

  [[nodiscard]] bool is_table() const override { return node_.is_table(); }
  [[nodiscard]] bool is_list() const override { return node_.is_array(); }

  [[nodiscard]] std::string literal() const override {
    if (node_.is_floating_point()) return text();
    if (is_list()) return fmt::format("[{}]", fmt::join(item_literals(), ", "));
    if (!is_table()) return in_toml(node_);
    std::vector<std::string> entries;
    for_each([&](const std::string& key, const SettingValue& value) {
      entries.push_back(quote_setting(key) + " = " + value.literal());
    });
    return fmt::format("{{ {} }}", fmt::join(entries, ", "));
  }

  void for_each(const std::function<void(const std::string&, const SettingValue&)>& visit) const override {
    if (!is_table()) fail("it must be a table of keys");
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *node_.as_table()) entries.emplace_back(&key, &value);
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first->source().begin.line; });
    for (const auto& [key, value] : entries) {
      const auto placed = [place = key](const Error& error) {
        return fmt::format("line {}: {}: {}", place->source().begin.line, place->str(), error.what());
      };
      try {
        visit(std::string(key->str()), TomlValue(*value));
      } catch (ListError& error) {
        if (error.path.empty()) {
          error = ListError(placed(error));
          error.items = TomlValue(*value).item_literals();
        }
        error.path.emplace(error.path.begin(), key->str());
        throw;
      } catch (const PlacedError&) {
        throw;
      } catch (const Error& error) {
        throw PlacedError(placed(error));
      }
    }
  }

 private:
  void refuse_list() const {
    if (is_list()) throw ListError("it lists choices where one value is wanted");
  }

  [[nodiscard]] std::vector<std::string> item_literals() const {
    std::vector<std::string> items;
    for (const toml::node& item : *node_.as_array()) items.push_back(TomlValue(item).literal());
    return items;
  }

  const toml::node& node_;
};

// A key that is already there keeps its line, for errors to name.
void replace(toml::table& root, const SettingPath& path, const std::string& literal) {
  toml::table* table = &root;
  for (size_t i = 0; table != nullptr && i + 1 < path.size(); ++i)
    table = table->emplace<toml::table>(path[i]).first->second.as_table();
  if (table == nullptr) return;
  if (literal.empty()) {
    table->erase(path.back());
  } else {
    table->insert_or_assign(path.back(), toml::parse("value = " + literal).at("value"));
  }
}

// Columns count characters, not bytes.
size_t offset_of(std::string_view text, toml::source_position position) {
  size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (size_t line = 1; line < position.line; ++line) at = text.find('\n', at) + 1;
  for (size_t column = 1; column < position.column && at < text.size(); ++column) {
    while (++at < text.size() && (text[at] & 0xC0) == 0x80) continue;
  }
  return at;
}

void edit_setting(std::string& text, const SettingPath& path, const std::string& literal) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const toml::table root = toml::parse(text);
  const toml::table* table = root[path[0]].as_table();
  const toml::node* old = table != nullptr ? table->get(path[1]) : nullptr;
  const auto next_line = [&](const toml::node& node) {
    return text.find('\n', offset_of(text, node.source().end)) + 1;
  };
  if (old != nullptr) {
    const size_t begin = offset_of(text, {old->source().begin.line, literal.empty() ? 1 : old->source().begin.column});
    text.replace(begin, (literal.empty() ? next_line(*old) : offset_of(text, old->source().end)) - begin, literal);
  } else if (!literal.empty() && table == nullptr) {
    text += fmt::format("{}[{}]\n{} = {}\n", text.empty() ? "" : "\n", path[0], path[1], literal);
  } else if (!literal.empty()) {
    size_t at = text.find('\n', offset_of(text, table->source().begin)) + 1;
    for (const auto& [key, value] : *table) {
      if (!value.is_table() || value.as_table()->is_inline()) at = std::max(at, next_line(value));
    }
    text.insert(at, fmt::format("{} = {}\n", path[1], literal));
  }
}

}  // namespace

std::string edit_settings(std::string text, const std::string& file, const Replacements& replacements) {
  read_settings(
      text, file, [](const SettingValue&) {}, replacements);
  for (const auto& [path, literal] : replacements) {
    toml::table wanted = toml::parse(text);
    if (wanted.contains(path[0]) || !literal.empty()) replace(wanted, path, literal);
    try {
      edit_setting(text, path, literal);
      if (toml::parse(text) == wanted) continue;
    } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): its table has no heading of its own
    }
    fail("{}: {} cannot be set in this layout; change it in the file's text", file, path[1]);
  }
  return text;
}

void SettingValue::apply(const Setters& setters) const {
  for_each([&](const std::string& key, const SettingValue& value) {
    if (const auto found = setters.find(key); found != setters.end()) return found->second.set(value);
    std::vector<std::string> known;
    for (const auto& [name, setter] : setters) known.push_back(name);
    fail("this key is unknown; did you mean '{}'? The keys here are {}", nearest(key, known), fmt::join(known, ", "));
  });
}

void read_settings(std::string_view text, const std::string& file, const std::function<void(const SettingValue&)>& read,
                   const Replacements& replacements) {
  try {
    toml::table root = toml::parse(text);
    for (const auto& [path, literal] : replacements) replace(root, path, literal);
    read(TomlValue(root));
  } catch (const toml::parse_error& error) {
    fail("{}: line {}: {}", file, error.source().begin.line, error.description());
  } catch (Error& error) {
    error = Error(fmt::format("{}: {}", file, error.what()));  // a ListError keeps its kind and its details
    throw;
  }
}

std::string quote_setting(const std::string& text) { return in_toml(toml::value(text)); }

void SettingsWriter::list(std::string_view key, std::vector<std::string> values) {
  std::ranges::transform(values, values.begin(), quote_setting);
  plain(key, fmt::format("[{}]", fmt::join(values, ", ")), !values.empty());
}

}  // namespace smidge
