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

class TomlValue : public SettingValue {
 public:
  explicit TomlValue(const toml::node& node) : node_(node) {}

  [[nodiscard]] std::string text() const override {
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
    const double value = node_.value_or(low);
    if (!node_.is_number() || !(value >= low && value <= high)) fail("it must be a number from {} to {}", low, high);
    return value;
  }

  [[nodiscard]] int64_t integer(int64_t low, int64_t high) const override {
    const int64_t value = node_.value_or(low);
    if (!node_.is_integer() || value < low || value > high) fail("it must be a whole number from {} to {}", low, high);
    return value;
  }

  [[nodiscard]] bool flag() const override {
    if (!node_.is_boolean()) fail("it must be true or false");
    return node_.value_or(false);
  }

  [[nodiscard]] bool is_table() const override { return node_.is_table(); }
  [[nodiscard]] bool is_list() const override { return node_.is_array(); }

  void for_each(const std::function<void(const std::string&, const SettingValue&)>& visit) const override {
    if (!is_table()) fail("it must be a table of keys");
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *node_.as_table()) entries.emplace_back(&key, &value);
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first->source().begin.line; });
    for (const auto& [key, value] : entries) {
      try {
        visit(std::string(key->str()), TomlValue(*value));
      } catch (const PlacedError&) {
        throw;
      } catch (const Error& error) {
        throw PlacedError(fmt::format("line {}: {}: {}", key->source().begin.line, key->str(), error.what()));
      }
    }
  }

 private:
  const toml::node& node_;
};

}  // namespace

void SettingValue::apply(const Setters& setters) const {
  for_each([&](const std::string& key, const SettingValue& value) {
    if (const auto found = setters.find(key); found != setters.end()) return found->second(value);
    std::vector<std::string> known;
    for (const auto& [name, setter] : setters) known.push_back(name);
    fail("this key is unknown; did you mean '{}'? The keys here are {}", nearest(key, known), fmt::join(known, ", "));
  });
}

void read_settings(std::string_view text, const std::string& file,
                   const std::function<void(const SettingValue&)>& read) {
  within(file, [&] {
    try {
      const toml::table root = toml::parse(text);
      read(TomlValue(root));
    } catch (const toml::parse_error& error) {
      fail("line {}: {}", error.source().begin.line, error.description());
    }
  });
}

std::string quote_setting(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

void SettingsWriter::list(std::string_view key, std::vector<std::string> values) {
  std::ranges::transform(values, values.begin(), quote_setting);
  plain(key, fmt::format("[{}]", fmt::join(values, ", ")), !values.empty());
}

}  // namespace smidge
