#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/source.h"
#include "data/table.h"

namespace smidge {
namespace {

bool is_sample(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

// A clock, a row number or the answer itself would let a model score well without learning anything.
bool is_signal_column(const std::string& name) {
  const std::vector<std::string> words = split(lower_case(name), " _-([/");
  if (words.empty()) return false;
  constexpr std::array kClocks = {"time", "timestamp", "datetime", "date", "millis", "micros", "unnamed:"};
  constexpr std::array kOthers = {"t", "ts", "ms", "seconds", "index", "sample", "label", "class", "target"};
  const bool alone = words.size() == 1 || (words.size() == 2 && (words[1] == "s)" || words[1] == "ms)"));
  return std::ranges::count(kClocks, words[0]) == 0 && !(alone && std::ranges::count(kOthers, words[0]) > 0);
}

// It has a unit of time, one in brackets, or the same one twice.
bool is_row_of_units(Fields fields) {
  return std::ranges::any_of(fields, [&](std::string_view field) {
    return field == "s" || field == "ms" || field.find_first_of("([") == 0 || std::ranges::count(fields, field) > 1;
  });
}

class TableReader {
 public:
  void add_row(size_t line, Fields fields) {
    if (columns_.empty() && !start_data(line, fields)) return;
    if (fields.size() > width_ || fields.size() <= columns_.back()) {
      fail("line {} has {} values where {} has {}; mend or remove the line", line, fields.size(),
           recording_.channel_names.empty() ? "the first row" : "the header", width_);
    }
    for (const size_t column : columns_) {
      const std::optional<double> value = parse_cell(fields[column]);
      if (!value || !is_sample(*value)) {
        fail("line {}, column {}: '{}' is not a number; mend or remove the line", line, column + 1,
             fields[column].substr(0, 40));
      }
      recording_.samples.push_back(static_cast<float>(*value));
    }
  }

  Recording finish() {
    if (columns_.empty()) fail("it holds no rows of numbers");
    recording_.channels = static_cast<int>(columns_.size());
    return std::move(recording_);
  }

 private:
  // Rows that are mostly text are titles, and the last of them is the header if it is as wide as the data.
  bool start_data(size_t line, Fields fields) {
    const auto numbers =
        std::ranges::count_if(fields, [](std::string_view field) { return parse_cell(field).has_value(); });
    const bool under_header = header_.size() >= fields.size();
    const bool is_data =
        numbers > 0 && (under_header || parse_cell(fields[0]) || fields[0].empty() || 2 * numbers > std::ssize(fields));
    if (!is_data) {
      if (fields.size() != header_.size() || !is_row_of_units(fields)) header_.assign(fields.begin(), fields.end());
      return false;
    }
    if (!under_header && header_.size() > 1 && header_.size() + 1 == fields.size()) {
      fail("line {} has {} values where the header has {}; name every column", line, fields.size(), header_.size());
    }
    width_ = under_header ? header_.size() : fields.size();
    for (size_t column = 0; column < width_; ++column) {
      if (under_header && !is_signal_column(header_[column])) continue;
      columns_.push_back(column);
      if (under_header) recording_.channel_names.push_back(header_[column]);
    }
    if (columns_.empty()) fail("none of its columns ({}) is a signal", fmt::join(header_, ", "));
    return true;
  }

  Recording recording_;
  std::vector<std::string> header_;
  std::vector<size_t> columns_;
  size_t width_ = 0;
};

class TableFile : public Source {
 public:
  explicit TableFile(const Path& path) {
    TableReader reader;
    for (Table table(path); table.next();) reader.add_row(table.line(), table.fields().first(table.filled()));
    header = reader.finish();
    samples_.swap(header.samples);
  }

  bool read(Recording& into) override {
    into.samples.insert(into.samples.end(), samples_.begin(), samples_.end());
    return false;
  }

 private:
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<Source> open_table(const Path& path, const ReadSettings& settings) {
  return with_channels(std::make_unique<TableFile>(path), settings.channels);
}

}  // namespace smidge
