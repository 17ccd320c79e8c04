#include "graph/host_math.h"

#include "graph/simd/ends.h"
#include "graph/simd/tiles.h"

namespace smidge::host::SMIDGE_ISA {
namespace {

template <class End, class Add>
void depthwise(const Layer& layer, const typename End::Settings& settings, ptrdiff_t lane_bytes, Add add) {
  for (int first = 0; first < layer.channels; first += kWidest)
    run_tiles<End, 4, 1>(layer, settings, first, 0, lane_bytes, add);
}

#if defined(__AVX512F__)
void multiply_bytes(const Layer& layer, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    multiply<End>(layer, finishing, [](Ints sum, const std::byte* input, Ints weights) {
      return Ints(_mm512_dpbusd_epi32(__m512i(sum), _mm512_set1_epi32(load<int32_t>(input)), __m512i(weights)));
    });
  });
}
#elif defined(__AVX2__)
// AVX2 adds products of bytes in 16 bits, which would saturate. Those of half a byte of input fit, eight groups deep.
template <class End, int kVectors>
void multiply_nibbles(const Layer& layer, const Finishing& finishing, int first) {
  constexpr int kGroupsAtOnce = 8;
  const auto products = [](HalfPairs inputs, Ints weights) {
    return HalfPairs(_mm256_maddubs_epi16(__m256i(inputs & 0x0f0f), __m256i(weights)));
  };
  const int32_t* weights[kVectors];
  for (int j = 0; j < kVectors; ++j) weights[j] = weights_for(layer, first + j * kWidest);
  Ints sums[kVectors] = {};
  for (ptrdiff_t group = 0; group < layer.groups;) {
    HalfPairs low[kVectors] = {};
    HalfPairs high[kVectors] = {};
    const ptrdiff_t end = group + kGroupsAtOnce < layer.groups ? group + kGroupsAtOnce : layer.groups;
#pragma GCC unroll 1
    for (; group < end; ++group) {
      const auto inputs = HalfPairs(Ints{} + load<int32_t>(layer.input + layer.offsets[group]));
      for (int j = 0; j < kVectors; ++j) {
        const auto factors = load<Ints>(weights[j] + group * kHostLanes);
        low[j] += products(inputs, factors);
        high[j] += products(inputs >> 4, factors);
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j)
      sums[j] =
          add_halves(add_halves(sums[j], Ints(low[j]), Ints(HalfPairs{} + 1)), Ints(high[j]), Ints(HalfPairs{} + 16));
  }
#pragma GCC unroll 4
  for (int j = 0; j < kVectors; ++j, first += kWidest)
    End(finishing, first).store(sums[j], layer.output, first, layer.channels - first);
}

void multiply_bytes(const Layer& layer, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    int first = 0;
    for (; layer.channels - first > 3 * kWidest; first += 4 * kWidest)
      multiply_nibbles<End, 4>(layer, finishing, first);
    for (; first < layer.channels; first += kWidest) multiply_nibbles<End, 1>(layer, finishing, first);
  });
}
#else
constexpr auto multiply_bytes = nullptr;  // NOLINT(readability-identifier-naming): it stands for a function
#endif

void multiply_halves(const Layer& layer, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) { multiply<End>(layer, finishing, AddHalves()); });
}

void multiply_floats(const Layer& layer, const float* bias, nn::Bounds bounds) {
  multiply<FloatEnd>(layer, {bias, bounds}, AddFloats());
}

void depthwise_halves(const Layer& layer, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    depthwise<End>(layer, finishing, 2, [](Ints sum, const std::byte* input, Ints weights) {
      return add_halves(sum, widen(load<Halves>(input)), weights);
    });
  });
}

void depthwise_floats(const Layer& layer, const float* bias, nn::Bounds bounds) {
  depthwise<FloatEnd>(layer, {bias, bounds}, 4, [](Floats sum, const std::byte* input, Floats weights) {
    return sum + load<Floats>(input) * weights;
  });
}

