// Recordings, their pictures and their labels. Files are named from the data's folder.
#include <set>

#include "base/confinement.h"
#include "base/text.h"
#include "data/label_editing.h"
#include "data/source.h"
#include "data/wav.h"
#include "project/design.h"
#include "studio/api.h"
#include "studio/waveform.h"

namespace smidge::studio {
namespace {

LabelRow row_in(const Json& json, const Path& file) {
  const auto time = [&](const char* key) {
    return json.value(key, Json()).is_null() ? std::nullopt : std::optional<double>(json[key]);
  };
  return {file,
          std::string(trim(json.value("label", ""))),
          time("start"),
          time("end"),
          json.value("group", ""),
          parse_side(json.value("split", "")).value_or(Side::kUnassigned),
          "",
          json.value("in_rows", false)};
}

// `from` and `to` are in sample periods, for the picture.
Json report_of(const LabelRow& row, const Waveform& waveform) {
  const auto periods = [&](const std::optional<double>& time, double otherwise) {
    if (!time) return otherwise;
    return row.in_rows ? waveform.time_of_row(*time) : *time * waveform.header().rate;
  };
  Json json = {
      {"label", row.label},         {"in_rows", row.in_rows},        {"group", row.group},
      {"split", name_of(row.side)}, {"from", periods(row.start, 0)}, {"to", periods(row.end, waveform.periods())}};
  if (row.start) json["start"] = *row.start;
  if (row.end) json["end"] = *row.end;
  return json;
}

class DataShelf {
 public:
  // Reads the project and the labels afresh.
  Json list() {
    const std::lock_guard lock(mutex_);
    Json answer = {{"recordings", Json::array()}};
    load_project();
    try {
      take(editable_labels(path_, project_.reading));
    } catch (const Error& error) {
      answer["problem"] = error.what();
    }
    for (const Path& file : list_files(folder(), project_.reading).recordings) {
      const Path own = file.lexically_normal();
      if (own == path_) continue;
      std::set<std::string> labels;
      if (const auto found = rows_.find(own); found != rows_.end()) {
        for (const LabelRow& row : found->second) labels.insert(row.label);
      }
      answer["recordings"].push_back({{"file", own.lexically_proximate(folder())}, {"labels", labels}});
    }
    answer.update(
        {{"simulated", simulated_.has_value()}, {"listed", label_table_at(path_, project_.reading).has_value()}});
    return answer;
  }

  Json describe(const Request& request) {
    const std::shared_ptr<Waveform> waveform = open(request);
    const Recording& header = waveform->header();
    Texts names = header.channel_names;
    while (names.size() < waveform->channels())
      names.push_back(header.is_audio && header.channels == 1 ? "Sound" : fmt::format("Channel {}", names.size() + 1));
    names.resize(waveform->channels());
    const std::lock_guard lock(mutex_);
    Json labels = Json::array();
    for (const LabelRow& row : rows_[file_of(request.text("file"))]) labels.push_back(report_of(row, *waveform));
    return {{"rate", header.rate},
            {"periods", waveform->periods()},
            {"audio", header.is_audio},
            {"channels", names},
            {"all_channels", header.channels},
            {"units", header.is_audio ? "full scale" : project_.units},
            {"bins", waveform->bins()},
            {"decibels_per_shade", Waveform::kDecibelsPerShade},
            {"notes", header.notes},
            {"labels", labels}};
  }

  // The last one stays open, since a page asks for many pictures of it.
  std::shared_ptr<Waveform> open(const Request& request) {
    const std::lock_guard lock(mutex_);
    const Path file = file_of(request.text("file"));
    check_reachable(file);
    if (!std::filesystem::is_regular_file(file)) fail("there is no file {}", file.string());
    const std::pair key(file, std::filesystem::last_write_time(file));
    if (!open_ || key != open_key_) open_ = std::make_shared<Waveform>(file, project_.reading);
    open_key_ = key;
    return open_;
  }

  Json relabel(const Request& request) {
    const std::lock_guard lock(mutex_);
    check_changeable();
    std::vector<LabelChange> changes;
    for (const Json& change : request.arguments.at("changes")) {
      const auto row = [&](const char* key) {
        return change.contains(key) ? std::optional(row_in(change[key], file_of(change.at("file")))) : std::nullopt;
      };
      changes.push_back({row("before"), row("after")});
    }
    take(change_labels(path_, project_.reading, changes));
    return Json::object();
  }

  // Fails unless a new file of that name and size can be taken.
  Path place_for_upload(const Request& request, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    check_changeable();
    const Path name = inner_path(request.text("file"));
    const auto is_hidden = [](const Path& part) { return part.native().starts_with('.'); };
    if (std::ranges::any_of(name, is_hidden) ||
        !(has_recording_ending(name) || ending_of(name) == ".sigmf-data" || name.filename() == "info.labels"))
      fail("{} is no recording or file of labels{}", name.string(),
           ending_of(name) == ".zip" ? "; unpack it, and drop in its folders" : "");
    Path file = file_of(name);
    check_reachable(file);
    if (std::filesystem::exists(std::filesystem::symlink_status(file)))
      fail("{} is there already; rename the new one", name.string());
    if (std::filesystem::space(".").available < static_cast<uintmax_t>(bytes))
      fail("the disk has no room for {}", name.string());
    return file;
  }

