// What a sound file says of itself, and excerpts of it.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace smidge {

struct SoundHeader {
  double rate = 0;
  double seconds = 0;
  bool has_exact_length = false;
  std::string comment;
};

// Nothing, if it is not sound or cannot be opened.
std::optional<SoundHeader> sound_header_of(const Path& path);

// The bytes of a WAV file of the stretch between two times, with the recording's own rate and channels.
std::string wav_excerpt(const Path& path, double start, double end, const std::string& comment);

}  // namespace smidge
