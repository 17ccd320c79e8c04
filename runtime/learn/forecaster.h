// A sensor that teaches itself to forecast its own readings (docs/forecasts.md).
//
// Its state is an array of words: a Clock, a Scaler for each input, a Head and the weights for each output, and last
// each output's ring, in which inputs wait for the reading that they should have foretold.
#pragma once

#include "learn/network.h"

namespace smidge::learn {

constexpr int32_t kLongestHorizon = 1024;
constexpr int32_t kFullPace = 1 << 30;
constexpr int32_t kLeastPace = kFullPace / 16;
constexpr int32_t kLeastProportion = kUnit / 4;
constexpr int32_t kDoubt = -(1 << 13);  // the lead that a net starts from

// One channel at one horizon, with a net of its own.
struct Output {
  int32_t channel;
  int32_t horizon;  // in samples
  int32_t rate;     // of learning at the full pace, in Q18, at most 1/32
  int32_t level;    // the input that holds the channel's level, if its changes grow with that; otherwise -1
  int32_t recent;   // the shift of the means that notice a change of surroundings
};

template <class Word>
struct Clock {
  Word time;  // the caller's, at the last step
  Word now;   // its own, which never runs backwards
  // Slow work takes turns: the heads' scales at odd ones, an input's gain and the watch for change at even ones. There
  // are 17, so that a channel that is read at every other step, or once a day, still meets them all.
  Word turn;
  Age<Word> age;
};

template <class Word>
struct Head {
  Word forecast;
  Word slot;    // in the ring
  Word cursor;  // of the sweep
  Word bias;    // Q26
  Word spread;  // the mean size of the change over the horizon, in Q14
  Word gain;    // about its inverse
  Word pace;    // Q30
  // Running means of squares, scaled, in Q20. The lead is that of the net's error below the error of "no change".
  Word lead;
  Word recent_error;
  Word recent_change;
  Word usual_error;
  Word fresh_starts;
  Age<Word> age;
};

// A slot of a ring. Its inputs and activations follow it.
template <class Word>
struct Waiting {
  Word due;
  Word reading;
  Word change;  // as the net foretold it, whether or not it was trusted
};

constexpr int32_t kClockWords = sizeof(Clock<int32_t>) / 4;
constexpr int32_t kScalerWords = sizeof(Scaler<int32_t>) / 4;
constexpr int32_t kHeadWords = sizeof(Head<int32_t>) / 4;
constexpr int32_t kWaitingWords = sizeof(Waiting<int32_t>) / 4;

struct Forecaster {
  Network network;
  const Input* inputs;  // the network's first ones. Then come a sine and a cosine for each cycle
  int32_t cycle_count;
  const uint32_t* cycles;  // 2^32 over the samples in a cycle, such as a day
  int32_t output_count;
  const Output* outputs;

