#include "data/wave_logs.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "data/labels.h"
#include "data/names.h"
#include "data/source.h"
#include "data/table_clock.h"
#include "data/timestamps.h"

namespace smidge {
namespace {

// A Sofar Spotter's card holds positions, spectra and more beside the displacements.
constexpr const char* kSpotterFiles = "*_FLT.csv";

// A Datawell Waverider's has no header and no clock. Its columns are status, heave, north and west, in centimetres.
constexpr const char* kWaveriderFiles = "*.raw";
constexpr double kWaveriderRate = 1.28;

bool is_labels_list(const Path& file) { return lower_case(file.filename().string()) == "labels.csv"; }
bool is_waverider_log(const Path& file) { return ending_of(file) == ".raw"; }

std::optional<Path> first_log(const Path& path, ReadSettings& settings) {
  if (!std::filesystem::is_directory(path)) return path;
  if (settings.files.empty()) settings.files = buoy_files_in(path, settings);
  const std::vector<Path> files = logs_below(path, settings);
  return files.empty() ? std::nullopt : std::optional(files[0]);
}

std::optional<std::string> vertical_channel(const Texts& names) {
  constexpr std::array kWords = {"heave", "elevation", "eta", "outz", "up", "vertical", "z", "az", "accz", "accelz"};
  for (const char* word : kWords) {
    for (const std::string& name : names) {
      std::string letters = bare_name(name);
      std::erase_if(letters, [](char letter) { return letter == '_' || letter == ' '; });
      if (letters == word) return name;
    }
  }
  return std::nullopt;
}

}  // namespace

Texts buoy_files_in(const Path& folder, ReadSettings settings) {
  for (const char* maker : {kSpotterFiles, kWaveriderFiles}) {
    settings.files = {maker};
    if (!list_files(folder, settings).recordings.empty()) return settings.files;
  }
  return {};
}

std::vector<Path> logs_below(const Path& folder, const ReadSettings& settings) {
  std::vector<Path> files = list_files(folder, settings).recordings;
  std::erase_if(files, is_labels_list);
  return files;
}

ReadSettings for_wave_logs(const Path& path, ReadSettings settings) {
  const std::optional<Path> first = first_log(path, settings);
  if (!first || is_labels_list(*first) || ending_of(*first) == ".zip" || !std::filesystem::exists(*first))
    return settings;
  const bool is_waverider = is_waverider_log(*first);
  if (is_waverider) settings.default_rate = kWaveriderRate;
  if (!settings.channels.empty()) return settings;
  const Recording header = open_recording(*first, settings)->header;
  if (is_waverider && header.channels == 4 && header.channel_names.empty()) {
    // By name, so that a model of these logs refuses another maker's instead of taking their second column.
    settings.columns = {"status", "heave (cm)", "north (cm)", "west (cm)"};
    settings.channels = {"heave (cm)"};
  }
  if (const std::optional<std::string> name = vertical_channel(header.channel_names); name && header.channels > 1)
    settings.channels = {*name};
  return settings;
}

void require_one_channel(const Recording& recording) {
  if (recording.channels == 1) return;
  fail("{} has {} channels{}{}; name the one with the waves, by channels under [data] or by smidge analyze's --channel",
       recording.path.string(), recording.channels, recording.channel_names.empty() ? "" : ": ",
       fmt::join(recording.channel_names, ", "));
}

std::string unit_of_log(const Recording& recording) {
  if (recording.channel_names.empty()) return is_waverider_log(recording.path) ? "cm" : "";
  const Texts parts = split(recording.channel_names[0], "()[]");
  return parts.size() > 1 ? lower_case(trim(parts[1])) : "";
}

std::optional<double> start_of_log(const Path& file, const ReadSettings& settings) {
  if (!is_waverider_log(file)) return has_table_ending(file) ? start_of_table(file, settings) : std::nullopt;
  const std::string name = file.stem();  // such as buoy}2005-07-01T00h30Z
  return parse_timestamp(name.substr(name.rfind('}') + 1), "%Y-%m-%dT%Hh%MZ");
}

}  // namespace smidge
