#include <utility>

#include "graph/host_spectrum.h"
#include "graph/simd/vectors.h"

namespace smidge::host::SMIDGE_ISA {
namespace {

using Bins = signal::Complex<Ints>;

// Lanes of `a` and `b` in turn, from this one of each.
template <int kFirst, int... kLanes>
Ints interleave(Ints a, Ints b, std::integer_sequence<int, kLanes...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kFirst + kLanes / 2 + kLanes % 2 * kWidest)...);
}

// The same places of several frames of one channel, as many as fill a vector. Interleaving often enough transposes.
void load_transposed(const int16_t* const* starts, int first, Ints* samples) {
  constexpr std::make_integer_sequence<int, kWidest> kLanes;
  Ints pairs[kWidest];
  for (int lane = 0; lane < kWidest; ++lane) std::memcpy(&pairs[lane], starts[lane] + first, sizeof(Ints));
  for (int done = 1; done < kWidest; done *= 2) {
    Ints mixed[kWidest];
    for (int i = 0; i < kWidest / 2; ++i) {
      mixed[2 * i] = interleave<0>(pairs[i], pairs[kWidest / 2 + i], kLanes);
      mixed[2 * i + 1] = interleave<kWidest / 2>(pairs[i], pairs[kWidest / 2 + i], kLanes);
    }
    for (int i = 0; i < kWidest; ++i) pairs[i] = mixed[i];
  }
  for (int i = 0; i < kWidest; ++i) {
    samples[first + 2 * i] = pairs[i] << 16 >> 16;
    samples[first + 2 * i + 1] = pairs[i] >> 16;
  }
}

// Lane i of `samples` gets frame i, raised. Spare lanes repeat the last frame.
template <class T>
Ints load_frames(const signal::Frames& frames, const T* input, int first, int count, Ints* samples) {
  const T* starts[kWidest];
  for (int lane = 0; lane < kWidest; ++lane) {
    const int index = first + (lane < count ? lane : count - 1);
    starts[lane] = input + index / frames.channels * frames.hop * frames.channels + index % frames.channels;
  }
  int done = 0;
  if constexpr (sizeof(T) == 2) {
    for (; frames.channels == 1 && done + 2 * kWidest <= frames.length; done += 2 * kWidest)
      load_transposed(starts, done, samples);
  }
  for (int n = done; n < frames.length; ++n) {
    Ints values;
    for (int lane = 0; lane < kWidest; ++lane) values[lane] = starts[lane][n * frames.channels];
    samples[n] = values;
  }
  Ints changes = Ints{} + 1;
  for (int n = 0; n < frames.length; ++n) changes |= samples[n] ^ (samples[n] << 1);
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
      Longs powers[2] = {};  // of the even lanes, and of the odd
      signal::for_each_part(band, bins, [&](Ints part) {
        const Ints odd = odd_lanes(part);
        powers[0] += even_products(part, part);
        powers[1] += even_products(odd, odd);
      });
      for (int lane = 0; lane < count; ++lane)
        output[(first + lane) * job.levels.count + i] =
            signal::level_of(powers[lane % 2][lane / 2], raise[lane], band, job.levels);
    }
  }
}

}  // namespace

const SpectrumMath& spectrum_math() {
  static constexpr SpectrumMath kTable = {log_bands<int16_t>, log_bands<int32_t>};
  return kTable;
}

}  // namespace smidge::host::SMIDGE_ISA
