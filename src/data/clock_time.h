// The time of day at which a sound was recorded, from its header or its name (docs/season.md).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace smidge {

struct ClockTime {
  double shown = 0;         // what the recorder's clock showed, in seconds since 1970
  std::optional<int> zone;  // minutes ahead of UTC

  [[nodiscard]] ClockTime after(double seconds) const { return {shown + seconds, zone}; }
  [[nodiscard]] int hour() const;
  // As 2020-04-04T10:25:01.500+02:00, with Z for UTC, and nothing for an unknown zone.
  [[nodiscard]] std::string text() const;
};

// Reads what `text` gives, less the zone.
std::optional<ClockTime> parse_clock_time(std::string_view text);

// That of a recording's first sample. `comment` is the one in its header.
std::optional<ClockTime> clock_time_of(const Path& path, std::string_view comment);

// An AudioMoth's triggered recordings leave out their silences, so a place in one tells no time.
bool is_triggered_recording(const Path& path);

}  // namespace smidge