 private:
  void load_project() {
    Project project = current_project();
    const std::string text = project_text(kProjectFile);
    if (text != project_text_) {
      open_.reset();
      simulated_.reset();
    }
    project_text_ = text;
    project_ = std::move(project);
    rows_.clear();
    if (project_.path.empty() && project_.simulation) {
      if (!simulated_) {
        const Simulation simulation = simulate(*project_.simulation);
        simulated_rate_ = simulation.rate;
        write_files(simulated_.emplace().path(), files_of(simulation));
      }
      project_.reading.default_rate = simulated_rate_;
    }
    path_ = simulated_ ? simulated_->path() : project_.path;
    if (path_.empty()) fail("the project needs a path, or a simulator, under [data]");
    check_reachable(path_);
    if (!std::filesystem::exists(path_))
      fail("there is no file or folder {}; make it, or change path under [data]", path_.string());
  }

  void check_changeable() {
    if (path_.empty()) load_project();
    if (simulated_)
      fail("this project's data is simulated; to use recordings, set path under [data] in place of simulate");
  }

  void take(std::vector<LabelRow> rows) {
    rows_.clear();
    for (LabelRow& row : rows) rows_[row.file].push_back(std::move(row));
  }

  [[nodiscard]] Path folder() const { return folder_of_data(path_) / "."; }

  Path file_of(const std::string& name) {
    if (path_.empty()) load_project();
    return (folder() / inner_path(name)).lexically_normal();
  }

  std::mutex mutex_;
  Project project_;
  std::string project_text_;
  Path path_;  // of the recordings, or of their list
  std::optional<TemporaryFolder> simulated_;
  double simulated_rate_ = 0;
  std::map<Path, std::vector<LabelRow>> rows_;
  std::shared_ptr<Waveform> open_;
  std::pair<Path, std::filesystem::file_time_type> open_key_;
};

// As a build would make it.
Json describe_split() {
  Project project = current_project();
  const Dataset dataset = obtain_dataset(project, project.task);
  const int window = choose_window(project, dataset);
  const Split split = split_dataset(dataset, project.split, window);
  Texts labels = dataset.labels;
  if (labels.empty() || dataset.task == Task::kMultilabel) labels.emplace_back(labels.empty() ? "all" : kNoneLabel);
  Json answer = {{"method", split.method},
                 {"rate", dataset.rate},
                 {"window", window},
                 {"labels", labels},
                 {"notes", dataset.notes}};
  for (const std::string& note : split.notes) answer["notes"].push_back(note);
  for (const auto& [name, segments] :
       {std::pair("Train", &split.train), std::pair("Validation", &split.validation), std::pair("Test", &split.test)}) {
    std::vector<size_t> samples(labels.size());
    std::set<size_t> recordings;
    for (const Segment& segment : *segments) {
      recordings.insert(segment.recording);
      for (const int label : segment.present.empty() ? std::vector{segment.label} : segment.present)
        samples.at(label) += segment.length();
    }
    Texts files;
    for (const size_t index : recordings)
      files.push_back(dataset.recordings[index].path.lexically_proximate(folder_of_data(project.path)));
    answer["sides"].push_back({{"name", name}, {"samples", samples}, {"files", files}});
  }
  return answer;
}

View view_in(const Request& request) {
  const double from = request.number("from", 0, 1e15);
  return {from, request.number("to", from, 1e15), static_cast<size_t>(request.number("columns", 1, 8192))};
}

template <class Value>
Reply raw_reply(const std::vector<Value>& values) {
  return {"application/octet-stream", {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)}};
}

}  // namespace

Routes data_routes(Workspace& /*workspace*/) {
  const auto shelf = std::make_shared<DataShelf>();
  return {
      {"GET recordings", [=](const Request&) { return reply(shelf->list()); }},
      {"GET recording", [=](const Request& request) { return reply(shelf->describe(request)); }},
      {"GET extremes",
       [=](const Request& request) { return raw_reply(shelf->open(request)->extremes(view_in(request))); }},
      {"GET spectrogram",
       [=](const Request& request) {
         const std::shared_ptr<Waveform> waveform = shelf->open(request);
         const double channel = request.number("channel", 0, static_cast<double>(waveform->channels() - 1));
         return raw_reply(waveform->spectrogram(view_in(request), static_cast<size_t>(channel)));
       }},
      {"GET sound",
       [=](const Request& request) {
         constexpr double kMostSamples = 1 << 24;
         const double from = request.number("from", 0, 1e15);
         return Reply{"audio/wav",
                      wav_of(shelf->open(request)->excerpt(from, request.number("to", from, from + kMostSamples)))};
       }},
      {"POST labels", [=](const Request& request) { return reply(shelf->relabel(request)); }},
      {"GET split", [](const Request&) { return reply(describe_split()); }},
      // A browser hears no answer to an upload that is refused part-way, so it asks first.
      {"GET upload",
       [=](const Request& request) {
         return reply({{"path", shelf->place_for_upload(
                                    request, static_cast<int64_t>(request.number("bytes", 0, kMostUploadBytes)))}});
       }},
      {"PUT upload",
       [=](const Request& request) {
         const Path file = shelf->place_for_upload(request, request.upload_bytes);
         write_file(file, request.upload);
         return reply({{"path", file}});
       }},
  };
}

}  // namespace smidge::studio
