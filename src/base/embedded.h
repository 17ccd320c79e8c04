#pragma once

#include <map>
#include <string_view>

namespace smidge {

// Files that are built into the program, by their paths, such as "runtime/nn/window.h".
const std::map<std::string_view, std::string_view>& embedded_files();

// Empty if there is none.
inline std::string_view embedded_file(std::string_view path) {
  return embedded_files().contains(path) ? embedded_files().at(path) : "";
}

}  // namespace smidge
