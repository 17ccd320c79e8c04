#include "data/table_clock.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/cells.h"
#include "data/names.h"

namespace smidge {
namespace {

// In seconds, or 0.
double unit_called(const std::string& word) {
  static const std::map<std::string, double> units = {{"s", 1},
                                                      {"sec", 1},
                                                      {"secs", 1},
                                                      {"seconds", 1},
                                                      {"ms", 1e-3},
                                                      {"msec", 1e-3},
                                                      {"millis", 1e-3},
                                                      {"milliseconds", 1e-3},
                                                      {"us", 1e-6},
                                                      {"μs", 1e-6},
                                                      {"\xb5s", 1e-6},
                                                      {"micros", 1e-6},
                                                      {"microseconds", 1e-6},
                                                      {"ns", 1e-9},
                                                      {"nanos", 1e-9},
                                                      {"nanoseconds", 1e-9},
                                                      {"min", 60},
                                                      {"minutes", 60},
                                                      {"h", 3600},
                                                      {"hours", 3600},
                                                      {"days", 86400}};
  const auto found = units.find(word);
  return found == units.end() ? 0 : found->second;
}

double unit_of_column(const TableStart& start, size_t column) {
  double unit = 0;
  for (const std::string& word : words_of(start.names[column] + " " + start.units[column])) {
    if (unit_called(word) > 0) unit = unit_called(word);
  }
  return unit;
}

// Of a count since 1970 that falls between 2001 and 2096, or 0.
double unit_of_epoch(double time) {
  for (const double unit : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (time * unit >= 1e9 && time * unit < 4e9) return unit;
  }
  return 0;
}

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool holds_timestamps(const Texts& cells) {
  const std::span first = std::span(cells).first(std::min<size_t>(cells.size(), 5));
  return 2 * std::ranges::count_if(first, looks_like_timestamp) > std::ssize(first);
}

bool holds_numbers(const Texts& cells) {
  const std::span first = std::span(cells).first(std::min<size_t>(cells.size(), 64));
  return std::ranges::any_of(first, [](const std::string& cell) { return parse_cell(cell).has_value(); });
}

struct Trend {
  size_t rises = 0;
  size_t falls = 0;
  size_t steps = 0;
  double least = INFINITY;
  double most = 0;

  explicit Trend(const Texts& cells) {
    std::optional<double> before;
    for (const std::string& cell : cells) {
      std::optional<double> value = parse_number(cell);
      if (!value && !(value = parse_cell(cell, ','))) continue;
      if (before) {
        ++steps;
        rises += *value > *before ? 1 : 0;
        falls += *value < *before ? 1 : 0;
        least = std::min(least, *value - *before);
        most = std::max(most, *value - *before);
      }
      if (falls > cells.size() / 50) {
        rises = 0;
        return;
      }
      before = value;
    }
  }

  [[nodiscard]] bool counts_up() const { return steps == 0 || (falls <= steps / 50 && 2 * rises > steps); }
};

enum class Kind : uint8_t { kSignal, kRowNumber, kNumericClock, kTextClock };

// Names such as "T" and "DE_time" may be signals, so their values have to agree.
Kind kind_of(const TableStart& start, size_t column) {
  const Texts& cells = start.columns[column];
  if (holds_timestamps(cells)) return Kind::kTextClock;
  const Texts words = words_of(start.names[column]);
  if (words.empty()) {
    if (column > 0 || start.width == 1 || start.has_header) return Kind::kSignal;
    const Trend trend(cells);
    const bool is_steady = trend.steps >= 32 && trend.rises == trend.steps && trend.most < 1.1 * trend.least;
    const bool only_rises = trend.steps >= 256 && trend.rises >= trend.steps - trend.steps / 50 && trend.counts_up();
    if (!(is_steady || only_rises) || (trend.least == 1 && trend.most == 1)) return Kind::kSignal;
    return Kind::kNumericClock;
  }
  const auto is_clock_word = [](const std::string& word) {
    return is_among(word,
                    {"time", "timestamp", "timestamps", "datetime", "date", "epoch", "millis", "micros", "elapsed"});
  };
  const bool is_bare = words.size() == 1 || (words.size() == 2 && unit_called(words[1]) > 0);
  const bool is_numeric = holds_numbers(cells);
  if (is_clock_word(words[0])) return is_numeric ? Kind::kNumericClock : Kind::kTextClock;
  if (words[0] == "unnamed" || (is_bare && is_among(words[0], {"index", "no", "no.", "row", "#"})))
    return Kind::kRowNumber;
  const bool may_be_clock = std::ranges::any_of(words, is_clock_word) ||
                            (is_bare && is_among(words[0], {"t", "ts", "ms", "us", "sec", "seconds"}));
  const bool may_count = is_bare && is_among(words[0], {"sample", "n", "seq", "counter"});
  if ((!may_be_clock && !may_count) || !is_numeric || !Trend(cells).counts_up()) return Kind::kSignal;
  return may_be_clock ? Kind::kNumericClock : Kind::kRowNumber;
}

// Such as year, month, day and hour.
std::vector<size_t> calendar_columns(const Texts& names) {
  std::vector<size_t> columns;
  for (const std::string unit : {"year", "month", "day", "hour", "minute", "second", "millisecond"}) {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      return is_among(lower_case(name), {unit, unit + "s"});
    });
    if (found == names.end()) break;
    columns.push_back(found - names.begin());
  }
  return columns.size() >= 3 ? columns : std::vector<size_t>();
}

