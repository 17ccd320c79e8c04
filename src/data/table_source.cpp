// A table as a recording: which columns are signals, and what becomes of rows that lack values.
#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/cells.h"
#include "data/eight_bytes.h"
#include "data/names.h"
#include "data/source.h"
#include "data/table_clock.h"
#include "data/timed_rows.h"

namespace smidge {
namespace {

// In radians, clockwise from north.
std::optional<double> compass_bearing(std::string_view cell) {
  constexpr std::array<std::string_view, 16> kPoints = {"n", "nne", "ne", "ene", "e", "ese", "se", "sse",
                                                        "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"};
  const auto* found = std::ranges::find(kPoints, lower_case(cell));
  if (found == kPoints.end()) return std::nullopt;
  return static_cast<double>(found - kPoints.begin()) * std::numbers::pi / 8;
}

enum class Holding : uint8_t { kNothing, kNumbers, kCompass, kText };

Holding content_of(const Texts& cells, const MissingValues& missing) {
  int numbers = 0;
  int bearings = 0;
  int others = 0;
  for (const std::string& cell : cells) {
    if (numbers + bearings + others == 64) break;
    if (looks_numeric(cell)) {
      ++numbers;
    } else if (!missing.has(cell)) {
      ++(compass_bearing(cell) ? bearings : others);
    }
  }
  if (numbers + bearings + others == 0) return Holding::kNothing;
  if (numbers >= bearings + others) return Holding::kNumbers;
  return bearings > others ? Holding::kCompass : Holding::kText;
}

size_t decimals_in(std::string_view cell) {
  const auto mark =
      std::find_if(cell.rbegin(), cell.rend(), [](char letter) { return letter == '.' || letter == ','; });
  return mark == cell.rend() ? 0 : mark - cell.rbegin();
}

// How many decimals all of a column's cells have, or 0.
size_t fixed_decimals(const Texts& cells) {
  const auto differs = [&](const std::string& cell) {
    return cell.empty() || decimals_in(cell) != decimals_in(cells[0]);
  };
  return cells.size() < 8 || std::ranges::any_of(cells, differs) ? 0 : decimals_in(cells[0]);
}

bool is_summary(std::string_view first_cell) {
  constexpr std::array kWords = {"total", "totals", "sum", "average"};
  return !first_cell.empty() && first_cell[0] >= 'A' && std::ranges::count(kWords, lower_case(first_cell)) > 0;
}

// A number with no frills, within the range of a sample.
bool parse_plain(std::string_view cell, char decimal, double& number) {
  if (parse_short_decimal(cell, decimal, number)) return true;
  const auto [end, error] = fast_float::from_chars_advanced(cell.data(), cell.data() + cell.size(), number,
                                                            fast_float::parse_options(fast_float::general, decimal));
  return error == std::errc() && end == cell.data() + cell.size() &&
         std::abs(number) <= std::numeric_limits<float>::max();
}

struct Column {
  size_t position = 0;
  char decimal = '.';
  bool is_compass = false;  // it then gives two channels, east and north
  size_t missing = 0;
};

class TableFile : public SampleSource {
 public:
  TableFile(const Path& path, const ReadSettings& settings)
      : table_(path, settings.decimal == ","),
        start_(read_table_start(table_, settings)),
        missing_(settings.missing),
        clock_(start_, settings, header) {
    label_ =
        find_column(settings.label_column.empty() ? Texts{"label", "class", "target"} : Texts{settings.label_column});
    if (!label_ && settings.label_column.empty()) label_ = find_anomaly_flag();
    group_ = find_column({settings.group_column});
    choose_columns(settings);
    for (const size_t column : clock_.columns()) needed_ = std::max(needed_, column + 1);
    const double rate = settings.rate > 0 ? settings.rate : header.rate > 0 ? header.rate : settings.default_rate;
    if (!settings.fill.empty()) most_filled_ = parse_duration(settings.fill).samples(rate);
    // Rows are about as long as the first ones, and a little too much room is better than moving all the samples.
    expected_length = static_cast<size_t>(1.02 * static_cast<double>(start_.lines.size() * table_.bytes_in_all()) /
                                          static_cast<double>(table_.bytes_passed())) +
                      1;
    last_.resize(header.channels);
    values_.resize(header.channels);
    start_.columns = {};
    table_.rewind();
  }

