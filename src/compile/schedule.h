// Chooses a variant for each node of a graph, gives every tensor its place in RAM, and writes the steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/variant.h"

namespace smidge {

struct LayerPlan {
  std::string name;
  std::string op;
  Shape shape;  // of its output
  Type type = Type::kInt8;
  std::string step;  // the function's name
  int64_t multiplies = 0;
  double estimated_cycles = 0;
  int64_t ram_bytes = 0;             // in use while it runs
  int64_t constant_bytes = 0;        // those that no earlier layer needed
  std::vector<std::string> symbols;  // its tables and code, likewise
};

struct Schedule {
  std::string calls;                   // statements that run the graph
  std::vector<std::string> addresses;  // by tensor: a pointer to its values
  int64_t bytes = 0;                   // needed at `memory`
  std::vector<LayerPlan> layers;
};

// `memory` is an expression for the start of the RAM. With `kept_input`, an expression too, the graph's one input
// lies there instead, and is left as it is.
Schedule make_schedule(const Graph& graph, const Target& target, const std::string& memory,
                       const std::optional<std::string>& kept_input, Source& source);

// In bytes: what the graph's widest values need.
int alignment_of(const Graph& graph);

// Writes the function for one node. It takes each operand that is not constant, the result, and any scratch and state.
std::string write_step(const std::string& kind, const Graph& graph, const Node& node, const Variant& variant,
                       Source& source);

// A pointer to values of this type, `offset` bytes from `memory`.
std::string address_in(const std::string& memory, Type type, int64_t offset);

}  // namespace smidge
