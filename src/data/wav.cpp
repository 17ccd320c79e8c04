#include "data/wav.h"

#include <algorithm>
#include <cmath>
#include <sndfile.hh>

#include "base/error.h"

namespace smidge {

std::string wav_of(const Recording& recording) {
  std::vector<int16_t> samples(recording.samples.size());
  std::ranges::transform(recording.samples, samples.begin(), [](float sample) {
    return static_cast<int16_t>(std::lround(std::clamp(sample * 32768, -32768.0F, 32767.0F)));
  });
  const TemporaryFolder folder;
  const Path path = folder.path() / "sound.wav";
  if (SndfileHandle file(path.c_str(), SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16, recording.channels,
                         static_cast<int>(recording.rate));
      file.write(samples.data(), std::ssize(samples)) != std::ssize(samples)) {
    fail("cannot write {}: {}", path.string(), file.strError());
  }
  return read_file(path);
}

}  // namespace smidge
