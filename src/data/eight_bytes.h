// Looks at eight bytes of text at once. Most of the time in reading a table otherwise goes on branches that turn on
// the lengths and signs of its numbers, which no processor can predict. The bytes must be readable.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace smidge {

constexpr uint64_t in_every_byte(char value) { return 0x0101010101010101U * static_cast<uint8_t>(value); }
constexpr uint64_t kHighBits = 0x8080808080808080U;

inline uint64_t load_eight(const char* text) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

// The lowest set bit is the high bit of the first byte under `limit`.
constexpr uint64_t bytes_under(uint64_t bytes, char limit) {
  return (bytes - in_every_byte(limit)) & ~bytes & kHighBits;
}

// The first separator or control character.
inline const char* find_break(const char* text, char separator) {
  for (;; text += 8) {
    const uint64_t bytes = load_eight(text);
    const uint64_t found = bytes_under(bytes ^ in_every_byte(separator), 1) | bytes_under(bytes, ' ');
    if (found != 0) return text + std::countr_zero(found) / 8;
  }
}

// Takes only a minus sign and then up to eight digits or `mark`, such as "-12.345". Its digits and the power of ten are
// both exact, so the quotient is rounded as by any correct parser.
inline bool parse_short_decimal(std::string_view cell, char mark, double& value) {
  static constexpr std::array<double, 16> kDivisors = {1,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                       -1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7};
  if (cell.empty()) return false;
  const size_t sign = cell[0] == '-' ? 1 : 0;
  const size_t length = cell.size() - sign;
  if (length - 1 >= 8) return false;
  uint64_t digits = (load_eight(cell.data() + sign) ^ in_every_byte('0')) << (64 - 8 * length);
  const uint64_t marks = bytes_under(digits ^ in_every_byte(static_cast<char>(mark ^ '0')), 1);
  size_t decimals = 0;
  if (marks != 0) {
    if (length == 1) return false;
    const uint64_t first = marks & -marks;
    digits = (digits & ~(2 * first - 1)) | (digits & (first / 128 - 1)) << 8;
    decimals = 7 - std::countr_zero(marks) / 8;
  }
  if ((((digits + in_every_byte(128 - 10)) | digits) & kHighBits) != 0) return false;
  digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
  digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
  value = static_cast<uint32_t>(digits * 10'000 + (digits >> 32)) / kDivisors[8 * sign + decimals];
  return true;
}

}  // namespace smidge
