#include "data/file_listing.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/confinement.h"
#include "base/error.h"
#include "base/text.h"
#include "data/label_files.h"
#include "data/names.h"
#include "data/source.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

void sort_naturally(std::vector<Path>& paths) {
  std::ranges::sort(paths, natural_less, [](const Path& path) -> const std::string& { return path.native(); });
}

std::vector<Path> files_below(const Path& folder) {
  check_reachable(folder);
  std::vector<Path> paths;
  fs::recursive_directory_iterator entries(folder, fs::directory_options::follow_directory_symlink);
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_symlink() && !is_hidden(entry.path())) check_reachable(entry.path());
    if (!entry.is_directory()) {
      if (!is_hidden(entry.path())) paths.push_back(entry.path());
    } else if (!is_data_folder(entry.path())) {
      entries.disable_recursion_pending();
    } else if (entries.depth() >= 16) {
      fail("{} lies more than 16 folders deep; is a link pointing at its own folder?", entry.path().string());
    }
  }
  sort_naturally(paths);
  return paths;
}

bool is_note(const Path& path) {
  constexpr std::array kNotes = {"readme", "license", "licence", "notes"};
  return std::ranges::count(kNotes, lower_case(path.stem().string())) > 0;
}

bool seems_a_recording(const Path& path) {
  if (!has_recording_ending(path) || lower_case(path.stem().string()) == "labels") return false;
  if (ending_of(path) != ".json" || access(path.c_str(), R_OK) != 0) return true;
  const std::string start = InputFile(path).first_bytes(4096);  // settings and reports are JSON too
  return start.empty() || start.find("\"protected\"") != std::string::npos ||
         start.find("\"payload\"") != std::string::npos;
}

bool is_joined_to_another(const Path& path, const Texts& join) {
  const auto holds = [&](const std::string& part) { return path.filename().string().find(part) != std::string::npos; };
  return std::ranges::any_of(join, holds) && !holds(join[0]);
}

}  // namespace

std::vector<Path> entries_of(const Path& folder) {
  check_reachable(folder);
  std::vector<Path> entries(fs::directory_iterator(folder), {});
  sort_naturally(entries);
  return entries;
}

bool is_hidden(const Path& path) {
  const std::string name = lower_case(path.filename().string());
  return name.starts_with('.') || name.starts_with("~$") || name == "__macosx";
}

bool is_data_folder(const Path& folder) { return !is_hidden(folder) && !fs::exists(folder / "model.smidge"); }

bool is_left_out(const Path& relative, const ReadSettings& settings) {
  return matches_any(relative, settings.exclude) || (!settings.files.empty() && !matches_any(relative, settings.files));
}

std::string commonest_ending_below(const Path& folder) {
  std::map<std::string, int> counts = {{".log", 0}};
  for (const Path& path : files_below(folder)) {
    if (path.has_extension() && !is_note(path) && !has_recording_ending(path)) ++counts[ending_of(path)];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

Namesakes::Namesakes(const std::vector<Path>& recordings) {
  for (const Path& path : recordings) {
    by_stem_.emplace(fold(path.stem().native()), path);
    by_place_.emplace(fold((path.parent_path() / path.stem()).native()), path);
  }
}

std::optional<Path> Namesakes::find(const Path& folder, const Path& name) const {
  for (std::string stem = fold(name.stem().native()); !stem.empty();) {
    if (const auto near = by_place_.find(fold((folder / stem).native())); near != by_place_.end()) return near->second;
    if (by_stem_.count(stem) == 1) return by_stem_.find(stem)->second;
    const size_t cut = stem.find_last_of(stem.ends_with("labels") || stem.ends_with("label") ? "._- " : ".");
    stem.resize(cut == std::string::npos ? 0 : cut);
  }
  return std::nullopt;
}

FileListing list_files(const Path& folder, const ReadSettings& settings) {
  FileListing listing;
  std::vector<Path> texts;
  const auto add_recording = [&](const Path& path) {
    const bool chooses = !settings.files.empty() || !settings.exclude.empty();
    if (!(chooses && is_left_out(path.lexically_relative(folder), settings)) &&
        !is_joined_to_another(path, settings.join) &&
        (seems_a_recording(path) || (!settings.files.empty() && matches_any(path.filename(), settings.files)))) {
      listing.recordings.push_back(path);
    }
  };
  std::vector<Path> others;
  for (const Path& path : files_below(folder)) {
    if (is_note(path)) continue;
    (ending_of(path) == ".txt" ? texts : others).push_back(path);
  }
  std::ranges::for_each(others, add_recording);
  if (texts.empty()) return listing;
  std::erase_if(others, [](const Path& path) { return !has_recording_ending(path); });
  const Namesakes namesakes(others);
  const bool has_audio = std::ranges::any_of(listing.recordings, has_audio_ending);
  for (const Path& path : texts) {
    const std::optional<Path> namesake = namesakes.find(path.parent_path(), path);
    // Beside sound, text that is named after it can only be labels, and any fault in them must be reported.
    const bool is_beside = namesake && namesake->parent_path() == path.parent_path();
    const bool is_annotation = (namesake && has_audio_ending(*namesake)) || is_raven_table(path) ||
                               ((is_beside || has_audio) && is_audacity_file(path));
    if (!is_annotation) {
      add_recording(path);
    } else if (!matches_any(path.lexically_relative(folder), settings.exclude) &&
               !(namesake && is_left_out(namesake->lexically_relative(folder), settings))) {
      listing.annotations.push_back(path);
    }
  }
  sort_naturally(listing.recordings);
  return listing;
}

}  // namespace smidge
