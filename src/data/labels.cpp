#include "data/labels.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/clips.h"
#include "data/file_listing.h"
#include "data/label_files.h"
#include "data/names.h"
#include "data/source.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

// Edge Impulse names its files "label.name.ending".
bool has_dotted_name(const Path& path) {
  return has_recording_ending(path) && path.stem().native().find('.') != std::string::npos;
}

class Labeller {
 public:
  Labeller(const ReadSettings& settings, Texts& notes) : settings_(settings), notes_(notes) {}

  std::vector<LabelRow> label_file(const Path& path) {
    if (ending_of(path) == ".labels") {
      return without_left_out(path, within(path.string(), [&] { return read_edge_impulse_labels(path, notes_); }));
    }
    if (is_raven_table(path)) {
      return annotate({list_files(folder_of(path), settings_).recordings, {path}}, {});
    }
    if (is_list(path)) {
      return without_left_out(path, within(path.string(), [&] { return read_label_table(path, settings_); }));
    }
    return {{.file = path, .origin = path, .from_path = true}};
  }

  std::vector<LabelRow> label_folder(const Path& folder, bool may_have_sides = true) {
    if (const std::optional<Path> file = labels_file_in(folder)) return label_file(*file);
    if (const std::optional<Path> file = lone_label_table_in(folder)) {
      notes_.push_back(
          fmt::format("the labels were read from {}; exclude it under [data] to go by folders", file->string()));
      return label_file(*file);
    }
    std::vector<Path> folders = entries_of(folder);
    std::erase_if(folders, [&](const Path& path) {
      return !fs::is_directory(path) || !is_data_folder(path) || matches_any(path.filename(), settings_.exclude);
    });
    const auto sides =
        may_have_sides ? std::ranges::count_if(folders, [&](const Path& one) { return is_side(one); }) : 0;
    if (sides == 0 || sides < std::ssize(folders)) {
      if (sides > 1) {
        fail("{} lies beside the train and test folders; give it or them alone, move it, or exclude it under [data]",
             std::ranges::find_if_not(folders, [&](const Path& one) { return is_side(one); })->string());
      }
      return label_by_paths(folder, folders);
    }
    std::vector<LabelRow> rows;
    for (const Path& side : folders) {
      for (LabelRow& row : label_folder(side, false)) {
        row.side = parse_side(side.filename().string()).value_or(Side::kUnassigned);
        rows.push_back(std::move(row));
      }
    }
    return rows;
  }

