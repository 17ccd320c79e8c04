// Two slots of memory whose power can be cut after any byte.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "learn/storage.h"

namespace smidge {

struct FakeStorage {
  // Flash is erased a byte at a time before a save, and a write can only clear its bits. EEPROM is overwritten.
  FakeStorage(uint32_t state_bytes, bool flash) : is_flash(flash) {
    slots.fill(std::vector<uint8_t>(learn::slot_bytes(state_bytes), 0xff));
  }

  static bool read(void* context, uint32_t slot, uint32_t offset, void* to, uint32_t count) {
    FakeStorage& self = *static_cast<FakeStorage*>(context);
    if (self.reads_left-- == 0 || offset + count > self.slots.at(slot).size()) return false;
    std::memcpy(to, self.slots[slot].data() + offset, count);
    return true;
  }

  static bool write(void* context, uint32_t slot, uint32_t offset, const void* from, uint32_t count) {
    FakeStorage& self = *static_cast<FakeStorage*>(context);
    if (self.is_flash && offset == 0) {
      for (uint8_t& cell : self.slots.at(slot)) {
        if (!self.set(cell, 0xff)) return false;
      }
    }
    for (uint32_t i = 0; i < count; ++i) {
      uint8_t& cell = self.slots.at(slot).at(offset + i);
      if (!self.set(cell, static_cast<const uint8_t*>(from)[i] & (self.is_flash ? cell : 0xff))) return false;
    }
    return true;
  }

  // The byte at which the power goes is left half written.
  bool set(uint8_t& cell, uint8_t value) {
    const bool has_power = bytes_left-- != 0;
    cell = has_power ? value : (cell & 0xf0) | (value & 0x0f);
    return has_power;
  }

  learn::Storage functions() { return {read, write, this}; }

  bool is_flash;
  std::array<std::vector<uint8_t>, 2> slots;
  int64_t bytes_left = -1;  // until the power goes, or negative for never
  int64_t reads_left = -1;  // until one fails
};

}  // namespace smidge
