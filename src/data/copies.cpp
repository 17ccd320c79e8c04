#include "data/copies.h"

#include <xxhash.h>

namespace smidge {

size_t CopyFinder::original_of(const Recording& recording) {
  if (recording.length_on_disk > 0) return count_++;
  const XXH128_hash_t hash = XXH3_128bits(recording.samples.data(), recording.samples.size() * sizeof(float));
  return first_with_hash_.try_emplace({hash.low64, hash.high64}, count_++).first->second;
}

}  // namespace smidge