  [[nodiscard]] constexpr int32_t measured() const { return network.inputs - 2 * cycle_count; }
  [[nodiscard]] constexpr int32_t slot_words() const { return kWaitingWords + network.inputs + network.neurons; }
  [[nodiscard]] constexpr int32_t head_at(int32_t output) const {
    return kClockWords + network.inputs * kScalerWords + output * (kHeadWords + network.weights());
  }
  // All but the rings, and all that is worth saving.
  [[nodiscard]] constexpr int32_t learned_words() const { return head_at(output_count); }
  [[nodiscard]] constexpr int32_t words() const {
    int32_t count = learned_words();
    for (int32_t i = 0; i < output_count; ++i) count += outputs[i].horizon * slot_words();
    return count;
  }
};

template <template <class> class Part, class Word>
SMIDGE_INLINE Part<Word>& part_at(Word* words) {
  return *reinterpret_cast<Part<Word>*>(words);
}

template <class Word>
SMIDGE_INLINE void reset(const Forecaster& forecaster, Word* state, uint32_t seed) {
  for (int32_t i = 0; i < forecaster.words(); ++i) state[i] = 0;
  part_at<Clock>(state).age.shift = 1;
  for (int32_t i = 0; i < forecaster.output_count; ++i) {
    Head<Word>& head = part_at<Head>(state + forecaster.head_at(i));
    head.forecast = kMissing;
    head.gain = kMostGain;
    head.pace = kFullPace;
    head.lead = kDoubt;
    head.age.shift = 3;
    start_weights(forecaster.network, state + forecaster.head_at(i) + kHeadWords, seed);
  }
}

// Scores the net against "no change".
template <class Word>
SMIDGE_INLINE void keep_score(const Output& output, Head<Word>& head, Word change, Word error) {
  const Word change_square = change * change * 16;
  const Word error_square = error * error * 16;
  head.recent_change = head.recent_change + ((change_square - head.recent_change) >> output.recent);
  head.recent_error = head.recent_error + ((error_square - head.recent_error) >> output.recent);
  head.lead = head.lead + ((change_square - error_square - head.lead) >> (output.recent + 3));
}

// A settled net is somewhere new if its squared error has lately been 1.5 times that of "no change", or three times
// its usual share of that. It then learns at the full pace, and must earn trust again.
template <class Word>
SMIDGE_INLINE void watch_for_change(const Output& output, Head<Word>& head) {
  head.usual_error = head.usual_error + ((head.recent_error - head.usual_error) >> (output.recent + 2));
  const Word usual_change = head.usual_error + head.lead;
  const bool is_far_worse = head.recent_error > head.recent_change + (head.recent_change >> 1);
  const bool has_lost_skill = (head.recent_error >> 12) * (usual_change >> 12) >
                              ((head.usual_error >> 12) + 2) * 3 * (head.recent_change >> 12);
  if (__builtin_expect((is_far_worse || has_lost_skill) && head.pace < (kFullPace >> 1), 0)) {
    head.pace = kFullPace;
    head.lead = kDoubt;
    head.age = {256, 7};
    head.fresh_starts = head.fresh_starts + 1;
  }
}

// Takes the label of a slot that has come due. Returns the step for the weights.
template <class Word>
SMIDGE_INLINE Word take_label(const Output& output, Head<Word>& head, const Waiting<Word>& waiting, Word reading,
                              bool adapts) {
  const Word change = reading - waiting.reading;
  const Word scaled_change = scaled(change, head.gain);
  const Word error = scaled(change - waiting.change, head.gain);
  keep_score(output, head, scaled_change, error);
  if (!adapts) {
    watch_for_change(output, head);
  } else if (!(change == 0)) {
    const int32_t shift = head.age.grow(10);
    adapt_gain(head.gain, scaled_change, shift);
    // A spike counts as 16 times the usual change at most.
    const Word size = saturated<15>(size_of(change));
    const Word most = (head.spread >> 10) + 16;
    head.spread = head.spread + (((size < most ? size : most) * (1 << 14) - head.spread) >> shift);
  }
  if (__builtin_expect(!(head.recent_change > 1 << 12), 0)) return 0;  // a stuck sensor teaches nothing
  // The pace falls as 1 / (1 + steps / 2048).
  const Word pace = head.pace >> 15;
  if (head.pace > kLeastPace) head.pace = head.pace - ((pace * pace) >> 11);
  const Word step = saturated<16>(rounded(error * ((pace * output.rate) >> 11), 12));
  head.bias = saturated<29>(head.bias + step * kUnit);
  return step;
}

// What the net's output is multiplied by, in Q8: 1 at the usual level, and more above it.
template <class Word>
SMIDGE_INLINE Word proportion_of(const Output& output, const Scaler<Word>* inputs) {
  if (output.level < 0) return kUnit;
  const Word proportion = kUnit + ((inputs[output.level].value * 3) >> 3);
  return proportion < kLeastProportion ? kLeastProportion : proportion;
}

template <class Word>
SMIDGE_INLINE void forecast_one(const Network& network, const Output& output, Word* head_words, Word* slot,
                                const Scaler<Word>* inputs, uint32_t now, Word reading, bool adapts) {
  Head<Word>& head = part_at<Head>(head_words);
  Waiting<Word>& waiting = part_at<Waiting>(slot);
  const bool is_due = static_cast<int32_t>(waiting.due) == static_cast<int32_t>(now);
  const Word step = __builtin_expect(is_due, 1) ? take_label(output, head, waiting, reading, adapts) : 0;
  waiting.due = static_cast<int32_t>(now + output.horizon);
  waiting.reading = reading;

  sweep(network, head_words + kHeadWords, head.cursor);
  const Word sum = learn_and_answer(network, head_words + kHeadWords, slot + kWaitingWords, step, inputs);
  const Word spreads = (saturated<14>((sum + (head.bias >> 5)) >> 11) * proportion_of(output, inputs)) >> 9;
  const Word lowest = output.level >= 0 && !(waiting.reading < 0) ? 0 : -INT16_MAX;
  const Word forecast =
      nn::clamp<Word>(waiting.reading + rounded(spreads * (head.spread >> 12), 11), lowest, INT16_MAX);
  waiting.change = forecast - waiting.reading;
  head.forecast = head.lead > 0 ? forecast : waiting.reading;
}

template <class Word>
SMIDGE_INLINE void take_inputs(const Forecaster& forecaster, Clock<Word>& clock, Scaler<Word>* inputs, uint32_t time,
                               const int16_t* readings) {
  const int32_t shift = clock.age.grow(kLongestShift);
  const int32_t measured = forecaster.measured();
#pragma GCC unroll 8
  for (int32_t i = 0; i < measured; ++i) {
    const Input& input = forecaster.inputs[i];
    take_reading(inputs[i], readings[input.channel], input.shift < kLongestShift ? input.shift : shift);
  }
  const auto turn = static_cast<int32_t>(clock.turn);
  clock.turn = turn < 16 ? turn + 1 : 0;
  for (int32_t i = (turn >> 1) & 7; (turn & 17) == 0 && i < measured; i += 8)
    take_turn(inputs[i], readings[forecaster.inputs[i].channel], shift);
  for (int32_t i = 0; i < 2 * forecaster.cycle_count; ++i)
    inputs[measured + i].value = wave_at(time * forecaster.cycles[i / 2] + (i % 2) * (1U << 30));
}

// Takes the readings at `time`, which counts samples, learns from what has come due, and leaves a forecast in each
// Head. After a time that does not advance, nothing that was waiting is ever due.
template <class Word>
SMIDGE_INLINE void push(const Forecaster& forecaster, Word* state, uint32_t time, const int16_t* readings) {
  Clock<Word>& clock = part_at<Clock>(state);
  Scaler<Word>* inputs = &part_at<Scaler>(state + kClockWords);
  const uint32_t passed = time - static_cast<int32_t>(clock.time);
  const int32_t elapsed = passed - 1 < kLongestHorizon ? static_cast<int32_t>(passed) : kLongestHorizon + 1;
  const uint32_t now = static_cast<uint32_t>(static_cast<int32_t>(clock.now)) + elapsed;
  clock.time = static_cast<int32_t>(time);
  clock.now = static_cast<int32_t>(now);
  const bool heads_adapt = (static_cast<int32_t>(clock.turn) & 1) != 0;
  take_inputs(forecaster, clock, inputs, time, readings);

  Word* ring = state + forecaster.learned_words();
  for (int32_t i = 0; i < forecaster.output_count; ++i) {
    const Output& output = forecaster.outputs[i];
    Word* head_words = state + forecaster.head_at(i);
    Head<Word>& head = part_at<Head>(head_words);
    int32_t slot = 0;
    if (output.horizon > 1) {
      slot = static_cast<int32_t>(head.slot) + (elapsed < output.horizon ? elapsed : 0);
      head.slot = slot -= slot >= output.horizon ? output.horizon : 0;
    }
    if (const int32_t reading = readings[output.channel]; __builtin_expect(reading == kMissing, 0)) {
      head.forecast = kMissing;
    } else {
      forecast_one<Word>(forecaster.network, output, head_words, ring + slot * forecaster.slot_words(), inputs, now,
                         reading, heads_adapt);
    }
    ring += output.horizon * forecaster.slot_words();
  }
}

}  // namespace smidge::learn
