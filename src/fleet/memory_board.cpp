#include "fleet/memory_board.h"

#include <stdexcept>

#include "base/error.h"

namespace smidge::fleet {

MemoryBoard::MemoryBoard(const link::Layout& layout, std::string public_key, Sender sender)
    : page_bytes_(layout.page_bytes),
      flash_(layout.bytes(), '\xff'),
      public_key_(std::move(public_key)),
      sender_(std::move(sender)) {}

void MemoryBoard::program(uint32_t offset, std::string_view content) {
  flash_.replace(offset, content.size(), content);
}

bool MemoryBoard::erase(uint32_t offset) {
  if (offset % page_bytes_ != 0 || offset >= flash_.size()) throw std::logic_error("an erasure of what is no page");
  flash_.replace(offset, page_bytes_, page_bytes_, '\xff');
  return true;
}

bool MemoryBoard::write(uint32_t offset, const uint8_t* bytes, uint32_t count) {
  if ((offset | count) % link::kWriteUnit != 0 || size_t{offset} + count > flash_.size() ||
      std::string_view(flash_).substr(offset, count).find_first_not_of('\xff') != std::string_view::npos) {
    throw std::logic_error("a write to flash that is misaligned, out of range or not erased");
  }
  program(offset, text_of({bytes, count}));
  return true;
}

bool MemoryBoard::self_test(const link::Span& image, uint32_t seed, uint32_t& checksum) {
  try {
    checksum = self_test_of(NodeModel(std::string(text_of(image))).model, seed);
    return true;
  } catch (const Error&) {
    return false;  // such as a model from a newer Smidge
  }
}

}  // namespace smidge::fleet