  bool read(Recording& into) override {
    for (const size_t full = into.samples.size() + kBlockValues; into.samples.size() < full;) {
      if (!table_.next()) {
        finish(into);
        return false;
      }
      if (table_.line() < start_.first_line) continue;
      try {
        add_row(into);
      } catch (const Error& error) {
        if (is_header_again()) {
          after_gap_ = true;
        } else if (is_cut_off()) {
          into.notes.emplace_back("its last line is cut off, and was left out");
        } else {
          fail("line {}{}", table_.line(), error.what());
        }
      }
    }
    return true;
  }

  [[nodiscard]] const TableClock& clock() const { return clock_; }

  std::vector<double>* times = nullptr;  // if set, it takes each row's time, and rows are kept as they are

 private:
  [[nodiscard]] std::optional<size_t> find_column(const Texts& names) const {
    for (const std::string& name : names) {
      for (size_t column = 0; !name.empty() && column < start_.width; ++column) {
        if (same_channel(start_.names[column], name) || name == std::to_string(column + 1)) return column;
      }
    }
    return std::nullopt;
  }

  // With other values, as of a temperature's anomaly, it is a signal.
  [[nodiscard]] std::optional<size_t> find_anomaly_flag() const {
    const std::optional<size_t> column = find_column({"anomaly"});
    const auto is_flag = [](const std::string& cell) { return label_key(cell) == "0" || label_key(cell) == "1"; };
    return column && std::ranges::all_of(start_.columns[*column], is_flag) ? column : std::nullopt;
  }

  // A clock, a row number, an identity or the answer itself would let a model score well without learning anything.
  std::vector<size_t> signal_columns() {
    std::vector<size_t> positions;
    for (size_t column = 0; column < start_.width; ++column) {
      const std::string& name = start_.names[column];
      const Texts words = words_of(name);
      const Holding content = content_of(start_.columns[column], missing_);
      const bool is_answer =
          column == label_ || column == group_ || name == "label" || name == "class" || name == "target";
      if (clock_.is_counter(column) || is_answer || content == Holding::kNothing) continue;
      const std::string shown = name_of_column(column);
      if (start_.has_header && name.empty()) {
        if (content != Holding::kNumbers || column == 0) continue;
        fail(
            "line {} has a number in column {}, which the header does not name; name every column, or choose with "
            "channels "
            "under [data]. If its commas are decimal ones, set decimal = \",\"",
            start_.first_line, column + 1);
      }
      if (content == Holding::kCompass) {
        header.notes.push_back(
            fmt::format("the column {} holds compass points, and is read only if channels names it", shown));
      } else if (content == Holding::kText || (words.size() > 1 && words.back() == "id") || name == "id" ||
                 name == "ID") {
        header.notes.push_back(fmt::format("the column {} holds {}, and was left out", shown,
                                           content == Holding::kText ? "text" : "an identity"));
      } else {
        positions.push_back(column);
      }
    }
    if (positions.empty())
      fail("none of its columns ({}) is a signal; choose with channels under [data]", fmt::join(start_.names, ", "));
    return positions;
  }

  void choose_columns(const ReadSettings& settings) {
    const std::vector<size_t> positions =
        settings.channels.empty() ? signal_columns() : pick_by_name(start_.names, settings.channels, "channels");
    std::vector<DecimalMark> marks(positions.size());
    DecimalMark all;
    for (size_t i = 0; i < positions.size(); ++i) {
      for (const std::string& cell : start_.columns[positions[i]]) marks[i].see(cell);
      all.merge(marks[i]);
    }
    for (size_t i = 0; i < positions.size(); ++i) {
      const size_t position = positions[i];
      const bool is_compass = content_of(start_.columns[position], missing_) == Holding::kCompass;
      const char decimal =
          within(fmt::format("column {}", position + 1), [&] { return marks[i].decide(all, settings.decimal); });
      columns_.push_back({position, decimal, is_compass});
      const std::string name = name_of_column(position);
      header.channel_names.push_back(is_compass ? name + ".east" : name);
      if (is_compass) header.channel_names.push_back(name + ".north");
      needed_ = std::max(needed_, position + 1);
    }
    header.channels = static_cast<int>(header.channel_names.size());
    if (!start_.has_header) header.channel_names.clear();
    all_named_ = settings.channels.empty();
  }

