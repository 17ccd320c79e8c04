// The third form of a model whose classes are bands of a fundamental: it also measures the wave (docs/waves.md).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/source.h"
#include "graph/model.h"
#include "signal/meter.h"

namespace smidge {

struct MeterPlan {
  signal::MeterShape shape{};
  std::vector<signal::MeterBand> bands;
  int64_t bytes = 0;  // of its state, less the classifier's
};

// Nothing, unless the model's classes are bands and its word length is at most 16 bits.
std::optional<MeterPlan> plan_meter(const Model& model);

void write_meter(const MeterPlan& plan, Source& source);

// For the model's header, in which {name} and {NAME} stand for its name. Empty if it has no meter.
std::string meter_declarations(const Model& model);

}  // namespace smidge
