#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/diversity.h"
#include "analysis/indices.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/analyze.h"
#include "cli/run.h"
#include "data/source.h"
#include "data/table.h"
#include "project/season.h"

namespace smidge::cli {
namespace {

struct SoundscapeOptions {
  std::vector<Path> inputs;
  Path file;
  Path activity;
  double every = 0;
  bool skips_indices = false;
};

struct IndexColumn {
  const char* key;
  const char* name;
  const char* convention;
  const char* method;
  std::optional<double> Indices::*value;
};

constexpr std::array kIndexColumns = {
    IndexColumn{"h_seewave", "H", "seewave", "entropy of the Hilbert envelope, times that of the mean spectrum",
                &Indices::entropy},
    IndexColumn{"aci_soundecology", "ACI", "soundecology", "512-point Hamming frames, summed over whole blocks of 5 s",
                &Indices::complexity},
    IndexColumn{"aci_seewave", "ACI", "seewave", "the same frames as one block", &Indices::seewave_complexity},
    IndexColumn{"ndsi_seewave", "NDSI", "seewave", "power from 2 to 9 kHz against that from 1 to 2 kHz",
                &Indices::difference}};

void sort_soundscape_inputs(const std::vector<Path>& inputs, std::vector<Path>& recordings, std::vector<Path>& lists) {
  for (const Path& input : inputs) {
    if (!std::filesystem::exists(input)) fail("there is no file or folder {}", input.string());
    if (!std::filesystem::is_directory(input)) {
      (has_audio_ending(input) ? recordings : lists).push_back(input);
      continue;
    }
    std::vector<Path> found = list_files(input, {}).recordings;
    keep_original_sounds(found);
    if (found.empty()) fail("{} holds no sound files; name each list of detections itself", input.string());
    recordings.insert(recordings.end(), found.begin(), found.end());
  }
}

// Objects with the same keys, as CSV.
std::string objects_as_csv(const Json& objects, const Texts& keys) {
  std::string text = fmt::format("{}\n", fmt::join(keys, ","));
  for (const Json& object : objects) {
    for (const std::string& key : keys) text += csv_field(object.value(key, Json())) + ",";
    text.back() = '\n';
  }
  return text;
}

void report_indices(const std::vector<ScannedFile>& files, const std::vector<std::vector<Indices>>& indices,
                    const SoundscapeOptions& options, Output& output) {
  constexpr size_t kMostRowsShown = 20;
  Json list = Json::array();
  Rows rows = {{"", "", ""}, {"file", "start", "end"}};
  Texts keys = {"file", "start", "end", "time"};
  Summary conventions;
  for (const IndexColumn& column : kIndexColumns) {
    rows[0].emplace_back(column.name);
    rows[1].emplace_back(column.convention);
    keys.emplace_back(column.key);
    const std::string method = fmt::format("{}: {}", column.convention, column.method);
    output.json["conventions"][column.key] = conventions.emplace_back(column.name, method).second;
  }
  keys.insert(keys.end(), {"aci_soundecology_per_minute", "biophony_end_hz"});
  int lowest_end = kHighestBiophony;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::optional<ClockTime>& clock = files[i].clock;
    for (const Indices& one : indices[i]) {
      Json item = {
          {"file", files[i].path.string()}, {"start", to_millionths(one.start)}, {"end", to_millionths(one.end)}};
      if (clock) item["time"] = clock->after(one.start).text();
      rows.push_back({files[i].path, fmt::format("{:.1f}", one.start), fmt::format("{:.1f}", one.end)});
      for (const IndexColumn& column : kIndexColumns) {
        const std::optional<double>& value = one.*column.value;
        item[column.key] = value ? Json(*value) : Json();
        rows.back().push_back(value ? fmt::format("{:.{}f}", *value, *value > 1 ? 3 : 4) : "-");
      }
      if (one.complexity) item["aci_soundecology_per_minute"] = *one.complexity * 60 / (one.end - one.start);
      if (one.difference) item["biophony_end_hz"] = one.biophony_end;
      if (one.difference) lowest_end = std::min(lowest_end, one.biophony_end);
      list.push_back(std::move(item));
    }
  }
  if (lowest_end < kHighestBiophony)
    conventions.emplace_back("Note", fmt::format("a low sample rate ends NDSI's upper band at {} Hz", lowest_end));
  if (options.file.empty() || list.size() <= kMostRowsShown) output.text += to_text(rows, 1) + "\n";
  output.text += to_text(conventions);
  if (!options.file.empty()) {
    write_file(options.file, objects_as_csv(list, keys));
    announce(options.file, fmt::format("{} rows of indices", list.size()), output);
  }
  output.json["indices"] = std::move(list);
}

Json community_json(const Community& community, double seconds_recorded) {
  Json species = Json::array();
  for (const auto& [label, calls] : community) {
    species.push_back({{"label", label}, {"detections", calls.detections}, {"seconds", to_thousandths(calls.seconds)}});
    if (seconds_recorded > 0)
      species.back()["detections_per_hour"] = static_cast<double>(calls.detections) * 3600 / seconds_recorded;
  }
  return {{"detections", community.detections()},
          {"richness", community.richness()},
          {"shannon", community.shannon()},
          {"species", species}};
}

// The file has a row for each hour and species, with zeros where one was not heard.
void report_hours(const Census& census, const Path& file, Output& output) {
  Rows rows = {{"hour", "minutes recorded", "richness", "Shannon"}};
  for (const auto& [label, calls] : census.whole()) rows[0].push_back(label);
  Json table = Json::array();
  output.json["hours"] = Json::array();
  for (int hour = 0; hour < kHoursInDay; ++hour) {
    Community heard = census.at_hour(hour);
    const double recorded = census.seconds_recorded(hour);
    if (heard.empty() && recorded == 0) continue;
    Json about = {{"hour", hour}, {"richness", heard.richness()}, {"shannon", heard.shannon()}};
    if (recorded > 0) about["seconds_recorded"] = to_thousandths(recorded);
    rows.push_back({fmt::format("{:02}", hour), recorded > 0 ? fmt::format("{:.1f}", recorded / 60) : "-",
                    std::to_string(heard.richness()), fmt::format("{:.3f}", heard.shannon())});
    for (const auto& [label, calls] : census.whole()) rows.back().push_back(std::to_string(heard[label].detections));
    Json item = community_json(heard, recorded);
    for (const Json& species : item["species"]) table.emplace_back(about).update(species);
    item.update(about);
    output.json["hours"].push_back(std::move(item));
  }
  if (rows.size() > 1) output.text += "\nDetections by hour of the recorders' clocks\n" + to_text(rows, 1);
  if (file.empty()) return;
  write_file(file, objects_as_csv(table, {"hour", "label", "detections", "seconds", "seconds_recorded",
                                          "detections_per_hour", "richness", "shannon"}));
  announce(file, "the activity by hour", output);
}

void report_census(const Census& census, const Path& file, Output& output) {
  const Community& whole = census.whole();
  output.json.update(community_json(whole, 0));
  output.json["detections_without_times"] = census.without_times();
  Rows rows = {{"species", "detections", "seconds"}};
  for (const auto& [label, calls] : whole)
    rows.push_back(
        {label, with_commas(static_cast<int64_t>(calls.detections)), with_commas(std::llround(calls.seconds))});
  Summary summary = {
      {"Richness", fmt::format("{} species", whole.richness())},
      {"Shannon", fmt::format("{:.3f}, in natural logarithms of the shares of detections", whole.shannon())}};
  if (census.without_times() > 0)
    summary.emplace_back("Note", fmt::format("{} detections have no clock time, so no hour", census.without_times()));
  output.text += (output.text.empty() ? "" : "\n") + to_text(rows, 1) + "\n" + to_text(summary);
  report_hours(census, file, output);
}

void analyze_soundscape(const SoundscapeOptions& options, Output& output) {
  std::vector<Path> recordings;
  std::vector<Path> lists;
  sort_soundscape_inputs(options.inputs, recordings, lists);
  const bool has_indices = !recordings.empty() && !options.skips_indices;
  if (lists.empty() && (!has_indices || !options.activity.empty()))
    throw UsageError("activity needs a list of detections too; smidge run -o detections.csv writes one");
  if (!options.activity.empty() && (!has_indices ? !options.file.empty() : options.file == options.activity))
    throw UsageError("-o and --activity would hold the same table, or share a file; give only one, or two names");
  for (const Path& file : {options.file, options.activity}) {
    check_not_among(file, recordings);
    check_not_among(file, lists);
    if (!file.empty() && !std::filesystem::exists(file)) check_writable(file);
  }
  Census census;
  for (const Path& list : lists) census.add_list(list);
  std::vector<std::vector<Indices>> indices(recordings.size());
  const std::vector<ScannedFile> files =
      work_on_recordings(recordings, SIZE_MAX, [&](size_t index, ScannedFile& file, const OnRead& on_read) {
        if (has_indices || !file.sound) indices[index] = indices_of(file.path, options.every, on_read);
      });
  report_scan(files, output);
  for (const ScannedFile& file : files) {
    if (file.clock && file.failure.empty()) census.add_recording(*file.clock, file.length);
  }
  if (has_indices) report_indices(files, indices, options, output);
  if (!lists.empty())
    report_census(census, has_indices || options.file.empty() ? options.activity : options.file, output);
}

}  // namespace

Action soundscape_analysis(Command& command) {
  const auto options = std::make_shared<SoundscapeOptions>();
  command.repeated("INPUT", "",
                   "Recordings or folders of them, for H, ACI and NDSI; and lists of detections (CSV, Raven or "
                   "Audacity), for richness, Shannon diversity and activity by hour",
                   [options](const std::string& path) { options->inputs.emplace_back(path); });
  command.optional("-o,--output", "FILE", "A CSV file for the indices, or without any for the activity by hour",
                   store(options->file));
  command.optional("--activity", "FILE", "A CSV file for the activity by hour", store(options->activity));
  command.optional("--every", "LENGTH", "Indices for each stretch of this length, such as 1min, not each recording",
                   [options](const std::string& text) {
                     options->every = parse_seconds(text);
                     if (options->every < 1) fail("'{}' is too short; the least is a second", text);
                   });
  command.flag("--no-indices", "Use the recordings only to count the hours that were recorded", options->skips_indices);
  return [options](Output& output) { analyze_soundscape(*options, output); };
}

}  // namespace smidge::cli
