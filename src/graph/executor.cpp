#include "graph/executor.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"

namespace smidge {

Executor::Executor(const Graph& graph, Using kernels) : graph_(&graph), buffers_(graph.tensors.size()) {
  check_activation_bytes(graph);
  for (const TensorId id : graph.activations()) buffers_[id].resize(graph.tensors[id].bytes() + kHostSlack);
  std::vector<HostFunction> functions;
  for (const Node& node : graph.nodes) {
    HostFunction& function = functions.emplace_back(lower(graph, node).run);
    if (kernels == Using::kReferenceKernels) continue;
    if (HostFunction tuned = within("layer " + node.name, [&] { return tuned_for_host(graph, node); }))
      function = std::move(tuned);
  }
  kernels_ = std::make_shared<const std::vector<HostFunction>>(std::move(functions));
}

const std::byte* Executor::address_of(TensorId id) const {
  return (buffers_[id].empty() ? graph_->tensors[id].data : buffers_[id]).data();
}

void Executor::run_node(size_t index) {
  const Node& node = graph_->nodes[index];
  operands_.clear();
  for (const TensorId id : node.inputs) operands_.push_back(address_of(id));
  (*kernels_)[index](operands_, buffers_[node.output].data());
}

void Executor::run() {
  for (size_t index = 0; index < graph_->nodes.size(); ++index) run_node(index);
}

void Executor::run_case(std::span<const std::byte> inputs, std::span<std::byte> outputs) {
  for (const TensorId id : graph_->inputs) {
    std::copy_n(inputs.begin(), values(id).size(), values(id).begin());
    inputs = inputs.subspan(values(id).size());
  }
  run();
  auto next = outputs.begin();
  for (const TensorId id : graph_->outputs) next = std::copy_n(address_of(id), graph_->tensors[id].bytes(), next);
}

std::vector<float> Executor::run_real(std::span<const float> input) {
  encode_on_host(graph_->input(), input, values(graph_->inputs.front()));
  run();
  return graph_->output().decode(values(graph_->outputs.front()));
}

Bytes evaluate_constant(const Graph& graph, const Node& node) {
  if (work_in(graph, node) > kMostElements) fail("it does too much work on constants alone");
  std::vector<const std::byte*> operands;
  for (const TensorId id : node.inputs) operands.push_back(graph.tensors[id].data.data());
  Bytes result(graph.result(node).bytes());
  lower(graph, node).run(operands, result.data());
  return result;
}

size_t bytes_of(const Graph& graph, const std::vector<TensorId>& tensors) {
  size_t bytes = 0;
  for (const TensorId id : tensors) bytes += graph.tensors[id].bytes();
  return bytes;
}

Bytes run_cases(const Graph& graph, std::span<const std::byte> cases) {
  const size_t case_bytes = bytes_of(graph, graph.inputs);
  const size_t result_bytes = bytes_of(graph, graph.outputs);
  Bytes results(cases.size() / case_bytes * result_bytes);
  const Executor prepared(graph);
  in_parallel(cases.size() / case_bytes, [&](size_t begin, size_t end) {
    Executor executor = prepared;
    for (size_t i = begin; i < end; ++i) {
      executor.run_case(cases.subspan(i * case_bytes, case_bytes), std::span(results).subspan(i * result_bytes));
    }
  });
  return results;
}

}  // namespace smidge