// The fewest digits within `share` of it: 50 for 49.9993.
double tidy(double value, double share) {
  for (int digits = 1; digits < 12; ++digits) {
    const double rounded = parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
    if (std::abs(rounded - value) <= share * value) return rounded;
  }
  return value;
}

}  // namespace

TableClock::TableClock(const TableStart& start, const ReadSettings& settings, Recording& header)
    : missing_(settings.missing), format_(settings.time_format), is_counter_(start.width) {
  choose_columns(start, settings);
  if (columns_.empty()) return;
  const Texts& cells = start.columns[columns_[0]];
  is_number_ = columns_.size() == 1 && format_.find('%') == std::string::npos && !holds_timestamps(cells) &&
               holds_numbers(cells);
  if (is_number_) {
    DecimalMark mark;
    for (const std::string& cell : cells) mark.see(cell);
    decimal_ = mark.decide(mark, settings.decimal);
  } else if (format_.find('%') == std::string::npos) {
    choose_date_order(start);
  }
  const std::vector<double> times = first_times(start);
  const double share = measure(times, header);
  if (share == 0) return;
  const double unit = is_number_ ? find_unit(start, times[0], header) : 1;
  constexpr double kYear = 365.25 * 86'400;
  if (const double first = times[0] * unit; first > 10 * kYear && first < 130 * kYear) start_ = first;
  if (unit > 0) {
    // Slow loggers have round periods, and fast ones round rates.
    const double period = period_ * unit;
    header.rate = period > 1.5 ? 1 / tidy(period, share) : tidy(1 / period, share);
    if (!(header.rate > 1e-9 && header.rate < 1e12))
      fail("its times give an impossible rate; set time or time_format under [data]");
    period_ = 1 / header.rate / unit;
  }
  const double rate = settings.rate > 0 ? settings.rate : (header.rate > 0 ? header.rate : settings.default_rate);
  if (!settings.gap.empty()) {
    const Duration gap = parse_duration(settings.gap);
    if (gap.in_seconds && rate == 0) fail("gap needs the sample rate, but {}", header.rate_doubt);
    longest_step_ = longest_step_back_ = 1.001 * gap.amount *
                                         (!gap.in_seconds ? period_
                                          : unit > 0      ? 1 / unit
                                                          : rate * period_);
  }
}

void TableClock::choose_columns(const TableStart& start, const ReadSettings& settings) {
  const bool is_off = settings.time == Texts{"none"};
  const bool is_given = !settings.time.empty() && !is_off;
  columns_ = is_given ? pick_by_name(start.names, settings.time, "time") : calendar_columns(start.names);
  std::vector<size_t> texts;
  std::vector<size_t> numbers;
  for (size_t column = 0; column < start.width; ++column) {
    const Kind kind = kind_of(start, column);
    if (kind == Kind::kNumericClock && start.names[column].empty() && !settings.time.empty()) continue;
    is_counter_[column] = kind != Kind::kSignal;
    const bool is_empty = std::ranges::all_of(start.columns[column], is_missing_word);
    if (kind == Kind::kTextClock && !is_empty) texts.push_back(column);
    if (kind == Kind::kNumericClock) numbers.push_back(column);
  }
  for (const size_t column : columns_) is_counter_[column] = true;
  // Beside a real clock, a rising "T" is a temperature.
  if (texts.size() + numbers.size() + columns_.size() > 1) {
    for (const size_t column : numbers) is_counter_[column] = start.names[column] != "T";
    std::erase_if(numbers, [&](size_t column) { return !is_counter_[column]; });
  }
  if (is_off) columns_.clear();
  if (is_off || !columns_.empty()) return;

  const auto first_cell = [&](size_t column) { return start.columns[column][0]; };
  const auto is_date = [&](size_t column) {
    return bare_name(start.names[column]) == "date" ? first_cell(column).size() <= 11
                                                    : first_cell(column).find(':') == std::string::npos;
  };
  const auto is_time_of_day = [&](size_t column) { return first_cell(column).find_first_of(":.") <= 2; };
  for (const size_t date : texts) {
    for (const size_t time : texts) {
      if (columns_.empty() && date != time && is_date(date) && is_time_of_day(time)) columns_ = {date, time};
    }
  }
  if (!columns_.empty()) return;
  // The best clock ticks on every row, and after that has a unit that is beyond doubt.
  const auto merit = [&](size_t column) {
    const Texts& cells = start.columns[column];
    const size_t ticks =
        std::inner_product(cells.begin() + 1, cells.end(), cells.begin(), size_t{0}, std::plus(), std::not_equal_to());
    const bool is_absolute = holds_timestamps(cells) || unit_of_epoch(parse_cell(cells[0]).value_or(0)) > 0;
    return std::tuple(4 * (ticks + 1) > 3 * cells.size(), ticks > 0, is_absolute, unit_of_column(start, column) > 0);
  };
  texts.insert(texts.end(), numbers.begin(), numbers.end());
  if (!texts.empty()) columns_ = {std::ranges::max(texts, {}, merit)};
}

