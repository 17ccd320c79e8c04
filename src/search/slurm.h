// Jobs as Slurm job arrays. Every node must see the program, the recordings and the store at the same paths.
#pragma once

#include <functional>

#include "search/jobs.h"

namespace smidge::search {

using Tell = std::function<void(const std::string&)>;

// Fails unless Slurm's commands are at hand.
void check_slurm();

// Returns once every job has an outcome. Those of tasks that were lost are submitted again.
void run_on_slurm(const Batch& batch, Store& store, size_t most_tasks, const Tell& tell);

// The share of a batch that falls to this task of an array.
void run_slurm_task(const Path& batch_file);

}  // namespace smidge::search
