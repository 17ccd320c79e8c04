#pragma once

#include <map>

#include "data/recording.h"

namespace smidge {

// Compares samples, not file bytes, so that a copy saved in another format is found too.
class CopyFinder {
 public:
  // Takes the next recording. Returns the index of the first that had its samples, which are unique if they are on
  // disk.
  size_t original_of(const Recording& recording);

 private:
  std::map<std::pair<uint64_t, uint64_t>, size_t> first_with_hash_;
  size_t count_ = 0;
};

}  // namespace smidge
