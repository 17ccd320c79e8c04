// The columns of a table that tell the time, and the rate and gaps that follow from them.
#pragma once

#include <cmath>

#include "data/recording.h"
#include "data/table_start.h"
#include "data/timestamps.h"

namespace smidge {

class TableClock {
 public:
  // Gives the header its rate, or the reason why it has none.
  TableClock(const TableStart& start, const ReadSettings& settings, Recording& header);

  // Every column that counts time or rows, in use or not. A model must not learn from those.
  [[nodiscard]] bool is_counter(size_t column) const { return is_counter_[column]; }
  [[nodiscard]] const std::vector<size_t>& columns() const { return columns_; }

  // In the clock's own unit. Nothing if a cell is missing; fails if it is no time.
  [[nodiscard]] std::optional<double> read(Fields fields) const;

  // Of the first row, in seconds since 1970, if the clock tells the date.
  [[nodiscard]] std::optional<double> start() const { return start_; }

  [[nodiscard]] bool is_gap(double step) const { return step > longest_step_ || step < -longest_step_back_; }
  [[nodiscard]] double periods_in(double step) const { return step / period_; }

 private:
  void choose_columns(const TableStart& start, const ReadSettings& settings);
  void choose_date_order(const TableStart& start);
  [[nodiscard]] std::vector<double> first_times(const TableStart& start) const;
  double measure(const std::vector<double>& times, Recording& header);
  [[nodiscard]] double find_unit(const TableStart& start, double first_time, Recording& header) const;

  MissingValues missing_;
  std::string format_;
  std::vector<bool> is_counter_;
  std::vector<size_t> columns_;
  bool is_number_ = false;
  char decimal_ = '.';
  DateOrder order_ = DateOrder::kUnknown;
  std::optional<double> start_;
  double period_ = 1;
  double longest_step_ = INFINITY;
  double longest_step_back_ = INFINITY;
  mutable std::string joined_;  // kept between rows, for its memory
};

// Whether a file is read as a table, and the start of its clock.
bool has_table_ending(const Path& path);
std::optional<double> start_of_table(const Path& path, const ReadSettings& settings);

}  // namespace smidge
