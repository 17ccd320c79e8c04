// A recording made ready for pictures at any zoom. Its samples wait on disk, and only summaries stay in memory.
#pragma once

#include <mutex>

#include "data/recording.h"

namespace smidge::studio {

// Equal columns between two times, in sample periods from the start of the file, with its gaps.
struct View {
  double from = 0;
  double to = 0;
  size_t columns = 0;
};

class Waveform {
 public:
  static constexpr size_t kMostChannels = 16;  // any others are not shown

  Waveform(const Path& file, const ReadSettings& settings);

  // All but its samples.
  [[nodiscard]] const Recording& header() const { return header_; }
  [[nodiscard]] size_t channels() const { return channels_; }
  [[nodiscard]] double periods() const;
  [[nodiscard]] double time_of_row(double row) const;

  // [columns, channels, 2]: the lowest and highest value, or NaN in a gap.
  [[nodiscard]] std::vector<float> extremes(const View& view) const;

  // [columns, bins] from 0 Hz up: the loudest frame in each column, in steps of kDecibelsPerShade below the most that
  // the channel's range allows.
  static constexpr double kDecibelsPerShade = 0.5;
  [[nodiscard]] size_t bins() const { return frame_ / 2; }
  std::vector<uint8_t> spectrogram(const View& view, size_t channel);

  // The first channel between two times.
  [[nodiscard]] Recording excerpt(double from, double to) const;

 private:
  [[nodiscard]] size_t position_at(double time) const;
  [[nodiscard]] std::pair<size_t, size_t> positions_of(const View& view, size_t column) const;
  [[nodiscard]] std::vector<float> samples(size_t begin, size_t end) const;
  [[nodiscard]] std::vector<uint8_t> shades_of(const std::vector<std::pair<size_t, size_t>>& spans,
                                               size_t channel) const;
  const std::vector<uint8_t>& overview(size_t channel);

  Recording header_;
  size_t channels_ = 0;
  size_t length_ = 0;
  size_t frame_ = 0;
  std::vector<Stretch> stretches_;
  std::vector<float> block_extremes_;  // [blocks, channels, 2]
  std::vector<float> half_ranges_;     // of each channel
  TemporaryFolder folder_;
  std::unique_ptr<InputFile> file_;
  std::mutex mutex_;
  std::map<size_t, std::vector<uint8_t>> overviews_;  // by channel, as [spans of a few frames, bins]
};

}  // namespace smidge::studio
