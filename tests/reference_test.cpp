// The project file's reference is what its own readers say of their keys.
#include "project/project.h"
#include "search/rules.h"
#include "support/models.h"
#include "support/testing.h"

namespace smidge {
namespace {

// Stands for any table, and writes down the keys that it is read with.
class KeyLister : public SettingValue {
 public:
  KeyLister(std::string name, std::string& page) : name_(std::move(name)), page_(page) {}

  void apply(const Setters& setters) const override {
    page_ += fmt::format("## {}\n\n| Key | Default | Meaning |\n|---|---|---|\n", name_);
    for (const auto& [key, setter] : setters) {
      if (setter.help != nullptr) page_ += fmt::format("| `{}` | {} | {} |\n", key, setter.usual, setter.help);
    }
    page_ += "\n";
    for (const auto& [key, setter] : setters) {
      if (setter.help == nullptr) setter.set(KeyLister("[" + key + "]", page_));
    }
  }

  [[nodiscard]] std::string text() const override { refuse(); }
  [[nodiscard]] Texts texts() const override { refuse(); }
  [[nodiscard]] double number(double /*low*/, double /*high*/) const override { refuse(); }
  [[nodiscard]] int64_t integer(int64_t /*low*/, int64_t /*high*/) const override { refuse(); }
  [[nodiscard]] bool flag() const override { refuse(); }
  [[nodiscard]] bool is_table() const override { refuse(); }
  [[nodiscard]] bool is_list() const override { refuse(); }
  [[nodiscard]] std::string literal() const override { refuse(); }
  void for_each(const std::function<void(const std::string&, const SettingValue&)>& /*visit*/) const override {
    refuse();
  }

 private:
  [[noreturn]] void refuse() const { fail("the key {} needs a default and a help text where it is read", name_); }

  std::string name_;
  std::string& page_;
};

TEST(Reference, HasEveryKeyOfTheProjectFile) {
  const Path file = "docs/project-file.md";
  const std::string page = read_file(SMIDGE_SOURCE_DIR / file);
  std::string keys;
  search::Rules rules;
  search::Variables variables;
  read_project(KeyLister("Top level", keys), ".",
               {{"search", [&](const SettingValue& table) { read_rules(table, rules, variables); }}});
  expect_checked_in(file, page.substr(0, page.find("\n## ") + 1) + keys + page.substr(page.find("## Layers")));
}

}  // namespace
}  // namespace smidge
