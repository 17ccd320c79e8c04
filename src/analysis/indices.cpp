#include "analysis/indices.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "analysis/fourier.h"
#include "analysis/tapered_spectrum.h"
#include "data/source.h"

namespace smidge {
namespace {

// Hands on frames of a signal that comes in pieces.
class FrameQueue {
 public:
  FrameQueue(size_t length, size_t hop) : length_(length), hop_(hop) {}

  template <class Visit>
  void add(std::span<const float> samples, Visit visit) {
    waiting_.insert(waiting_.end(), samples.begin(), samples.end());
    size_t at = 0;
    for (; at + length_ <= waiting_.size(); at += hop_) visit(std::span(waiting_).subspan(at, length_));
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(at));
  }

 private:
  size_t length_;
  size_t hop_;
  std::vector<float> waiting_;
};

// -sum(p ln p) / ln n, where the p are the values scaled to sum to 1. Silence has 0.
class Evenness {
 public:
  void add(std::span<const double> values) {
    count_ += static_cast<double>(values.size());
    sum_ += std::reduce(values.begin(), values.end());
    weighted_logs_ += sum_of_weighted_logs(values);
  }
  [[nodiscard]] double value() const {
    return sum_ > 0 ? (std::log(sum_) - weighted_logs_ / sum_) / std::log(count_) : 0;
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double weighted_logs_ = 0;
};

// For each bin, the sum of |I(t + 1) - I(t)| over the sum of I(t); added over the bins. A silent bin adds nothing.
class BlockComplexity {
 public:
  void add(std::span<const double> amplitudes) {
    if (frames_++ == 0) bins_.assign(amplitudes.size(), {});
    for (size_t k = 0; k < bins_.size(); ++k) {
      bins_[k].change += frames_ > 1 ? std::abs(amplitudes[k] - bins_[k].last) : 0;
      bins_[k].sum += bins_[k].last = amplitudes[k];
    }
  }
  [[nodiscard]] size_t frames() const { return frames_; }

  // Ends the block.
  double take() {
    double total = 0;
    for (const Bin& bin : bins_) total += bin.sum > 0 ? bin.change / bin.sum : 0;
    frames_ = 0;
    return total;
  }

 private:
  struct Bin {
    double last = 0;
    double change = 0;
    double sum = 0;
  };
  std::vector<Bin> bins_;
  size_t frames_ = 0;
};

// The evenness of the Hilbert envelope. seewave pads the whole signal to a power of two and transforms it at once. A
// long one goes in blocks here, whose margins are dropped.
class EnvelopeEntropy {
 public:
  explicit EnvelopeEntropy(size_t length)
      : size_(std::clamp<size_t>(std::bit_ceil(length), 4, kLargestBlock)),
        margin_(length > size_ ? size_ / 16 : 0),
        left_(length),
        blocks_(size_, size_ - 2 * margin_) {
    add(std::vector<float>(margin_));
  }

  void add(std::span<const float> samples) {
    blocks_.add(samples, [this](std::span<const float> block) { add_block(block); });
  }

  double finish() {
    add(std::vector<float>(size_ + margin_));
    return evenness_.value();
  }

 private:
  static constexpr size_t kLargestBlock = 1 << 19;

  void add_block(std::span<const float> block) {
    if (left_ == 0) return;
    envelope_.resize(size_);
    hilbert_envelope(block, envelope_);
    const size_t count = std::min(size_ - 2 * margin_, left_);
    evenness_.add(std::span(envelope_).subspan(margin_, count));
    left_ -= count;
  }

  size_t size_;
  size_t margin_;
  size_t left_;
  FrameQueue blocks_;
  std::vector<double> envelope_;
  Evenness evenness_;
};

// All the indices of one stretch, whose length must be known first.
class IndexMeter {
 public:
  IndexMeter(double rate, size_t length) : rate_(rate), frames_(length / kShortFrame), envelope_(length) {
    constexpr double kBlockSeconds = 5;
    const double seconds = static_cast<double>(length) / rate;
    blocks_left_ = static_cast<size_t>(seconds / kBlockSeconds);
    frames_in_block_ =
        static_cast<size_t>(kBlockSeconds / (seconds / static_cast<double>(std::max<size_t>(frames_, 1))));
  }

  void add(std::span<const float> samples) {
    envelope_.add(samples);
    short_frames_.add(samples, [this](std::span<const float> frame) { add_short_frame(frame); });
    long_frames_.add(samples, [this](std::span<const float> frame) {
      thread_local TaperedSpectrum hamming(kLongFrame, TaperedSpectrum::kHamming);
      const std::span<const double> amplitudes = hamming.amplitudes_of(frame);
      for (size_t k = 0; k < powers_.size(); ++k) powers_[k] += amplitudes[k] * amplitudes[k];
    });
  }

