#include "graph/host_math.h"

#include <cstring>
#include <type_traits>

#include "graph/simd/products.h"

namespace smidge::host::SMIDGE_ISA {
namespace {

using L = simd::SMIDGE_ISA::Lanes<kWidest>;
using Floats = L::Floats;
// NOLINTBEGIN(modernize-use-using): an alias would drop the attribute
typedef uint32_t Words __attribute__((vector_size(4 * kWidest)));
typedef int16_t Halves __attribute__((vector_size(2 * kWidest)));
typedef int8_t Signed __attribute__((vector_size(kWidest)));
// NOLINTEND(modernize-use-using)

template <class Vector>
Vector load(const void* from) {
  Vector values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

template <class Vector>
void store_first(void* to, Vector values, int count) {
  constexpr int kSize = sizeof values[0];
  if (count >= kWidest) {
    std::memcpy(to, &values, sizeof values);
    return;
  }
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask16>((1 << count) - 1);
  if constexpr (kSize == 1) _mm_mask_storeu_epi8(to, mask, __m128i(values));
  if constexpr (kSize == 2) _mm256_mask_storeu_epi16(to, mask, __m256i(values));
#else
  std::memcpy(to, &values, static_cast<size_t>(count) * kSize);
#endif
}

Ints wrapping_sum(Ints a, Ints b) { return Ints(Words(a) + Words(b)); }

// Each instruction set gives: the sums of two int16 products in each lane, and widening.
#if defined(__AVX512F__)
Ints add_halves(Ints sum, Ints a, Ints b) { return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b))); }
Ints widen(Signed values) { return Ints(_mm512_cvtepi8_epi32(__m128i(values))); }
Ints widen(Halves values) { return Ints(_mm512_cvtepi16_epi32(__m256i(values))); }
#elif defined(__AVX2__)
Ints add_halves(Ints sum, Ints a, Ints b) { return wrapping_sum(sum, Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)))); }
Ints widen(Signed values) { return Ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<int64_t>(&values)))); }
Ints widen(Halves values) { return Ints(_mm256_cvtepi16_epi32(__m128i(values))); }
#else
Ints add_halves(Ints sum, Ints a, Ints b) {
#ifdef __x86_64__
  return wrapping_sum(sum, Ints(_mm_madd_epi16(__m128i(a), __m128i(b))));
#else
  return wrapping_sum(sum, (Ints(Words(a) << 16) >> 16) * (Ints(Words(b) << 16) >> 16) + (a >> 16) * (b >> 16));
#endif
}
template <class Narrow>
Ints widen(Narrow values) {
  return __builtin_convertvector(values, Ints);
}
#endif

bool any_below(Ints values, int32_t limit) {
#ifdef __AVX512F__
  return _mm512_cmplt_epi32_mask(__m512i(values), _mm512_set1_epi32(limit)) != 0;
#else
  const Longs is_below = Longs(values < limit);
  int64_t any = 0;
  for (int i = 0; i < kWidest / 2; ++i) any |= is_below[i];
  return any != 0;
#endif
}

// nn::rescale in each lane, for sums that leave room for the second rounding's half.
class Rescaler {
 public:
  // Where it is `plain`, nothing is shifted left and negative results need not round away from zero.
  Rescaler(Ints left, Ints mantissa, Ints right, bool rounds_once, bool plain)
      : left_(left),
        mantissa_(mantissa),
        odd_mantissa_(Ints(Longs(mantissa) >> 32)),
        right_(right),
        half_(Ints((Words{} + 1) << Words(right) >> 1)),
        away_(rounds_once ? Ints{} : right > 0),
        first_half_(Longs{} + (rounds_once ? 0 : 1 << 30)),
        plain_(plain) {}

  Ints operator()(Ints sum) const {
    if (!plain_) sum = Ints(Words(sum) << Words(left_));
    // Each product's bits from 31 up are moved to its own lane's place.
    const Longs even = (even_products(sum, mantissa_) + first_half_) >> 31;
    const Longs odd = (even_products(Ints(Longs(sum) >> 32), odd_mantissa_) + first_half_) * 2;
    Ints high = Ints((odd & ~int64_t{0xffffffff}) | (even & 0xffffffff));
    if (!plain_) high += (high >> 31) & away_;
    return (high + half_) >> right_;
  }

 private:
  Ints left_;
  Ints mantissa_;
  Ints odd_mantissa_;
  Ints right_;
  Ints half_;
  Ints away_;
  Longs first_half_;
  bool plain_;
};

Ints encode(Ints values, const nn::Encoding& encoding) {
  const Ints low = Ints{} + (encoding.low - encoding.zero_point);
  const Ints high = Ints{} + (encoding.high - encoding.zero_point);
  values = values < low ? low : values;
  return (values > high ? high : values) + encoding.zero_point;
}

// What is done with the sums of one vector of channels. Its constants are loaded once for all the pixels.
template <bool kPlain>
class IntegerEnd {
 public:
  using Sum = Ints;
  using Settings = Finishing;

  IntegerEnd(const Finishing& finishing, int first)
      : bias_(load<Ints>(finishing.bias + first)),
        rescale_(load<Ints>(finishing.left + first), load<Ints>(finishing.mantissa + first),
                 load<Ints>(finishing.right + first), finishing.rounds_once, kPlain),
        finishing_(finishing) {}

