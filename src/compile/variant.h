// The ways in which a back end can do one node. The scheduler picks among them by their cost.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "boards/boards.h"
#include "compile/memory_plan.h"
#include "compile/source.h"
#include "nn/window.h"

namespace smidge {

enum class Goal : uint8_t { kBalanced, kSpeed, kSize, kRam };
const char* name_of(Goal goal);

struct Target {
  Board board;
  Goal goal = Goal::kBalanced;
  bool tunable = false;  // the device can retune the last layer
};

// A lead that no output can have.
constexpr int kNoOverlap = std::numeric_limits<int>::max();

struct Variant {
  double cycles = 0;  // the cost model's estimate; 0 for a kernel that has no rival
  int scratch = 0;    // bytes

  // For each operand: the output may overwrite it, if it starts at least this many bytes below it.
  std::vector<int> leads;
  // Returns the statements of the step. They can name `operand0` and so on, `result`, `scratch` and `state`.
  // Constant operands have no such name. The graph must still exist.
  std::function<std::string(Source&)> emit;
  int state = 0;  // bytes that start as zeros, and that a stream keeps from one row to the next
};

// At least one.
std::vector<Variant> variants_of(const Graph& graph, const Node& node, const Target& target);

// For a whole window: the state becomes a part of the scratch, and is cleared first.
Variant with_fresh_state(Variant variant);

// An `emit` that prints one call.
std::function<std::string(Source&)> printer_of(const Graph& graph, const Node& node, Call call);

// The lead of a kernel that makes its pixels in storage order, `tile` at a time. If it is `buffered`, it has read all
// that a tile needs before it writes any of it.
int window_lead(const nn::Window& window, int input_size, int output_size, int tile, bool buffered);

}  // namespace smidge