void TableClock::choose_date_order(const TableStart& start) {
  std::array<size_t, 2> readable{};
  std::string doubtful;
  for (size_t row = 0; row < start.lines.size(); ++row) {
    std::string text;
    for (const size_t column : columns_) text += start.columns[column][row] + " ";
    if (parse_timestamp(text, DateOrder::kUnknown)) continue;
    const std::optional<double> day_first = parse_timestamp(text, DateOrder::kDayFirst);
    const std::optional<double> month_first = parse_timestamp(text, DateOrder::kMonthFirst);
    readable[0] += day_first ? 1 : 0;
    readable[1] += month_first ? 1 : 0;
    if (doubtful.empty() && day_first && month_first)
      doubtful = fmt::format("line {}: '{}'", start.lines[row], trim(text));
  }
  order_ = readable[0] >= readable[1] ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  if (format_ == "day first" || format_ == "month first") {
    order_ = format_ == "day first" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  } else if (readable[0] == readable[1] && !doubtful.empty()) {
    fail(
        "{} is ambiguous: it may have the day or the month first; set time_format = \"day first\" or \"month first\" "
        "under [data]",
        doubtful);
  }
}

std::optional<double> TableClock::read(Fields fields) const {
  std::string_view text = fields[columns_[0]];
  if (columns_.size() > 1) {
    joined_.clear();
    for (const size_t column : columns_) {
      if (fields[column].empty()) return std::nullopt;
      joined_.append(joined_.empty() ? "" : " ").append(fields[column]);
    }
    text = joined_;
  }
  std::optional<double> time;
  if (is_number_) {
    if (decimal_ == '.') time = parse_number(text);
    if (!time) time = parse_cell(text, decimal_);
  } else {
    time = order_ == DateOrder::kUnknown ? parse_timestamp(text, format_) : parse_timestamp(text, order_);
  }
  if (time && std::abs(*time) < 1e30) return time;
  if (missing_.has(text)) return std::nullopt;
  fail("'{}' is not a time{}; mend or remove the line, or set time_format, or time = \"none\", under [data]",
       text.substr(0, 40), is_number_ || order_ != DateOrder::kUnknown ? "" : fmt::format(" of the form {}", format_));
}

// The reader names any bad row when it comes to it.
std::vector<double> TableClock::first_times(const TableStart& start) const {
  std::vector<double> times;
  std::vector<std::string_view> fields(start.width);
  for (size_t row = 0; row < start.lines.size(); ++row) {
    for (const size_t column : columns_) fields[column] = start.columns[column][row];
    try {
      if (const std::optional<double> time = read(fields)) times.push_back(*time);
    } catch (const Error&) {
      break;
    }
  }
  return times;
}