  // Errors go on from the words "line N".
  void add_row(Recording& into) {
    const Fields fields = table_.fields();
    if (fields.size() < needed_ || (table_.filled() > start_.width && has_stray_number())) {
      fail(" has {} values where {} has {}; mend or remove the line",
           std::max(table_.filled(), std::min(fields.size(), needed_)),
           start_.has_header ? "the header" : "the first row", start_.width);
    }
    if (is_cut_off()) fail(" is cut off");
    if (is_summary(fields[0])) fail(" sums up the others, and is no sample; remove the line");
    bool is_whole = true;
    float* value = values_.data();
    for (Column& column : columns_) {
      const std::string_view cell = fields[column.position];
      double number = 0;
      if (parse_plain(cell, column.decimal, number) && !missing_.has_number(number) && !column.is_compass) {
        *value++ = static_cast<float>(number);
      } else {
        is_whole &= read_unusual(cell, column, value);
      }
    }
    std::optional<double> time;
    if (!clock_.columns().empty()) is_whole &= (time = within("", [&] { return clock_.read(fields); })).has_value();
    if (label_ || group_) follow_labels(into);
    if (times == nullptr) {
      place(time, is_whole, into);
    } else if (time || clock_.columns().empty()) {
      times->push_back(time ? clock_.periods_in(*time) : static_cast<double>(row_));
      into.samples.insert(into.samples.end(), values_.begin(), values_.end());
    }
    ++row_;
    written_ = fields.size();
    if (table_.bytes_passed() + 4096 > file_bytes_) last_cell_ = fields.back();
  }

  // Writes the cell's values, NaN if it is missing, and returns whether it was there.
  bool read_unusual(std::string_view cell, Column& column, float*& value) {
    const std::optional<double> number = column.is_compass ? compass_bearing(cell) : parse_cell(cell, column.decimal);
    const bool is_missing = missing_.has(cell) || (number && (std::isnan(*number) || missing_.has_number(*number)));
    if (!is_missing && !(number && std::abs(*number) <= std::numeric_limits<float>::max())) {
      fail(", column {}: '{}' is not {}; mend or remove the line, or list the value in missing under [data]",
           column.position + 1, cell.substr(0, 40), column.is_compass ? "a compass point" : "a number");
    }
    column.missing += is_missing ? 1 : 0;
    const double known = is_missing ? NAN : *number;
    *value++ = static_cast<float>(column.is_compass ? std::sin(known) : known);
    if (column.is_compass) *value++ = static_cast<float>(std::cos(known));
    return !is_missing;
  }

  // Appends the row's values, after a gap or a filling if the clock or the rows before ask for one.
  void place(std::optional<double> time, bool is_whole, Recording& into) {
    if (time && last_time_ && clock_.is_gap(*time - *last_time_)) {
      const double lost = std::round(clock_.periods_in(*time - *last_time_)) - 1;
      if (lost > 0 && !after_gap_ && lost + static_cast<double>(filled_) <= static_cast<double>(most_filled_)) {
        for (size_t i = 0; i < static_cast<size_t>(lost); ++i)
          into.samples.insert(into.samples.end(), last_.begin(), last_.end());
        filled_ += static_cast<size_t>(lost);
        row_ += static_cast<size_t>(lost);  // so that labels by row keep their places
      } else {
        after_gap_ = true;
      }
    }
    if (time && last_time_) elapsed_ += *time >= *last_time_ ? clock_.periods_in(*time - *last_time_) : 1;
    if (time) last_time_ = time;
    if (clock_.columns().empty()) elapsed_ = static_cast<double>(row_);
    if (is_whole) {
      filled_ = 0;
    } else if (has_samples_ && !after_gap_ && ++filled_ <= most_filled_) {
      for (size_t i = 0; i < values_.size(); ++i) values_[i] = std::isnan(values_[i]) ? last_[i] : values_[i];
    } else {
      after_gap_ = true;
      return;
    }
    if (std::exchange(after_gap_, false)) into.gaps.push_back({into.length(), elapsed_, static_cast<double>(row_)});
    into.samples.insert(into.samples.end(), values_.begin(), values_.end());
    last_.swap(values_);
    has_samples_ = true;
  }

