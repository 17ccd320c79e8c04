// A model's two slots in flash: which one runs, and how a signed update goes into the other (docs/fleet-protocol.md).
// Beside the functions of link/flash.h, the board supplies these.
//
//   bool verify(const uint8_t* message, uint32_t count, const uint8_t* signature);   Ed25519, with the fleet's key
//   bool self_test(const Span& image, uint32_t seed, uint32_t& checksum);            see link/compiled_model.h
#pragma once

#include "link/patch.h"
#include "link/protocol.h"
#include "link/reports.h"

namespace smidge::link {

constexpr uint8_t kUpdateFormatVersion = 1;
constexpr uint32_t kSignatureBytes = 64;

// An update is a signature of all the rest, this, and a patch. Checksums are CRC-32s.
struct Manifest {
  uint8_t version;
  uint8_t model;  // its place on the node
  uint8_t side;   // the slot that it was linked for
  uint8_t unused;
  uint32_t board;
  uint32_t number;
  uint32_t base_checksum;  // of the image that the patch starts from
  uint32_t bytes;
  uint32_t checksum;
  uint32_t seed;
  uint32_t test_checksum;
};
static_assert(sizeof(Manifest) == 32);

// A slot holds this and then the image. It is written last, so a slot is whole or does not count.
struct SlotStart {
  uint32_t version;
  uint32_t number;
  uint32_t bytes;
  uint32_t checksum;
  uint32_t unused[3];
  uint32_t own_checksum;

  [[nodiscard]] uint32_t sealed() const { return crc32(bytes_of(*this), sizeof *this - sizeof own_checksum); }
};

inline SlotStart slot_start(uint32_t number, const Span& image) {
  SlotStart start{kUpdateFormatVersion, number, image.count, crc32(image.bytes, image.count), {}, 0};
  start.own_checksum = start.sealed();
  return start;
}

// Each model has two slots, and after them all comes room for a transfer, which takes as much as two more.
struct Layout {
  uint32_t board;  // stands for the board and these addresses
  uint32_t slot_bytes;
  uint32_t page_bytes;
  uint32_t models;

  [[nodiscard]] constexpr Area slot(uint32_t model, uint32_t side) const {
    return {(2 * model + side) * slot_bytes, slot_bytes, page_bytes};
  }
  [[nodiscard]] constexpr Area staging() const { return {2 * models * slot_bytes, 2 * slot_bytes, page_bytes}; }
  [[nodiscard]] constexpr uint32_t bytes() const { return staging().offset + staging().bytes; }
};

struct Running {
  Span image;  // null if neither slot is whole
  uint32_t side;
  uint32_t number;
  uint32_t checksum;
};

inline Running find_running(const uint8_t* flash, const Layout& layout, uint32_t model) {
  Running running{};
  for (uint32_t side = 0; side < 2; ++side) {
    const uint8_t* slot = flash + layout.slot(model, side).offset;
    const auto start = load<SlotStart>(slot);
    const bool is_whole = start.own_checksum == start.sealed() && start.version == kUpdateFormatVersion &&
                          start.bytes <= layout.slot_bytes - sizeof start &&
                          crc32(slot + sizeof start, start.bytes) == start.checksum;
    if (is_whole && (running.image.bytes == nullptr || start.number > running.number))
      running = {{slot + sizeof start, start.bytes}, side, start.number, start.checksum};
  }
  return running;
}

// Nothing is read of an update, or erased for it, before its signature has been checked. `model` becomes its model.
template <class Board>
Outcome install(Board& board, const Layout& layout, const Span& update, uint8_t& model) {
  constexpr uint32_t kBeforePatch = kSignatureBytes + sizeof(Manifest);
  if (update.count < kBeforePatch ||
      !board.verify(update.bytes + kSignatureBytes, update.count - kSignatureBytes, update.bytes))
    return Outcome::kBadSignature;
  const auto manifest = load<Manifest>(update.bytes + kSignatureBytes);
  if (manifest.version != kUpdateFormatVersion) return Outcome::kUnknownFormat;
  if (manifest.board != layout.board || manifest.model >= layout.models) return Outcome::kWrongBoard;
  model = manifest.model;
  const Running running = find_running(board.flash(), layout, model);
  if (manifest.number <= running.number) return Outcome::kReplayed;
  if (manifest.base_checksum != running.checksum || manifest.side != 1 - running.side) return Outcome::kOtherBase;
  if (manifest.bytes > layout.slot_bytes - sizeof(SlotStart)) return Outcome::kTooLarge;

  const Area spare = layout.slot(model, manifest.side);
  const uint32_t at = spare.offset + sizeof(SlotStart);
  if (!spare.erase(board, sizeof(SlotStart) + manifest.bytes)) return Outcome::kFlashFailed;
  const Patched patched =
      apply_patch(board, {update.bytes + kBeforePatch, update.count - kBeforePatch}, running.image, at, manifest.bytes);
  if (patched == Patched::kFlashFailed) return Outcome::kFlashFailed;
  const Span image{board.flash() + at, manifest.bytes};
  const SlotStart start = slot_start(manifest.number, image);
  if (patched == Patched::kBadPatch || start.checksum != manifest.checksum) return Outcome::kBadPatch;
  uint32_t tested = 0;
  if (!board.self_test(image, manifest.seed, tested) || tested != manifest.test_checksum)
    return Outcome::kSelfTestFailed;
  board.write(spare.offset, bytes_of(start), sizeof start);
  return find_running(board.flash(), layout, model).number == manifest.number ? Outcome::kInstalled
                                                                              : Outcome::kFlashFailed;
}

}  // namespace smidge::link
