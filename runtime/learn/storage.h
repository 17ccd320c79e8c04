// Keeps a block of state in memory that outlasts a power cut. Saves take turns in two slots, so a cut at any byte
// leaves the last whole save to restore. A slot holds a SlotHeader and then the state.
#pragma once

#include "link/protocol.h"

namespace smidge::learn {

// What the board supplies. `slot` is 0 or 1, and each returns false if it fails. A save writes the header at offset 0
// and then the state, once each, so a board with flash erases the slot when it is asked to write at offset 0.
struct Storage {
  bool (*read)(void* context, uint32_t slot, uint32_t offset, void* to, uint32_t count);
  bool (*write)(void* context, uint32_t slot, uint32_t offset, const void* from, uint32_t count);
  void* context;
};

struct SlotHeader {
  uint32_t version;  // the caller's, which must change whenever the state's meaning does
  uint32_t bytes;
  uint32_t sequence;  // counts saves, and may wrap
  uint32_t checksum;
};

constexpr uint32_t slot_bytes(uint32_t state_bytes) { return sizeof(SlotHeader) + state_bytes; }

// The CRC-32 of the rest of the header and the state. `fetch(offset, to, count)` gives a piece of the state, so that a
// slot is checked with little stack.
template <class Fetch>
bool find_checksum(const SlotHeader& header, const Fetch& fetch, uint32_t& checksum) {
  uint8_t piece[32];
  checksum = link::crc32(reinterpret_cast<const uint8_t*>(&header), sizeof header - sizeof header.checksum);
  for (uint32_t offset = 0; offset < header.bytes; offset += sizeof piece) {
    const uint32_t count = header.bytes - offset < sizeof piece ? header.bytes - offset : sizeof piece;
    if (!fetch(offset, piece, count)) return false;
    checksum = link::crc32(piece, count, checksum);
  }
  return true;
}

struct NewestSlot {
  bool exists = false;
  uint32_t slot = 1;
  uint32_t sequence = 0;
};

// False if the storage fails, and nothing is known.
inline bool find_newest_slot(const Storage& storage, uint32_t version, uint32_t bytes, NewestSlot& newest) {
  for (uint32_t slot = 0; slot < 2; ++slot) {
    const auto fetch = [&](uint32_t offset, uint8_t* to, uint32_t count) {
      return storage.read(storage.context, slot, sizeof(SlotHeader) + offset, to, count);
    };
    SlotHeader header;
    uint32_t checksum = 0;
    if (!storage.read(storage.context, slot, 0, &header, sizeof header)) return false;
    if (header.version != version || header.bytes != bytes) continue;
    if (!find_checksum(header, fetch, checksum)) return false;
    const bool is_newer = !newest.exists || static_cast<int32_t>(header.sequence - newest.sequence) > 0;
    if (checksum == header.checksum && is_newer) newest = {true, slot, header.sequence};
  }
  return true;
}

// True once the save has been read back whole. Whatever happens, the save before it is untouched.
inline bool save(const Storage& storage, uint32_t version, const void* state, uint32_t bytes) {
  NewestSlot before;
  if (!find_newest_slot(storage, version, bytes, before)) return false;
  // Volatile, so that the compiler does not call memcpy, which firmware may lack.
  const auto fetch = [&](uint32_t offset, volatile uint8_t* to, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) to[i] = static_cast<const uint8_t*>(state)[offset + i];
    return true;
  };
  SlotHeader header;  // a list that ends in 0 would call memset
  header.version = version;
  header.bytes = bytes;
  header.sequence = before.sequence + 1;
  find_checksum(header, fetch, header.checksum);
  const uint32_t slot = 1 - before.slot;
  if (!storage.write(storage.context, slot, 0, &header, sizeof header)) return false;
  if (!storage.write(storage.context, slot, sizeof header, state, bytes)) return false;
  NewestSlot after;
  return find_newest_slot(storage, version, bytes, after) && after.exists && after.slot == slot;
}

enum class Restored : uint8_t {
  kWhole,
  kNothing,  // no whole save of this version and size could be read, and the state is untouched
  kSpoilt,   // the storage failed part of the way through, so the state must be reset
};

inline Restored restore(const Storage& storage, uint32_t version, void* state, uint32_t bytes) {
  NewestSlot newest;
  if (!find_newest_slot(storage, version, bytes, newest) || !newest.exists) return Restored::kNothing;
  return storage.read(storage.context, newest.slot, sizeof(SlotHeader), state, bytes) ? Restored::kWhole
                                                                                      : Restored::kSpoilt;
}

}  // namespace smidge::learn
