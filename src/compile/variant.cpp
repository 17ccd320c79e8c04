#include "compile/variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compile/arm/convolution.h"
#include "compile/arm/unrolled.h"
#include "compile/shaped_kernels.h"
#include "graph/shapes.h"
#include "graph/streaming.h"

namespace smidge {
namespace {

// For a kernel that may write any of an output row before it has read the input rows that make it.
int row_lead(const Graph& graph, const Node& node) {
  const Tensor& input = graph.operand(node, 0);
  const Tensor& result = graph.result(node);
  const int64_t input_step = int64_t{input.bytes()} / input.shape[0] * history_of(graph, node).value_or(History{}).step;
  return static_cast<int>(
      std::max<int64_t>(result.bytes() / result.shape[0], result.bytes() - (result.shape[0] - 1) * input_step));
}

std::vector<int> reference_leads(const Graph& graph, const Node& node) {
  std::vector<int> leads(node.inputs.size(), kNoOverlap);
  const Tensor& result = graph.result(node);
  if (is<Dense, Windowed>(node.op)) {
    leads[0] =
        window_lead(window_of(graph, node), size_of(graph.operand(node, 0).type), size_of(result.type), 1, false);
  } else if (is<Detail, Recurrent, Fir, Framed, MovingMeans, CosineTransform>(node.op)) {
    leads[0] = row_lead(graph, node);
  } else if (is_elementwise(node.op) || is<Broadcasting, Softmax, Biquads>(node.op)) {
    for (size_t i = 0; i < leads.size(); ++i) {
      const Tensor& operand = graph.operand(node, i);
      if (operand.count() == result.count()) leads[i] = std::max(result.bytes() - operand.bytes(), 0);
    }
  }
  return leads;
}

struct ArgumentPrinter {
  const Graph& graph;
  const Node& node;
  Source& source;

  std::string operator()(const Call::Operand& operand) const {
    const Tensor& tensor = graph.operand(node, operand.index);
    if (!tensor.is_constant()) return fmt::format("operand{}", operand.index);
    return source.constant({{tensor.type, tensor.shape, tensor.data}});
  }
  std::string operator()(const Call::Result& /*result*/) const { return "result"; }
  std::string operator()(const Call::Scratch& /*scratch*/) const { return "scratch"; }
  std::string operator()(const Call::State& /*state*/) const { return "state"; }
  std::string operator()(const Call::Constant& constant) const { return source.constant(constant); }
  std::string operator()(const Call::Scalar& scalar) const {
    const float* real = std::get_if<float>(&scalar.value);
    return real != nullptr ? c_float(*real) : std::to_string(std::get<int32_t>(scalar.value));
  }
};

}  // namespace

const char* name_of(Goal goal) {
  switch (goal) {
    case Goal::kSpeed: return "speed";
    case Goal::kSize: return "size";
    case Goal::kRam: return "ram";
    case Goal::kBalanced: break;
  }
  return "balanced";
}

int window_lead(const nn::Window& window, int input_size, int output_size, int tile, bool buffered) {
  const int pixels = window.y.output * window.x.output;
  const int64_t input_pixel = int64_t{window.input_channels} * input_size;
  int64_t lowest_read = input_pixel * window.y.input * window.x.input;  // by the pixels still to come
  int64_t lead = 0;
  for (int pixel = pixels - 1; pixel >= 0; --pixel) {
    const int64_t written = int64_t{pixel + 1} * window.output_channels * output_size;
    if (pixel + 1 == pixels || (pixel + 1) % tile == 0) lead = std::max(lead, written - lowest_read);
    const int row = std::max(window.y.taps(pixel / window.x.output).origin, 0);
    const int column = std::max(window.x.taps(pixel % window.x.output).origin, 0);
    lowest_read = std::min(lowest_read, (int64_t{row} * window.x.input + column) * input_pixel);
    if (!buffered) lead = std::max(lead, written - lowest_read);
  }
  return static_cast<int>(lead);
}

std::function<std::string(Source&)> printer_of(const Graph& graph, const Node& node, Call call) {
  return [&graph, &node, call = std::move(call)](Source& source) {
    source.include(call.header);
    std::vector<std::string> arguments(call.arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = std::visit(ArgumentPrinter{graph, node, source}, call.arguments[i]);
    return fmt::format("smidge::{}::{}({});", Path(call.header).parent_path().string(), call.function,
                       fmt::join(arguments, ", "));
  };
}

Variant with_fresh_state(Variant variant) {
  if (variant.state == 0) return variant;
  const int offset = round_up(variant.scratch, 4);
  const int words = divide_up(std::exchange(variant.state, 0), 4);
  variant.scratch = offset + 4 * words;
  variant.emit = [emit = variant.emit, offset, words](Source& source) {
    source.include("nn/memory.h");
    return fmt::format("uint8_t* state = scratch + {};\n  smidge::nn::clear_words({}, state);\n  {}", offset, words,
                       emit(source));
  };
  return variant;
}

std::vector<Variant> variants_of(const Graph& graph, const Node& node, const Target& target) {
  const Call call = lower(graph, node);
  const Variant reference{.scratch = call.bytes_of<Call::Scratch>(),
                          .leads = reference_leads(graph, node),
                          .emit = printer_of(graph, node, call),
                          .state = call.bytes_of<Call::State>()};
  if (!has_tuned_kernels(graph.result(node).type)) return {reference};
  const Core& core = target.board.core;
  if (is<Dense, Conv>(node.op) && core.kernels != Kernels::kPortable && !is_float(graph.result(node).type)) {
    const IntegerConv conv = integer_conv(graph, node);
    if (std::optional<Variant> unrolled = arm::unrolled_variant(conv, target)) return {std::move(*unrolled)};
    std::vector<Variant> tuned = arm::convolution_variants(conv, target);
    if (!tuned.empty()) {
      // A wide layer that does little of the work is not worth a large scratch.
      const auto is_minor = [&] {
        int64_t bound = multiplies_in(graph, node) * (target.goal == Goal::kRam ? 4 : 16);
        return std::ranges::any_of(graph.nodes,
                                   [&](const Node& other) { return (bound -= multiplies_in(graph, other)) < 0; });
      };
      constexpr int kLargeScratch = 2048;
      if (is<Dense>(node.op) && std::ranges::min(tuned, {}, &Variant::scratch).scratch > kLargeScratch && is_minor()) {
        tuned.emplace_back(reference).cycles = 10 * static_cast<double>(multiplies_in(graph, node));
      }
      return tuned;
    }
  }
  return {shaped_variant(graph, node, core, reference).value_or(reference)};
}

}  // namespace smidge
