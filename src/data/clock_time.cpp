#include "data/clock_time.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "data/clips.h"
#include "data/timestamps.h"

namespace smidge {
namespace {

constexpr std::string_view kClockDigits = "0123456789";

// "Recorded at 10:25:00 04/04/2020 (UTC-3:30) by AudioMoth ...". The time is that of the zone.
std::optional<ClockTime> clock_in_comment(std::string_view comment) {
  const std::vector<std::string> words = split(comment, " ()");
  if (!comment.starts_with("Recorded at ") || words.size() < 5 || !words[4].starts_with("UTC")) return std::nullopt;
  const std::string shown = words[3] + " " + words[2];
  const std::optional<double> local = parse_timestamp(shown, DateOrder::kDayFirst);
  const std::optional<double> universal = parse_timestamp(shown + words[4].substr(3), DateOrder::kDayFirst);
  if (!local || !universal) return std::nullopt;
  return ClockTime{*local, static_cast<int>((*local - *universal) / 60)};
}

// Where a name holds a date and a time as 20200404_102500, with no further digits on either side.
size_t place_of_time(std::string_view name) {
  const auto digits_at = [&](size_t at) {
    return std::min(name.find_first_not_of(kClockDigits, at), name.size()) - at;
  };
  for (size_t at = name.find_first_of(kClockDigits); at < name.size();
       at = name.find_first_of(kClockDigits, at + digits_at(at))) {
    if (at + 15 <= name.size() && digits_at(at) == 8 && digits_at(at + 9) == 6) return at;
  }
  return std::string_view::npos;
}

std::optional<ClockTime> clock_in_name(const std::string& name) {
  const size_t at = place_of_time(name);
  if (at == std::string::npos) return std::nullopt;
  const auto part = [&](size_t from, size_t digits = 2) { return name.substr(at + from, digits); };
  return parse_clock_time(fmt::format("{}-{}-{}T{}:{}:{}", part(0, 4), part(4), part(6), part(9), part(11), part(13)));
}

// Early AudioMoths name a file by its Unix time, as 5E88603C.WAV. Other eight letters are more likely a checksum.
std::optional<ClockTime> clock_in_hexadecimal(const std::string& name) {
  constexpr uint32_t kYear2016 = 1'451'606'400;
  constexpr uint32_t kYear2036 = 2'082'758'400;
  uint32_t seconds = 0;
  if (name.find_first_not_of("0123456789ABCDEF") != 8 || name.substr(8) != ".WAV") return std::nullopt;
  std::from_chars(name.data(), name.data() + 8, seconds, 16);
  if (seconds < kYear2016 || seconds >= kYear2036) return std::nullopt;
  return ClockTime{static_cast<double>(seconds), 0};
}

}  // namespace

int ClockTime::hour() const { return static_cast<int>(std::llround(shown * 1e3) / 3'600'000 % 24); }

std::string ClockTime::text() const {
  const int64_t milliseconds = std::llround(shown * 1e3);
  const std::string time = fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}",
                                       fmt::gmtime(static_cast<std::time_t>(milliseconds / 1000)), milliseconds % 1000);
  if (zone.value_or(0) == 0) return zone ? time + "Z" : time;
  return fmt::format("{}{}{:02}:{:02}", time, *zone < 0 ? '-' : '+', std::abs(*zone) / 60, std::abs(*zone) % 60);
}

std::optional<ClockTime> parse_clock_time(std::string_view text) {
  const size_t zone = text.find_first_of("Z+-", text.find(':'));
  const std::optional<double> shown = parse_timestamp(text.substr(0, zone), DateOrder::kUnknown);
  return shown && *shown >= 0 ? std::optional(ClockTime{*shown, std::nullopt}) : std::nullopt;
}

std::optional<ClockTime> clock_time_of(const Path& path, std::string_view comment) {
  if (is_triggered_recording(path)) return std::nullopt;
  if (const std::optional<ClockTime> stated = clock_in_comment(comment)) return stated;
  const std::string name = path.filename();
  if (const std::optional<ClockTime> named = clock_in_name(name)) {
    const std::optional<ClipName> clip = parse_clip_name(path);
    return named->after(clip ? clip->start : 0);
  }
  return clock_in_hexadecimal(name);
}

bool is_triggered_recording(const Path& path) {
  const std::string name = path.stem();
  const size_t at = place_of_time(name);
  return at != std::string::npos && name.compare(at + 15, 1, "T") == 0;
}

}  // namespace smidge
