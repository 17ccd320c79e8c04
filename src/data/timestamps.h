// Dates and times of day, as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace smidge {

// Which comes first in a date such as 01/02/2024. Dates with the year first, a month's name or dots need neither.
enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// Seconds since 1970, or since midnight if there is no date. A time with no zone is taken as UTC.
std::optional<double> parse_timestamp(std::string_view text, DateOrder order);

// The same for a format of strftime's, such as "%d/%m/%Y %H.%M.%S". %S takes fractions too.
std::optional<double> parse_timestamp(std::string_view text, const std::string& format);

// Whether it is a date or a time of day in either order, and no mere number.
bool looks_like_timestamp(std::string_view cell);

}  // namespace smidge
