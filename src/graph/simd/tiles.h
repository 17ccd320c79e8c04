// The product of a layer's inputs and weights, a few pixels by a few vectors of channels at a time.
#pragma once

#include "graph/host_math.h"
#include "graph/simd/vectors.h"

namespace smidge::host::SMIDGE_ISA {

struct AddHalves {
  Ints operator()(Ints sum, const std::byte* input, Ints weights) const {
    return add_halves(sum, Ints{} + load<int32_t>(input), weights);
  }
};

struct AddFloats {
  Floats operator()(Floats sum, const std::byte* input, Floats weights) const {
    return sum + load<float>(input) * weights;
  }
};

inline const int32_t* weights_for(const Layer& layer, size_t channel) {
  return layer.weights + channel / kHostLanes * kHostLanes * layer.groups + channel % kHostLanes;
}

// `add(sum, address, weights)` takes in one group. Keeps kPixels by kVectors vectors of sums in registers.
// Within a caller it would run out of them.
template <class End, int kPixels, int kVectors, class Add>
[[gnu::noinline]] void run_tiles(const Layer& given, const typename End::Settings& settings, int first, int pixel,
                                 ptrdiff_t lane_bytes, Add add) {
  const Layer layer = given;
  const int32_t* weights[kVectors];
  for (int j = 0; j < kVectors; ++j) weights[j] = weights_for(layer, first + j * kWidest);
  End ends[kVectors];
  for (int j = 0; j < kVectors; ++j) ends[j] = End(settings, first + j * kWidest);
  for (; pixel + kPixels <= layer.pixels; pixel += kPixels) {
    typename End::Sum sums[kPixels][kVectors] = {};
    const std::byte* inputs[kPixels];
    for (int i = 0; i < kPixels; ++i)
      inputs[i] = simd::SMIDGE_ISA::in_register(layer.input + layer.starts[pixel + i] + first * lane_bytes);
    ptrdiff_t group = 0;
    do {
      const ptrdiff_t offset = layer.offsets[group];
      typename End::Sum factors[kVectors];
      for (int j = 0; j < kVectors; ++j) factors[j] = load<typename End::Sum>(weights[j] + group * kHostLanes);
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] = add(sums[i][j], inputs[i] + offset, factors[j]);
      }
    } while (++group < layer.groups);
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      const int channel = first + j * kWidest;
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i)
        ends[j].store(sums[i][j], layer.output, static_cast<size_t>(pixel + i) * layer.channels + channel,
                      layer.channels - channel);
    }
  }
  if (pixel == layer.pixels) return;
  if constexpr (kPixels > 1)
    run_tiles<End, (kPixels > 4 ? 4 : kPixels / 2), kVectors>(layer, settings, first, pixel, lane_bytes, add);
}

template <class End, class Add>
void multiply(const Layer& layer, const typename End::Settings& settings, Add add) {
  for (int first = 0; first < layer.channels;) {
    const int vectors = (layer.channels - first + kWidest - 1) / kWidest;
    if (vectors >= 4 && (kWidest == 16 || layer.pixels == 1)) {
      run_tiles<End, (kWidest == 16 ? 5 : 1), 4>(layer, settings, first, 0, 0, add);
      first += 4 * kWidest;
    } else if (vectors >= 2) {
      run_tiles<End, (kWidest == 16 ? 8 : 6), 2>(layer, settings, first, 0, 0, add);
      first += 2 * kWidest;
    } else {
      run_tiles<End, 8, 1>(layer, settings, first, 0, 0, add);
      first += kWidest;
    }
  }
}

}  // namespace smidge::host::SMIDGE_ISA
