#include <soxr.h>

#include <cmath>
#include <utility>

#include "base/error.h"
#include "data/source.h"

namespace smidge {
namespace {

// Takes a stretch in pieces. libsoxr supposes silence beyond both ends, which would make a sensor's steady offset,
// such as gravity, ring there. So a sensor's first and last values are held instead.
class Resampler {
 public:
  Resampler(const Recording& from, double rate)
      : channels_(from.channels), ratio_(rate / from.rate), holds_ends_(!from.is_audio), offset_(channels_) {
    soxr_error_t error = nullptr;
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_.reset(soxr_create(from.rate, rate, channels_, &error, nullptr, &quality, nullptr));
    if (error != nullptr) fail("it cannot be resampled: {}", error);
  }

  void add(std::span<const float> samples, std::vector<float>& to) {
    if (samples.empty()) return;
    if (taken_ == 0 && holds_ends_) offset_.assign(samples.begin(), samples.begin() + channels_);
    taken_ += samples.size() / channels_;
    if (!holds_ends_) return process(samples, to);
    shifted_.assign(samples.begin(), samples.end());
    for (size_t i = 0; i < shifted_.size(); ++i) shifted_[i] -= offset_[i % channels_];
    process(shifted_, to);
  }

  // Gives the rest of the stretch, and is then ready for another.
  void finish(std::vector<float>& to) {
    if (taken_ == 0) return;
    std::vector<float> beyond(channels_);
    if (holds_ends_) beyond.assign(shifted_.end() - channels_, shifted_.end());
    shifted_.clear();
    for (int i = 0; i < 256; ++i) shifted_.insert(shifted_.end(), beyond.begin(), beyond.end());
    while (given_ < due()) process(shifted_, to);
    taken_ = given_ = 0;
    soxr_clear(soxr_.get());
  }

 private:
  [[nodiscard]] size_t due() const { return std::llround(static_cast<double>(taken_) * ratio_); }

  void process(std::span<const float> rest, std::vector<float>& to) {
    while (!rest.empty()) {
      const size_t rows = rest.size() / channels_;
      const size_t room = static_cast<size_t>(static_cast<double>(rows + 1) * ratio_) + 64;
      const size_t start = to.size();
      size_t used = 0;
      size_t made = 0;
      to.resize(start + room * channels_);
      const soxr_error_t error = soxr_process(soxr_.get(), rest.data(), rows, &used, &to[start], room, &made);
      if (error != nullptr) fail("it cannot be resampled: {}", error);
      made = std::min(made, due() - given_);
      given_ += made;
      to.resize(start + made * channels_);
      for (size_t i = start; holds_ends_ && i < to.size(); ++i) to[i] += offset_[(i - start) % channels_];
      rest = rest.subspan(used * channels_);
    }
  }

  std::unique_ptr<soxr, void (*)(soxr_t)> soxr_{nullptr, soxr_delete};
  size_t channels_;
  double ratio_;
  bool holds_ends_;
  std::vector<float> offset_;
  std::vector<float> shifted_;
  size_t taken_ = 0;
  size_t given_ = 0;
};

class Resampled : public SampleSource {
 public:
  Resampled(std::unique_ptr<SampleSource> source, double rate)
      : source_(std::move(source)), resampler_(source_->header, rate) {
    header = source_->header;
    header.samples_per_row = rate / header.rate;
    header.rate = rate;
    header.rate_tolerance = 0;
    expected_length = std::llround(static_cast<double>(source_->expected_length) * header.samples_per_row);
  }

  bool read(Recording& into) override {
    Recording block{.channels = header.channels};
    const bool more = source_->read(block);
    bool after_gap = false;
    for (const Stretch& stretch : stretches_of(block)) {
      if (std::exchange(after_gap, true)) {
        resampler_.finish(into.samples);
        into.gaps.push_back({into.length(), stretch.time * header.samples_per_row, stretch.row});
      }
      resampler_.add(block.samples_in(stretch), into.samples);
    }
    if (!more) resampler_.finish(into.samples);
    into.marks.insert(into.marks.end(), block.marks.begin(), block.marks.end());
    into.notes.insert(into.notes.end(), block.notes.begin(), block.notes.end());
    return more;
  }

 private:
  std::unique_ptr<SampleSource> source_;
  Resampler resampler_;
};

}  // namespace

std::unique_ptr<SampleSource> resampled(std::unique_ptr<SampleSource> source, double rate) {
  const double own = source->header.rate;
  if (rate > 64 * own || own > 4096 * rate) {
    fail("its rate of {:g} Hz is too far from {:g} Hz; a rate may be raised 64 times, or lowered 4,096 times", own,
         rate);
  }
  return std::make_unique<Resampled>(std::move(source), rate);
}

}  // namespace smidge
