#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "data/sound.h"
#include "data/source.h"

namespace smidge {
namespace {

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

SoundFile open_sound(const Path& path, int mode, SF_INFO& info) {
  static std::mutex opening;  // libsndfile keeps the reason for a failure to open in a global
  const std::lock_guard lock(opening);
  SoundFile file(sf_open(path.c_str(), mode, &info), sf_close);
  if (file) return file;
  fail("{}: {}", mode == SFM_READ ? "it is damaged, or not sound" : "no clip of it can be written",
       sf_strerror(nullptr));
}

// An MP3's length is only an estimate, and a FLAC file's is unknown if it was written to a pipe.
bool has_exact_length(const SF_INFO& info) {
  return (info.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG && info.frames < SF_COUNT_MAX;
}

int encoding_in(const SF_INFO& info) { return info.format & SF_FORMAT_SUBMASK; }

class AudioFile : public SampleSource {
 public:
  AudioFile(const Path& path, bool mixes) : file_(open_sound(path, SFM_READ, info_)) {
    header = {.channels = mixes ? 1 : info_.channels, .rate = static_cast<double>(info_.samplerate), .is_audio = true};
    if (has_exact_length(info_)) expected_length = info_.frames;
    // Clearing a whole block takes longer than reading a short clip.
    const size_t rows = kBlockValues / info_.channels;
    block_.resize((expected_length > 0 ? std::min(expected_length + 1, rows) : rows) * info_.channels);
  }

  bool read(Recording& into) override {
    const size_t wanted = block_.size() / info_.channels;
    const size_t count = encoding_in(info_) == SF_FORMAT_PCM_16 ? read_halves(wanted) : read_floats(wanted);
    done_ += count;
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR || (count < wanted && done_ < expected_length)) refuse();
    const auto end = block_.begin() + static_cast<ptrdiff_t>(count * info_.channels);
    if (header.channels == info_.channels) {
      into.samples.insert(into.samples.end(), block_.begin(), end);
    } else {
      for (auto row = block_.begin(); row != end; row += info_.channels) {
        into.samples.push_back(static_cast<float>(std::accumulate(row, row + info_.channels, 0.0) / info_.channels));
      }
    }
    return count == wanted;
  }

 private:
  [[noreturn]] void refuse() const {
    fail("it is damaged or cut short near {:.1f} s; save it again from an audio editor",
         static_cast<double>(done_) / header.rate);
  }

  // libsndfile's own conversion reads 8 kB at a time and is not vectorised. Loops of fixed length are.
  size_t read_halves(size_t wanted) {
    constexpr size_t kRun = 64;
    halves_.resize(block_.size());
    const size_t count = sf_readf_short(file_.get(), halves_.data(), static_cast<sf_count_t>(wanted));
    const int16_t* from = halves_.data();
    float* to = block_.data();
    for (size_t runs = block_.size() / kRun; runs > 0; --runs, from += kRun, to += kRun) {
      for (size_t i = 0; i < kRun; ++i) to[i] = static_cast<float>(from[i]) * 0x1p-15F;
    }
    for (size_t i = 0; i < block_.size() % kRun; ++i) to[i] = static_cast<float>(from[i]) * 0x1p-15F;
    return count;
  }

  size_t read_floats(size_t wanted) {
    const size_t count = sf_readf_float(file_.get(), block_.data(), static_cast<sf_count_t>(wanted));
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(std::span(block_).first(count * info_.channels), is_finite)) refuse();
    return count;
  }

  SF_INFO info_{};
  SoundFile file_;
  std::vector<float> block_;
  std::vector<int16_t> halves_;
  size_t done_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_audio(const Path& path, const ReadSettings& settings) {
  return with_channels(std::make_unique<AudioFile>(path, settings.channels.empty()), settings.channels);
}

std::optional<SoundHeader> sound_header_of(const Path& path) {
  if (std::error_code ignored; !has_audio_ending(path) || !std::filesystem::is_regular_file(path, ignored))
    return std::nullopt;
  try {
    SF_INFO info{};
    const SoundFile file = open_sound(path, SFM_READ, info);
    const char* comment = sf_get_string(file.get(), SF_STR_COMMENT);
    const double rate = info.samplerate;
    return SoundHeader{rate, info.frames < SF_COUNT_MAX ? static_cast<double>(info.frames) / rate : 0,
                       has_exact_length(info), comment != nullptr ? comment : ""};
  } catch (const Error&) {
    return std::nullopt;  // whoever reads its samples will say why
  }
}

std::string wav_excerpt(const Path& path, double start, double end, const std::string& comment) {
  SF_INFO info{};
  const SoundFile from = open_sound(path, SFM_READ, info);
  const sf_count_t first = std::llround(start * info.samplerate);
  sf_count_t count = std::llround(end * info.samplerate) - first;
  std::vector<float> samples(count * info.channels);
  if (sf_seek(from.get(), first, SEEK_SET) != first) fail("it cannot be read at {:.1f} s", start);
  count = sf_readf_float(from.get(), samples.data(), count);

  // Whole numbers are written unscaled, since libsndfile scales by one step less on writing than on reading.
  const int own = encoding_in(info);
  const bool is_float = own == SF_FORMAT_FLOAT || own == SF_FORMAT_DOUBLE;
  const bool is_deep = own == SF_FORMAT_PCM_24 || own == SF_FORMAT_PCM_32;
  const float full = is_deep ? 0x1p23F : 0x1p15F;
  for (float& sample : samples) sample = is_float ? sample : std::clamp(sample * full, -full, full - 1);
  info.format = SF_FORMAT_WAV | (is_float ? SF_FORMAT_FLOAT : (is_deep ? SF_FORMAT_PCM_24 : SF_FORMAT_PCM_16));
  const TemporaryFolder folder;
  SoundFile to = open_sound(folder.path() / "clip", SFM_WRITE, info);
  sf_command(to.get(), SFC_SET_NORM_FLOAT, nullptr, SF_FALSE);
  sf_set_string(to.get(), SF_STR_COMMENT, comment.c_str());
  if (sf_writef_float(to.get(), samples.data(), count) != count || sf_close(to.release()) != 0)
    fail("no clip of it can be written; set TMPDIR to a folder with room");
  return read_file(folder.path() / "clip");
}

}  // namespace smidge