// Returns the share by which the period may be off, or 0 if the clock never ticks.
double TableClock::measure(const std::vector<double>& times, Recording& header) {
  std::vector<double> ticks;
  size_t falls = 0;
  for (size_t i = 1; i < times.size(); ++i) {
    if (times[i] > times[i - 1]) ticks.push_back(times[i] - times[i - 1]);
    falls += times[i] < times[i - 1] ? 1 : 0;
  }
  if (falls > ticks.size() && falls > 1)
    fail("its times run backwards; sort the rows, oldest first, or set time = \"none\" under [data]");
  if (ticks.empty()) {
    if (times.size() > 1) header.rate_doubt = "its times do not change; give --rate, or rate under [data]";
    return 0;
  }
  std::ranges::sort(ticks);
  const double tick = ticks[(ticks.size() - 1) / 2];
  // Where steps of two ticks are common, the clock is coarse or jitters, and they are no sign of lost samples.
  const auto doubles = std::ranges::upper_bound(ticks, 2.5 * tick) - std::ranges::upper_bound(ticks, 1.5 * tick);
  const bool is_lossy = doubles >= 8 && 40 * doubles >= std::ssize(ticks);
  const bool jitters = ticks.size() >= 20 && ticks[ticks.size() * 3 / 4] - ticks[ticks.size() / 4] > 0.2 * tick &&
                       doubles > 0 && ticks[ticks.size() / 10] < 0.85 * tick;
  const bool is_uneven = is_lossy || jitters;
  longest_step_ = (is_uneven ? 2.5 : 1.5) * tick;
  longest_step_back_ = is_uneven ? tick : 0;
  if (is_uneven)
    header.notes.emplace_back(
        "its clock is uneven, so only steps over 2.5 times the usual one are gaps; set gap for another limit");

  // A coarse clock gives several rows one time, so only whole ticks count, from the first that is seen to start.
  const bool is_coarse = 2 * (ticks.size() + falls) < times.size() + 1 && times.size() > 3;
  double elapsed = 0;
  double rows = 0;
  double shortest = tick;
  double longest = tick;
  for (size_t i = 1, last = is_coarse && ticks.size() > 1 ? SIZE_MAX : 0; i < times.size(); ++i) {
    const double step = times[i] - times[i - 1];
    if (step == 0) continue;
    if (!is_gap(step) && last != SIZE_MAX) {
      elapsed += step;
      rows += static_cast<double>(i - last);
      shortest = std::min(shortest, step);
      longest = std::max(longest, step);
    }
    last = i;
  }
  if (!(elapsed > 0)) return 0;
  period_ = elapsed / rows;
  const double doubt = std::max(longest - shortest, is_coarse ? period_ : 0) / elapsed;
  header.rate_tolerance = is_lossy ? 0.1 : std::clamp(doubt, 0.02, 0.1);
  return std::clamp(doubt, 1e-6, 0.05);
}

// In seconds, or 0 with the reason in the header.
double TableClock::find_unit(const TableStart& start, double first_time, Recording& header) const {
  if (!format_.empty() && !format_.ends_with(" first")) {
    if (unit_called(format_) == 0)
      fail("time_format is '{}', and for numbers it is s, ms, us, ns, min, h or days", format_);
    return unit_called(format_);
  }
  const size_t column = columns_[0];
  if (const double unit = unit_of_column(start, column); unit > 0) return unit;
  // A counter of microseconds passes 1e9 within the hour, but then no sensor has steps of so many seconds.
  const double epoch = unit_of_epoch(first_time);
  if (epoch > 0 && (epoch * period_ <= 600 || std::fmod(std::round(epoch * period_), 900) == 0)) return epoch;
  const std::string name = bare_name(start.names[column]);
  // A spreadsheet counts days from 1900. As seconds, steps of a few of those would mean many kilohertz.
  const auto is_usual_step = [&](double minutes) { return std::abs(period_ * 1440 / minutes - 1) < 0.002; };
  const bool is_recent_day = first_time > 30'000 && first_time < 60'000;
  if (is_recent_day && (period_ < 1.2e-4 || name.starts_with("date"))) return 86'400;
  const bool may_be_days =
      is_recent_day && std::ranges::any_of(std::array{0.25, 0.5, 1., 2., 5., 10., 15., 30., 60., 1440.}, is_usual_step);
  const bool is_edge_impulse = name == "timestamp" && column == 0 && first_time == 0;
  if (is_edge_impulse && period_ > 1.01) {
    header.notes.emplace_back(
        "its timestamps were read as milliseconds, as in Edge Impulse's CSV; for seconds set time_format = \"s\"");
    return 1e-3;
  }
  // As milliseconds, such steps would be those of sound, which only Edge Impulse keeps in tables.
  const bool may_be_sound = is_edge_impulse && start.width == 2 && period_ > 0.02;
  if (period_ < 0.99 && !may_be_days && !may_be_sound) return 1;
  header.rate_doubt = fmt::format(
      "its time steps of {:.3g} are ambiguous: they may be seconds or {}; set time_format = \"s\" or \"{}\" under "
      "[data], or give --rate",
      period_, may_be_days ? "a spreadsheet's days" : "milliseconds", may_be_days ? "days" : "ms");
  return 0;
}

}  // namespace smidge
