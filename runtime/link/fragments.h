// Receives a block in the fragments of LoRaWAN's TS004, version 1, and makes up for lost ones from parity.
// The equations are kept in flash with the fragments, so RAM holds only a few bits for each.
#pragma once

#include "link/flash.h"
#include "link/radio.h"

namespace smidge::link {

enum FragmentCommand : uint8_t {
  kPackageVersion = 0,
  kSessionStatus = 1,
  kSessionSetup = 2,
  kSessionDelete = 3,
  kDataFragment = 8
};
enum SetupRefusal : uint8_t { kUnknownAlgorithm = 1, kNotEnoughMemory = 2, kUnknownIndex = 4 };

constexpr uint32_t kHighestFragmentNumber = (1 << 14) - 1;

// Calls choose(position) for the data fragments that parity row `row`, from 1, adds up. One that is drawn twice counts
// once.
template <class Choose>
void draw_parity_row(uint32_t row, uint32_t fragments, const Choose& choose) {
  const uint32_t modulus = (fragments & (fragments - 1)) == 0 ? fragments + 1 : fragments;
  uint32_t state = 1 + 1001 * row;
  for (uint32_t drawn = 0; drawn < fragments / 2;) {
    state = (state >> 1) + (((state ^ state >> 5) & 1) << 22);
    if (state % modulus >= fragments) continue;
    choose(state % modulus);
    ++drawn;
  }
}

template <uint32_t kCount>
struct Bits {
  uint8_t bytes[in_whole_units((kCount + 7) / 8)];

  [[nodiscard]] bool has(uint32_t index) const { return (bytes[index / 8] >> index % 8 & 1) != 0; }
  void set(uint32_t index) { bytes[index / 8] |= 1 << index % 8; }
};

struct Session {
  uint32_t fragments;
  uint32_t size;  // of each
  uint32_t padding;
  uint32_t descriptor;
};

// The block lies in the first half of an area of flash, and the equations in the second.
template <uint32_t kMostFragments>
class Reassembly {
 public:
  static constexpr uint32_t most_fragments(const Area& area, uint32_t size) {
    return area.bytes / 2 / size < kMostFragments ? area.bytes / 2 / size : kMostFragments;
  }

  // Returns the bits of a refusal. The same session again keeps what has come, unless it had all come.
  template <class Board>
  uint8_t open(Board& board, const Area& area, const Session& wanted) {
    if (wanted.size == 0 || wanted.size > kMostPayload || wanted.size % kWriteUnit != 0 || wanted.fragments == 0 ||
        wanted.padding >= wanted.size) {
      return kUnknownAlgorithm;
    }
    if (wanted.fragments > most_fragments(area, wanted.size)) return kNotEnoughMemory;
    if (missing_ > 0 && __builtin_memcmp(&wanted, &session_, sizeof wanted) == 0) return 0;
    close();
    if (!area.erase(board, wanted.fragments * wanted.size)) return kNotEnoughMemory;
    session_ = wanted;
    block_ = area.offset;
    rows_ = {area.offset + area.bytes / 2, area.bytes / 2, area.page_bytes};
    missing_ = wanted.fragments;
    return 0;
  }

  void close() { __builtin_memset(static_cast<void*>(this), 0, sizeof *this); }

  // `number` counts from 1. Returns true when that has ended the session, with the block whole unless flash failed.
  template <class Board>
  bool add(Board& board, uint32_t number, const uint8_t* data) {
    if (missing_ == 0 || number == 0) return false;
    ++received_;
    const uint32_t position = number - 1;
    if (position < session_.fragments && have_.has(position)) return false;
    if (position < session_.fragments && unknowns_ == 0) {
      flash_failed_ |= !board.write(block_ + position * session_.size, data, session_.size);
      have_.set(position);
      --missing_;
    } else if (unknowns_ > 0 || fix_unknowns(board)) {
      add_equation(board, position, data);
    }
    if (flash_failed_) missing_ = 0;
    return missing_ == 0;
  }

