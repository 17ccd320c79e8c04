// Saves what a board prints in the data-forwarder form: a line of numbers for each sample, and no header or clock.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "data/read_settings.h"

namespace smidge {

// The file is a valid recording after every call, so nothing is lost however the program ends. It is made at the first
// sample, under the first free number in the folder.
class ForwarderRecorder {
 public:
  // `rate` is 0 to measure it, and `channels` is empty to count them.
  ForwarderRecorder(Path folder, Texts channels, double rate, size_t most_samples = SIZE_MAX);

  // `time` is when the bytes came, in seconds on any clock.
  void receive(std::string_view bytes, double time);

  // Gives the file a column of times, if the rate is known by now. Fails if there were no samples.
  void finish();

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] size_t samples() const { return samples_; }
  [[nodiscard]] size_t channels() const { return channels_.size(); }
  [[nodiscard]] size_t gaps() const { return gap_lengths_.size(); }
  [[nodiscard]] size_t skipped_lines() const { return lines_ - samples_; }
  [[nodiscard]] double rate() const;  // 0 if unknown

 private:
  struct Line {
    Texts values;  // none unless all are numbers
    double time = 0;
  };

  [[nodiscard]] bool is_pause(double seconds) const;
  void end_line(double time);
  void add(const Line& line);

  Path folder_;
  Texts channels_;
  double given_rate_;
  size_t most_samples_;
  Path file_;
  std::string unsaved_;

  std::string text_;  // of the line that is coming in
  std::string last_text_;
  bool is_spoilt_ = true;  // the first line may have begun before the port was opened
  double last_bytes_time_ = 0;
  std::vector<Line> candidates_;  // until enough agree on the count of channels

  size_t lines_ = 0;
  size_t samples_ = 0;
  bool after_gap_ = false;
  double last_time_ = 0;
  double steady_seconds_ = 0;
  size_t steady_steps_ = 0;
  std::vector<double> gap_lengths_;  // in seconds
};

}  // namespace smidge
