// How a layer's sums become its outputs.
#pragma once

#include <type_traits>

#include "graph/host_math.h"
#include "graph/simd/vectors.h"

namespace smidge::host::SMIDGE_ISA {

inline Longs first_half(bool rounds_once) { return Longs{} + (rounds_once ? 0 : 1 << 30); }

// nn::rescale in each lane, for sums that leave room for the second rounding's half.
class Rescaler {
 public:
  Rescaler() = default;
  Rescaler(Ints left, Ints mantissa, Ints right, bool rounds_once)
      : left_(left),
        mantissa_(mantissa),
        odd_mantissa_(odd_lanes(mantissa)),
        right_(right),
        half_(Ints((Words{} + 1) << Words(right) >> 1)),
        away_(rounds_once ? Ints{} : right > 0),
        first_half_(first_half(rounds_once)) {}

  Ints operator()(Ints sum) const {
    sum = Ints(Words(sum) << Words(left_));
    // Each product's bits from 31 up are moved to its own lane's place.
    const LongWords even = LongWords(even_products(sum, mantissa_) + first_half_) >> 31;
    const LongWords odd = LongWords(even_products(odd_lanes(sum), odd_mantissa_) + first_half_) << 1;
    const Ints high = alternate(Ints(even), Ints(odd));
    return (high + ((high >> 31) & away_) + half_) >> right_;
  }

 private:
  Ints left_;
  Ints mantissa_;
  Ints odd_mantissa_;
  Ints right_;
  Ints half_;
  Ints away_;
  Longs first_half_;
};

class Encoder {
 public:
  Encoder() = default;
  explicit Encoder(const nn::Encoding& encoding)
      : low_(Ints{} + (encoding.low - encoding.zero_point)),
        high_(Ints{} + (encoding.high - encoding.zero_point)),
        zero_point_(Ints{} + encoding.zero_point) {}

  Ints operator()(Ints values) const {
    values = values < low_ ? low_ : values;
    return (values > high_ ? high_ : values) + zero_point_;
  }

 private:
  Ints low_;
  Ints high_;
  Ints zero_point_;
};

// An end is what is done with the sums of one vector of channels. Its constants are loaded once for all the pixels.
class IntegerEnd {
 public:
  using Sum = Ints;
  using Settings = Finishing;

  IntegerEnd() = default;
  IntegerEnd(const Finishing& finishing, int first)
      : bias_(load<Ints>(finishing.bias + first)),
        rescale_(load<Ints>(finishing.left + first), load<Ints>(finishing.mantissa + first),
                 load<Ints>(finishing.right + first), finishing.rounds_once),
        encode_(finishing.encoding),
        output_size_(finishing.output_size) {}

  void store(Ints sum, std::byte* output, size_t index, int count) const {
    const Ints values = encode_(rescale_(wrapping_sum(sum, bias_)));
    if (output_size_ == 1) return store_first(output + index, to_bytes(values), count);
    store_first(output + 2 * index, __builtin_convertvector(values, Halves), count);
  }

 private:
  Ints bias_;
  Rescaler rescale_;
  Encoder encode_;
  int output_size_ = 0;
};

// After a ReLU it does not matter how negative results round. The bias and both roundings are then one addition to
// the product, whose top half is all that is needed.
class PlainEnd {
 public:
  using Sum = Ints;
  using Settings = Finishing;

  PlainEnd() = default;
  PlainEnd(const Finishing& finishing, int first)
      : mantissa_(load<Ints>(finishing.mantissa + first)),
        odd_mantissa_(odd_lanes(mantissa_)),
        right_((load<Ints>(finishing.right + first) - 1) & 31),  // a spare lane's is 0
        encode_(finishing.encoding) {
    const auto bias = load<Ints>(finishing.bias + first);
    const auto half = Ints((Words{} + 1) << Words(right_));
    const auto addend = [&](Ints own_bias, Ints own_mantissa, Ints own_half) {
      return even_products(own_bias, own_mantissa) + first_half(finishing.rounds_once) +
             Longs(LongWords(own_half) << 32 >> 1);
    };
    even_addend_ = addend(bias, mantissa_, half);
    odd_addend_ = addend(odd_lanes(bias), odd_mantissa_, odd_lanes(half));
  }

  void store(Ints sum, std::byte* output, size_t index, int count) const {
    const auto even = Ints(even_products(sum, mantissa_) + even_addend_);
    const auto odd = Ints(even_products(odd_lanes(sum), odd_mantissa_) + odd_addend_);
    store_first(output + index, to_bytes(encode_(alternate(odd_lanes(even), odd) >> right_)), count);
  }

 private:
  Ints mantissa_;
  Ints odd_mantissa_;
  Ints right_;
  Encoder encode_;
  Longs even_addend_;
  Longs odd_addend_;
};

class FloatEnd {
 public:
  using Sum = Floats;
  struct Settings {
    const float* bias;
    nn::Bounds bounds;
  };

  FloatEnd() = default;
  FloatEnd(const Settings& settings, int first) : bias_(L::load(settings.bias + first)), bounds_(settings.bounds) {}

  void store(Floats sum, std::byte* output, size_t index, int count) const {
    L::store(reinterpret_cast<float*>(output) + index, L::clamp(sum + bias_, bounds_.low, bounds_.high), count);
  }

 private:
  Floats bias_;
  nn::Bounds bounds_;
};

// Calls run(End) with the way of finishing that suits the layer.
template <class Run>
void with_end(const Finishing& finishing, Run run) {
  finishing.is_plain ? run(std::type_identity<PlainEnd>()) : run(std::type_identity<IntegerEnd>());
}

}  // namespace smidge::host::SMIDGE_ISA