  [[nodiscard]] bool is_open() const { return session_.fragments > 0; }
  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] uint32_t received() const { return received_; }
  [[nodiscard]] uint32_t missing() const { return missing_; }
  [[nodiscard]] bool lacks_room() const { return lacks_room_ && missing_ > 0; }
  [[nodiscard]] bool flash_failed() const { return flash_failed_; }

 private:
  // An equation is a bit for each unknown fragment, and then their sum. It is stored by the first of those bits.
  [[nodiscard]] uint32_t bit_bytes() const { return in_whole_units((unknowns_ + 7) / 8); }
  [[nodiscard]] uint32_t row_at(uint32_t unknown) const {
    return rows_.offset + unknown * (bit_bytes() + session_.size);
  }

  static void add_into(uint8_t* sum, const uint8_t* other, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) sum[i] ^= other[i];
  }

  // What is lost at the first parity is what the equations solve for, if there is room for that many.
  template <class Board>
  bool fix_unknowns(Board& board) {
    unknowns_ = missing_;
    const uint32_t bytes = row_at(unknowns_) - rows_.offset;
    lacks_room_ = bytes > rows_.bytes;
    if (lacks_room_) unknowns_ = 0;
    flash_failed_ |= !lacks_room_ && !rows_.erase(board, bytes);
    return !lacks_room_;
  }

  template <class Board>
  void add_equation(Board& board, uint32_t position, const uint8_t* data) {
    Bits<kMostFragments> chosen{};
    if (position < session_.fragments) {
      chosen.set(position);
    } else {
      draw_parity_row(position + 1 - session_.fragments, session_.fragments, [&](uint32_t one) { chosen.set(one); });
    }
    Bits<kMostFragments> row{};
    uint8_t sum[kMostPayload];
    __builtin_memcpy(sum, data, session_.size);
    for (uint32_t fragment = 0, unknown = 0; fragment < session_.fragments; unknown += have_.has(fragment++) ? 0 : 1) {
      if (!chosen.has(fragment)) continue;
      have_.has(fragment) ? add_into(sum, board.flash() + block_ + fragment * session_.size, session_.size)
                          : row.set(unknown);
    }
    for (uint32_t first = 0; first < unknowns_; ++first) {
      if (!row.has(first)) continue;
      if (!stored_.has(first)) {
        flash_failed_ |= !board.write(row_at(first), row.bytes, bit_bytes()) ||
                         !board.write(row_at(first) + bit_bytes(), sum, session_.size);
        stored_.set(first);
        if (--missing_ == 0) solve(board, sum);
        return;
      }
      add_into(row.bytes, board.flash() + row_at(first), bit_bytes());
      add_into(sum, board.flash() + row_at(first) + bit_bytes(), session_.size);
    }
  }

  // From the last unknown back to the first, each of which depends only on later ones.
  template <class Board>
  void solve(Board& board, uint8_t* sum) {
    for (uint32_t fragment = session_.fragments, unknown = unknowns_; fragment-- > 0 && !flash_failed_;) {
      if (have_.has(fragment)) continue;
      const uint8_t* row = board.flash() + row_at(--unknown);
      __builtin_memcpy(sum, row + bit_bytes(), session_.size);
      for (uint32_t later = fragment + 1, bit = unknown; later < session_.fragments; ++later) {
        if (have_.has(later)) continue;
        ++bit;
        if ((row[bit / 8] >> bit % 8 & 1) != 0)
          add_into(sum, board.flash() + block_ + later * session_.size, session_.size);
      }
      flash_failed_ |= !board.write(block_ + fragment * session_.size, sum, session_.size);
    }
  }

  Session session_{};
  uint32_t block_ = 0;
  Area rows_{};
  uint32_t received_ = 0;
  uint32_t missing_ = 0;
  uint32_t unknowns_ = 0;
  bool lacks_room_ = false;
  bool flash_failed_ = false;
  Bits<kMostFragments> have_{};    // the fragments that came as they are
  Bits<kMostFragments> stored_{};  // by unknown: whether it has its equation
};

}  // namespace smidge::link
