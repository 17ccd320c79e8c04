// Recordings read a block at a time, so that memory need not grow with their length.
#pragma once

#include <memory>

#include "data/recording.h"

namespace smidge {

// About how many values a block holds.
constexpr size_t kBlockValues = 1 << 16;
constexpr size_t kMostChannels = 1 << 16;

class SampleSource {
 public:
  SampleSource() = default;
  SampleSource(const SampleSource&) = delete;
  SampleSource& operator=(const SampleSource&) = delete;
  virtual ~SampleSource() = default;

  // Appends the next samples, with their gaps, marks and notes. Returns false if those were the last.
  virtual bool read(Recording& into) = 0;

  Recording header;            // all that is known before the first sample
  size_t expected_length = 0;  // 0 if the file does not say
};

// Opens a file of any format, at the rate that the settings ask for. Errors name the file.
std::unique_ptr<SampleSource> open_recording(const Path& path, const ReadSettings& settings);

// Whether the ending is that of a format, and of one that holds sound.
bool has_recording_ending(const Path& path);
bool has_audio_ending(const Path& path);

// The formats. Each gives the channels that the settings pick, at the file's own rate.
std::unique_ptr<SampleSource> open_audio(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_datalog(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_edge_impulse(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_matlab(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_npy(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_sigmf(const Path& path, const ReadSettings& settings);
std::unique_ptr<SampleSource> open_table(const Path& path, const ReadSettings& settings);
bool is_datalog(const Path& path);

// Each stretch between gaps is resampled on its own.
std::unique_ptr<SampleSource> resampled(std::unique_ptr<SampleSource> source, double rate);

// Keeps only the channels that `wanted` names, if it names any.
std::unique_ptr<SampleSource> with_channels(std::unique_ptr<SampleSource> source, const Texts& wanted);

// Turns the rows of a file into samples, in order. A row with a NaN becomes a gap.
class RowAppender {
 public:
  void append(std::span<const double> values, Recording& into);

 private:
  size_t row_ = 0;
  bool after_gap_ = false;
};

}  // namespace smidge
