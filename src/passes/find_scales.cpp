#include "passes/passes.h"

namespace smidge::passes {

void find_scales(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!is<Add, Subtract, Multiply>(node.op) || graph.result(node).type != Type::kFloat32) continue;
    const size_t fixed = graph.operand(node, 1).is_constant() ? 1 : 0;
    const Tensor constant = graph.operand(node, fixed);
    const int channels = graph.result(node).channels();
    const bool by_channel = constant.count() == 1 || (constant.count() == channels && constant.channels() == channels);
    if (!constant.is_constant() || constant.type != Type::kFloat32 || !by_channel ||
        graph.operand(node, 1 - fixed).shape != graph.result(node).shape)
      continue;
    const bool subtracts = is<Subtract>(node.op);
    std::vector<float> gains(channels, subtracts && fixed == 0 ? -1 : 1);
    std::vector<float> offsets(channels);
    for (int c = 0; c < channels; ++c) {
      const float value = constant.values<float>()[c % constant.count()];
      (is<Multiply>(node.op) ? gains : offsets)[c] = subtracts && fixed == 1 ? -value : value;
    }
    node.op = Scale{*as<Limited>(node.op)};
    node.inputs = {node.inputs[1 - fixed], graph.add_tensor(float_constant({channels}, gains)),
                   graph.add_tensor(float_constant({channels}, offsets))};
  }
}

}  // namespace smidge::passes
