// The merged detections of run: where they go and in which format, their clips, and a summary.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "cli/run.h"
#include "data/source.h"
#include "project/season.h"

namespace smidge::cli {
namespace {

bool names_folder(const Path& path) {
  return !path.empty() && (!path.has_filename() || std::filesystem::is_directory(path));
}

ListFormat format_for(const RunOptions& options, size_t recordings) {
  if (options.format) return *options.format;
  if (names_folder(options.file)) {
    throw UsageError(fmt::format("{} is a folder; name a .csv file, or give --format raven or audacity for a file each",
                                 options.file.string()));
  }
  const std::string name = lower_case(options.file.filename().string());
  const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (!name.ends_with(".txt") && !name.ends_with(".tsv")) return ListFormat::kCsv;
  if (says("selections") || says("raven") || name.ends_with(".tsv")) return ListFormat::kRaven;
  return recordings == 1 || says("audacity") ? ListFormat::kAudacity : ListFormat::kRaven;
}

// The deepest folder that holds all the inputs.
Path folder_above(const std::vector<Path>& inputs) {
  Path common;
  for (const Path& input : inputs) {
    Path own = std::filesystem::absolute(input).lexically_normal();
    if (!std::filesystem::is_directory(own) || !own.has_filename()) own = own.parent_path();
    if (common.empty()) common = own;
    while (*own.lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  return common;
}

// One for each recording, if -o names a folder. Labels that are there may be somebody's own, so none is replaced.
std::vector<Path> label_files_for(const std::vector<Path>& recordings, ListFormat format, const RunOptions& options) {
  const bool needs_folder = format == ListFormat::kAudacity && recordings.size() > 1;
  if (!names_folder(options.file) && !needs_folder) return {};
  if (format == ListFormat::kCsv) throw UsageError("detections as CSV go to one file; give -o its name");
  if (options.file.empty() || (options.file.has_extension() && !names_folder(options.file)))
    throw UsageError("Audacity labels need a file for each recording; give --format audacity, and -o a folder");
  const Path above = folder_above(options.inputs);
  std::vector<Path> files;
  std::set<Path> taken;
  for (const Path& recording : recordings) {
    Path file = options.file / std::filesystem::absolute(recording).lexically_normal().lexically_relative(above);
    file.replace_extension(format == ListFormat::kRaven ? ".Table.1.selections.txt" : ".txt");
    if (std::filesystem::exists(file))
      fail("{} is there already, and may hold corrections; move it away, or choose another folder", file.string());
    if (!taken.insert(file).second)
      fail("two recordings would have their labels in {}; rename {}", file.string(), recording.string());
    files.push_back(std::move(file));
  }
  return files;
}

// Fills in the JSON, and returns the count of detections and a table.
std::pair<size_t, std::string> summarize(const Season& season, Json& json) {
  const Texts& labels = season.signal().labels;
  std::vector<size_t> counts(labels.size());
  std::vector<double> lengths(labels.size());
  size_t total = 0;
  size_t scanned = 0;
  size_t timed = 0;
  double length = 0;
  for (size_t file = 0; file < season.files().size(); ++file) {
    if (!season.files()[file].failure.empty()) continue;
    ++scanned;
    timed += season.files()[file].clock ? 1 : 0;
    length += season.files()[file].length;
    for (const Detection& one : season.detections_in(file)) {
      ++total;
      ++counts[one.label];
      lengths[one.label] += one.end - one.start;
    }
  }
  const char* unit = season.signal().rate > 0 ? "seconds" : "samples";
  json["recordings"] = scanned;
  json[unit] = length;
  Rows rows = {{"class", "detections", unit}};
  Texts others;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!season.reports(static_cast<int>(i))) {
      others.push_back(labels[i]);
      continue;
    }
    json["classes"].push_back({{"label", labels[i]}, {"detections", counts[i]}, {unit, to_millionths(lengths[i])}});
    rows.push_back({labels[i], with_commas(static_cast<int64_t>(counts[i])), with_commas(std::llround(lengths[i]))});
  }
  Summary summary = {{"Scanned", fmt::format("{} recordings, {} {}; {} with clock times", scanned,
                                             with_commas(std::llround(length)), unit, timed)}};
  if (!others.empty()) summary.emplace_back("Not listed", fmt::format("{} (see --class)", fmt::join(others, ", ")));
  const auto noted = std::ranges::find_if(season.files(), [](const ScannedFile& file) { return !file.notes.empty(); });
  if (noted != season.files().end()) {
    const size_t more = json["notes"].size() - 1;
    summary.emplace_back("Note", fmt::format("{}: {}{}", noted->path.string(), noted->notes[0],
                                             more > 0 ? fmt::format(" (--json has {} more)", more) : ""));
  }
  return {total, to_text(rows, 1) + "\n" + to_text(summary)};
}

void write_json_items(const Season& season, const Writer& write) {
  for (size_t file = 0; file < season.files().size(); ++file) {
    for (const Detection& one : season.detections_in(file)) {
      Json item = {{"file", season.files()[file].path.string()},
                   {"start", to_millionths(one.start)},
                   {"end", to_millionths(one.end)},
                   {"label", season.signal().labels[one.label]},
                   {season.signal().task == Task::kAnomaly ? "score" : "confidence", to_thousandths(one.confidence)}};
      if (season.files()[file].clock) item["time"] = season.files()[file].clock->after(one.start).text();
      write("," + json_text(item));
    }
  }
}

}  // namespace

std::optional<ClipFolder> open_clips(const Path& folder, const std::vector<Path>& recordings) {
  if (folder.empty()) return std::nullopt;
  if (!std::ranges::all_of(recordings, has_audio_ending)) throw UsageError("--clips needs recordings of sound");
  return ClipFolder(folder);
}

std::string report_clips(const Path& folder, const ClipCounts& counts, Output& output) {
  output.json["clips"] = {{"folder", folder.string()}, {"saved", counts.saved}, {"known", counts.known}};
  return fmt::format("Saved {} clips in {}{}\n", counts.saved, folder.string(),
                     counts.known > 0 ? fmt::format("; {} more had been saved before", counts.known) : "");
}

void list_detections(const Model& model, Runner& runner, const std::vector<Path>& files, const RunOptions& options,
                     Output& output) {
  const Signal& signal = signal_of(model);
  if (is_quantity(signal.task)) throw UsageError("this model gives values, not classes, so it has no detections");
  const ListFormat format = format_for(options, files.size());
  if ((format != ListFormat::kCsv || options.gap) && signal.rate == 0)
    fail("Raven, Audacity and --merge-gap need seconds, and this model has no sample rate; build it with --rate");
  const std::vector<Path> label_files = label_files_for(files, format, options);
  std::optional<ClipFolder> clips = open_clips(options.clips, files);
  const auto kept = std::make_shared<const Season>(
      model, runner, files,
      DetectionSettings{options.classes, options.least_confidence.value_or(0), options.gap.value_or(0)});
  const Season& season = *kept;
  report_scan(season.files(), output);
  const auto [count, summary] = summarize(season, output.json);

  const Path folder = std::filesystem::is_other(options.file) ? "" : options.file.parent_path();
  const auto list_of = [&](size_t first, size_t end) -> Content {
    return [=](const Writer& write) {
      switch (format) {
        case ListFormat::kCsv: return write_detections_csv(*kept, folder, write);
        case ListFormat::kRaven: return write_raven_table(*kept, first, end, write);
        case ListFormat::kAudacity: return write_audacity_labels(*kept, first, write);
      }
    };
  };
  for (size_t i = 0; i < label_files.size(); ++i) {
    if (season.files()[i].failure.empty()) write_file(label_files[i], list_of(i, i + 1));
  }
  if (options.file.empty()) {
    output.in_pieces = list_of(0, files.size());
  } else {
    if (label_files.empty()) write_file(options.file, list_of(0, files.size()));
    output.text += summary;
    constexpr std::array kForms = {"CSV", "Raven selections", "Audacity labels"};
    announce(options.file, fmt::format("{} detections as {}", count, kForms[static_cast<int>(format)]), output);
  }
  if (clips) {
    const std::string line = report_clips(options.clips, save_clips(season, *clips), output);
    output.text += line;
    if (options.file.empty() && !output.as_json) fmt::print(stderr, "{}", line);
  }
  if (output.as_json)
    print_with_list(
        "detections", [kept](const Writer& write) { write_json_items(*kept, write); }, output);
}

}  // namespace smidge::cli
