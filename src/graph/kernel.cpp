#include "graph/kernel.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "graph/lower/curves.h"

namespace smidge {
namespace lowering {

std::string name_of_type(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name.get();
}

void fail_on_type(Type type) { fail("it cannot work on {} values", name_of(type)); }

bool Layer::is_float() const {
  for (const TensorId id : node.inputs) {
    const Type type = graph.tensors[id].type;
    if (type != output.type && (smidge::is_float(type) || smidge::is_float(output.type)))
      fail("it mixes {} and {} tensors", name_of(type), name_of(output.type));
  }
  return smidge::is_float(output.type);
}

void Layer::expect_same_encoding() const {
  if (!input.is_encoded_like(output)) fail("its output must have its input's type, scale and zero point");
}

}  // namespace lowering

Kernel lower(const Graph& graph, const Node& node) {
  const lowering::Layer layer{graph, node, graph.operand(node, 0), graph.result(node)};
  return within("layer " + node.name, [&] {
    if (std::optional<Kernel> kernel = long_rule(layer)) return std::move(*kernel);
    return std::visit([&](const auto& op) { return rule(layer, op); }, node.op);
  });
}

}  // namespace smidge
