#include "project/season.h"

#include <algorithm>
#include <cmath>

#include "base/progress.h"
#include "base/text.h"
#include "data/anomalies.h"
#include "data/names.h"
#include "data/source.h"
#include "data/table.h"
#include "project/data_settings.h"

namespace smidge {
namespace {

// Times count samples here, so that windows which touch do so exactly.
class DetectionSink : public WindowSink {
 public:
  DetectionSink(const Model& model, const Season& season, const DetectionSettings& settings, bool is_sound,
                DetectionMerger::Visitor on_closed)
      : model_(model),
        season_(season),
        least_confidence_(settings.least_confidence),
        is_sound_(is_sound),
        merger_(season.signal().labels.size(), model.window(), settings.gap * season.signal().rate,
                std::move(on_closed)) {}

  void add(const ScannedWindows& windows) override {
    const Signal& signal = season_.signal();
    const Tensor& input = model_.graph.input();
    const std::vector<float> outputs = model_.graph.output().decode(windows.results);
    const size_t each = outputs.size() / windows.count;
    for (size_t i = 0; i < windows.count; ++i) {
      const double start = windows.first + static_cast<double>(i * signal.hop);
      const auto onset = [&] {
        if (!is_sound_) return 0.0;
        const auto samples =
            view_as<int16_t>(windows.samples).subspan(i * signal.hop * input.channels(), input.count());
        return static_cast<double>(onset_in(samples, input.channels(), signal.rate, static_cast<size_t>(start)));
      };
      for (const Answer& answer : answers_in(signal.task, std::span(outputs).subspan(i * each, each))) {
        if (season_.reports(answer.label) && to_thousandths(answer.confidence) >= least_confidence_)
          merger_.add(start, answer, onset);
      }
    }
  }

  void finish() override { merger_.finish(); }

