// Band powers on the host: the device's own transform, run on as many frames at once as a vector holds.
#pragma once

#include "base/simd.h"
#include "graph/kernel.h"
#include "signal/spectrum.h"

namespace smidge {
namespace host {

// The arguments of signal::log_bands. The scratch is aligned for any vector, with room for two frames in each lane.
struct BandsJob {
  signal::SpectrumShape shape;
  const int16_t* taper;
  const int32_t* factors;
  const int16_t* bands;
  signal::BandLevels levels;
  void* scratch;
};

struct SpectrumMath {
  void (*from_int16)(const BandsJob& job, const int16_t* input, int16_t* output);
  void (*from_int32)(const BandsJob& job, const int32_t* input, int16_t* output);
};

SMIDGE_DISPATCH(SpectrumMath, spectrum_math)

}  // namespace host

// Empty if there are too few frames to fill a part of a vector.
HostFunction log_bands_for_host(const Graph& graph, const Node& node);

}  // namespace smidge
