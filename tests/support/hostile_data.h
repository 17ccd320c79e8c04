#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace smidge {

// A small valid file for each of the project's own parsers. Its first byte chooses the parser and the settings.
std::vector<std::string> data_seeds();

// Reads any bytes in that way, and returns whether they were accepted. Anything but an Error escapes, and so does a
// dataset that breaks its own rules.
bool try_data(std::string_view bytes);

}  // namespace smidge
