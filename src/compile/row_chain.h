// Runs a chain of layers a row at a time, so that the tensors between them never exist whole.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "compile/variant.h"

namespace smidge {

// Whether the node can be a link of such a chain.
bool runs_by_rows(const Graph& graph, const Node& node);

struct RowLink;

// The scheduler tries each node in dozens of chains, so this keeps each node's kernel for the next.
class RowChains {
 public:
  RowChains(const Graph& graph, const Target& target) : graph_(graph), target_(target) {}

  // Each node must read the one before it. The variant's one operand is the first node's input.
  Variant variant_of(std::span<const Node> chain);

 private:
  const Graph& graph_;
  const Target& target_;
  std::map<const Node*, std::shared_ptr<const RowLink>> links_;
};

}  // namespace smidge
