#include "project/scan.h"

#include <algorithm>
#include <future>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "data/clips.h"
#include "data/source.h"
#include "data/wave_logs.h"
#include "graph/sliding.h"
#include "project/data_settings.h"

namespace smidge {
namespace {

// Gathers samples until they make enough windows to keep every core busy. Those then run while more are read.
class WindowCutter {
 public:
  WindowCutter(const Model& model, const SlidingGraph& graph, WindowSink& sink)
      : input_(model.graph.input()),
        framing_{model.window(), signal_of(model).hop},
        sample_bytes_(input_.bytes() / model.window()),
        batch_(std::clamp<size_t>(16 * kBlockValues / (framing_.hop * input_.channels()), 16, 2048)),
        graph_(graph),
        sink_(sink) {}

  void add(std::span<const float> samples) {
    const size_t before = gathered_.size();
    gathered_.resize(before + samples.size() * size_of(input_.type));
    encode_on_host(input_, samples, std::span(gathered_).subspan(before));
    stretch_length_ += samples.size() / input_.channels();
    longest_ = std::max(longest_, stretch_length_);
    if (framing_.count_in(gathered_.size() / sample_bytes_) >= batch_) start_batch();
  }

  void resume_at(double time) {
    finish();
    gathered_.clear();
    position_.clear();
    already_given_ = 0;
    time_ = time;
    stretch_length_ = 0;
    starts_stretch_ = true;
  }

  void finish() {
    start_batch(std::launch::deferred);
    if (under_way_.valid()) under_way_.get();
  }

  [[nodiscard]] size_t longest_stretch() const { return longest_; }
  [[nodiscard]] double end_time() const { return time_ + static_cast<double>(gathered_.size()) / sample_bytes_; }

 private:
  void start_batch(std::launch how = std::launch::async) {
    const size_t count = framing_.count_in(gathered_.size() / sample_bytes_);
    if (count == 0) return;
    if (under_way_.valid()) under_way_.get();
    const size_t passed = count * framing_.hop * sample_bytes_;
    const size_t covered = ((count - 1) * framing_.hop + framing_.window) * sample_bytes_;
    running_.swap(gathered_);
    gathered_.assign(running_.begin() + static_cast<ptrdiff_t>(passed), running_.end());
    under_way_ = std::async(how, [this, count, covered, first = time_, given = already_given_,
                                  starts = std::exchange(starts_stretch_, false)] {
      const std::span<const std::byte> samples = std::span(running_).first(covered);
      sink_.add({first, count, samples, graph_.advance(position_, samples.subspan(given)), starts});
    });
    already_given_ = covered - passed;
    time_ += static_cast<double>(count * framing_.hop);
  }