  Indices finish() {
    if (frames_ < 2) return {};
    Evenness spectrum;
    spectrum.add(mean_spectrum_);
    Indices indices{.entropy = spectrum.value() * envelope_.finish(),
                    .complexity = complexity_,
                    .seewave_complexity = whole_.take()};
    add_difference(indices);
    return indices;
  }

 private:
  static constexpr size_t kShortFrame = 512;
  static constexpr size_t kLongFrame = 1024;

  // soundecology leaves out the highest bin, and seewave's ACI the lowest.
  void add_short_frame(std::span<const float> frame) {
    thread_local TaperedSpectrum hann(kShortFrame, TaperedSpectrum::kHann);  // as slow to make as a clip to measure
    thread_local TaperedSpectrum hamming(kShortFrame, TaperedSpectrum::kHamming);
    const std::span<const double> smooth = hann.amplitudes_of(frame);
    for (size_t k = 0; k < mean_spectrum_.size(); ++k) mean_spectrum_[k] += smooth[k];
    const std::span<const double> amplitudes = hamming.amplitudes_of(frame);
    whole_.add(amplitudes.subspan(1));
    if (blocks_left_ == 0) return;
    block_.add(amplitudes.first(kShortFrame / 2));
    if (block_.frames() != frames_in_block_) return;
    complexity_ = complexity_.value_or(0) + block_.take();
    --blocks_left_;
  }

  // seewave spreads the bins evenly from one bin's width above 0 to one below half the rate, sorts them into bands of
  // 1 kHz, and drops a band that is not full.
  void add_difference(Indices& indices) const {
    const double width = rate_ / kLongFrame;
    const double spacing = (rate_ / 2 - 2 * width) / static_cast<double>(powers_.size() - 1);
    std::array<double, kHighestBiophony / 1000> bands{};
    std::array<int, bands.size()> counts{};
    for (size_t k = 0; k < powers_.size(); ++k) {
      const auto band = static_cast<size_t>((width + static_cast<double>(k) * spacing) / 1000);
      if (band >= bands.size()) break;
      bands[band] += powers_[k];
      ++counts[band];
    }
    double living = 0;
    for (size_t band = 2; band < bands.size() && counts[band] >= std::floor(1000 / width); ++band) {
      living += bands[band];
      indices.biophony_end = 1000 * static_cast<int>(band + 1);
    }
    if (indices.biophony_end > 0 && living + bands[1] > 0)
      indices.difference = (living - bands[1]) / (living + bands[1]);
  }

  double rate_;
  size_t frames_;
  size_t blocks_left_ = 0;
  size_t frames_in_block_ = 0;
  EnvelopeEntropy envelope_;
  FrameQueue short_frames_{kShortFrame, kShortFrame};
  FrameQueue long_frames_{kLongFrame, kLongFrame / 2};
  std::array<double, kShortFrame / 2> mean_spectrum_{};
  std::array<double, kLongFrame / 2> powers_{};
  BlockComplexity whole_;
  BlockComplexity block_;
  std::optional<double> complexity_;
};

template <class Visit>
void for_each_block_of(SampleSource& source, Visit visit) {
  Recording block{.channels = 1};
  for (bool more = true; more; block.samples.clear()) {
    more = source.read(block);
    visit(std::span<const float>(block.samples));
  }
}

}  // namespace

std::vector<Indices> indices_of(const Path& recording, double every, const std::function<void(double)>& on_read) {
  ReadSettings first_channel;
  first_channel.channels = {"1"};
  const std::unique_ptr<SampleSource> source = open_recording(recording, first_channel);
  size_t length = source->expected_length;
  if (length == 0) {
    for_each_block_of(*open_recording(recording, first_channel),
                      [&](std::span<const float> samples) { length += samples.size(); });
  }
  const double rate = source->header.rate;
  const auto each = every > 0 ? static_cast<size_t>(std::clamp(std::round(every * rate), 1.0, 1e18)) : length;
  std::vector<Indices> results;
  std::optional<IndexMeter> meter;
  size_t done = 0;
  for_each_block_of(*source, [&](std::span<const float> samples) {
    while (!samples.empty() && done < length) {
      const size_t start = results.size() * each;
      const size_t end = std::min(start + each, length);
      if (!meter) meter.emplace(rate, end - start);
      const size_t count = std::min(samples.size(), end - done);
      meter->add(samples.first(count));
      samples = samples.subspan(count);
      if ((done += count) < end) break;
      results.push_back(meter->finish());
      results.back().start = static_cast<double>(start) / rate;
      results.back().end = static_cast<double>(end) / rate;
      meter.reset();
    }
    on_read(static_cast<double>(done) / rate);
  });
  return results;
}

}  // namespace smidge
