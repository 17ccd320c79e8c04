#pragma once

#include <cstdint>

namespace smidge {

// The bytes that this process could still take without swapping, being refused or being killed: the least that the
// machine, its control groups (as of a container or a Slurm job) and its own limits allow.
int64_t free_memory();

}  // namespace smidge
