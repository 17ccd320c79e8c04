#include "fleet/sensors.h"

#include <alsa/asoundlib.h>

#include <chrono>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/serial_port.h"
#include "base/text.h"
#include "data/clock_time.h"
#include "data/sound.h"
#include "data/source.h"
#include "project/data_settings.h"

namespace smidge::fleet {
namespace {

constexpr int kSensorWait = 20;  // milliseconds

// Times follow from the count of samples, until that has drifted from the clock.
class LiveSensor : public Sensor {
 protected:
  explicit LiveSensor(const NodeModel& model)
      : rate_(model.signal.rate), channels_(model.model.graph.input().channels()) {}

  void deliver(std::vector<float> samples, std::vector<SampleBlock>& blocks) {
    constexpr double kMostDrift = 2;
    const double seconds = static_cast<double>(samples.size()) / static_cast<double>(channels_) / rate_;
    const double start = seconds_since_1970() - seconds;
    const bool resumes = std::abs(start - next_time_) > kMostDrift + 2 / rate_;
    next_time_ = (resumes ? start : next_time_) + seconds;
    blocks.push_back({std::move(samples), resumes ? std::optional(start) : std::nullopt});
  }
  void note_gap() { next_time_ = 0; }
  [[nodiscard]] size_t channels() const { return channels_; }

 private:
  double rate_;
  size_t channels_;
  double next_time_ = 0;
};

class Microphone : public LiveSensor {
 public:
  Microphone(std::string device, const NodeModel& model) : LiveSensor(model), device_(std::move(device)) {
    constexpr unsigned kBufferMicroseconds = 1'000'000;
    snd_pcm_t* opened = nullptr;
    check(snd_pcm_open(&opened, device_.c_str(), SND_PCM_STREAM_CAPTURE, SND_PCM_NONBLOCK));
    sound_.reset(opened);
    check(snd_pcm_set_params(opened, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, channels(),
                             std::lround(model.signal.rate), 1, kBufferMicroseconds));
    check(snd_pcm_start(opened));
  }

  bool read(std::vector<SampleBlock>& blocks) override {
    constexpr size_t kFrames = 8192;
    std::vector<int16_t> counts(kFrames * channels());
    snd_pcm_wait(sound_.get(), kSensorWait);
    const snd_pcm_sframes_t frames = snd_pcm_readi(sound_.get(), counts.data(), kFrames);
    if (frames == -EAGAIN || frames == 0) return true;
    if (frames < 0) {
      check(snd_pcm_recover(sound_.get(), static_cast<int>(frames), 1));
      snd_pcm_start(sound_.get());
      note_gap();
      return true;
    }
    std::vector<float> samples(frames * channels());
    for (size_t i = 0; i < samples.size(); ++i) samples[i] = static_cast<float>(counts[i]) * 0x1p-15F;
    deliver(std::move(samples), blocks);
    return true;
  }

 private:
  void check(int result) const {
    if (result < 0) fail("the microphone {} failed: {}. arecord -L lists the devices", device_, snd_strerror(result));
  }

  std::string device_;
  std::unique_ptr<snd_pcm_t, int (*)(snd_pcm_t*)> sound_{nullptr, snd_pcm_close};
};

// A line of numbers for each sample, as for smidge record.
class SerialSensor : public LiveSensor {
 public:
  SerialSensor(const Path& port, int baud, const NodeModel& model)
      : LiveSensor(model), name_(port), port_(port, baud) {}

  bool read(std::vector<SampleBlock>& blocks) override {
    const std::optional<std::string> bytes = port_.read(kSensorWait);
    if (!bytes) fail("the sensor on {} has gone", name_.string());
    std::vector<float> samples;
    for (const char letter : *bytes) {
      constexpr size_t kLongestLine = 4096;
      if (letter != '\n' && letter != '\r') {
        if (line_.size() < kLongestLine) line_ += letter;
      } else if (!line_.empty() && !take_line(samples)) {
        if (!samples.empty()) deliver(std::exchange(samples, {}), blocks);
        note_gap();
      }
    }
    if (!samples.empty()) deliver(std::move(samples), blocks);
    return true;
  }

 private:
  // The first line may have begun before the port was opened.
  bool take_line(std::vector<float>& samples) {
    std::vector<float> values;
    for (const std::string& word : split(line_, ",\t "))
      values.push_back(static_cast<float>(parse_number(word).value_or(NAN)));
    const bool is_sample = std::exchange(has_started_, true) && values.size() == channels() &&
                           std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
    constexpr int kMostBadLines = 200;
    bad_lines_ = is_sample ? 0 : bad_lines_ + 1;
    if (bad_lines_ > kMostBadLines)
      fail("{} sends lines such as '{}', and the model takes {} numbers; check the baud rate", name_.string(),
           line_.substr(0, 60), channels());
    line_.clear();
    if (is_sample) samples.insert(samples.end(), values.begin(), values.end());
    return is_sample;
  }

  Path name_;
  SerialPort port_;
  std::string line_;
  bool has_started_ = false;
  int bad_lines_ = 0;
};

class SensorFile : public Sensor {
 public:
  SensorFile(const Path& file, double start, const NodeModel& model)
      : source_(open_recording(file, reading_of(model.signal))),
        order_(
            order_channels(source_->header, model.model.graph.input().channels(), model.signal.channels, "the model")),
        rate_(model.signal.rate),
        start_(start),
        resumes_at_(start) {}

  bool read(std::vector<SampleBlock>& blocks) override {
    Recording piece{.channels = source_->header.channels};
    const bool has_more = source_->read(piece);
    bool after_gap = false;
    for (const Stretch& stretch : stretches_of(piece)) {
      if (std::exchange(after_gap, true)) resumes_at_ = start_ + stretch.time / rate_;
      append_channels(piece.samples_in(stretch), piece.channels, order_, blocks.emplace_back().samples);
      blocks.back().resumes_at = std::exchange(resumes_at_, std::nullopt);
    }
    return has_more;
  }

 private:
  std::unique_ptr<SampleSource> source_;
  std::vector<size_t> order_;
  double rate_;
  double start_;
  std::optional<double> resumes_at_;
};

double start_of_file(const Path& file) {
  const std::optional<SoundHeader> sound = sound_header_of(file);
  if (const std::optional<ClockTime> clock = clock_time_of(file, sound ? sound->comment : ""))
    return clock->shown - 60 * clock->zone.value_or(0);
  std::error_code absent;
  const auto changed = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file, absent));
  return std::floor(std::chrono::duration<double>(changed.time_since_epoch()).count());
}

}  // namespace

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::unique_ptr<Sensor> open_microphone(const std::string& device, const NodeModel& model) {
  const Tensor& input = model.model.graph.input();
  if (input.scale() != 0x1p-15F) fail("the model was not built from sound, so it cannot listen to a microphone");
  return std::make_unique<Microphone>(device, model);
}

std::unique_ptr<Sensor> open_serial_sensor(const Path& port, int baud, const NodeModel& model) {
  return std::make_unique<SerialSensor>(port, baud, model);
}

std::unique_ptr<Sensor> open_sensor_file(const Path& file, std::optional<double> start, const NodeModel& model) {
  return std::make_unique<SensorFile>(file, start ? *start : start_of_file(file), model);
}

}  // namespace smidge::fleet
