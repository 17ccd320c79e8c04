#include "project/scan.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/source.h"
#include "project/data_settings.h"
#include "project/inference.h"

namespace smidge {
namespace {

// Gathers samples until they make enough windows to keep every core busy.
class WindowCutter {
 public:
  WindowCutter(const Model& model, const WindowVisitor& visit)
      : framing_{model.window(), signal_of(model).hop},
        channels_(model.graph.input().channels()),
        batch_(std::clamp<size_t>(4 * kBlockValues / model.graph.input().count(), 16, 2048)),
        visit_(visit) {}

  void add(std::span<const float> samples, size_t channels, const std::vector<size_t>& order) {
    append_channels(samples, channels, order, samples_);
    const size_t length = samples_.size() / channels_;
    stretch_length_ += samples.size() / channels;
    longest_ = std::max(longest_, stretch_length_);
    for (; next_ + framing_.window <= length; next_ += framing_.hop, time_ += framing_.hop) {
      positions_.push_back(next_);
      starts_.push_back(time_);
      if (positions_.size() == batch_) deliver();
    }
    // Dropping only what is at least half of the buffer keeps the moving of samples linear.
    const size_t unused = positions_.empty() ? next_ : positions_[0];
    if (2 * unused < length) return;
    samples_.erase(samples_.begin(), samples_.begin() + static_cast<ptrdiff_t>(unused * channels_));
    for (size_t& position : positions_) position -= unused;
    next_ -= unused;
  }

  void resume_at(double time) {
    samples_.resize(positions_.empty() ? 0 : (positions_.back() + framing_.window) * channels_);
    next_ = samples_.size() / channels_;
    time_ = time;
    stretch_length_ = 0;
  }

  void deliver() {
    std::vector<Example> windows;
    for (const size_t position : positions_) windows.push_back({&samples_[position * channels_], nullptr});
    if (!windows.empty()) visit_(windows, starts_);
    positions_.clear();
    starts_.clear();
  }

  [[nodiscard]] size_t longest_stretch() const { return longest_; }

 private:
  Framing framing_;
  size_t channels_;
  size_t batch_;
  const WindowVisitor& visit_;
  std::vector<float> samples_;
  std::vector<size_t> positions_;  // of the windows that are waiting
  std::vector<double> starts_;
  size_t next_ = 0;
  double time_ = 0;  // of the window at `next_`
  size_t stretch_length_ = 0;
  size_t longest_ = 0;
};

}  // namespace

Texts scan_recording(const Model& model, const Path& path, const WindowVisitor& visit) {
  const Signal& signal = signal_of(model);
  const std::unique_ptr<SampleSource> source = open_recording(path, reading_of(signal));
  const std::vector<size_t> order =
      order_channels(source->header, model.graph.input().channels(), signal.channels, "the model");
  WindowCutter cutter(model, visit);
  Recording block{.channels = source->header.channels, .notes = source->header.notes};
  bool has_gaps = false;
  for (bool more = true; more;) {
    more = source->read(block);
    has_gaps |= !block.gaps.empty();
    bool after_gap = false;
    for (const Stretch& stretch : stretches_of(block)) {
      if (std::exchange(after_gap, true)) cutter.resume_at(stretch.time);
      cutter.add(block.samples_in(stretch), block.channels, order);
    }
    block.samples.clear();
    block.gaps.clear();
    block.marks.clear();
  }
  cutter.deliver();
  if (cutter.longest_stretch() < static_cast<size_t>(model.window())) {
    fail("{} has {} samples{}, and the model's window takes {}", path.string(), cutter.longest_stretch(),
         has_gaps ? " at most between its gaps" : "", model.window());
  }
  return block.notes;
}

}  // namespace smidge
