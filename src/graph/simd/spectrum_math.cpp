#include "base/lanes.h"
#include "graph/host_spectrum.h"

namespace smidge::host::SMIDGE_ISA {
namespace {

using simd::SMIDGE_ISA::kWidest;
using Ints = simd::SMIDGE_ISA::Lanes<kWidest>::Ints;
using Bins = signal::Complex<Ints>;

// Lane i of `samples` gets frame i, raised. Spare lanes repeat the last frame.
template <class T>
Ints load_frames(const signal::Frames& frames, const T* input, int first, int count, Ints* samples) {
  const T* starts[kWidest];
  for (int lane = 0; lane < kWidest; ++lane) {
    const int index = first + (lane < count ? lane : count - 1);
    starts[lane] = input + index / frames.channels * frames.hop * frames.channels + index % frames.channels;
  }
  Ints changes = Ints{} + 1;
  for (int n = 0; n < frames.length; ++n) {
    Ints values;
    for (int lane = 0; lane < kWidest; ++lane) values[lane] = starts[lane][n * frames.channels];
    changes |= values ^ (values << 1);
    samples[n] = values;
  }
  Ints raise;
  for (int lane = 0; lane < kWidest; ++lane) raise[lane] = __builtin_clz(changes[lane]);
  return raise;
}

template <class T>
void log_bands(const BandsJob& job, const T* input, int16_t* output) {
  const signal::SpectrumShape shape = job.shape;
  auto* samples = static_cast<Ints*>(job.scratch);
  auto* bins = reinterpret_cast<Bins*>(samples + shape.size);
  const int total = shape.frames.count * shape.frames.channels;
  for (int first = 0; first < total; first += kWidest) {
    const int count = total - first < kWidest ? total - first : kWidest;
    const Ints raise = load_frames(shape.frames, input, first, count, samples);
    signal::tapered_fft(
        shape, [&](int n) { return samples[n] << raise; }, job.taper, job.factors, bins);
    const int16_t* band = job.bands;
    for (int i = 0; i < job.levels.count; ++i, band += signal::kBandHeading + band[1]) {
      int64_t powers[kWidest] = {};
      signal::for_each_part(band, bins, [&](Ints part) {
        for (int lane = 0; lane < kWidest; ++lane) powers[lane] += int64_t{part[lane]} * part[lane];
      });
      for (int lane = 0; lane < count; ++lane)
        output[(first + lane) * job.levels.count + i] = signal::level_of(powers[lane], raise[lane], band, job.levels);
    }
  }
}

}  // namespace

const SpectrumMath& spectrum_math() {
  static constexpr SpectrumMath kTable = {log_bands<int16_t>, log_bands<int32_t>};
  return kTable;
}

}  // namespace smidge::host::SMIDGE_ISA
