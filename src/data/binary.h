// Plain arrays of numbers in a file, as .npy and SigMF hold them.
#pragma once

#include "base/array.h"
#include "data/source.h"

namespace smidge {

struct BinaryLayout {
  Type type = Type::kFloat32;
  bool is_complex = false;  // each value is then two of `type`, which become the channels i and q
  bool big_endian = false;
  bool by_column = false;
  size_t offset = 0;
  size_t rows = 0;
  size_t columns = 1;

  [[nodiscard]] size_t value_bytes() const { return size_of(type) * (is_complex ? 2 : 1); }
};

// Reverses the bytes of each number.
void swap_bytes(Type type, Bytes& data);

std::unique_ptr<SampleSource> open_binary(const Path& path, const BinaryLayout& layout);

}  // namespace smidge
