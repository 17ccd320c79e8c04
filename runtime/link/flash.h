// What the update code asks of a board's flash. It reads it in place, and writes each unit once between erasures.
//
//   const uint8_t* flash();                                            the start of the area that the board lends
//   bool erase(uint32_t offset);                                       one page
//   bool write(uint32_t offset, const uint8_t* bytes, uint32_t count); whole units
#pragma once

#include <stdint.h>

namespace smidge::link {

constexpr uint32_t kWriteUnit = 8;

constexpr uint32_t in_whole_units(uint32_t bytes) { return (bytes + kWriteUnit - 1) / kWriteUnit * kWriteUnit; }

// It starts and ends on pages.
struct Area {
  uint32_t offset;
  uint32_t bytes;
  uint32_t page_bytes;

  // The pages that hold its first `count` bytes.
  template <class Board>
  bool erase(Board& board, uint32_t count) const {
    for (uint32_t done = 0; done < count; done += page_bytes) {
      if (!board.erase(offset + done)) return false;
    }
    return true;
  }
};

template <class Plain>
Plain load(const uint8_t* bytes) {
  Plain value;
  __builtin_memcpy(&value, bytes, sizeof value);
  return value;
}

template <class Plain>
const uint8_t* bytes_of(const Plain& value) {
  return reinterpret_cast<const uint8_t*>(&value);
}

}  // namespace smidge::link
