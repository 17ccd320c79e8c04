// Places labels on recordings, which gives a dataset.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/channel_layouts.h"
#include "data/copies.h"
#include "data/dataset.h"
#include "data/label_sets.h"
#include "data/names.h"

namespace smidge {
namespace {

using Rows = std::vector<LabelRow>;

// Spellings with one key are one class, under the commonest spelling.
std::map<std::string, int> number_labels(const Rows& rows, Texts& labels) {
  std::map<std::string, int> uses;
  for (const LabelRow& row : rows) ++uses[row.label];
  std::map<std::string, std::string> spellings;
  std::set<std::string> tried;
  for (const LabelRow& row : rows) {
    if (!tried.insert(row.label).second) continue;
    std::string& best = spellings.try_emplace(label_key(row.label), row.label).first->second;
    if (uses[row.label] > uses[best]) best = row.label;
  }
  for (const auto& [key, spelling] : spellings) labels.push_back(composed(spelling));
  std::ranges::sort(labels, natural_less, lower_case);
  std::map<std::string, int> numbers;
  for (int i = 0; i < std::ssize(labels); ++i) numbers[label_key(labels[i])] = i;
  return numbers;
}

// Turns the times or rows of labels into positions among the samples, which leave out the gaps.
class Timeline {
 public:
  explicit Timeline(const Recording& recording) : recording_(recording), stretches_(stretches_of(recording)) {}

  // Adds a copy of the segment for each stretch that the label covers.
  void place(const LabelRow& row, Segment segment, double rate, size_t point_length, Segments& to) const {
    if (row.end && *row.end < row.start.value_or(0)) fail("it ends before its start");
    const size_t length = recording_.length();
    size_t begin = row.start ? position_of(*row.start, row.in_rows, rate) : 0;
    size_t end = row.end ? position_of(*row.end, row.in_rows, rate) : length;
    const bool is_point = row.start && row.start == row.end;
    if (begin >= length + (is_point ? 1 : 0)) {
      if (row.in_rows && !recording_.gaps.empty()) return;  // the last rows had missing values
      if (row.in_rows) fail("it starts at row {}, after the end of {}", *row.start + 1, recording_.path.string());
      fail("it starts at {} s, but {} lasts {:g} s at {:g} Hz", row.start.value_or(0), recording_.path.string(),
           (stretches_.back().time + static_cast<double>(length - stretches_.back().begin)) / rate, rate);
    }
    auto stretch = std::ranges::upper_bound(stretches_, begin, {}, &Stretch::begin) - 1;
    if (is_point) {
      end =
          std::min(std::max(begin, stretch->begin + point_length / 2) - point_length / 2 + point_length, stretch->end);
      begin = std::max(end, stretch->begin + point_length) - point_length;
    }
    for (; stretch != stretches_.end() && stretch->begin < end; ++stretch) {
      segment.begin = std::max(begin, stretch->begin);
      segment.end = std::min(end, stretch->end);
      if (segment.begin < segment.end) to.push_back(segment);
    }
  }

 private:
  // At most one beyond the end.
  [[nodiscard]] size_t position_of(double value, bool in_rows, double rate) const {
    const double wanted = in_rows ? value : value * rate;
    const auto start = in_rows ? &Stretch::row : &Stretch::time;
    const auto after = std::ranges::upper_bound(stretches_, wanted, {}, start);
    const Stretch& stretch = after == stretches_.begin() ? *after : after[-1];
    const double offset = std::round((wanted - stretch.*start) * (in_rows ? recording_.samples_per_row : 1));
    const auto most = static_cast<double>(stretch.end - stretch.begin + (after == stretches_.end() ? 1 : 0));
    return stretch.begin + static_cast<size_t>(std::clamp(offset, 0.0, most));
  }

  const Recording& recording_;
  std::vector<Stretch> stretches_;
};

}  // namespace

Dataset make_dataset(const Rows& rows, std::vector<Recording> recordings, Task task, double rate, size_t point_length) {
  if (task == Task::kMultilabel) {
    Dataset dataset =
        make_dataset(with_one_label_each(rows), std::move(recordings), Task::kClassification, rate, point_length);
    gather_label_sets(dataset);
    return dataset;
  }
  unify_channels(recordings);
  Dataset dataset{.task = task, .recordings = std::move(recordings), .rate = rate};
  CopyFinder copies;
  for (const Recording& recording : dataset.recordings) dataset.originals.push_back(copies.original_of(recording));
  const std::map<std::string, size_t> index_of_file = index_by_path(dataset.recordings);
  const std::vector<Timeline> timelines(dataset.recordings.begin(), dataset.recordings.end());
  std::map<std::string, int> label_numbers;
  DecimalMark mark;
  if (task == Task::kClassification) label_numbers = number_labels(rows, dataset.labels);
  for (size_t i = 0; is_quantity(task) && i < rows.size(); ++i) mark.see(rows[i].label);
  for (const LabelRow& row : rows) {
    Segment segment{.recording = index_of_file.at(row.file), .group = label_key(row.group), .side = row.side};
    within(row.origin, [&] {
      if ((row.start || row.end) && !row.in_rows) require_rate(dataset, "a time in seconds");
      if (task == Task::kClassification) {
        segment.label = label_numbers.at(label_key(row.label));
      } else if (const auto target = parse_cell(row.label, mark.decide(mark, "")); target && std::abs(*target) < 1e30) {
        segment.target = static_cast<float>(*target);
      } else {
        fail("{} needs a number as the label, not '{}'", task == Task::kAngle ? "an angle" : "regression", row.label);
      }
      if (row.start && row.start == row.end) dataset.point_length = point_length;
      timelines[segment.recording].place(row, segment, rate, point_length, dataset.segments);
    });
  }
  if (dataset.segments.empty()) fail("the labels cover no samples; check their times and the rate");
  return dataset;
}

void require_rate(const Dataset& dataset, std::string_view what) {
  if (dataset.rate > 0) return;
  for (const Recording& recording : dataset.recordings) {
    if (!recording.rate_doubt.empty())
      fail("{} needs the sample rate, but in {} {}", what, recording.path.string(), recording.rate_doubt);
  }
  fail("{} needs the sample rate; give --rate, or rate under [data]", what);
}

void check_groups(const Dataset& dataset, const ReadSettings& settings) {
  std::set<std::string> groups;
  for (const Segment& segment : dataset.segments) groups.insert(segment.group);
  groups.erase("");
  for (const Texts* wanted : {&settings.test_groups, &settings.validation_groups}) {
    for (const std::string& group : *wanted) {
      if (groups.empty()) fail("the split names groups, and the data has none; set names or group_column under [data]");
      choose(label_key(group), {groups.begin(), groups.end()}, "group");
    }
  }
  if (groups.empty() && !settings.group_column.empty())
    fail("no file has the group_column '{}'", settings.group_column);
}

}  // namespace smidge
