#include "graph/operators.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace smidge {
namespace {

template <class Field>
std::vector<double> values_of(const Field& field) {
  if constexpr (std::is_scalar_v<Field>) {
    return {static_cast<double>(field)};
  } else {
    return {field.begin(), field.end()};
  }
}

template <class Field>
void assign(Field& field, const Setting& setting) {
  const double largest = std::is_same_v<Field, float> ? std::numeric_limits<float>::max() : 1 << 30;
  const bool in_range = std::ranges::all_of(setting.values, [&](double value) {
    return std::is_enum_v<Field> ? value >= 0 && value <= UINT8_MAX : std::abs(value) <= largest;
  });
  if (!in_range || (std::is_scalar_v<Field> && setting.values.size() != 1)) {
    fail("the setting {} is out of range", setting.name);
  }
  if constexpr (std::is_scalar_v<Field>) {
    field = static_cast<Field>(setting.values[0]);
  } else {
    field.assign(setting.values.begin(), setting.values.end());
  }
}

std::vector<Setting> all_settings(Operator& op) {
  std::vector<Setting> settings;
  const auto note = [&](const char* name, const auto& field) { settings.push_back({name, values_of(field)}); };
  std::visit([&](auto& held) { held.fields(note); }, op);
  return settings;
}

// Not a lambda, which is constexpr: GCC 12 would try it at compile time, in memory that doubles with each kind.
template <class... Kinds>
std::vector<Operator> one_of_each(const std::variant<Kinds...>& /*kinds*/) {
  return {Kinds{}...};
}

}  // namespace

void Slide::check() const {
  constexpr int kLargest = 1 << 24;
  const auto outside = [](int64_t value, int lowest) { return value < lowest || value > kLargest; };
  if (outside(kernel, 1) || outside(stride, 1) || outside(dilation, 1) || outside(int64_t{kernel} * dilation, 1) ||
      outside(pad_before, 0) || outside(pad_after, 0)) {
    fail("its kernel, stride, dilation or padding is out of range");
  }
}

void Slide::pad_to_same(int input) {
  const int64_t reach = int64_t{divide_up(input, stride) - 1} * stride + extent();
  const int total = static_cast<int>(std::max<int64_t>(reach - input, 0));
  pad_before = total / 2;
  pad_after = total - pad_before;
}

Limits* limits_of(Operator& op) {
  if (Limited* limited = as<Limited>(op)) return &limited->limits;
  if (Windowed* windowed = as<Windowed>(op)) return &windowed->limits;
  return nullptr;
}

std::string name_of(const Operator& op) {
  return std::visit([]<class Held>(const Held&) { return Held::kName; }, op);
}

const std::vector<Operator>& all_operators() {
  static const std::vector<Operator> all = one_of_each(Operator());
  return all;
}

std::vector<Setting> settings_of(Operator op) {
  Operator plain = all_operators()[op.index()];
  const std::vector<Setting> defaults = all_settings(plain);
  std::vector<Setting> settings = all_settings(op);
  std::vector<Setting> changed;
  for (size_t i = 0; i < settings.size(); ++i) {
    if (settings[i].values != defaults[i].values) changed.push_back(std::move(settings[i]));
  }
  return changed;
}

Operator make_operator(const std::string& name, const std::vector<Setting>& settings) {
  const auto plain = std::ranges::find(all_operators(), name, [](const Operator& one) { return name_of(one); });
  if (plain == all_operators().end()) fail("the operator '{}' is unknown; a newer Smidge may have it", name);
  Operator op = *plain;
  for (const Setting& setting : settings) {
    bool known = false;
    const auto set = [&](const char* field_name, auto& field) {
      if (setting.name != field_name) return;
      assign(field, setting);
      known = true;
    };
    std::visit([&](auto& held) { held.fields(set); }, op);
    if (!known) fail("{} has no setting '{}'; a newer Smidge may have it", name, setting.name);
  }
  return op;
}

}  // namespace smidge
