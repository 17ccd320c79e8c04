// Firmware laid out for an IDE, or with the validator (docs/packages.md). The templates are in packages/.
#pragma once

#include "compile/compile.h"

namespace smidge {

enum class Package : uint8_t { kArduino, kPlatformIo, kZephyr, kCmake, kValidator };
const char* name_of(Package package);

// Only Arduino's needs the cross compiler, and does without it unless it `may_precompile`.
FileSet make_package(Package package, const Model& model, const Firmware& firmware, bool may_precompile);

}  // namespace smidge
