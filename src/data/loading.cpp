// From a path and settings to a dataset: which labels count, and what the user should be told.
#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/archive.h"
#include "data/dataset.h"
#include "data/label_sets.h"
#include "data/names.h"

namespace smidge {
namespace {

using Rows = std::vector<LabelRow>;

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
  Rows background;
  for (const LabelRow& row : rows) {
    if (!files.insert(row.file).second) continue;
    background.push_back(
        {.file = row.file, .label = label, .group = row.group, .side = row.side, .origin = row.origin});
  }
  std::erase_if(rows, [&](const LabelRow& row) { return label_key(row.label) == label_key(label); });
  rows.insert(rows.end(), background.begin(), background.end());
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

[[noreturn]] void refuse_unlabelled(const Path& path, const ReadSettings& settings) {
  std::string hint =
      "Without labels, --task anomaly makes a detector, smidge learn a forecaster, and [data.fundamental] a wave meter";
  if (std::filesystem::exists(path / "labels.txt"))
    hint = "Its labels.txt has no header with file and label; label_header under [data] stands in for one";
  if (!settings.label_column.empty()) hint = fmt::format("No file has the column '{}'", settings.label_column);
  fail(
      "{} holds no labelled recordings; put them in a folder for each class, list them in a labels.csv, or under "
      "[data] in a project file set label_column, or names such as \"{{label}}_{{group}}\". {}",
      path.string(), hint);
}

Dataset load_files(const Path& path, Task task, const ReadSettings& settings, bool needs_labels) {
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
  if (!has_labels && needs_labels) refuse_unlabelled(path, settings);
  if (has_labels) {
    if (task == Task::kMultilabel) rows = with_one_label_each(rows);
    apply_classes_and_sides(rows, settings);
    if (!settings.unlabelled.empty())
      add_background(rows, task == Task::kMultilabel ? kNoneLabel : settings.unlabelled);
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
  dataset.reading = {.resample = rate, .channels = settings.channels};
  return dataset;
}

}  // namespace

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
    if (!takes_label && settings.group_column.empty()) {
      marked.push_back(row);
      continue;
    }
    for (const Mark& mark : marks) {
      marked.push_back({row.file, takes_label ? mark.label : row.label, mark.first_row, mark.end_row,
                        mark.group.empty() ? row.group : mark.group, row.side, row.origin, true});
    }
  }
  return marked;
}

Dataset load_dataset(const Path& path, Task task, const ReadSettings& settings, bool needs_labels) {
  const std::vector<Path> archives = archives_at(path, settings);
  if (archives.empty()) return load_files(path, task, settings, needs_labels);
  const TemporaryFolder folder;
  for (const Path& archive : archives) within(archive.string(), [&] { unpack(archive, folder.path()); });
  // A zip file of a folder has that folder as its only entry.
  std::vector<Path> entries(std::filesystem::directory_iterator(folder.path()), {});
  std::erase(entries, folder.path() / "__MACOSX");
  const Path root = entries.size() == 1 && std::filesystem::is_directory(entries[0]) ? entries[0] : folder.path();
  const auto as_shown = [&](std::string text) {
    replace_all(text, folder.path().native(), (archives.size() == 1 ? archives[0] : path).native());
    return text;
  };
  try {
    ReadSettings at_once = settings;  // since the unpacked files do not last
    at_once.leaves_sound_on_disk = false;
    Dataset dataset = load_files(root, task, at_once, needs_labels);
    for (Recording& recording : dataset.recordings) recording.path = as_shown(recording.path);
    std::ranges::transform(dataset.notes, dataset.notes.begin(), as_shown);
    return dataset;
  } catch (const Error& error) {
    fail("{}", as_shown(error.what()));
  }
}

}  // namespace smidge