  [[nodiscard]] std::optional<Path> table_at(const Path& path) const {
    std::optional<Path> file = fs::is_directory(path) ? labels_file_in(path) : path;
    if (!file) file = lone_label_table_in(path);
    return file && ending_of(*file) != ".labels" && !is_raven_table(*file) && is_list(*file) ? file : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_list(const Path& path) const {
    // Any table would pass for a list that has no header.
    const bool may_be_list = settings_.label_header.empty() || !match_name(path, settings_.names);
    return lower_case(path.stem().string()) == "labels" || (may_be_list && is_label_table(path, settings_));
  }

  static Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

  [[nodiscard]] std::optional<Path> labels_file_in(const Path& folder) const {
    std::optional<Path> exported;  // a list wins over it, since corrections are saved as one
    for (const Path& path : entries_of(folder)) {
      const std::string name = lower_case(path.filename().string());
      const bool is_other_table = (name == "labels.txt" || name == "labels.tsv") && is_label_table(path, settings_);
      if (name == "labels.csv" || is_other_table) return path;
      if (name == "info.labels") exported = path;
    }
    return exported;
  }

  // A list under another name counts too, if it is the folder's only table.
  [[nodiscard]] std::optional<Path> lone_label_table_in(const Path& folder) const {
    std::vector<Path> tables = entries_of(folder);
    std::erase_if(tables, [&](const Path& path) {
      return ending_of(path) != ".csv" || is_hidden(path) || matches_any(path.filename(), settings_.exclude);
    });
    if (tables.size() != 1 || !is_label_table(tables[0], {})) return std::nullopt;
    const bool is_own_guess = InputFile(tables[0]).first_bytes(100).starts_with("file,start,end,label,confidence");
    return is_own_guess ? std::nullopt : std::optional(tables[0]);
  }

  // A class may be called "train", so a folder is a side of the split only if it has classes of its own.
  [[nodiscard]] bool is_side(const Path& folder) const {
    if (!parse_side(folder.filename().string())) return false;
    if (labels_file_in(folder) || !settings_.names.empty() || !settings_.label_column.empty()) return true;
    const FileListing listing = list_files(folder, settings_);
    const auto is_nested = [&](const Path& file) { return file.parent_path() != folder; };
    return !listing.annotations.empty() || std::ranges::any_of(listing.recordings, is_nested) ||
           (!listing.recordings.empty() && std::ranges::all_of(listing.recordings, has_dotted_name));
  }

  [[nodiscard]] std::vector<LabelRow> without_left_out(const Path& labels_file, std::vector<LabelRow> rows) const {
    if (settings_.files.empty() && settings_.exclude.empty()) return rows;
    const Path folder = labels_file.parent_path().lexically_normal();
    std::erase_if(rows,
                  [&](const LabelRow& row) { return is_left_out(row.file.lexically_proximate(folder), settings_); });
    return rows;
  }

  std::vector<LabelRow> label_by_paths(const Path& folder, const std::vector<Path>& folders) {
    const FileListing listing = list_files(folder, settings_);
    if (listing.recordings.empty()) {
      if (!settings_.files.empty()) fail("{} holds no recordings that match files under [data]", folder.string());
      fail("{} holds no recordings; for tables with an unusual ending, name one, or set files = \"*{}\" under [data]",
           folder.string(), commonest_ending_below(folder));
    }
    std::map<std::string, std::string> classes;  // by file
    std::set<std::string> class_names;
    for (const Path& file : listing.recordings) {
      const Path relative = file.lexically_relative(folder);
      if (relative.has_parent_path()) class_names.insert(classes[file] = *relative.begin());
    }
    if (!listing.annotations.empty()) return annotate(listing, classes);
    const bool by_folder =
        !classes.empty() && settings_.label_column.empty() && settings_.names.find("{label}") == std::string::npos;
    const bool by_dots = classes.empty() && std::ranges::all_of(listing.recordings, has_dotted_name);
    std::vector<LabelRow> rows;
    for (const Path& file : listing.recordings) {
      if (by_folder && !classes.contains(file)) continue;
      const std::string label = by_dots ? split(file.stem().native(), ".")[0] : classes[file];
      rows.push_back({.file = file, .label = label, .origin = file, .from_path = true});
    }
    for (const Path& inner : folders) {
      if (by_folder && settings_.files.empty() && !class_names.contains(inner.filename())) {
        notes_.push_back(fmt::format("{} holds no recordings, so it is not a class", inner.string()));
      }
    }
    if (const size_t loose = listing.recordings.size() - rows.size()) {
      notes_.push_back(fmt::format("{} files in {} are in no class folder, and were left out", loose, folder.string()));
    }
    return rows;
  }

  // A label with no text takes the name of its recording's class folder.
  std::vector<LabelRow> annotate(const FileListing& listing, std::map<std::string, std::string> classes) {
    const Namesakes namesakes(listing.recordings);
    std::vector<LabelRow> rows;
    std::set<Path> annotated;
    std::map<Path, Path> by_whole_path;
    for (const Path& file : listing.recordings) by_whole_path[fs::absolute(file).lexically_normal()] = file;
    Texts errors;
    const auto add = [&](const Path& path) {
      const auto recording_called = [&](const Path& name) {
        // A Raven table's whole paths tell apart the recordings of several sites, and find those that lie elsewhere.
        const auto exact = by_whole_path.find(name);
        const std::optional<Path> found =
            exact != by_whole_path.end() ? exact->second : namesakes.find(folder_of(path), name);
        if (!found && name != path && name.is_absolute() && fs::is_regular_file(name) && !is_left_out(name, settings_))
          return name;
        if (!found && (listing.recordings.size() != 1 || name != path)) {
          fail("no recording, or more than one, is named like {}; put it beside the labels", name.filename().string());
        }
        return *annotated.insert(found ? *found : listing.recordings[0]).first;
      };
      std::vector<LabelRow> own = read_annotations(path, settings_);
      // An empty file says that nothing happens in its recording.
      if (own.empty() && namesakes.find(folder_of(path), path))
        rows.push_back({.file = recording_called(path), .origin = path});
      for (LabelRow& row : own) {
        row.file = recording_called(row.file.empty() ? path : row.file);
        if (row.label.empty()) row.label = classes.contains(row.file) ? classes[row.file] : "event";
        rows.push_back(std::move(row));
      }
    };
    for (const Path& path : listing.annotations) {
      try {
        within(path.string(), [&] { add(path); });
      } catch (const Error& error) {
        errors.emplace_back(error.what());
      }
    }
    fail_with_all(std::move(errors));
    if (const size_t bare = listing.recordings.size() - annotated.size()) {
      notes_.push_back(fmt::format("{} recordings have no file of labels, and were left out", bare));
    }
    return rows;
  }

  const ReadSettings& settings_;
  Texts& notes_;
};

void apply_name_pattern(std::vector<LabelRow>& rows, const std::string& pattern) {
  Texts errors;
  for (LabelRow& row : rows) {
    std::optional<NameFields> fields = match_name(row.file, pattern);
    const std::optional<Side> side = fields ? parse_side((*fields)["split"]) : std::nullopt;
    if (!side) {
      errors.push_back(fmt::format("{} is not named like \"{}\"; rename it, or exclude it under [data]",
                                   row.file.string(), pattern));
      continue;
    }
    if (row.from_path && fields->contains("label")) row.label = fields->at("label");
    if (row.group.empty()) row.group = (*fields)["group"];
    if (row.side == Side::kUnassigned) row.side = *side;
  }
  errors.erase(std::unique(errors.begin(), errors.end()), errors.end());
  fail_with_all(std::move(errors));
}

}  // namespace

