// A table as a recording: its rows in turn, and what becomes of those that lack values.
#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/cells.h"
#include "data/eight_bytes.h"
#include "data/names.h"
#include "data/source.h"
#include "data/table_columns.h"
#include "data/timed_rows.h"

namespace smidge {
namespace {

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

class TableFile : public SampleSource {
 public:
  TableFile(const Path& path, const ReadSettings& settings)
      : table_(path, settings.decimal == ","),
        start_(read_table_start(table_, settings)),
        missing_(settings.missing),
        clock_(start_, settings, header),
        columns_(choose_table_columns(start_, clock_, settings, header)),
        all_named_(settings.channels.empty()) {
    for (const SignalColumn& column : columns_.signals) needed_ = std::max(needed_, column.position + 1);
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
    for (SignalColumn& column : columns_.signals) {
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
    if (columns_.label || columns_.group) follow_labels(into);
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
  bool read_unusual(std::string_view cell, SignalColumn& column, float*& value) {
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
    if (cell(columns_.label) == mark_.label && cell(columns_.group) == mark_.group) return;
    if (label_key(cell(columns_.label)) == label_key(mark_.label) &&
        label_key(cell(columns_.group)) == label_key(mark_.group))
      return;
    end_mark(into);
    mark_ = {row_, 0, std::string(cell(columns_.label)), std::string(cell(columns_.group))};
  }

  void end_mark(Recording& into) {
    mark_.end_row = row_;
    if (row_ > mark_.first_row && !(mark_.label.empty() && mark_.group.empty())) into.marks.push_back(mark_);
  }

  void finish(Recording& into) {
    end_mark(into);
    Texts some;
    Texts most;
    for (const SignalColumn& column : columns_.signals) {
      if (column.missing > 0) (2 * column.missing > row_ ? most : some).push_back(column.name);
    }
    if (!some.empty()) into.notes.push_back(fmt::format("values are missing in {}", fmt::join(some, ", ")));
    if (!most.empty())
      into.notes.push_back(
          fmt::format("most rows lack {}; leave that out with channels under [data]", fmt::join(most, ", ")));
  }

  // A flag after the last column is harmless, but a number there means that the columns have shifted.
  [[nodiscard]] bool has_stray_number() const {
    return (all_named_ || !start_.has_header) &&
           std::ranges::any_of(table_.fields().subspan(start_.width), looks_numeric);
  }

  // As when a logger restarts, or files were put end to end.
  [[nodiscard]] bool is_header_again() const {
    const size_t position = columns_.signals[0].position;
    return start_.has_header && position < table_.filled() && table_.fields()[position] == start_.names[position];
  }

  // Whether a last line with no end stops before the others do, or within a number or a label. A whole number that is
  // cut to a shorter one cannot be told.
  [[nodiscard]] bool is_cut_off() const {
    const Fields fields = table_.fields();
    if (!table_.lacks_line_end() || row_ == 0 || fields.size() > written_) return false;
    if (fields.size() < written_) return fields.size() < start_.width || fixed_decimals_ > 0 || row_ > 8;
    const std::string_view cell = fields.back();
    if (columns_.label == written_ - 1)
      return cell != last_cell_ && last_cell_.starts_with(cell) && !parse_number(cell);
    if (needed_ < written_) return false;
    return cell.empty() || cell == "-" ||
           (looks_numeric(cell) &&
            (cell.find_last_of("+-.eE") == cell.size() - 1 || decimals_in(cell) < fixed_decimals_));
  }

  Table table_;
  TableStart start_;
  MissingValues missing_;
  TableClock clock_;
  TableColumns columns_;
  bool all_named_;
  size_t needed_ = 0;  // fields in a row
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