 private:
  const Model& model_;
  const Season& season_;
  double least_confidence_;
  bool is_sound_;
  DetectionMerger merger_;
};

// Neither Raven nor Audacity has quoting, and both kinds of file get opened in spreadsheets.
std::string tabbed_field(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text.find_first_of("\"=+-@") == 0 && !parse_number(text) ? "'" + text : text;
}

Path whole_path(const Path& path) { return std::filesystem::absolute(path).lexically_normal(); }

std::string clock_text(const std::optional<ClockTime>& clock, double offset) {
  return clock ? clock->after(offset).text() : "";
}

}  // namespace

std::vector<bool> labels_to_report(const Signal& signal, const Texts& wanted) {
  std::vector<bool> reported(signal.labels.size());
  for (const std::string& name : wanted) reported[choose(name, signal.labels, "class in the model called")] = true;
  const std::string unlabelled = label_key(reading_of(signal).unlabelled);
  for (size_t i = 0; wanted.empty() && i < reported.size(); ++i) {
    const std::string& label = signal.labels[i];
    reported[i] =
        signal.task == Task::kAnomaly ? i == kAnomalous : !is_background_label(label) && label_key(label) != unlabelled;
  }
  return reported;
}

Season::Season(const Model& model, Runner& runner, const std::vector<Path>& paths, const DetectionSettings& settings)
    : signal_(signal_of(model)),
      unit_(signal_.rate > 0 ? signal_.rate : 1),
      window_(model.window() / unit_),
      reported_(labels_to_report(signal_, settings.classes)),
      found_(paths.size()) {
  files_ = scan_recordings(model, runner, paths, [&](size_t index) {
    return std::make_unique<DetectionSink>(
        model, *this, settings, takes_sound(model) && has_audio_ending(paths[index]),
        [this, index](const Detection& one) { found_.append(as_text(std::as_bytes(std::span(&one, 1))), index); });
  });
}

std::vector<Detection> Season::detections_in(size_t file) const {
  if (!files_[file].failure.empty()) return {};
  std::vector<Detection> detections(found_.size(file) / sizeof(Detection));
  auto* next = reinterpret_cast<char*>(detections.data());
  found_.copy_to([&](std::string_view piece) { next = std::ranges::copy(piece, next).out; }, file);
  for (Detection& one : detections) {
    one.start /= unit_;
    one.peak /= unit_;
    one.end = std::min(one.end / unit_, files_[file].length);
  }
  std::ranges::sort(detections, {}, [](const Detection& one) { return std::pair(one.start, one.label); });
  return detections;
}

double to_millionths(double value) { return std::round(value * 1e6) / 1e6; }
double to_thousandths(double value) { return std::round(value * 1e3) / 1e3; }

std::string listed_path(Path path, const Path& folder) {
  if (path.is_relative() && !folder.empty()) path = whole_path(path).lexically_proximate(whole_path(folder));
  if (csv_text(path.native()).starts_with('\'')) path = "." / path;  // no formula, and still a path
  return csv_text(path.native());
}

void write_detections_csv(const Season& season, const Path& folder, const Writer& write) {
  write(fmt::format("file,start,end,label,{},time\n", season.signal().task == Task::kAnomaly ? "score" : "confidence"));
  for (size_t file = 0; file < season.files().size(); ++file) {
    const std::string name = listed_path(season.files()[file].path, folder);
    for (const Detection& one : season.detections_in(file)) {
      write(fmt::format("{},{},{},{},{},{}\n", name, to_millionths(one.start), to_millionths(one.end),
                        csv_text(season.signal().labels[one.label]), to_thousandths(one.confidence),
                        clock_text(season.files()[file].clock, one.start)));
    }
  }
}

void write_raven_table(const Season& season, size_t first, size_t end, const Writer& write) {
  write(
      "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBegin File\tBegin Path\t"
      "File Offset (s)\tAnnotation\tConfidence\tClock Time\n");
  size_t selection = 0;
  double before = 0;
  for (size_t index = first; index < end; before += season.files()[index++].length) {
    const ScannedFile& file = season.files()[index];
    const double highest = std::min(season.signal().rate, file.sound ? file.sound->rate : season.signal().rate) / 2;
    const std::string names = tabbed_field(file.path.filename()) + "\t" + tabbed_field(whole_path(file.path));
    for (const Detection& one : season.detections_in(index)) {
      write(fmt::format("{}\tSpectrogram 1\t1\t{:.6f}\t{:.6f}\t0.0\t{:.1f}\t{}\t{:.6f}\t{}\t{:.3f}\t{}\n", ++selection,
                        before + one.start, before + one.end, highest, names, one.start,
                        tabbed_field(season.signal().labels[one.label]), one.confidence,
                        clock_text(season.files()[index].clock, one.start)));
    }
  }
}

void write_audacity_labels(const Season& season, size_t file, const Writer& write) {
  for (const Detection& one : season.detections_in(file))
    write(fmt::format("{:.6f}\t{:.6f}\t{}\n", one.start, one.end, tabbed_field(season.signal().labels[one.label])));
}

// A clip always holds a window, so that it can be trained on. Of a chorus it holds the part around the best window.
ClipCounts save_clips(const Season& season, ClipFolder& folder) {
  constexpr double kLeadIn = 0.1;
  const double shortest = season.window() + kLeadIn;
  const double longest = std::max(10.0, shortest);
  ClipCounts counts;
  Progress progress("Saving clips", season.files().size(), "files");
  for (size_t file = 0; file < season.files().size(); ++file, progress.advance()) {
    for (const Detection& one : season.detections_in(file)) {
      double start = std::min(one.start - kLeadIn, one.end - shortest);
      if (one.end - start > longest) start = std::clamp(one.peak - longest / 2, start, one.end - longest);
      const double end = std::min(one.end, start + longest);
      const std::string& label = season.signal().labels[one.label];
      ++(folder.save(season.files()[file].path, std::max(start, 0.0), end, label) ? counts.saved : counts.known);
    }
  }
  return counts;
}

}  // namespace smidge
