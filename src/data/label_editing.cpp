#include "data/label_editing.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "data/dataset.h"
#include "data/label_files.h"
#include "data/source.h"
#include "data/table.h"

namespace smidge {
namespace {

bool has_only_a_header(const Path& list) {
  Table table(list);
  return table.next() && !table.next();
}

// Tables may label their own rows. Each is read in turn, and only its marks are kept.
std::vector<LabelRow> with_own_marks(const std::vector<LabelRow>& rows, const ReadSettings& settings) {
  std::vector<Recording> recordings(rows.size());
  in_parallel(rows.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      recordings[i].path = rows[i].file;
      if (rows[i].from_path && !has_audio_ending(rows[i].file))
        recordings[i].marks = read_recording(rows[i].file, settings).marks;
    }
  });
  return with_marks(rows, recordings, settings);
}

void check_row(const LabelRow& row) {
  if (!std::filesystem::is_regular_file(row.file)) fail("there is no file {}", row.file.string());
  if (trim(row.label).empty()) fail("a label needs some text");
  for (const std::optional<double>& time : {row.start, row.end}) {
    if (time && !(*time >= 0 && *time < 1e12)) fail("a label's start and end must be numbers from 0 up");
  }
  if (row.end && *row.end < row.start.value_or(0)) fail("the label '{}' ends before its start", row.label);
}

auto identity_of(const LabelRow& row) { return std::tie(row.file, row.label, row.start, row.end); }

}  // namespace

std::vector<LabelRow> editable_labels(const Path& path, const ReadSettings& settings) {
  std::vector<LabelRow> rows;
  if (const std::optional<Path> list = label_table_at(path, settings)) {
    if (!has_only_a_header(*list)) rows = within(list->string(), [&] { return read_label_table(*list, settings); });
  } else if (!std::filesystem::is_directory(path) || !list_files(path, settings).recordings.empty()) {
    Texts notes;
    rows = with_own_marks(find_labels(path, settings, notes), settings);
  }
  for (LabelRow& row : rows) {
    row.file = row.file.lexically_normal();
    if (row.label.empty() && !row.from_path && !row.start) row.label = settings.unlabelled;
  }
  std::erase_if(rows, [](const LabelRow& row) { return row.label.empty(); });
  return rows;
}

std::vector<LabelRow> change_labels(const Path& path, const ReadSettings& settings,
                                    const std::vector<LabelChange>& changes) {
  const std::optional<Path> source = label_table_at(path, settings);
  if (!source && !std::filesystem::is_directory(path))
    fail("labels are saved beside a folder of recordings; set path under [data] to the folder of {}", path.string());
  const bool is_in_place = source && (*source == path || lower_case(source->filename().string()) == "labels.csv");
  const Path list = is_in_place ? *source : path / "labels.csv";
  std::vector<LabelRow> rows = editable_labels(path, settings);
  const std::string as_found = label_table_text(rows, list.parent_path(), settings);

  std::multimap<Path, size_t> by_file;
  for (size_t i = 0; i < rows.size(); ++i) by_file.emplace(rows[i].file, i);
  for (const auto& [before, after] : changes) {
    if (after) check_row(*after);
    if (!before) {
      if (after) rows.push_back(*after);
      continue;
    }
    const auto [first, last] = by_file.equal_range(before->file);
    const auto found = std::find_if(first, last, [&, &wanted = *before](const auto& entry) {
      return identity_of(rows[entry.second]) == identity_of(wanted);
    });
    if (found == last) fail("the labels of {} have changed on disk; load the page again", before->file.string());
    LabelRow& row = rows[found->second];
    auto others = std::move(row.others);
    row = after.value_or(LabelRow{});
    row.others = std::move(others);
  }
  std::erase_if(rows, [](const LabelRow& row) { return row.label.empty(); });

  FileSet files = {{list.filename(), label_table_text(rows, list.parent_path(), settings)}};
  if (const std::string old = is_in_place ? read_file(list) : as_found; old != as_found) {
    Path copy = list.filename() += ".original";
    while (std::filesystem::exists(list.parent_path() / copy)) copy += "~";
    files[copy] = old;
  }
  write_files(list.parent_path(), files);
  return editable_labels(path, settings);
}

}  // namespace smidge
