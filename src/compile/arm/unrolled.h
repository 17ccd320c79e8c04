// A tiny dense layer as straight-line Thumb-1 code, with its weights in the instructions.
#pragma once

#include <optional>

#include "compile/variant.h"
#include "graph/encoding.h"

namespace smidge::arm {

inline bool unrolls_tiny_layers(const Target& target) {
  return target.goal == Goal::kSpeed && target.board.core.kernels == Kernels::kThumb1;
}

// Only for such a target, and only for a layer of int16 values whose every multiplier is a shift to the right, as
// quantize/unrolling.h makes them.
std::optional<Variant> unrolled_variant(const IntegerConv& conv, const Target& target);

}  // namespace smidge::arm
