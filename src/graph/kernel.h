// A node lowered to one call of a function in runtime/. The host makes that call and the compiler prints it,
// so the two cannot disagree about an argument.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <typeinfo>
#include <variant>
#include <vector>

#include "graph/graph.h"

namespace smidge {

struct Call {
  struct Operand {  // a pointer to one of the node's operands
    size_t index;
  };
  struct Result {};  // a pointer to its output
  struct Scalar {
    std::variant<int32_t, float> value;
  };
  // Constants, as 32-bit fields if `structure` names a type. It is passed by reference if `single`, else as an array.
  struct Constant {
    Array values;
    std::string structure;
    bool single = false;
  };
  // Word-aligned memory. Scratch is the call's to use. State starts as zeros, and a stream keeps it between rows.
  struct Scratch {
    int bytes;
  };
  struct State {
    int bytes;
  };
  using Argument = std::variant<Operand, Result, Scalar, Constant, Scratch, State>;

  std::string header;    // such as "nn/pooling.h"
  std::string function;  // in the namespace that the header's folder names
  std::vector<Argument> arguments;

  // Of its Scratch or its State.
  template <class Memory>
  [[nodiscard]] int bytes_of() const {
    for (const Argument& argument : arguments) {
      if (const Memory* memory = std::get_if<Memory>(&argument)) return memory->bytes;
    }
    return 0;
  }
};

using HostFunction = std::function<void(std::span<const std::byte* const> operands, std::byte* result)>;

struct Kernel : Call {
  HostFunction run;
};

// Fails, naming the layer, if its types do not suit it or its sums could overflow.
Kernel lower(const Graph& graph, const Node& node);

}  // namespace smidge
