#pragma once

#include <string>
#include <string_view>

namespace smidge::fleet {

// What link/patch.h needs to turn one image into the other.
std::string make_patch(std::string_view old_image, std::string_view new_image);

}  // namespace smidge::fleet
