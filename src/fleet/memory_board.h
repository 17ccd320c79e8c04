// A board for link/node.h on the host. Its flash is memory, with the rules of the real thing.
#pragma once

#include <functional>

#include "fleet/hardware.h"

namespace smidge::fleet {

class MemoryBoard {
 public:
  using Sender = std::function<bool(uint8_t port, std::string_view bytes)>;
  MemoryBoard(const link::Layout& layout, std::string public_key, Sender sender);

  // As a programmer would, before the node starts.
  void program(uint32_t offset, std::string_view content);

  [[nodiscard]] const uint8_t* flash() const { return span_of(flash_).bytes; }
  // A misaligned access, or a write to what is not erased, is a fault of the caller and throws.
  bool erase(uint32_t offset);
  bool write(uint32_t offset, const uint8_t* bytes, uint32_t count);

  bool send(uint8_t port, const uint8_t* bytes, uint32_t count) const { return sender_(port, text_of({bytes, count})); }
  bool verify(const uint8_t* message, uint32_t count, const uint8_t* signature) const {
    return is_signed_by(public_key_, {message, count}, signature);
  }
  // The image is a model's file.
  static bool self_test(const link::Span& image, uint32_t seed, uint32_t& checksum);

 private:
  uint32_t page_bytes_;
  std::string flash_;
  std::string public_key_;
  Sender sender_;
};

}  // namespace smidge::fleet