std::optional<Side> parse_side(std::string_view text) {
  static const std::map<std::string, Side> sides = {{"", Side::kUnassigned},           {"train", Side::kTrain},
                                                    {"training", Side::kTrain},        {"test", Side::kTest},
                                                    {"val", Side::kValidation},        {"valid", Side::kValidation},
                                                    {"validation", Side::kValidation}, {"testing", Side::kTest}};
  const auto found = sides.find(label_key(text));
  return found == sides.end() ? std::nullopt : std::optional(found->second);
}

const char* name_of(Side side) { return std::array{"", "train", "validation", "test"}[static_cast<size_t>(side)]; }

Path folder_of_data(const Path& path) { return fs::is_regular_file(path) ? path.parent_path() : path; }

std::optional<Path> label_table_at(const Path& path, const ReadSettings& settings) {
  Texts notes;
  return Labeller(settings, notes).table_at(path);
}

std::vector<LabelRow> find_labels(const Path& path, const ReadSettings& settings, Texts& notes) {
  if (!fs::exists(path)) fail("there is no file or folder {}", path.string());
  Labeller labeller(settings, notes);
  std::vector<LabelRow> rows = fs::is_directory(path) ? labeller.label_folder(path) : labeller.label_file(path);
  if (rows.empty())
    fail("{} leaves no recordings to read; check its labels, and files and exclude under [data]", path.string());
  if (!settings.names.empty()) apply_name_pattern(rows, settings.names);
  group_clips(rows);
  return rows;
}

}  // namespace smidge
