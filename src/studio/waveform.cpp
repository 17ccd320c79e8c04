#include "studio/waveform.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "analysis/tapered_spectrum.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "data/source.h"

namespace smidge::studio {
namespace {

constexpr size_t kBlockSamples = 512;
constexpr size_t kFramesInOverview = 16;
constexpr int64_t kMostValuesShown = int64_t{1} << 31;

// std::fmin would pass over the NaN of an empty column too, but is a call.
void widen(float* extremes, float low, float high) {
  extremes[0] = extremes[0] < low ? extremes[0] : low;
  extremes[1] = extremes[1] > high ? extremes[1] : high;
}

void widen_by_samples(float* extremes, std::span<const float> samples, size_t channels) {
  for (size_t channel = 0; channel < channels && !samples.empty(); ++channel) {
    float low = samples[channel];
    float high = low;
    for (size_t i = channel; i < samples.size(); i += channels) {
      low = std::min(low, samples[i]);
      high = std::max(high, samples[i]);
    }
    widen(extremes + 2 * channel, low, high);
  }
}

}  // namespace

Waveform::Waveform(const Path& file, const ReadSettings& settings) {
  const std::unique_ptr<SampleSource> source = open_recording(file, settings);
  header_ = source->header;
  channels_ = std::min<size_t>(header_.channels, kMostChannels);
  std::vector<size_t> shown(channels_);
  std::iota(shown.begin(), shown.end(), 0);
  const Path copy = folder_.path() / "samples";
  for (bool more = true; more;) {
    if (std::max(length_, source->expected_length) * channels_ > kMostValuesShown)
      fail("{} holds more than {} values, too many to show; cut it into shorter files", file.string(),
           with_commas(kMostValuesShown));
    Recording block{.channels = header_.channels};
    more = source->read(block);
    for (const Gap& gap : block.gaps) header_.gaps.push_back({length_ + gap.position, gap.time, gap.row});
    header_.notes.insert(header_.notes.end(), block.notes.begin(), block.notes.end());
    if (channels_ < static_cast<size_t>(block.channels))
      append_channels(std::exchange(block.samples, {}), block.channels, shown, block.samples);
    append_to_file(copy, {reinterpret_cast<const char*>(block.samples.data()), block.samples.size() * sizeof(float)});
    for (std::span<const float> rest = block.samples; !rest.empty();) {
      if (length_ % kBlockSamples == 0) block_extremes_.insert(block_extremes_.end(), 2 * channels_, NAN);
      const size_t count = std::min(rest.size() / channels_, kBlockSamples - length_ % kBlockSamples);
      widen_by_samples(&block_extremes_[length_ / kBlockSamples * 2 * channels_], rest.first(count * channels_),
                       channels_);
      rest = rest.subspan(count * channels_);
      length_ += count;
    }
  }
  file_ = std::make_unique<InputFile>(copy);
  stretches_ = stretches_of(header_);
  stretches_.back().end = length_;
  frame_ = header_.is_audio ? 512 : std::clamp<size_t>(std::bit_floor(length_ / 32), 16, 256);
  const std::vector<float> whole = extremes({0, periods(), 1});
  for (size_t channel = 0; channel < channels_; ++channel)
    half_ranges_.push_back(std::max(whole[2 * channel + 1] / 2 - whole[2 * channel] / 2, 1e-20F));
}

double Waveform::periods() const {
  return stretches_.back().time + static_cast<double>(length_ - stretches_.back().begin);
}

double Waveform::time_of_row(double row) const {
  const Stretch& stretch = std::ranges::upper_bound(stretches_, std::max(row, 0.0), {}, &Stretch::row)[-1];
  return stretch.time + (row - stretch.row) * header_.samples_per_row;
}

size_t Waveform::position_at(double time) const {
  const Stretch& stretch = std::ranges::upper_bound(stretches_, std::max(time, 0.0), {}, &Stretch::time)[-1];
  return stretch.begin + static_cast<size_t>(std::clamp(std::round(time - stretch.time), 0.0,
                                                        static_cast<double>(stretch.end - stretch.begin)));
}

std::pair<size_t, size_t> Waveform::positions_of(const View& view, size_t column) const {
  const auto edge = [&](size_t index) {
    return position_at(std::lerp(view.from, view.to, static_cast<double>(index) / static_cast<double>(view.columns)));
  };
  return {edge(column), edge(column + 1)};
}

std::vector<float> Waveform::samples(size_t begin, size_t end) const {
  std::vector<float> values((end - begin) * channels_);
  const size_t bytes = file_->read(begin * channels_ * sizeof(float),
                                   {reinterpret_cast<char*>(values.data()), values.size() * sizeof(float)});
  values.resize(bytes / sizeof(float));
  return values;
}

std::vector<float> Waveform::extremes(const View& view) const {
  std::vector<float> all(view.columns * channels_ * 2, NAN);
  for (size_t column = 0; column < view.columns; ++column) {
    float* own = &all[column * channels_ * 2];
    const auto [begin, end] = positions_of(view, column);
    const size_t inner_begin = std::min((begin + kBlockSamples - 1) / kBlockSamples * kBlockSamples, end);
    const size_t inner_end = std::max(end / kBlockSamples * kBlockSamples, inner_begin);
    widen_by_samples(own, samples(begin, inner_begin), channels_);
    widen_by_samples(own, samples(inner_end, end), channels_);
    for (size_t i = inner_begin / kBlockSamples * channels_; i < inner_end / kBlockSamples * channels_; ++i)
      widen(own + i % channels_ * 2, block_extremes_[2 * i], block_extremes_[2 * i + 1]);
  }
  return all;
}

// A span that is shorter than a frame gets the frame around it.
std::vector<uint8_t> Waveform::shades_of(const std::vector<std::pair<size_t, size_t>>& spans, size_t channel) const {
  std::vector<uint8_t> shades(spans.size() * bins());
  const double loudest = half_ranges_[channel] * static_cast<double>(frame_) / 4;
  in_parallel(spans.size(), [&](size_t first, size_t last) {
    TaperedSpectrum spectrum(frame_, TaperedSpectrum::kHann);
    std::vector<float> frame(frame_);
    for (size_t index = first; index < last; ++index) {
      const auto [begin, end] = spans[index];
      const size_t frames = (end - begin + frame_ - 1) / frame_;
      const size_t count = std::min(frames * frame_, length_);
      const size_t start = std::min(std::max((begin + end) / 2, count / 2) - count / 2, length_ - count);
      const std::vector<float> values = samples(start, start + count);
      std::vector<double> peaks(bins());
      for (size_t at = 0; at + frame_ <= values.size() / channels_; at += frame_) {
        for (size_t i = 0; i < frame_; ++i) frame[i] = values[(at + i) * channels_ + channel];
        // Gravity or an offset would outshine the rest.
        const float mean = std::reduce(frame.begin(), frame.end()) / static_cast<float>(frame_);
        for (float& value : frame) value -= mean;
        std::ranges::transform(peaks, spectrum.amplitudes_of(frame), peaks.begin(), std::ranges::max);
      }
      std::ranges::transform(peaks, &shades[index * bins()], [&](double peak) {
        return static_cast<uint8_t>(
            std::clamp(255 + 20 * std::log10(peak / loudest + 1e-30) / kDecibelsPerShade, 0.0, 255.0));
      });
    }
  });
  return shades;
}

const std::vector<uint8_t>& Waveform::overview(size_t channel) {
  const std::lock_guard lock(mutex_);
  if (overviews_.contains(channel)) return overviews_.at(channel);
  std::vector<std::pair<size_t, size_t>> spans;
  for (size_t at = 0; at < length_; at = spans.back().second)
    spans.emplace_back(at, std::min(at + kFramesInOverview * frame_, length_));
  return overviews_[channel] = shades_of(spans, channel);
}

std::vector<uint8_t> Waveform::spectrogram(const View& view, size_t channel) {
  std::vector<std::pair<size_t, size_t>> spans(view.columns);
  for (size_t column = 0; column < view.columns; ++column) spans[column] = positions_of(view, column);
  const size_t each = kFramesInOverview * frame_;
  if (view.to - view.from < static_cast<double>(each * view.columns)) return shades_of(spans, channel);
  const std::vector<uint8_t>& all = overview(channel);
  std::vector<uint8_t> shades(view.columns * bins());
  for (size_t column = 0; column < view.columns; ++column) {
    const std::span own = std::span(shades).subspan(column * bins(), bins());
    const auto [begin, end] = spans[column];
    for (size_t part = begin / each; begin < end && part * each < end; ++part)
      std::ranges::transform(own, std::span(all).subspan(part * bins(), bins()), own.begin(), std::ranges::max);
  }
  return shades;
}

Recording Waveform::excerpt(double from, double to) const {
  Recording part{.channels = 1, .rate = header_.rate};
  append_channels(samples(position_at(from), position_at(std::max(from, to))), channels_, {0}, part.samples);
  return part;
}

}  // namespace smidge::studio
