// NumPy's .npy files: integers, floats and complex numbers, in either byte order and either axis order.
#pragma once

#include <string>
#include <string_view>

#include "base/array.h"
#include "base/files.h"

namespace smidge {

// Complex numbers become a last axis of two floats.
Array parse_npy(std::string_view bytes);
Array read_npy(const Path& path);

// Without reading the values. Complex numbers count as two channels.
Shape npy_shape(const Path& path);

// With no values, it is the start of a file, which they may follow.
std::string serialize_npy(const Array& array);

}  // namespace smidge
