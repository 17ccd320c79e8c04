#include "base/units.h"

#include <cmath>
#include <map>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

struct Quantity {
  double value;
  std::string unit;
};

// Scales the number by its unit's factor. `wanted` describes a valid text for the error message.
Quantity parse_quantity(std::string_view text, const std::map<std::string, double>& units, std::string_view wanted) {
  text = trim(text);
  const size_t unit_start = text.find_last_of("0123456789.") + 1;
  const std::optional<double> number = parse_number(text.substr(0, unit_start));
  const auto unit = units.find(lower_case(trim(text.substr(unit_start))));
  if (!number || unit == units.end() || !(*number >= 0 && *number < 1e12)) fail("'{}' is not {}", text, wanted);
  return {*number * unit->second, unit->first};
}

}  // namespace

double parse_rate(std::string_view text) {
  const double rate =
      parse_quantity(text, {{"", 1}, {"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}}, "a rate such as 200 or 16 kHz").value;
  if (rate == 0) fail("a rate must be above 0");
  return rate;
}

int64_t parse_bytes(std::string_view text) {
  const std::map<std::string, double> units = {{"", 1},      {"b", 1},      {"bytes", 1},    {"k", 1024},
                                               {"kb", 1024}, {"kib", 1024}, {"mb", 1 << 20}, {"mib", 1 << 20}};
  return std::llround(parse_quantity(text, units, "a size such as 4096 or 4 kB").value);
}

double parse_share(std::string_view text) {
  const double share = parse_quantity(text, {{"", 1}, {"%", 0.01}}, "a share such as 0.2 or 20 %").value;
  if (share >= 1) fail("'{}' is not a share below 100 %; write it as 0.2 or 20 %", text);
  return share;
}

Duration parse_duration(std::string_view text) {
  const std::map<std::string, double> units = {{"", 1},      {"samples", 1}, {"s", 1},
                                               {"ms", 1e-3}, {"min", 60},    {"h", 3600}};
  const Quantity length = parse_quantity(text, units, "a length such as 2 s, 250 ms or 128 samples");
  const bool in_seconds = !length.unit.empty() && length.unit != "samples";
  if (!in_seconds && length.value != std::floor(length.value)) {
    fail("'{}' is not a whole number of samples; for seconds write {}s", text, length.value);
  }
  return {length.value, in_seconds};
}

double parse_seconds(const std::string& text) {
  const Duration length = parse_number(text) ? parse_duration(text + "s") : parse_duration(text);
  if (!length.in_seconds || length.amount == 0) fail("'{}' is not a time such as 10 or 2min", text);
  return length.amount;
}

int Duration::samples(double rate) const {
  if (in_seconds && rate == 0)
    fail("a length of {} s needs the sample rate; give --rate, or rate under [data]", amount);
  const double count = std::round(in_seconds ? amount * rate : amount);
  constexpr int kLongest = 1 << 24;
  if (count < 1 || count > kLongest) fail("a length of {} samples is outside 1 to {}", count, with_commas(kLongest));
  return static_cast<int>(count);
}

}  // namespace smidge
