#include "data/table_columns.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/names.h"

namespace smidge {
namespace {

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

std::string name_of_column(const TableStart& start, size_t position) {
  return start.names[position].empty() ? std::to_string(position + 1) : composed(start.names[position]);
}

std::optional<size_t> find_column(const TableStart& start, const Texts& names) {
  for (const std::string& name : names) {
    for (size_t column = 0; !name.empty() && column < start.width; ++column) {
      if (same_channel(start.names[column], name) || name == std::to_string(column + 1)) return column;
    }
  }
  return std::nullopt;
}

// With other values, as of a temperature's anomaly, it is a signal.
std::optional<size_t> find_anomaly_flag(const TableStart& start) {
  const std::optional<size_t> column = find_column(start, {"anomaly"});
  const auto is_flag = [](const std::string& cell) { return label_key(cell) == "0" || label_key(cell) == "1"; };
  return column && std::ranges::all_of(start.columns[*column], is_flag) ? column : std::nullopt;
}

// A clock, a row number, an identity or the answer itself would let a model score well without learning anything.
std::vector<size_t> signal_positions(const TableStart& start, const TableClock& clock, const MissingValues& missing,
                                     const TableColumns& taken, Texts& notes) {
  std::vector<size_t> positions;
  for (size_t column = 0; column < start.width; ++column) {
    const std::string& name = start.names[column];
    const Texts words = words_of(name);
    const Holding content = content_of(start.columns[column], missing);
    const bool is_answer =
        column == taken.label || column == taken.group || name == "label" || name == "class" || name == "target";
    if (clock.is_counter(column) || is_answer || content == Holding::kNothing) continue;
    const std::string shown = name_of_column(start, column);
    if (start.has_header && name.empty()) {
      if (content != Holding::kNumbers || column == 0) continue;
      fail(
          "line {} has a number in column {}, which the header does not name; name every column, or choose with "
          "channels under [data]. If its commas are decimal ones, set decimal = \",\"",
          start.first_line, column + 1);
    }
    if (content == Holding::kCompass) {
      notes.push_back(fmt::format("the column {} holds compass points, and is read only if channels names it", shown));
    } else if (content == Holding::kText || (words.size() > 1 && words.back() == "id") || name == "id" ||
               name == "ID") {
      notes.push_back(fmt::format("the column {} holds {}, and was left out", shown,
                                  content == Holding::kText ? "text" : "an identity"));
    } else {
      positions.push_back(column);
    }
  }
  if (positions.empty())
    fail("none of its columns ({}) is a signal; choose with channels under [data]", fmt::join(start.names, ", "));
  return positions;
}

}  // namespace

std::optional<double> compass_bearing(std::string_view cell) {
  constexpr std::array<std::string_view, 16> kPoints = {"n", "nne", "ne", "ene", "e", "ese", "se", "sse",
                                                        "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"};
  const auto* found = std::ranges::find(kPoints, lower_case(cell));
  if (found == kPoints.end()) return std::nullopt;
  return static_cast<double>(found - kPoints.begin()) * std::numbers::pi / 8;
}

TableColumns choose_table_columns(const TableStart& start, const TableClock& clock, const ReadSettings& settings,
                                  Recording& header) {
  const bool names_label = !settings.label_column.empty();
  TableColumns columns{
      .label = find_column(start, names_label ? Texts{settings.label_column} : Texts{"label", "class", "target"}),
      .group = find_column(start, {settings.group_column})};
  if (!columns.label && !names_label) columns.label = find_anomaly_flag(start);
  const MissingValues missing(settings.missing);
  const std::vector<size_t> positions = settings.channels.empty()
                                            ? signal_positions(start, clock, missing, columns, header.notes)
                                            : pick_by_name(start.names, settings.channels, "channels");
  std::vector<DecimalMark> marks(positions.size());
  DecimalMark all;
  for (size_t i = 0; i < positions.size(); ++i) {
    for (const std::string& cell : start.columns[positions[i]]) marks[i].see(cell);
    all.merge(marks[i]);
  }
  for (size_t i = 0; i < positions.size(); ++i) {
    const size_t position = positions[i];
    const bool is_compass = content_of(start.columns[position], missing) == Holding::kCompass;
    const char decimal =
        within(fmt::format("column {}", position + 1), [&] { return marks[i].decide(all, settings.decimal); });
    const std::string name = name_of_column(start, position);
    columns.signals.push_back({position, name, decimal, is_compass});
    header.channel_names.push_back(is_compass ? name + ".east" : name);
    if (is_compass) header.channel_names.push_back(name + ".north");
  }
  header.channels = static_cast<int>(header.channel_names.size());
  if (!start.has_header) header.channel_names.clear();
  return columns;
}

}  // namespace smidge