  void store(Ints sum, std::byte* output, size_t index, int count) const {
    const Ints values = encode(rescale_(wrapping_sum(sum, bias_)), finishing_.encoding);
    if (kPlain || finishing_.output_size == 1)
      return store_first(output + index, __builtin_convertvector(values, Signed), count);
    store_first(output + 2 * index, __builtin_convertvector(values, Halves), count);
  }

 private:
  Ints bias_;
  Rescaler rescale_;
  Finishing finishing_;
};

class FloatEnd {
 public:
  using Sum = Floats;
  struct Settings {
    const float* bias;
    nn::Bounds bounds;
  };

  FloatEnd(const Settings& settings, int first) : bias_(L::load(settings.bias + first)), bounds_(settings.bounds) {}

  void store(Floats sum, std::byte* output, size_t index, int count) const {
    L::store(reinterpret_cast<float*>(output) + index, L::clamp(sum + bias_, bounds_.low, bounds_.high), count);
  }

 private:
  Floats bias_;
  nn::Bounds bounds_;
};

// `add(sum, address, weights)` takes in one group. Keeps kPixels by kVectors vectors of sums in registers.
template <class End, int kPixels, int kVectors, class Add>
void run_tiles(const Layer& given, const typename End::Settings& settings, int first, int pixel, ptrdiff_t lane_bytes,
               Add add) {
  const Layer layer = given;
  const int32_t* weights[kVectors];
  for (int j = 0; j < kVectors; ++j) {
    const ptrdiff_t channel = first + j * kWidest;
    weights[j] = layer.weights + channel / kHostLanes * kHostLanes * layer.groups + channel % kHostLanes;
  }
  for (; pixel + kPixels <= layer.pixels; pixel += kPixels) {
    typename End::Sum sums[kPixels][kVectors] = {};
    const std::byte* inputs[kPixels];
    for (int i = 0; i < kPixels; ++i) inputs[i] = layer.input + layer.starts[pixel + i] + first * lane_bytes;
    ptrdiff_t group = 0;
    do {
      const ptrdiff_t offset = layer.offsets[group];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        const auto factors = load<typename End::Sum>(weights[j] + group * kHostLanes);
#pragma GCC unroll 8
        for (int i = 0; i < kPixels; ++i) sums[i][j] = add(sums[i][j], inputs[i] + offset, factors);
      }
    } while (++group < layer.groups);
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      const int channel = first + j * kWidest;
      const End end(settings, channel);
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i)
        end.store(sums[i][j], layer.output, static_cast<size_t>(pixel + i) * layer.channels + channel,
                  layer.channels - channel);
    }
  }
  if constexpr (kPixels > 1) run_tiles<End, 1, kVectors>(layer, settings, first, pixel, lane_bytes, add);
}

template <class End, class Add>
void multiply(const Layer& layer, const typename End::Settings& settings, Add add) {
  for (int first = 0; first < layer.channels;) {
    const int vectors = (layer.channels - first + kWidest - 1) / kWidest;
    if (vectors >= 4 && (kWidest == 16 || layer.pixels == 1)) {
      run_tiles<End, (kWidest == 16 ? 5 : 1), 4>(layer, settings, first, 0, 0, add);
      first += 4 * kWidest;
    } else if (vectors >= 2) {
      run_tiles<End, (kWidest == 16 ? 8 : 5), 2>(layer, settings, first, 0, 0, add);
      first += 2 * kWidest;
    } else {
      run_tiles<End, 8, 1>(layer, settings, first, 0, 0, add);
      first += kWidest;
    }
  }
}

template <class End, class Add>
void depthwise(const Layer& layer, const typename End::Settings& settings, ptrdiff_t lane_bytes, Add add) {
  for (int first = 0; first < layer.channels; first += kWidest)
    run_tiles<End, 4, 1>(layer, settings, first, 0, lane_bytes, add);
}

// Calls run(End) with the way of finishing that suits the layer.
template <class Run>
void with_end(const Finishing& finishing, Run run) {
  finishing.is_plain ? run(std::type_identity<IntegerEnd<true>>()) : run(std::type_identity<IntegerEnd<false>>());
}

void multiply_bytes([[maybe_unused]] const Layer& layer, [[maybe_unused]] const Finishing& finishing) {
#ifdef __AVX512F__
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    multiply<End>(layer, finishing, [](Ints sum, const std::byte* input, Ints weights) {
      return Ints(_mm512_dpbusd_epi32(__m512i(sum), _mm512_set1_epi32(load<int32_t>(input)), __m512i(weights)));
    });
  });
#endif
}

void multiply_halves(const Layer& layer, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    multiply<End>(layer, finishing, [](Ints sum, const std::byte* input, Ints weights) {
      return add_halves(sum, Ints{} + load<int32_t>(input), weights);
    });
  });
}

void multiply_floats(const Layer& layer, const float* bias, nn::Bounds bounds) {
  multiply<FloatEnd>(layer, {bias, bounds}, [](Floats sum, const std::byte* input, Floats weights) {
    return sum + load<float>(input) * weights;
  });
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
  const auto scaled = [](Ints values, int left, const nn::Multiplier& by) {
    return Rescaler(Ints{} + left, Ints{} + by.mantissa, Ints{} - by.shift, false, false)(values);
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
                                : (rough >> estimate.shift) - addition.encoding.zero_point,
                            addition.encoding);

    store_first(output + i, __builtin_convertvector(sum, Signed), static_cast<int>(count - i));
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
