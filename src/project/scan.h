// Cuts a model's windows from a recording of any length, in memory that does not grow with it.
#pragma once

#include <functional>
#include <span>

#include "data/dataset.h"
#include "graph/model.h"

namespace smidge {

// `starts` holds the time of each window, in sample periods from the start of the recording.
using WindowVisitor = std::function<void(std::span<const Example> windows, std::span<const double> starts)>;

// Reads as the model's own recordings were read. No window spans a gap. Fails if there is no window at all, and
// otherwise returns what the user should know.
Texts scan_recording(const Model& model, const Path& path, const WindowVisitor& visit);

}  // namespace smidge
