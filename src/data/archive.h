// Zip files of recordings, as Edge Impulse exports them.
#pragma once

#include <vector>

#include "base/files.h"
#include "data/read_settings.h"

namespace smidge {

// The path itself if it is a zip file, or those in a folder that has no recordings outside them.
std::vector<Path> archives_at(const Path& path, const ReadSettings& settings);

// Writes only plain files, and only below `folder`. Fails before writing more than 8 GB.
void unpack(const Path& archive, const Path& folder);

std::string zip_of(const FileSet& files);

}  // namespace smidge
