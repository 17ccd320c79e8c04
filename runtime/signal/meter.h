// Measures a wave's fundamental, its amplitude and the mean, a sample at a time, within a band that a classifier picks.
//
// The band's filter of the mean bank feeds a phasor that turns once in each period, as last measured. Summed over
// exactly one turn, it cancels the harmonics that a filter an octave wide lets through. The size of the sum is then the
// amplitude, and the change in its angle since the turn before corrects the frequency.
#pragma once

#include "nn/reduce.h"
#include "signal/angles.h"
#include "signal/filters.h"

namespace smidge::signal {

constexpr int32_t kFrequencyBits = 24;  // frequencies are in cycles a sample

struct MeterBand {
  int32_t low;
  int32_t high;
  int32_t filter_bits;  // log2 of its filter's length
};

struct MeterShape {
  int32_t bands;
  int32_t longest;    // of the filters
  int32_t memory;     // the time constant of the readings, in samples
  int32_t vote_bits;  // log2 of that of the classifier's logits, in decisions
};

// The amplitude and the mean are in the samples' own steps.
struct MeterReading {
  int32_t band;
  int32_t frequency;
  int32_t amplitude;
  int32_t mean;
};

// A sine made of two parabolas, in Q14. A turn is 2^32. Its fundamental is 3.2 % too large, and its third harmonic is a
// 27th of that fundamental.
SMIDGE_INLINE int32_t rough_sine(uint32_t turn) {
  const int32_t x = static_cast<int32_t>(turn) >> 16;
  return (x * (32768 - (x < 0 ? -x : x))) >> 14;
}

// The same bent once more, to within 0.0012.
SMIDGE_INLINE int32_t sine_of_turn(uint32_t turn) {
  const int32_t y = rough_sine(turn);
  return y - ((((y * (16384 - (y < 0 ? -y : y))) >> 14) * 3686) >> 14);
}

// Its memory is aligned to 8 bytes and starts as zeros. The mean bank's ring and a vote for each band follow it.
template <class T>
class Meter {
 public:
  static constexpr int32_t bytes(const MeterShape& shape) {
    return static_cast<int32_t>(sizeof(Meter) + shape.longest * sizeof(Total<T>) + shape.bands * sizeof(int32_t));
  }

  // Takes a sample, and the classifier's logits if it has just decided. Returns whether there is a new reading.
  SMIDGE_INLINE bool push(const MeterShape& shape, const MeterBand* bands, T sample, const int16_t* logits) {
    auto* const ring = static_cast<Total<T>*>(static_cast<void*>(this + 1));
    const Totals<T> totals(ring, shape.longest, position_, sample);
    if (period_ > 0) turn_phasor(totals.filtered(filter_bits_), sample);
    totals.keep();
    position_ = (position_ + 1) & (shape.longest - 1);
    if (position_ == 0) is_full_ = 1;
    if (period_ > 0 && --left_ == 0) end_period(shape.memory, bands[reading_.band]);
    if (logits == nullptr) return false;
    vote(shape, logits, static_cast<int32_t*>(static_cast<void*>(ring + shape.longest)));
    if (is_full_ != 0) enter(bands[reading_.band]);
    reading_.frequency = frequency_;
    reading_.amplitude = narrow<int32_t>(((amplitude_ >> (kAmplitudeBits - 1)) + 1) >> 1);
    reading_.mean = narrow<int32_t>(((mean_ >> (kMeanBits - 1)) + 1) >> 1);
    return averaged_ > 0;
  }

  [[nodiscard]] const MeterReading& reading() const { return reading_; }

 private:
  using Sum = typename SumOf<T>::Type;
  static constexpr uint32_t kQuarterTurn = 1U << 30;
  static constexpr int32_t kAmplitudeBits = 9;
  static constexpr int32_t kMeanBits = 13;

  // Each product is shifted by the bits of the period, so that their sum has no more than one of them.
  SMIDGE_INLINE void turn_phasor(int32_t filtered, T sample) {
    const auto product = [&](int32_t sine) {
      return static_cast<Sum>(sizeof(T) == 2 ? filtered * sine : multiply_wide(filtered, sine)) >> period_bits_;
    };
    in_phase_ += product(rough_sine(phase_ + kQuarterTurn));
    quadrature_ -= product(rough_sine(phase_));
    swing_ += filtered < 0 ? -Sum{filtered} : filtered;
    sum_ += sample;
    phase_ += phase_step_;
  }

  SMIDGE_INLINE void vote(const MeterShape& shape, const int16_t* logits, int32_t* votes) {
    for (int32_t i = 0; i < shape.bands; ++i) votes[i] += logits[i] - (votes[i] >> shape.vote_bits);
    reading_.band = nn::index_of_largest(votes, shape.bands);
  }

  // A wave near an edge makes the classifier waver, so the frequency may lie an eighth outside its band.
  [[nodiscard]] static SMIDGE_INLINE int32_t held_to(const MeterBand& band, int32_t frequency) {
    return nn::clamp<int32_t>(frequency, band.low - (band.low >> 3), band.high + (band.high >> 3));
  }

  SMIDGE_INLINE void enter(const MeterBand& band) {
    if (held_to(band, frequency_) == frequency_) return;
    go_to_middle(band);
    start_period(band);
  }

  SMIDGE_INLINE void go_to_middle(const MeterBand& band) {
    frequency_ = (band.low + band.high) >> 1;
    weight_ = last_size_ = misses_ = 0;
  }

