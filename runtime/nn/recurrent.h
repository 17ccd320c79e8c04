// GRU and LSTM in integers, from [steps, inputs] to [steps - delay, units]. A `state` starts as zeros, so a call for
// each step gives what one call for them all does.
//
// Inputs and the hidden state are 16-bit, and so are the weights, which all share one scale. A gate's sum then needs no
// multiplier, only a shift, and the state keeps the small changes that a long memory is made of.
#pragma once

#include "arm/gate_sums.h"
#include "nn/memory.h"
#include "signal/arithmetic.h"

namespace smidge::nn {

struct RecurrentShape {
  int32_t steps;
  int32_t delay;  // the first steps, whose output is not wanted
  int32_t inputs;
  int32_t units;

  [[nodiscard]] constexpr int32_t input_pairs() const { return (inputs + 1) / 2; }
  [[nodiscard]] constexpr int32_t unit_pairs() const { return (units + 1) / 2; }
};

struct RecurrentScales {
  int32_t zero_point;  // of the input
  int32_t shift;       // from a gate's sum to Q11; at least 1
  int32_t output_gain;
  int32_t output_shift;  // from the Q15 state times the gain to the output's steps
  Encoding encoding;
  int32_t cell_limit;    // LSTM only, in Q20
  int32_t feeds_output;  // LSTM only: the next step sees the rounded int8 output, widened as an input is
  int32_t cell_step;     // LSTM only, in Q20: a power of two, to which both parts of a new cell are rounded
};

constexpr int32_t kWideningBits = 7;  // from an int8 value less its zero point, to 16 bits
constexpr int32_t kCellBits = 20;
constexpr int32_t kSigmoidIntervals = 256;

// From Q11 to Q15, by straight lines through a table from -16 to 16. From Q12, it gives (tanh + 1) / 2.
SMIDGE_INLINE int32_t gate_sigmoid(int32_t value, const uint16_t* table) {
#ifdef __ARM_FEATURE_SAT
  const auto held = static_cast<int32_t>(__builtin_arm_ssat(value, 16));
#else
  const int32_t held = __builtin_expect(value == static_cast<int16_t>(value), true) ? value : (value >> 31) ^ INT16_MAX;
#endif
  const uint16_t* below = table + kSigmoidIntervals / 2 + (held >> 8);
  return below[0] + (((below[1] - below[0]) * static_cast<uint8_t>(held) + 128) >> 8);
}
SMIDGE_INLINE int32_t gate_tanh(int32_t value, const uint16_t* table) { return 2 * gate_sigmoid(value, table) - 32768; }

// Each of a pair of 16-bit values.
struct __attribute__((may_alias)) Half {
  int16_t value;
};
SMIDGE_INLINE Half* halves_of(Word* words) { return reinterpret_cast<Half*>(words); }

// Adds to the first kGates sums the products of pairs of values with their weights, and moves past those. For each
// pair, the weights hold a word for each gate.
template <int32_t kGates>
SMIDGE_INLINE void add_products(int32_t pairs, Word* values, const int32_t*& weights, int32_t& a, int32_t& b,
                                int32_t& c, int32_t& d) {
#if defined(__ARM_FEATURE_DSP)
  arm::add_pairs_dsp<kGates>(pairs, &values->bits, weights, a, b, c, d);
#elif defined(__ARM_ARCH_6M__) && !defined(SMIDGE_NO_HIGH_REGISTERS)
  arm::add_pairs_thumb1<kGates>(pairs, &values->bits, weights, a, b, c, d);
#else
  for (const Half *pair = halves_of(values), *end = pair + 2 * pairs; pair != end; pair += 2, weights += kGates) {
    const auto products = [&](int32_t both) {
      return pair[0].value * static_cast<int16_t>(both) + pair[1].value * (both >> 16);
    };
    a += products(weights[0]);
    b += products(weights[1]);
    c += products(weights[2]);
    if constexpr (kGates == 4) d += products(weights[3]);
  }
#endif
}

constexpr int32_t recurrent_scratch_bytes(const RecurrentShape& shape) {
  return 4 * (shape.input_pairs() + shape.unit_pairs());
}

// Calls advance(unit, inputs, weights) for each unit of each step. It moves `weights` on, and gives the unit's new
// state.
template <class In, class Out, class Advance>
SMIDGE_INLINE void run_steps(const RecurrentShape& shape, const In* input, const int32_t* weights,
                             const RecurrentScales& scales, void* scratch, Word* hidden, Out* output,
                             const Advance& advance) {
  Word* const inputs = static_cast<Word*>(scratch);
  Word* const next = inputs + shape.input_pairs();
  // An odd count leaves half a word over. Its weight is 0.
  next[-1].bits = next[shape.unit_pairs() - 1].bits = 0;
  for (int32_t step = 0; step < shape.steps; ++step) {
    for (int32_t i = 0; i < shape.inputs; ++i)
      halves_of(inputs)[i].value =
          static_cast<int16_t>((*input++ - scales.zero_point) * (sizeof(In) == 1 ? 1 << kWideningBits : 1));
    const int32_t* unit_weights = weights;
    for (int32_t unit = 0; unit < shape.units; ++unit) {
      int32_t value = advance(unit, inputs, unit_weights);
      if (step >= shape.delay || scales.feeds_output != 0) {
        const int32_t half = (1 << scales.output_shift) >> 1;
        const int32_t stored = encode((value * scales.output_gain + half) >> scales.output_shift, scales.encoding);
        if (step >= shape.delay) *output++ = static_cast<Out>(stored);
        if (scales.feeds_output != 0) value = (stored - scales.encoding.zero_point) * (1 << kWideningBits);
      }
      halves_of(next)[unit].value = static_cast<int16_t>(value);
    }
    copy(shape.unit_pairs(), next, hidden);
  }
}

constexpr int32_t gru_state_bytes(const RecurrentShape& shape) { return 4 * shape.unit_pairs(); }

// h = z h + (1 - z) tanh(Wx + b + r (Uh + c)). Each unit's weights are the biases of z and r, b and c; then for each
// pair of inputs, and after those each pair of units, a word for z, for r and for the candidate.
template <class In, class Out>
SMIDGE_INLINE void gru(const RecurrentShape& shape, const In* input, const int32_t* weights,
                       const RecurrentScales& scales, const uint16_t* table, void* scratch, void* state, Out* output) {
  Word* const hidden = static_cast<Word*>(state);
  run_steps(
      shape, input, weights, scales, scratch, hidden, output, [&](int32_t unit, Word* inputs, const int32_t*& next) {
        int32_t update = *next++;
        int32_t reset = *next++;
        int32_t from_input = *next++;
        int32_t from_state = *next++;
        add_products<3>(shape.input_pairs(), inputs, next, update, reset, from_input, from_state);
        add_products<3>(shape.unit_pairs(), hidden, next, update, reset, from_state, from_input);
        const int32_t sum = from_input + 2 * signal::weigh(from_state, gate_sigmoid(reset >> scales.shift, table));
        const int32_t candidate = gate_tanh(sum >> (scales.shift - 1), table);
        const int32_t old = halves_of(hidden)[unit].value;
        return candidate + ((gate_sigmoid(update >> scales.shift, table) * (old - candidate) + (1 << 14)) >> 15);
      });
}

constexpr int32_t lstm_state_bytes(const RecurrentShape& shape) { return 4 * (shape.unit_pairs() + shape.units); }

// c = f c + i g, and h = o tanh(c). Each unit's weights are the biases of i, f, g and o; then a word for each of those
// for each pair of inputs, and after those each pair of units.
template <class In, class Out>
SMIDGE_INLINE void lstm(const RecurrentShape& shape, const In* input, const int32_t* weights,
                        const RecurrentScales& scales, const uint16_t* table, void* scratch, void* state, Out* output) {
  Word* const hidden = static_cast<Word*>(state);
  auto* const cells = reinterpret_cast<int32_t*>(hidden + shape.unit_pairs());
  run_steps(shape, input, weights, scales, scratch, hidden, output,
            [&](int32_t unit, Word* inputs, const int32_t*& next) {
              int32_t admit = *next++;
              int32_t keep = *next++;
              int32_t candidate = *next++;
              int32_t show = *next++;
              add_products<4>(shape.input_pairs(), inputs, next, admit, keep, candidate, show);
              add_products<4>(shape.unit_pairs(), hidden, next, admit, keep, candidate, show);
              const int32_t added =
                  gate_sigmoid(admit >> scales.shift, table) * gate_tanh(candidate >> (scales.shift - 1), table);
              const int32_t kept = 2 * signal::weigh(cells[unit], gate_sigmoid(keep >> scales.shift, table));
              const auto rounded = [&](int32_t part) { return (part + scales.cell_step / 2) & -scales.cell_step; };
              const int32_t cell = cells[unit] =
                  clamp(rounded(kept) + rounded(added >> (30 - kCellBits)), -scales.cell_limit, scales.cell_limit);
              const int32_t squashed = gate_tanh((cell + (1 << (kCellBits - 13))) >> (kCellBits - 12), table);
              return (gate_sigmoid(show >> scales.shift, table) * squashed + (1 << 14)) >> 15;
            });
}

}  // namespace smidge::nn