  void follow_labels(Recording& into) {
    const auto cell = [&](std::optional<size_t> column) {
      const std::string_view text = column && *column < table_.fields().size() ? table_.fields()[*column] : "";
      return text == "NA" || text == "NaN" || text == "nan" || text == "#N/A" ? "" : text;
    };
    if (cell(label_) == mark_.label && cell(group_) == mark_.group) return;
    if (label_key(cell(label_)) == label_key(mark_.label) && label_key(cell(group_)) == label_key(mark_.group)) return;
    end_mark(into);
    mark_ = {row_, 0, std::string(cell(label_)), std::string(cell(group_))};
  }

  void end_mark(Recording& into) {
    mark_.end_row = row_;
    if (row_ > mark_.first_row && !(mark_.label.empty() && mark_.group.empty())) into.marks.push_back(mark_);
  }

  void finish(Recording& into) {
    end_mark(into);
    Texts some;
    Texts most;
    for (const Column& column : columns_) {
      if (column.missing > 0) (2 * column.missing > row_ ? most : some).push_back(name_of_column(column.position));
    }
    if (!some.empty()) into.notes.push_back(fmt::format("values are missing in {}", fmt::join(some, ", ")));
    if (!most.empty())
      into.notes.push_back(
          fmt::format("most rows lack {}; leave that out with channels under [data]", fmt::join(most, ", ")));
  }

  [[nodiscard]] std::string name_of_column(size_t position) const {
    return start_.names[position].empty() ? std::to_string(position + 1) : composed(start_.names[position]);
  }

  // A flag after the last column is harmless, but a number there means that the columns have shifted.
  [[nodiscard]] bool has_stray_number() const {
    return (all_named_ || !start_.has_header) &&
           std::ranges::any_of(table_.fields().subspan(start_.width), looks_numeric);
  }

  // As when a logger restarts, or files were put end to end.
  [[nodiscard]] bool is_header_again() const {
    const size_t position = columns_[0].position;
    return start_.has_header && position < table_.filled() && table_.fields()[position] == start_.names[position];
  }

  // Whether a last line with no end stops before the others do, or within a number or a label. A whole number that is
  // cut to a shorter one cannot be told.
  [[nodiscard]] bool is_cut_off() const {
    const Fields fields = table_.fields();
    if (!table_.lacks_line_end() || row_ == 0 || fields.size() > written_) return false;
    if (fields.size() < written_) return fields.size() < start_.width || fixed_decimals_ > 0 || row_ > 8;
    const std::string_view cell = fields.back();
    if (label_ == written_ - 1) return cell != last_cell_ && last_cell_.starts_with(cell) && !parse_number(cell);
    if (needed_ < written_) return false;
    return cell.empty() || cell == "-" ||
           (looks_numeric(cell) &&
            (cell.find_last_of("+-.eE") == cell.size() - 1 || decimals_in(cell) < fixed_decimals_));
  }

  Table table_;
  TableStart start_;
  MissingValues missing_;
  TableClock clock_;
  std::vector<Column> columns_;
  std::optional<size_t> label_;
  std::optional<size_t> group_;
  size_t needed_ = 0;  // fields in a row
  bool all_named_ = false;
  size_t most_filled_ = 0;
  size_t file_bytes_ = table_.bytes_in_all();
  size_t fixed_decimals_ = fixed_decimals(start_.columns.back());

  size_t row_ = 0;
  size_t written_ = 0;     // the fields of the row before
  std::string last_cell_;  // and its last one, near the end of the file
  std::vector<float> values_;
  std::vector<float> last_;
  std::optional<double> last_time_;
  double elapsed_ = 0;  // in sample periods
  size_t filled_ = 0;
  bool after_gap_ = false;
  bool has_samples_ = false;
  Mark mark_;
};

}  // namespace

std::optional<double> start_of_table(const Path& path, const ReadSettings& settings) {
  return TableFile(path, settings).clock().start();
}

std::unique_ptr<SampleSource> open_table(const Path& path, const ReadSettings& settings) {
  return std::make_unique<TableFile>(path, settings);
}

TimedRows read_timed_rows(const Path& path, const ReadSettings& settings, SampleBudget& budget) {
  TableFile file(path, settings);
  TimedRows table;
  file.times = &table.times;
  table.rows = budget.read(file);
  return table;
}

}  // namespace smidge
