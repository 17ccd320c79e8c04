// Makes a new image from the old one and a patch, in about 1.4 kB of stack (docs/fleet-protocol.md).
//
// A patch is a series of steps: so many new bytes, and then so many copied from the old image or from the new one so
// far. All of it passes through a binary range coder whose odds adapt, since weights and code are far from random.
#pragma once

#include "link/flash.h"

namespace smidge::link {

// The new image is written this much at a time, and only what has been written can be copied.
constexpr uint32_t kPatchBuffer = 32;

// The chance of a 0 in 1/8192, above three bits that count its first uses, in which it moves faster.
class Odds {
 public:
  [[nodiscard]] uint32_t share_of(uint32_t range) const { return (range >> 13) * (value_ >> 3); }

  void note(uint32_t bit) {
    const uint32_t uses = value_ & 7;
    const uint32_t slowness = 2 + (uses + 1) / 2;
    uint32_t chance = value_ >> 3;
    chance = bit == 0 ? chance + ((8191 - chance) >> slowness) : chance - (chance >> slowness);
    value_ = static_cast<uint16_t>(chance << 3 | (uses < 7 ? uses + 1 : uses));
  }

 private:
  uint16_t value_ = 4096 << 3;
};

// How bytes and numbers become bits. Coder has `uint32_t code(Odds&, uint32_t bit)`, which writes the bit that it is
// given or reads one, and returns it either way. So do these, and one description serves both ends.
template <class Coder>
class PatchModel {
 public:
  enum Kind : uint8_t { kFresh, kCopied, kJump };

  explicit PatchModel(Coder& coder) : coder_(coder) {}

  // Code is in halfwords, and so are some weights, so odd and even places have odds of their own.
  uint8_t byte(uint32_t place, uint8_t value) {
    uint32_t path = 1;
    for (int32_t bit = 7; bit >= 0; --bit) path = 2 * path + coder_.code(bytes_[place & 1][path], value >> bit & 1);
    return static_cast<uint8_t>(path);
  }

  // Below 2^24 - 1: the count of the digits of one more than it, and then those after the first.
  uint32_t number(Kind kind, uint32_t value) {
    uint32_t digits = 0;
    while (digits + 1 < kMostDigits &&
           coder_.code(lengths_[kind][digits], (value + 1) >> (digits + 1) != 0 ? 1 : 0) != 0)
      ++digits;
    uint32_t read = 1;
    while (digits-- > 0)
      read = 2 * read + coder_.code(digits_[kind][digits < 3 ? digits : 3], (value + 1) >> digits & 1);
    return read - 1;
  }

 private:
  static constexpr uint32_t kMostDigits = 24;

  Coder& coder_;
  Odds bytes_[2][256];
  Odds lengths_[3][kMostDigits];
  Odds digits_[3][4];
};

// Past the patch's end it reads zeros.
class RangeDecoder {
 public:
  RangeDecoder(const uint8_t* bytes, uint32_t count) : next_(bytes), end_(bytes + count) {
    for (int32_t i = 0; i < 4; ++i) take_byte();
  }

  uint32_t code(Odds& odds, uint32_t /*unused*/) {
    const uint32_t bound = odds.share_of(range_);
    const uint32_t bit = point_ < bound ? 0 : 1;
    point_ -= bit * bound;
    range_ = bit == 0 ? bound : range_ - bound;
    odds.note(bit);
    for (; range_ < 1 << 24; range_ <<= 8) take_byte();
    return bit;
  }

 private:
  void take_byte() { point_ = point_ << 8 | (next_ == end_ ? 0 : *next_++); }

  const uint8_t* next_;
  const uint8_t* end_;
  uint32_t range_ = UINT32_MAX;
  uint32_t point_ = 0;
};

struct Span {
  const uint8_t* bytes;
  uint32_t count;
};

enum class Patched : uint8_t { kWhole, kBadPatch, kFlashFailed };

// Writes `count` bytes at `offset`, which must have been erased. Whatever the patch holds, it stays within those and
// the old image. A copy's source counts through the old image and on into the new one, and is given as a jump from
// where the last copy would have been by now.
template <class Board>
Patched apply_patch(Board& board, const Span& patch, const Span& old, uint32_t offset, uint32_t count) {
  RangeDecoder decoder(patch.bytes, patch.count);
  PatchModel<RangeDecoder> model(decoder);
  uint8_t buffer[kPatchBuffer] = {};
  uint32_t made = 0;
  uint32_t source = 0;
  const auto put = [&](uint8_t value) {
    ++source;
    buffer[made++ % kPatchBuffer] = value;
    const uint32_t start = (made - 1) / kPatchBuffer * kPatchBuffer;
    return (made % kPatchBuffer != 0 && made < count) ||
           board.write(offset + start, buffer, in_whole_units(made - start));
  };
  while (made < count) {
    uint32_t length = model.number(model.kFresh, 0);
    if (length > count - made) return Patched::kBadPatch;
    while (length-- > 0) {
      if (!put(model.byte(made, 0))) return Patched::kFlashFailed;
    }
    if (made == count) break;
    length = model.number(model.kCopied, 0) + 1;
    const uint32_t jump = model.number(model.kJump, 0);
    source += (jump & 1) == 0 ? jump / 2 : ~(jump / 2);
    if (length > count - made) return Patched::kBadPatch;
    while (length-- > 0) {
      if (source >= old.count + made / kPatchBuffer * kPatchBuffer) return Patched::kBadPatch;
      if (!put(source < old.count ? old.bytes[source] : board.flash()[offset + source - old.count]))
        return Patched::kFlashFailed;
    }
  }
  return Patched::kWhole;
}

}  // namespace smidge::link
