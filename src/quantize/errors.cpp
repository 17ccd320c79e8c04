#include "quantize/errors.h"

#include <algorithm>
#include <cmath>

#include "quantize/convert.h"

namespace smidge {
namespace {

struct Energy {
  double signal = 0;
  double noise = 0;

  void add(std::span<const float> exact, std::span<const float> actual) {
    for (size_t i = 0; i < exact.size(); ++i) {
      signal += static_cast<double>(exact[i]) * exact[i];
      noise += std::pow(static_cast<double>(exact[i]) - actual[i], 2);
    }
  }
  [[nodiscard]] double decibels() const {
    return std::clamp(10 * std::log10((signal + 1e-60) / (noise + 1e-75)), -150.0, 150.0);
  }
};

}  // namespace

std::vector<LayerError> measure_errors(const Graph& real, const Graph& integer, const Cases& cases) {
  Executor exact(real);
  Executor actual(integer);
  std::vector<Energy> own(real.nodes.size());
  std::vector<Energy> total(real.nodes.size());
  const auto exact_values = [&](TensorId id) { return real.tensors[id].decode(exact.values(id)); };
  const std::vector<float> reach = useful_reach(real);
  const auto compare = [&](Energy& energy, TensorId id) {
    std::vector<float> expected = exact_values(id);
    std::vector<float> got = integer.tensors[id].decode(actual.values(id));
    for (std::vector<float>* values : {&expected, &got}) {
      for (float& value : *values) value = std::clamp(value, -reach[id], reach[id]);
    }
    energy.add(expected, got);
  };
  for (const std::span<const float> values : cases) {
    load_case(real, values, exact);
    load_case(integer, values, actual);
    exact.run();
    actual.run();
    for (size_t i = 0; i < real.nodes.size(); ++i) compare(total[i], real.nodes[i].output);
    for (size_t i = 0; i < real.nodes.size(); ++i) {
      for (const TensorId id : real.nodes[i].inputs) {
        if (!real.tensors[id].is_constant()) integer.tensors[id].encode(exact_values(id), actual.values(id));
      }
      actual.run_node(i);
      compare(own[i], real.nodes[i].output);
    }
  }
  std::vector<LayerError> errors;
  for (size_t i = 0; i < real.nodes.size(); ++i) {
    const Node& node = integer.nodes[i];
    if (!keeps_encoding(node.op) || is<AveragePool>(node.op)) {
      errors.push_back({node.name, integer.result(node).type, own[i].decibels(), total[i].decibels()});
    }
  }
  return errors;
}

double harm_of_rounding(const Graph& graph, Executor& executor, std::span<const TensorId> rounded,
                        const std::vector<Observed>& observed, const Cases& cases) {
  std::vector<bool> is_rounded(graph.tensors.size());
  for (const TensorId id : rounded) is_rounded[id] = true;
  const auto round = [&](TensorId id) {
    if (!is_rounded[id]) return false;
    Tensor narrow = graph.tensors[id];
    choose_encoding(narrow, observed[id], Type::kInt8);
    Bytes stored(narrow.bytes());
    narrow.encode(view_as<float>(executor.values(id)), stored);
    std::ranges::copy(narrow.decode(stored), edit_as<float>(executor.values(id)).begin());
    return true;
  };
  std::vector<Energy> energies(graph.outputs.size());
  for (const std::span<const float> values : cases) {
    load_case(graph, values, executor);
    executor.run();
    std::vector<std::vector<float>> exact;
    for (const TensorId id : graph.outputs) exact.push_back(graph.tensors[id].decode(executor.values(id)));
    bool has_changed = false;
    for (const TensorId id : graph.inputs) has_changed |= round(id);
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (has_changed) executor.run_node(i);
      has_changed |= round(graph.nodes[i].output);
    }
    for (size_t i = 0; i < exact.size(); ++i)
      energies[i].add(exact[i], graph.tensors[graph.outputs[i]].decode(executor.values(graph.outputs[i])));
  }
  return -std::ranges::min(energies, {}, &Energy::decibels).decibels();
}

double output_snr(const Graph& real, const Graph& integer, const Cases& cases) {
  Executor exact(real);
  Executor actual(integer);
  std::vector<Energy> energies(real.outputs.size());
  for (const std::span<const float> values : cases) {
    load_case(real, values, exact);
    load_case(integer, values, actual);
    exact.run();
    actual.run();
    for (size_t i = 0; i < energies.size(); ++i) {
      const TensorId id = integer.outputs[i];
      energies[i].add(real.tensors[real.outputs[i]].decode(exact.values(real.outputs[i])),
                      integer.tensors[id].decode(actual.values(id)));
    }
  }
  return std::ranges::min(energies, {}, &Energy::decibels).decibels();
}

}  // namespace smidge
