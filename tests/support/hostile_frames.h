#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace smidge {

// A valid input for each decoder of the fleet's. Its first byte chooses the decoder.
std::vector<std::string> frame_seeds();

// Returns whether the bytes were accepted. Anything but an Error escapes, such as a break of the flash's rules, or a
// node that takes what nobody has signed.
bool try_frames(std::string_view bytes);

}  // namespace smidge