void add_bytes(size_t count, const int8_t* a, const int8_t* b, const nn::Addition& given, nn::AdditionEstimate estimate,
               int8_t* output) {
  const nn::Addition addition = given;
  const Encoder encode(addition.encoding);
  const auto scaled = [](Ints values, int left, const nn::Multiplier& by) {
    return Rescaler(Ints{} + left, Ints{} + by.mantissa, Ints{} - by.shift, false)(values);
  };
  const auto term = [&](const int8_t* values, const nn::Addend& addend) {
    const Ints result = scaled(widen(load<Signed>(values)) - addend.zero_point, 20, addend.multiplier);
    return addend.headroom < 0 ? -result : result;
  };
  for (size_t i = 0; i < count; i += kWidest) {
    const Ints rough =
        widen(load<Signed>(a + i)) * estimate.gain_a + widen(load<Signed>(b + i)) * estimate.gain_b + estimate.offset;
    const Ints sum = encode(any_below(rough & ((1 << estimate.shift) - 1), estimate.margin)
                                ? scaled(term(a + i, addition.a) + term(b + i, addition.b), 0, addition.multiplier)
                                : (rough >> estimate.shift) - addition.encoding.zero_point);
    store_first(output + i, to_bytes(sum), static_cast<int>(count - i));
  }
}

void add_floats(size_t count, const float* a, const float* b, nn::Bounds bounds, float* output) {
  for (size_t i = 0; i < count; i += kWidest)
    L::store(output + i, L::clamp(L::load(a + i) + L::load(b + i), bounds.low, bounds.high),
             static_cast<int>(count - i));
}

// Calls store(total, index, channels left) for each pixel and vector of channels.
template <class Values, class Total, class Combine, class Store>
void pool(const Layer& given, Total start, Combine combine, Store store) {
  const Layer layer = given;
  for (ptrdiff_t pixel = 0; pixel < layer.pixels; ++pixel) {
    for (int first = 0; first < layer.channels; first += kWidest) {
      Total total = start;
      for (int tap = 0; tap < layer.groups; ++tap)
        total = combine(total, load<Values>(layer.input + layer.starts[pixel] + layer.offsets[tap] +
                                            first * (sizeof(Values) / kWidest)));
      store(total, pixel * layer.channels + first, layer.channels - first);
    }
  }
}

void max_floats(const Layer& layer, nn::Bounds bounds) {
  pool<Floats>(
      layer, Floats{} + bounds.low, [](Floats a, Floats b) { return b > a ? b : a; },
      [&, output = reinterpret_cast<float*>(layer.output)](Floats largest, ptrdiff_t index, int left) {
        L::store(output + index, L::clamp(largest, bounds.low, bounds.high), left);
      });
}

void max_bytes(const Layer& layer, int8_t lowest, int8_t highest) {
  const Signed high = Signed{} + highest;
  pool<Signed>(
      layer, Signed{} + lowest, [](Signed a, Signed b) { return a > b ? a : b; },
      [&, output = layer.output](Signed largest, ptrdiff_t index, int left) {
        store_first(output + index, largest > high ? high : largest, left);
      });
}

void sum_bytes(const Layer& layer, int32_t* sums) {
  pool<Signed>(
      layer, Ints{}, [](Ints sum, Signed values) { return sum + widen(values); },
      [&](Ints sum, ptrdiff_t index, int left) { L::store(sums + index, sum, left); });
}

}  // namespace

const HostMath& host_math() {
  static constexpr HostMath kMath = {
      .has_byte_products = kWidest == 16,
      .multiply_bytes = multiply_bytes,
      .multiply_halves = multiply_halves,
      .multiply_floats = multiply_floats,
      .depthwise_halves = depthwise_halves,
      .depthwise_floats = depthwise_floats,
      .to_unsigned =
          [](size_t count, const int8_t* from, uint8_t* to) {
            for (size_t i = 0; i < count; ++i) to[i] = static_cast<uint8_t>(from[i] + 128);
          },
      .to_halves =
          [](size_t count, const int8_t* from, int16_t* to) {
            for (size_t i = 0; i < count; ++i) to[i] = from[i];
          },
      .round_to_halves =
          [](size_t count, const float* from, float gain, int16_t* to) {
            for (size_t i = 0; i < count; ++i) {
              const float doubled = from[i] * gain * 2;
              const auto whole = static_cast<int32_t>(doubled > 65534 ? 65534 : (doubled > -65536 ? doubled : -65536));
              to[i] = static_cast<int16_t>((whole + (whole < 0 ? 0 : 1)) >> 1);
            }
          },
      .fill_halves =
          [](size_t count, int16_t value, int16_t* to) {
            for (size_t i = 0; i < count; ++i) to[i] = value;
          },
      .add_bytes = add_bytes,
      .add_floats = add_floats,
      .max_floats = max_floats,
      .max_bytes = max_bytes,
      .sum_bytes = sum_bytes,
  };
  return kMath;
}

}  // namespace smidge::host::SMIDGE_ISA
