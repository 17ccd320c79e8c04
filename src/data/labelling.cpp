// Places labels on recordings, which gives a dataset.
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/cells.h"
#include "data/dataset.h"
#include "data/names.h"

namespace smidge {
namespace {

using Rows = std::vector<LabelRow>;

// Compares samples, not file bytes, so that a copy saved in another format is found too.
std::vector<size_t> find_originals(const std::vector<Recording>& recordings) {
  std::map<std::pair<uint64_t, uint64_t>, size_t> first_with_hash;
  std::vector<size_t> originals;
  for (const Recording& recording : recordings) {
    const XXH128_hash_t hash = XXH3_128bits(recording.samples.data(), recording.samples.size() * sizeof(float));
    originals.push_back(first_with_hash.try_emplace({hash.low64, hash.high64}, originals.size()).first->second);
  }
  return originals;
}

void unify_channels(std::vector<Recording>& recordings) {
  const auto named = std::ranges::find_if(recordings, [](const Recording& one) { return !one.channel_names.empty(); });
  const Recording& model = named != recordings.end() ? *named : recordings.front();
  Texts errors;
  for (Recording& recording : recordings) {
    try {
      match_channels(recording, model.channels, model.channel_names, model.path);
      if (recording.is_audio != model.is_audio) {
        fail("only one of {} and {} is sound; exclude the other kind under [data]", recording.path.string(),
             model.path.string());
      }
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  fail_with_all(std::move(errors));
}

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

std::map<std::string, size_t> index_by_path(const std::vector<Recording>& recordings) {
  std::map<std::string, size_t> indices;
  for (const Recording& recording : recordings) indices.emplace(recording.path, indices.size());
  return indices;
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

// Labels within the files win over the names of files and folders, unless they only repeat one word for each file.
Rows with_marks(const Rows& rows, const std::vector<Recording>& recordings, const ReadSettings& settings) {
  const auto varies = [](const Recording& recording) {
    return std::ranges::any_of(recording.marks,
                               [&](const Mark& mark) { return mark.label != recording.marks[0].label; });
  };
  const bool always = !settings.label_column.empty() || std::ranges::any_of(recordings, varies);
  const std::map<std::string, size_t> index_of_file = index_by_path(recordings);
  Rows marked;
  for (const LabelRow& row : rows) {
    const std::vector<Mark>& marks = recordings[index_of_file.at(row.file)].marks;
    if (!row.from_path || marks.empty()) {
      marked.push_back(row);
      if (row.from_path && !settings.label_column.empty()) marked.back().label.clear();
      continue;
    }
    const bool takes_label = always || row.label.empty();
    if (!takes_label && settings.group_column.empty()) marked.push_back(row);
    for (const Mark& mark : marks) {
      if (!takes_label && settings.group_column.empty()) break;
      marked.push_back({row.file, takes_label ? mark.label : row.label, mark.first_row, mark.end_row,
                        mark.group.empty() ? row.group : mark.group, row.side, row.origin, true});
    }
  }
  return marked;
}

void apply_classes_and_sides(Rows& rows, const ReadSettings& settings) {
  std::map<std::string, std::string> names;
  for (const auto& [label, name] : settings.classes) names[label_key(name)] = name;
  for (const auto& [label, name] : settings.classes) names[label_key(label)] = name;
  std::map<std::string, Side> sides;
  for (const std::string& group : settings.validation_groups) sides[label_key(group)] = Side::kValidation;
  for (const std::string& group : settings.test_groups) sides[label_key(group)] = Side::kTest;
  for (LabelRow& row : rows) {
    if (!names.empty()) row.label = names[label_key(row.label)];
    if (const auto side = sides.find(label_key(row.group)); side != sides.end()) {
      row.side = side->second;
    } else if (!settings.test_groups.empty() && row.side == Side::kTest && !row.group.empty()) {
      row.side = Side::kUnassigned;
    }
  }
}

// Each file gets a label over its whole length, from which `trim_background` later cuts all the others.
void add_background(Rows& rows, const std::string& label) {
  std::set<Path> files;
  for (size_t i = 0, count = rows.size(); i < count; ++i) {
    const LabelRow& row = rows[i];
    if (!files.insert(row.file).second) continue;
    rows.push_back({.file = row.file, .label = label, .group = row.group, .side = row.side, .origin = row.origin});
  }
}

void trim_background(Dataset& dataset, const std::string& name) {
  const auto label = std::ranges::find(dataset.labels, label_key(name), label_key) - dataset.labels.begin();
  Segments background;
  Segments others;
  for (const Segment& segment : dataset.segments) (segment.label == label ? background : others).push_back(segment);
  cut_away(background, others, 1, [](const Segment& segment) { return segment.recording; });
  dataset.segments = std::move(others);
  dataset.segments.insert(dataset.segments.end(), background.begin(), background.end());
}

// One line for each remark, however many files it was made of.
void gather_notes(const std::vector<Recording>& recordings, Texts& notes) {
  constexpr size_t kMostLines = 12;
  Texts remarks;
  std::map<std::string, std::vector<const Recording*>> files;
  for (const Recording& recording : recordings) {
    Texts own = recording.notes;
    if (!recording.rate_doubt.empty()) own.push_back(recording.rate_doubt);
    for (const std::string& note : own) {
      if (!files.contains(note)) remarks.push_back(note);
      files[note].push_back(&recording);
    }
  }
  std::ranges::stable_sort(remarks, std::greater(), [&](const std::string& note) { return files[note].size(); });
  for (const std::string& note : std::span(remarks).first(std::min(remarks.size(), kMostLines))) {
    const size_t others = files[note].size() - 1;
    const std::string where = files[note][0]->path.string() + (others > 0 ? fmt::format(" and {} more", others) : "");
    notes.push_back(recordings.size() == 1 ? note : fmt::format("{}: {}", where, note));
  }
  if (remarks.size() > kMostLines) {
    notes.push_back(
        fmt::format("{} more remarks on single files; smidge inspect FILE shows them", remarks.size() - kMostLines));
  }
}

}  // namespace

Dataset make_dataset(const Rows& rows, std::vector<Recording> recordings, Task task, double rate, size_t point_length) {
  unify_channels(recordings);
  Dataset dataset{.task = task, .recordings = std::move(recordings), .rate = rate};
  dataset.originals = find_originals(dataset.recordings);
  const std::map<std::string, size_t> index_of_file = index_by_path(dataset.recordings);
  const std::vector<Timeline> timelines(dataset.recordings.begin(), dataset.recordings.end());
  std::map<std::string, int> label_numbers;
  DecimalMark mark;
  if (task == Task::kClassification) label_numbers = number_labels(rows, dataset.labels);
  for (size_t i = 0; task == Task::kRegression && i < rows.size(); ++i) mark.see(rows[i].label);
  for (const LabelRow& row : rows) {
    Segment segment{.recording = index_of_file.at(row.file), .group = label_key(row.group), .side = row.side};
    within(row.origin, [&] {
      if ((row.start || row.end) && !row.in_rows) require_rate(dataset, "a time in seconds");
      if (task == Task::kClassification) {
        segment.label = label_numbers.at(label_key(row.label));
      } else if (const auto target = parse_cell(row.label, mark.decide(mark, "")); target && std::abs(*target) < 1e30) {
        segment.target = static_cast<float>(*target);
      } else {
        fail("regression needs a number as the label, not '{}'", row.label);
      }
      if (row.start && row.start == row.end) dataset.point_length = point_length;
      timelines[segment.recording].place(row, segment, rate, point_length, dataset.segments);
    });
  }
  if (dataset.segments.empty()) fail("the labels cover no samples; check their times and the rate");
  return dataset;
}

Dataset load_dataset(const Path& path, Task task, const ReadSettings& settings, bool needs_labels) {
  Texts notes;
  Rows rows = find_labels(path, settings, notes);
  Texts names(rows.size());
  std::ranges::transform(rows, names.begin(), [](const LabelRow& row) { return row.file.string(); });
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<Recording> recordings = read_recordings({names.begin(), names.end()}, settings);
  gather_notes(recordings, notes);

  rows = with_marks(rows, recordings, settings);
  const auto is_bare = [](const LabelRow& row) { return row.label.empty(); };
  const bool has_labels = !std::ranges::all_of(rows, is_bare);
  if (!has_labels && needs_labels) {
    fail(
        "{} holds no labelled recordings; put them in a folder for each class, list them in a labels.csv, or set names "
        "or label_column under [data]{}",
        path.string(),
        settings.label_column.empty() ? "" : fmt::format(". No file has the column '{}'", settings.label_column));
  }
  if (has_labels) {
    apply_classes_and_sides(rows, settings);
    if (!settings.unlabelled.empty()) add_background(rows, settings.unlabelled);
    if (const size_t bare = std::erase_if(rows, is_bare); bare > 0 && settings.unlabelled.empty()) {
      notes.push_back(
          fmt::format("{} recordings or stretches have no label, or none of the classes, and were left out", bare));
    }
    if (rows.empty()) fail("no label in {} is among the classes under [data]", path.string());
  }
  const double rate = recordings[0].rate;
  const bool has_points =
      std::ranges::any_of(rows, [](const LabelRow& row) { return row.start && row.start == row.end; });
  const size_t point_length =
      has_points && rate > 0
          ? parse_duration(settings.point_length.empty() ? "1 s" : settings.point_length).samples(rate)
          : 0;
  Dataset dataset =
      make_dataset(rows, std::move(recordings), has_labels ? task : Task::kClassification, rate, point_length);
  if (!has_labels) dataset.labels.clear();
  if (has_labels && !settings.unlabelled.empty() && task == Task::kClassification)
    trim_background(dataset, settings.unlabelled);
  dataset.notes = std::move(notes);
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