  __attribute__((noinline)) void start_period(const MeterBand& band) {
    period_ = left_ = static_cast<int32_t>(((2U << kFrequencyBits) / static_cast<uint32_t>(frequency_) + 1) >> 1);
    period_bits_ = 32 - __builtin_clz(static_cast<uint32_t>(period_));
    phase_step_ = UINT32_MAX / static_cast<uint32_t>(period_);
    filter_bits_ = band.filter_bits;
    phase_ = 0;
    in_phase_ = quadrature_ = swing_ = sum_ = 0;
  }

  // value * part / whole, to 15 bits, and no more than the value.
  __attribute__((noinline)) static Sum share_of(Sum value, Sum part, Sum whole) {
    for (part = part < whole ? part : whole; whole >= 1 << 16; whole >>= 1) part >>= 1;
    const auto ratio = static_cast<int32_t>((static_cast<uint32_t>(part) << 15) / static_cast<uint32_t>(whole));
    return (value >> 15) * ratio + (((value & 0x7fff) * ratio) >> 15);
  }

  // Halves a sum over the period that was shifted by its bits, and makes a mean of it.
  [[nodiscard]] SMIDGE_INLINE Sum half_mean(Sum sum) const { return share_of(sum, 1 << (period_bits_ - 1), period_); }

  __attribute__((noinline)) void end_period(int32_t memory, const MeterBand& band) {
    int32_t dropped = 0;
    if constexpr (sizeof(T) > 2) {
      while (((in_phase_ ^ in_phase_ >> 63) | (quadrature_ ^ quadrature_ >> 63)) >> dropped >= 1 << 29) ++dropped;
    }
    const auto x = static_cast<int32_t>(in_phase_ >> dropped);
    const auto y = static_cast<int32_t>(quadrature_ >> dropped);
    const uint32_t angle = static_cast<uint32_t>(angle_of(x, y)) * (UINT32_MAX / kFullTurn);
    const Sum length =
        (weigh(x, sine_of_turn(angle + kQuarterTurn)) + weigh(y, sine_of_turn(angle))) * (Sum{4} << dropped);
    const Sum size = half_mean(length);                                     // the filtered amplitude, in Q12
    const int32_t drift = static_cast<int32_t>(angle - last_angle_) >> 16;  // a turn is 2^16
    last_angle_ = angle;
    correct_frequency(memory, band, size, drift);

    averaged_ = (averaged_ < memory ? averaged_ : memory) + period_;
    amplitude_ += share_of(undo_filter(size) - amplitude_, period_, averaged_);
    // About the mean so far, so that a large offset costs no precision.
    const Sum level = mean_ >> kMeanBits;
    const Sum above = half_mean((sum_ - level * period_) * (1 << (kMeanBits + 1 - period_bits_)));
    mean_ += share_of(above - (mean_ & ((1 << kMeanBits) - 1)), period_, averaged_);

    // At the bottom of an octave the phasor can cling to half the frequency: its sum then has under two thirds of what
    // the filter lets through. At the top it can cling to the second harmonic, and its angle swings from turn to turn.
    const bool is_below = 3 * frequency_ < 2 * band.high && length >> (14 - period_bits_) < swing_ >> 1;
    const bool is_above = 4 * frequency_ > 7 * band.low && (drift < -16384 || drift > 16384);
    misses_ = is_below || is_above ? misses_ + 1 : 0;
    if (misses_ == 2) go_to_middle(band);
    start_period(band);
  }

  // A faint turn's angle says little, so each pair of turns weighs as much as the smaller of them.
  SMIDGE_INLINE void correct_frequency(int32_t memory, const MeterBand& band, Sum size, int32_t drift) {
    const int32_t length = 1 << filter_bits_;
    // In half samples, between the middles of the two turns. A filter delays by half its length.
    const int32_t apart = period_ - length + last_lead_;
    const Sum weight = (size < last_size_ ? size : last_size_) >> 7;
    if (weight > 0 && apart > 1) {
      const auto turns = static_cast<uint32_t>(65536 + drift);
      const auto measured = static_cast<int32_t>((turns << (kFrequencyBits - 15)) / static_cast<uint32_t>(apart));
      weight_ += weight - share_of(weight_, period_, memory + period_);
      frequency_ = held_to(band, frequency_ + static_cast<int32_t>(share_of(measured - frequency_, weight, weight_)));
    }
    last_size_ = size;
    last_lead_ = period_ + length;
  }

  // For small f, a filter of length N has the gain 2 sin^2(pi f N / 2) / (pi f N). It loses three bits.
  [[nodiscard]] SMIDGE_INLINE Sum undo_filter(Sum size) const {
    const uint32_t cycles = static_cast<uint32_t>(frequency_) << filter_bits_;
    const int32_t sine = sine_of_turn(cycles << (30 - kFrequencyBits));
    constexpr uint32_t kPi = 779;  // in Q8, and less the rough sine's excess
    return share_of(size, static_cast<int32_t>((cycles >> 8) * kPi >> 10), ((sine * sine) >> 10) + 1);
  }

  MeterReading reading_;
  Sum in_phase_;
  Sum quadrature_;
  Sum swing_;  // the sum of the filtered magnitudes
  Sum sum_;
  uint32_t phase_;
  uint32_t phase_step_;
  int32_t period_;  // 0 until a band has been entered
  int32_t period_bits_;
  int32_t left_;
  int32_t filter_bits_;
  int32_t position_;
  int32_t is_full_;  // the ring
  int32_t frequency_;
  uint32_t last_angle_;
  int32_t last_lead_;
  int32_t misses_;
  int32_t averaged_;  // the samples behind the amplitude and the mean
  Sum last_size_;
  Sum weight_;  // of the turns behind the frequency
  Sum amplitude_;
  Sum mean_;
};

}  // namespace smidge::signal
