#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "data/source.h"

namespace smidge {
namespace {

class AudioFile : public SampleSource {
 public:
  AudioFile(const Path& path, bool mixes) {
    static std::mutex opening;  // libsndfile keeps the reason for a failure to open in a global
    const std::lock_guard lock(opening);
    file_.reset(sf_open(path.c_str(), SFM_READ, &info_));
    if (!file_) fail("it is damaged, or not sound: {}", sf_strerror(nullptr));
    header = {.channels = mixes ? 1 : info_.channels, .rate = static_cast<double>(info_.samplerate), .is_audio = true};
    // An MP3's length is only an estimate, and a FLAC file's is unknown if it was written to a pipe.
    if ((info_.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG && info_.frames < SF_COUNT_MAX) {
      expected_length = info_.frames;
    }
  }

  bool read(Recording& into) override {
    const size_t channels = info_.channels;
    const size_t wanted = kBlockValues / channels;
    block_.resize(wanted * channels);
    const size_t count = sf_readf_float(file_.get(), block_.data(), static_cast<sf_count_t>(wanted));
    block_.resize(count * channels);
    done_ += count;
    const bool is_finite = std::ranges::all_of(block_, [](float value) { return std::isfinite(value); });
    if (!is_finite || sf_error(file_.get()) != SF_ERR_NO_ERROR || (count < wanted && done_ < expected_length)) {
      fail("it is damaged or cut short near {:.1f} s; save it again from an audio editor",
           static_cast<double>(done_) / header.rate);
    }
    if (header.channels == info_.channels) {
      into.samples.insert(into.samples.end(), block_.begin(), block_.end());
    } else {
      for (auto row = block_.begin(); row != block_.end(); row += info_.channels) {
        into.samples.push_back(static_cast<float>(std::accumulate(row, row + info_.channels, 0.0) / info_.channels));
      }
    }
    return count == wanted;
  }

 private:
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::vector<float> block_;
  size_t done_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_audio(const Path& path, const ReadSettings& settings) {
  return with_channels(std::make_unique<AudioFile>(path, settings.channels.empty()), settings.channels);
}

}  // namespace smidge
