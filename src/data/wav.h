#pragma once

#include <string>

#include "data/recording.h"

namespace smidge {

// A 16-bit WAV file of sound whose full scale is [-1, 1).
std::string wav_of(const Recording& recording);

}  // namespace smidge
