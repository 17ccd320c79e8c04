#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace smidge {

// Calls work(begin, end) on every core, for ranges that together cover [0, count). The ranges vary from run to run,
// so results must not depend on them.
void in_parallel(size_t count, const std::function<void(size_t, size_t)>& work);

// For long jobs of uneven length: starts work(0), work(1) and so on in order, each on the next free core. After an
// exception no more are started, and it is thrown again once the others have ended. `most` limits the cores.
void take_in_turn(size_t count, const std::function<void(size_t)>& work, size_t most = SIZE_MAX);

}  // namespace smidge
