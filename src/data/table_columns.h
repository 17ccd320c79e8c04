// Which columns of a table are signals, and which hold its labels.
#pragma once

#include "data/table_clock.h"

namespace smidge {

struct SignalColumn {
  size_t position = 0;
  std::string name;  // its number, if it has none
  char decimal = '.';
  bool is_compass = false;  // it then gives two channels, east and north
  size_t missing = 0;       // for the reader to count
};

struct TableColumns {
  std::vector<SignalColumn> signals;
  std::optional<size_t> label;
  std::optional<size_t> group;
};

// Gives the header its channels, and a note on each column that is left out.
TableColumns choose_table_columns(const TableStart& start, const TableClock& clock, const ReadSettings& settings,
                                  Recording& header);

// In radians, clockwise from north.
std::optional<double> compass_bearing(std::string_view cell);

}  // namespace smidge
