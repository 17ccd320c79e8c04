#include "fleet/patch_writer.h"

#include <bit>
#include <utility>
#include <vector>

#include "link/patch.h"

namespace smidge::fleet {
namespace {

class RangeEncoder {
 public:
  uint32_t code(link::Odds& odds, uint32_t bit) {
    const uint32_t bound = odds.share_of(range_);
    if (bit != 0) raise(bound);
    range_ = bit == 0 ? bound : range_ - bound;
    odds.note(bit);
    for (; range_ < 1 << 24; range_ <<= 8, low_ <<= 8) bytes_ += static_cast<char>(low_ >> 24);
    return bit;
  }

  // One more byte names a point within the range, since the reader supplies zeros after it.
  std::string finish() {
    raise((1 << 24) - 1);
    return bytes_ + static_cast<char>(low_ >> 24);
  }

 private:
  void raise(uint32_t by) {
    bool carries = __builtin_add_overflow(low_, by, &low_);
    for (auto byte = bytes_.rbegin(); carries; ++byte) {
      *byte = static_cast<char>(*byte + 1);
      carries = *byte == 0;
    }
  }

  std::string bytes_;
  uint32_t low_ = 0;
  uint32_t range_ = UINT32_MAX;
};

struct Copy {
  size_t source = 0;
  size_t length = 0;
  uint32_t jump = 0;
  int gain = 0;  // bits, roughly
};

// Finds earlier places with the same four bytes, among the old image and then the new.
class CopyFinder {
 public:
  CopyFinder(std::string_view old_image, std::string_view new_image)
      : all_(std::string(old_image).append(new_image)), old_size_(old_image.size()), earlier_(all_.size()) {}

  // `expected` is where the last copy would be by now.
  Copy best_at(size_t made, size_t expected) {
    const size_t written = old_size_ + made / link::kPatchBuffer * link::kPatchBuffer;
    for (; known_ < written && known_ + 4 <= all_.size(); ++known_)
      earlier_[known_] = std::exchange(latest_[hash_at(known_)], known_ + 1);
    Copy best = copy_from(expected, made, expected);
    if (old_size_ + made + 4 > all_.size()) return best;
    constexpr int kMostTries = 64;
    constexpr size_t kLongEnough = 1024;
    size_t next = latest_[hash_at(old_size_ + made)];
    for (int tries = 0; next > 0 && tries < kMostTries && best.length < kLongEnough;
         ++tries, next = earlier_[next - 1]) {
      if (const Copy copy = copy_from(next - 1, made, expected); copy.gain > best.gain) best = copy;
    }
    return best;
  }

 private:
  static constexpr int kHashBits = 18;

  [[nodiscard]] uint32_t hash_at(size_t at) const {
    return link::load<uint32_t>(reinterpret_cast<const uint8_t*>(&all_[at])) * 2654435761U >> (32 - kHashBits);
  }

  [[nodiscard]] Copy copy_from(size_t source, size_t made, size_t expected) const {
    Copy copy{source};
    for (size_t at = made; old_size_ + at < all_.size(); ++at, ++copy.length) {
      const size_t from = source + copy.length;
      if (from >= old_size_ + at / link::kPatchBuffer * link::kPatchBuffer || all_[from] != all_[old_size_ + at]) break;
    }
    copy.jump = static_cast<uint32_t>(source >= expected ? 2 * (source - expected) : 2 * (expected - source) - 1);
    copy.gain = 6 * static_cast<int>(copy.length) - 14 - static_cast<int>(std::bit_width(copy.jump)) * 5 / 4;
    return copy;
  }

  std::string all_;
  size_t old_size_;
  size_t known_ = 0;
  std::vector<size_t> latest_ = std::vector<size_t>(1 << kHashBits);  // one more than a place, or 0
  std::vector<size_t> earlier_;
};

}  // namespace

std::string make_patch(std::string_view old_image, std::string_view new_image) {
  RangeEncoder encoder;
  link::PatchModel model(encoder);
  CopyFinder finder(old_image, new_image);
  size_t written = 0;
  const auto write_fresh = [&](size_t end) {
    model.number(model.kFresh, static_cast<uint32_t>(end - written));
    for (; written < end; ++written) model.byte(static_cast<uint32_t>(written), new_image[written]);
  };
  for (size_t made = 0, source = 0; made < new_image.size();) {
    const Copy copy = finder.best_at(made, source);
    // A changed byte within an unchanged stretch is cheaper as it is than as a copy from afar.
    constexpr int kByteBits = 8;
    if (copy.gain <= 0 || (copy.jump > 0 && finder.best_at(made + 1, source + 1).gain > copy.gain + kByteBits)) {
      ++made;
      ++source;
      continue;
    }
    write_fresh(made);
    model.number(model.kCopied, static_cast<uint32_t>(copy.length - 1));
    model.number(model.kJump, copy.jump);
    written = made += copy.length;
    source = copy.source + copy.length;
  }
  if (written < new_image.size()) write_fresh(new_image.size());
  return encoder.finish();
}

}  // namespace smidge::fleet
