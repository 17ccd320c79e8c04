// Keeps the whole program to a few folders, whatever paths its project files, label lists and links name.
#pragma once

#include "base/files.h"

namespace smidge {

// Call it before any thread starts. Errors name the first place; the others may be folders or files.
void confine_files_to(const std::vector<Path>& places);

// Fails if the program is confined and the path, with its links followed, leads elsewhere. All reading and writing of
// users' files passes through it.
void check_reachable(const Path& path);

bool lies_within(const Path& path, const Path& folder);

}  // namespace smidge
