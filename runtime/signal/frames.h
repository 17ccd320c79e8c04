// Cuts [time, channels] into frames, with no padding. Results are [frames, channels, values].
#pragma once

#include "signal/arithmetic.h"

namespace smidge::signal {

struct Frames {
  int32_t count;
  int32_t length;
  int32_t hop;
  int32_t channels;
};

// Calls visit(first sample) for each channel of each frame. Its further samples lie `channels` apart.
template <class T, class Visit>
SMIDGE_INLINE void for_each_frame(const Frames& frames, const T* input, const Visit& visit) {
  for (int32_t frame = 0; frame < frames.count; ++frame, input += frames.hop * frames.channels) {
    for (int32_t channel = 0; channel < frames.channels; ++channel) visit(input + channel);
  }
}

// How far a frame's samples can be shifted left in 32 bits. Quiet frames are raised by that, and so lose no precision.
template <class T>
SMIDGE_INLINE int32_t spare_bits(const Frames& frames, const T* samples) {
  uint32_t changes = 1;  // bits that differ from the one below; the highest is the lowest copy of a sign
  int32_t done = 0;
#ifdef __ARM_FEATURE_DSP
  if constexpr (sizeof(T) == 2) {
    done = frames.channels == 1 ? frames.length & ~1 : 0;
#pragma GCC unroll 8
    for (int32_t i = 0; i < done; i += 2) changes |= load_pair(samples + i) ^ load_pair(samples + i) << 1;
    changes = static_cast<uint16_t>(changes | changes >> 16);
  }
#endif
#pragma GCC unroll 8
  for (int32_t i = done; i < frames.length; ++i) {
    const auto bits = static_cast<uint32_t>(samples[i * frames.channels]);
    changes |= bits ^ bits << 1;
  }
  return __builtin_clz(changes);
}

}  // namespace smidge::signal
