// The web application, served from this program to one user's browser (docs/studio.md).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"

namespace smidge::studio {

struct StudioSettings {
  Path folder;
  int port = 0;                    // 0 takes any that is free
  std::vector<Path> serial_ports;  // offered beside those that look like boards
};

// Runs until it is interrupted, and confines the whole program to the folder. `announce` gets the link to open.
void serve(const StudioSettings& settings, const std::function<void(const std::string&)>& announce);

// For a command that runs as one of the studio's tasks: confines it likewise, and makes its progress lines of JSON.
void work_for_studio(const Path& folder);

}  // namespace smidge::studio
