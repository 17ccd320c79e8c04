// What a model needs to run a sample at a time.
#pragma once

#include "nn/memory.h"
#include "nn/reduce.h"

namespace smidge::nn {

// The last kRows rows that a layer was given, oldest first, in word-aligned memory. Once they are used, the history
// slides on by kStep rows. If that is more rows than it holds, `filled` turns negative and counts the rows to drop.
template <class T, int32_t kRows, int32_t kRowSize, int32_t kStep>
struct History {
  static SMIDGE_INLINE T* next_row(T* rows, int32_t filled) {
    return rows + (kRows == 1 || (kStep > kRows && filled < 0) ? 0 : filled * kRowSize);
  }

  // Takes in the row that was just written, and tells whether the history is now full.
  static SMIDGE_INLINE bool accept(int32_t& filled) { return (kRows == 1 && kStep == 1) || ++filled == kRows; }

  // Takes in at most this many rows, as long as they leave the history short of full, and returns how many it took.
  static SMIDGE_INLINE int32_t store(T* rows, int32_t& filled, int32_t most, const T* more) {
    const int32_t room = filled < 0 ? 0 : kRows - 1 - filled;
    const int32_t count = most < room ? most : room;
    copy(count * kRowSize, more, next_row(rows, filled));
    filled += count;
    return count;
  }

  static SMIDGE_INLINE void slide(T* rows, int32_t& filled) {
    filled = kRows - kStep;
    constexpr int32_t kRowBytes = kRowSize * sizeof(T);
    if constexpr (kStep < kRows && kStep * kRowBytes % 4 == 0) {
      auto* words = static_cast<Word*>(static_cast<void*>(rows));
      for (int32_t i = 0; i < ((kRows - kStep) * kRowBytes + 3) / 4; ++i, keep_loop()) {
        words[i] = words[i + kStep * kRowBytes / 4];
      }
    } else if constexpr (kStep < kRows) {
      copy((kRows - kStep) * kRowSize, rows + kStep * kRowSize, rows);
    }
  }
};

// Tells whether the signal has moved within the last window. A move is measured from where the last one ended, so a
// microphone's offset does not count. It shuts only once every history holds quiet rows, and those then stand in for
// the rows that are not computed.
constexpr int32_t kGateBytes = 12;
template <int32_t kWindow>
class Gate {
 public:
  SMIDGE_INLINE explicit Gate(int32_t* state) : level_(state[0]), anchor_(state[1]), left_(state[2]) {}

  SMIDGE_INLINE void reset() const {
    anchor_ = 0;
    set(-1);
  }
  SMIDGE_INLINE void set(int32_t level) const {
    level_ = level;
    left_ = kWindow + 1;
  }
  SMIDGE_INLINE void hear(int32_t count, const int16_t* samples) const {
    if (level_ < 0) return;
    for (int32_t i = 0; i < count; ++i) {
      const int32_t move = samples[i] - anchor_;
      if ((move < 0 ? -move : move) > level_) {
        anchor_ = samples[i];
        left_ = kWindow + 1;
      }
      if (left_ > 0) --left_;
    }
  }
  [[nodiscard]] SMIDGE_INLINE bool is_open() const { return left_ > 0; }

 private:
  int32_t& level_;
  int32_t& anchor_;
  int32_t& left_;
};

// Whether any were left.
SMIDGE_INLINE bool count_down(int32_t& left) { return left > 0 && left-- > 0; }

// Both ends are aligned to a word if the row is a whole number of them.
template <int32_t kCount, class T>
SMIDGE_INLINE void copy_row(const T* from, T* to) {
  if constexpr (kCount * sizeof(T) % 4 == 0) {
    copy(kCount * sizeof(T) / 4, static_cast<const Word*>(static_cast<const void*>(from)),
         static_cast<Word*>(static_cast<void*>(to)));
  } else {
    copy(kCount, from, to);
  }
}

// 2^-x in Q14, for x from 0 up in Q8. Between whole numbers it is a parabola that is exact at the middle.
SMIDGE_INLINE int32_t halvings(int32_t octaves) {
  const int32_t fraction = octaves & 255;
  return octaves < 15 * 256 ? (16384 - ((fraction * (11003 - 11 * fraction)) >> 8)) >> (octaves >> 8) : 0;
}

// How far a logit lies below the largest, in 1/256 of its steps.
template <class T>
SMIDGE_INLINE auto steps_below(T largest, T logit) {
  if constexpr (sizeof(T) <= 2) {
    return int32_t{largest - logit} * 256;
  } else if constexpr (T{1} / 2 == 0) {
    return (int64_t{largest} - logit) * 256;
  } else {
    return static_cast<int32_t>((largest - logit < 1000 ? largest - logit : 1000) * 256);
  }
}

// The softmax probability of the largest logit, in percent, to within one.
// `octaves_per_step` is the logits' scale times log2(e).
template <class T>
SMIDGE_INLINE int32_t confidence_percent(const T* logits, int32_t count, const Multiplier& octaves_per_step) {
  const T largest = logits[index_of_largest(logits, count)];
  uint32_t sum = 0;  // Q14
  for (int32_t i = 0; i < count; ++i) {
    sum += halvings(rescale(steps_below(largest, logits[i]), octaves_per_step));
  }
  int32_t percent = 100;  // counted down, because small cores have no divider
  while (percent > 0 && (2 * percent - 1) * sum > 200U << 14) --percent;
  return percent;
}

}  // namespace smidge::nn
