#include <array>

#include "passes/passes.h"

namespace smidge {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph&);
};

constexpr std::array kPasses = {
    Pass{"end_training", passes::end_training},
    Pass{"fold_constants", passes::fold_constants},
    Pass{"find_scales", passes::find_scales},
    Pass{"fold_scales", passes::fold_scales},
    Pass{"fuse_activations", passes::fuse_activations},
    Pass{"fuse_padding", passes::fuse_padding},
    Pass{"fold_moves", passes::fold_moves},
    Pass{"keep_last_steps", passes::keep_last_steps},
    Pass{"fold_moves", passes::fold_moves},
    Pass{"fold_transposes", passes::fold_transposes},
    Pass{"remove_dead_channels", passes::remove_dead_channels},
    Pass{"split_groups", passes::split_groups},
};

}  // namespace

Graph simplify(Graph graph, const PassObserver& observe) {
  passes::remove_unused(graph);
  for (const Pass& pass : kPasses) {
    pass.run(graph);
    passes::remove_unused(graph);
    if (observe) observe(pass.name, graph);
  }
  return graph;
}

}  // namespace smidge
