#include "import/import.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "passes/passes.h"

namespace smidge::importing {

void refuse_missing(const std::vector<Missing>& missing) {
  if (missing.empty()) return;
  std::map<std::string, std::vector<std::string>> nodes;
  for (const Missing& one : missing) nodes[one.op].push_back(one.node);
  std::string list;
  for (auto& [op, names] : nodes) {
    constexpr size_t kShown = 8;
    const std::string more = names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "";
    names.resize(std::min(names.size(), kShown));
    list += fmt::format("\n  {} in {}{}", op, fmt::join(names, ", "), more);
  }
  const auto advise = [&](std::initializer_list<const char*> ops, const char* advice) {
    if (std::ranges::any_of(ops, [&](const char* op) { return nodes.contains(op); }))
      list += fmt::format("\n{}", advice);
  };
  advise({"CUSTOM FlexTensorListReserve"}, "Give the model's input a fixed batch size of 1, and convert it again.");
  advise({"READ_VARIABLE"}, "A model cannot keep values between runs: export it frozen, and without stateful=True.");
  advise({"REDUCE_ANY"}, "If these come from a mask, export the model without it.");
  advise({"Loop", "Scan"}, "Export recurrent layers as GRU or LSTM operators, or as a .tflite file.");
  fail("these operators are not supported; docs/operators.md lists those that are:{}", list);
}

Graph finished(Graph graph) {
  passes::remove_unused(graph);
  check_graph(graph);
  return graph;
}

}  // namespace smidge::importing
