// The detections in many recordings, and the files that list them (docs/season.md).
#pragma once

#include "analysis/detections.h"
#include "data/clips.h"
#include "project/scan.h"

namespace smidge {

struct DetectionSettings {
  Texts classes;  // if empty, all but the background
  double least_confidence = 0;
  double gap = 0;  // seconds
};

// For each label, whether it is one of those that `wanted` names, or without any whether it is no background.
std::vector<bool> labels_to_report(const Signal& signal, const Texts& wanted);

// Detections wait on disk, so that only one recording's are ever in memory.
class Season {
 public:
  // The model must have labels.
  Season(const Model& model, Runner& runner, const std::vector<Path>& paths, const DetectionSettings& settings);

  // By their starts, in seconds, or in samples if the model has no rate. A file that failed has none.
  [[nodiscard]] std::vector<Detection> detections_in(size_t file) const;

  [[nodiscard]] const std::vector<ScannedFile>& files() const { return files_; }
  [[nodiscard]] const Signal& signal() const { return signal_; }
  [[nodiscard]] bool reports(int label) const { return reported_[label]; }
  [[nodiscard]] double window() const { return window_; }

 private:
  Signal signal_;
  double unit_;  // samples in a unit of time
  double window_;
  std::vector<bool> reported_;
  Spool found_;
  std::vector<ScannedFile> files_;
};

// Times and confidences are written no finer than these.
double to_millionths(double value);
double to_thousandths(double value);

// A field of a CSV file in `folder`. A relative path starts there, as it does in a list of labels.
std::string listed_path(Path path, const Path& folder);

void write_detections_csv(const Season& season, const Path& folder, const Writer& write);

// Of the files from `first` up to `end`. Times run on from one to the next.
void write_raven_table(const Season& season, size_t first, size_t end, const Writer& write);
void write_audacity_labels(const Season& season, size_t file, const Writer& write);

struct ClipCounts {
  size_t saved = 0;
  size_t known = 0;  // that an earlier run had saved
};
ClipCounts save_clips(const Season& season, ClipFolder& folder);

}  // namespace smidge