  const Tensor& input_;
  Framing framing_;
  size_t sample_bytes_;
  size_t batch_;
  const SlidingGraph& graph_;
  WindowSink& sink_;
  SlidingGraph::Position position_;
  Bytes gathered_;  // from the start of the next window
  Bytes running_;
  size_t already_given_ = 0;  // the bytes at the start of `gathered_` that the graph has had
  double time_ = 0;           // of the next window
  size_t stretch_length_ = 0;
  size_t longest_ = 0;
  bool starts_stretch_ = true;
  std::future<void> under_way_;  // last, so that it ends before what it uses goes
};

// Sound always fits.
size_t count_beyond(const Tensor& input, const Recording& header, std::span<const float> samples) {
  if (header.is_audio || is_float(input.type)) return 0;
  const double low = (lowest_of(input.type) - input.zero_point) * input.scale();
  const double high = (highest_of(input.type) - input.zero_point) * input.scale();
  return std::ranges::count_if(samples, [&](float value) { return value < low || value > high; });
}

void scan_file(const Model& model, const SlidingGraph& graph, const ReadSettings& reading, ScannedFile& file,
               WindowSink& sink, const OnRead& on_read) {
  const Signal& signal = signal_of(model);
  const std::unique_ptr<SampleSource> source =
      open_recording(file.path, signal.band_edges.empty() ? reading : for_wave_logs(file.path, reading));
  const std::vector<size_t> order =
      order_channels(source->header, model.graph.input().channels(), signal.channels, "the model");
  WindowCutter cutter(model, graph, sink);
  const auto length = [&] { return cutter.end_time() / (signal.rate > 0 ? signal.rate : 1); };
  Recording block{.channels = source->header.channels};
  block.notes = source->header.notes;
  std::vector<float> ordered;
  bool has_gaps = false;
  size_t values = 0;
  size_t beyond = 0;
  for (bool more = true; more; on_read(length())) {
    more = source->read(block);
    has_gaps |= !block.gaps.empty();
    bool after_gap = false;
    for (const Stretch& stretch : stretches_of(block)) {
      if (std::exchange(after_gap, true)) cutter.resume_at(stretch.time);
      ordered.clear();
      if (std::ssize(order) != block.channels || !std::ranges::is_sorted(order))
        append_channels(block.samples_in(stretch), block.channels, order, ordered);
      const std::span<const float> samples = ordered.empty() ? block.samples_in(stretch) : ordered;
      cutter.add(samples);
      values += samples.size();
      beyond += count_beyond(model.graph.input(), source->header, samples);
    }
    block.samples.clear();
    block.gaps.clear();
    block.marks.clear();
  }
  cutter.finish();
  if (!file.sound || !file.sound->has_exact_length) file.length = length();
  if (cutter.longest_stretch() < static_cast<size_t>(model.window())) {
    fail("{} has {} samples{}, and the model's window takes {}", file.path.string(), cutter.longest_stretch(),
         has_gaps ? " at most between its gaps" : "", model.window());
  }
  file.notes.insert(file.notes.end(), block.notes.begin(), block.notes.end());
  file.exceeds_input = 100 * beyond > values;
  if (signal.rate == 0) file.clock.reset();
  sink.finish();
}

}  // namespace

bool takes_sound(const Model& model) {
  const Tensor& input = model.graph.input();
  return model.signal && model.signal->rate > 0 && input.type == Type::kInt16 && input.scale() == 0x1p-15F;
}

std::vector<Path> recordings_for(const Model& model, const std::vector<Path>& paths) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    std::vector<Path> found = expand_folders({path}, &signal_of(model));
    if (takes_sound(model) && std::ranges::any_of(found, has_audio_ending)) keep_original_sounds(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

std::vector<ScannedFile> work_on_recordings(const std::vector<Path>& paths, size_t cores, const RecordingJob& job) {
  std::vector<ScannedFile> files(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    files[i].path = paths[i];
    files[i].sound = sound_header_of(paths[i]);
    files[i].length = files[i].sound ? files[i].sound->seconds : 0;
    files[i].clock = clock_time_of(paths[i], files[i].sound ? files[i].sound->comment : "");
    if (is_triggered_recording(paths[i]))
      files[i].notes.emplace_back("it is a triggered recording, which has no clock times until it is expanded");
  }
  const bool by_seconds = std::ranges::all_of(paths, has_audio_ending);
  const auto steps_in = [&](const ScannedFile& file) { return by_seconds ? static_cast<size_t>(file.length) : 1; };
  size_t total = 0;
  for (const ScannedFile& file : files) total += steps_in(file);
  Progress progress("Scanning", total, by_seconds ? "seconds" : "files");
  const auto scan_one = [&](size_t index) {
    ScannedFile& file = files[index];
    const size_t steps = steps_in(file);
    size_t done = 0;
    const auto reach = [&](size_t step) { progress.advance(step - std::exchange(done, step)); };
    try {
      job(index, file, [&](double length) {
        if (by_seconds) reach(std::min(static_cast<size_t>(length), steps));
      });
    } catch (const Error& error) {
      file.failure = error.what();
    }
    reach(steps);
  };
  take_in_turn(files.size(), scan_one, cores);
  Texts failures;
  for (const ScannedFile& file : files) failures.push_back(file.failure);
  if (std::ranges::count(failures, "") == 0) fail_with_all(failures);
  return files;
}

std::vector<ScannedFile> scan_recordings(const Model& model, Runner& runner, const std::vector<Path>& paths,
                                         const SinkMaker& make_sink) {
  const ReadSettings reading = reading_of(signal_of(model));
  const std::unique_ptr<SlidingGraph> graph = runner.sliding(signal_of(model).hop);
  return work_on_recordings(paths, runner.is_on_device() ? 1 : SIZE_MAX,
                            [&](size_t index, ScannedFile& file, const OnRead& on_read) {
                              scan_file(model, *graph, reading, file, *make_sink(index), on_read);
                            });
}

}  // namespace smidge
