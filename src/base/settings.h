// TOML files of settings. Every error names the file and the line.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace smidge {

// The keys that lead to a value, from the top table down.
using SettingPath = std::vector<std::string>;

// A list stands where one value is wanted.
class ListError : public Error {
 public:
  using Error::Error;

  SettingPath path;
  std::vector<std::string> items;  // in TOML
};

// The value of one key. Each accessor fails if the value is of another kind.
class SettingValue {
 public:
  // What a key does. Its default and help, in Markdown, are its row in the docs; a table of further keys has none.
  struct Setter {
    using Function = std::function<void(const SettingValue&)>;

    Setter() = default;
    template <std::invocable<const SettingValue&> Set>
    Setter(Set function) : set(std::move(function)) {}  // NOLINT(google-explicit-constructor)
    Setter(const char* by_default, const char* meaning, Function function)
        : usual(by_default), help(meaning), set(std::move(function)) {}

    const char* usual = "";
    const char* help = nullptr;
    Function set;
  };
  using Setters = std::map<std::string, Setter>;

  SettingValue() = default;
  SettingValue(const SettingValue&) = delete;
  SettingValue& operator=(const SettingValue&) = delete;
  virtual ~SettingValue() = default;

  // A number is given as its digits, so that quantities may be written with or without a unit.
  [[nodiscard]] virtual std::string text() const = 0;
  [[nodiscard]] virtual std::vector<std::string> texts() const = 0;
  [[nodiscard]] std::vector<std::string> one_or_more() const { return is_list() ? texts() : std::vector{text()}; }
  [[nodiscard]] virtual double number(double low, double high) const = 0;
  [[nodiscard]] virtual int64_t integer(int64_t low, int64_t high) const = 0;
  [[nodiscard]] int count(int low, int high) const { return static_cast<int>(integer(low, high)); }
  [[nodiscard]] virtual bool flag() const = 0;
  [[nodiscard]] virtual bool is_table() const = 0;
  [[nodiscard]] virtual bool is_list() const = 0;
  // The value in TOML, on one line.
  [[nodiscard]] virtual std::string literal() const = 0;

  // For a table: visits each entry in file order.
  virtual void for_each(const std::function<void(const std::string& key, const SettingValue&)>& visit) const = 0;

  // For a table: hands each entry to the setter of its name. An unknown key fails with the nearest known one.
  virtual void apply(const Setters& setters) const;
};

// Values in TOML to read in place of a file's own. An empty one removes its key.
using Replacements = std::map<SettingPath, std::string>;

void read_settings(std::string_view text, const std::string& file, const std::function<void(const SettingValue&)>& read,
                   const Replacements& replacements = {});

// The file's text with those values, and with its comments and layout as they were. Each path is a table and a key.
std::string edit_settings(std::string text, const std::string& file, const Replacements& replacements);

// Text as a TOML string.
std::string quote_setting(const std::string& text);

class SettingsWriter {
 public:
  void table(std::string_view name) { text_ += fmt::format("\n[{}]\n", name); }
  template <class Plain>
  void plain(std::string_view key, const Plain& value, bool present = true) {
    if (present) text_ += fmt::format("{} = {}\n", key, value);
  }
  // These leave out what is empty.
  void quoted(std::string_view key, const std::string& value) { plain(key, quote_setting(value), !value.empty()); }
  void list(std::string_view key, std::vector<std::string> values);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace smidge
