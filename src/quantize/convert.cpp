#include "quantize/convert.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "graph/encoding.h"
#include "passes/passes.h"

namespace smidge {
namespace {

// Its output may hold values that its first operand never does.
bool merges(const Operator& op) { return is<Concat>(op) || (is<Pad>(op) && as<Pad>(op)->value != 0); }

bool keeps_real_constants(const Operator& op) { return is<Scale, Detail, Recurrent>(op); }

// For int16 or int32 values within +-1.
float finest_step(Type type) { return fixed_encoding(Tanh{}, type).scale(); }

// Half of int32's range, so that tuned kernels may double a sum.
constexpr double kSumRoom = 0x1p30 - 1;

class Converter {
 public:
  Converter(const Graph& graph, const std::vector<Observed>& observed, const std::vector<bool>& wide, Type wide_type,
            bool shifts_only = false)
      : real_(graph),
        observed_(observed),
        wide_(wide),
        wide_type_(wide_type),
        shifts_only_(shifts_only),
        graph_(graph),
        ranges_(observed),
        is_merged_(graph.tensors.size()) {
    const std::vector<float> reach = useful_reach(graph);
    for (size_t id = 0; id < ranges_.size(); ++id) {
      Observed& range = ranges_[id];
      if (reach[id] == Limits().high) continue;
      range.clipped_low = range.low = std::max(range.low, -reach[id]);
      range.clipped_high = range.high = std::min(range.high, reach[id]);
    }
    // An answer beyond the calibrated range is still an answer, so outputs are never clipped short.
    for (const TensorId id : graph.outputs) {
      ranges_[id].clipped_low = ranges_[id].low;
      ranges_[id].clipped_high = ranges_[id].high;
    }
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      if (!merges(node->op)) continue;
      for (const TensorId id : node->inputs) {
        ranges_[id] = ranges_[node->output];
        is_merged_[id] = true;
      }
    }
  }

  Graph convert(const std::optional<Tensor>& input) {
    for (const TensorId id : graph_.inputs) choose_encoding(graph_.tensors[id], ranges_[id], type_of(id));
    if (input) graph_.tensors[graph_.inputs[0]] = *input;
    for (Node& node : graph_.nodes) within("layer " + node.name, [&] { convert_node(node); });
    return std::move(graph_);
  }

 private:
  [[nodiscard]] Type type_of(TensorId id) const { return wide_[id] ? wide_type_ : Type::kInt8; }

  void convert_node(Node& node) {
    if (!is<Dense, Conv>(node.op) && !keeps_real_constants(node.op)) {
      for (TensorId& id : node.inputs) {
        if (graph_.tensors[id].is_constant() && is_float(graph_.tensors[id].type)) id = convert_constant(id, node);
      }
    }
    const Tensor& input = graph_.operand(node, 0);
    Tensor& output = graph_.tensors[node.output];
    if (!is_float(output.type)) return;
    if (keeps_encoding(node.op)) {
      output.encode_like(input);
    } else if (has_fixed_range(node.op)) {
      output.encode_like(fixed_encoding(node.op, input.type));
    } else {
      choose_encoding(output, ranges_[node.output], type_of(node.output));
      if (is<Recurrent>(node.op) && !is_merged_[node.output])
        output.scales[0] = std::max(output.scale(), finest_step(wide_type_));  // its state's own
      // Steps far finer than the operands' show nothing more, and would put the multipliers out of range.
      for (const TensorId id : node.inputs) {
        if (is<Add, Subtract, Clamp, LeakyRelu, Curved, Mean, RootMeanSquare>(node.op) && !is_merged_[node.output])
          output.scales[0] = std::max(output.scale(), graph_.tensors[id].scale() / 4096);
      }
    }
    if (is<Dense, Conv>(node.op)) output.type == Type::kInt32 ? convert_long_weights(node) : convert_weights(node);
  }

  void convert_long_weights(Node& node) {
    const Tensor& weights = real_.operand(node, 1);
    const Tensor& bias = real_.operand(node, 2);
    LongFilters filters;
    filters.add(weights.values<float>(), bias.values<float>(), graph_.operand(node, 0).scale());
    node.inputs[1] = graph_.add_tensor({Type::kInt32, weights.shape, filters.scales, 0, to_bytes(filters.weights)});
    node.inputs[2] = graph_.add_tensor({Type::kInt64, bias.shape, {}, 0, to_bytes(filters.bias)});
  }

  TensorId convert_constant(TensorId id, const Node& reader) {
    Tensor constant = real_.tensors[id];
    const std::span<const float> values = real_.tensors[id].values<float>();
    const float low = std::min(std::ranges::min(values), 0.0F);
    const float high = std::max(std::ranges::max(values), 0.0F);
    choose_encoding(constant, merges(reader.op) ? ranges_[reader.output] : Observed{low, high, low, high},
                    type_of(reader.output));
    constant.data.resize(constant.bytes());
    constant.encode(values, constant.data);
    return graph_.add_tensor(std::move(constant));
  }

  [[nodiscard]] float step_from(double least) const {
    return static_cast<float>(shifts_only_ ? std::exp2(std::ceil(std::log2(least))) : least);
  }

  // Logits can spare up to five bits for a step at which no sum saturates, which saves the code that would see to it.
  void choose_shifted_step(TensorId output, double sum_step, double largest_sum) {
    float& step = graph_.tensors[output].scales[0];
    step = step_from(std::max<double>(step, sum_step));
    const float safe = step_from((largest_sum + 1) * sum_step / (INT16_MAX - 1));
    if (output == graph_.outputs[0] && safe <= 32 * step) step = std::max(step, safe);
  }

  void convert_weights(Node& node) {
    const Tensor& input = graph_.operand(node, 0);
    const Tensor& real_weights = real_.operand(node, 1);
    const std::span<const float> real_bias = real_.operand(node, 2).values<float>();
    const size_t filters = real_bias.size();
    const size_t depth = real_weights.count() / filters;
    const size_t group_size = real_weights.channels();
    const std::vector<double>& input_means = observed_[node.inputs[0]].channel_means;
    const size_t filters_in_group = filters / (input_means.size() / group_size);
    const bool wide = input.type == Type::kInt16;
    const double input_scale = input.scale();
    const double largest_input = wide ? 32768 : 255;

    Tensor weights{Type::kInt8, real_weights.shape, {}, 0, Bytes(real_weights.count())};
    std::vector<double> bias;
    double largest_sum = 0;
    for (size_t filter = 0; filter < filters; ++filter) {
      const std::span<const float> real = real_weights.values<float>().subspan(filter * depth, depth);
      double largest = 0;
      double total = 0;
      for (const float weight : real) {
        largest = std::max<double>(largest, std::abs(weight));
        total += std::abs(weight);
      }
      // The step is made coarser if the sum would otherwise overflow, or if the output could never show it.
      // Rounding at most doubles a weight, hence the factor of 2.
      const double reach = 2 * total * largest_input + std::abs(real_bias[filter]) / input_scale;
      const double finest_visible = graph_.result(node).scale() / input_scale * (wide ? 0x1p-28 : 0x1p-20);
      const auto scale =
          step_from(std::max({largest / 127, reach / (wide ? 0x1p46 : kSumRoom / 1.5), finest_visible, 1e-30}));
      weights.scales.push_back(scale);

      // The bias takes up the mean error of the rounded weights.
      const std::span<int8_t> rounded = edit_as<int8_t>(weights.data).subspan(filter * depth, depth);
      double corrected = real_bias[filter];
      for (size_t i = 0; i < depth; ++i) {
        rounded[i] = static_cast<int8_t>(std::lround(real[i] / scale));
        corrected += (real[i] - static_cast<double>(rounded[i]) * scale) *
                     input_means[filter / filters_in_group * group_size + i % group_size];
      }
      bias.push_back(corrected / (input_scale * scale));
      const SumRange sums = sum_range(rounded, static_cast<int>(-largest_input), static_cast<int>(largest_input));
      largest_sum = std::max(largest_sum, static_cast<double>(sums.magnitude()) + std::abs(bias.back()));
    }
    // Logits in finer steps than this would only show the input's rounding, and would need a slower kernel.
    if (!wide && node.output == graph_.outputs[0] && graph_.result(node).type == Type::kInt16 &&
        !is_merged_[node.output]) {
      float& step = graph_.tensors[node.output].scales[0];
      step = std::max(step, step_from(3 * std::ranges::max(weights.scales) * input_scale));
    }
    // A 32-bit sum is multiplied before it is shifted right, so only a factor above 1 needs further room.
    const double gain = std::max(1.0, 2 * std::ranges::max(weights.scales) * input_scale / graph_.result(node).scale());
    if (!wide && largest_sum * gain > INT32_MAX && !is_merged_[node.output]) {
      graph_.tensors[node.output].scales[0] *= static_cast<float>(std::min(gain, 2 * largest_sum * gain / INT32_MAX));
    }
    if (shifts_only_) choose_shifted_step(node.output, std::ranges::max(weights.scales) * input_scale, largest_sum);
    const Type sum_type = shifts_only_ || (wide && largest_sum * gain > kSumRoom) ? Type::kInt64 : Type::kInt32;
    node.inputs[1] = graph_.add_tensor(std::move(weights));
    node.inputs[2] = graph_.add_tensor({sum_type, {static_cast<int>(filters)}, {}, 0, from_doubles(sum_type, bias)});
  }

  const Graph& real_;
  const std::vector<Observed>& observed_;
  const std::vector<bool>& wide_;
  Type wide_type_;
  bool shifts_only_;
  Graph graph_;
  std::vector<Observed> ranges_;  // what each tensor must be able to hold
  std::vector<bool> is_merged_;   // then its encoding is fixed by that range alone
};

}  // namespace

Graph isolate_merged_operands(Graph graph) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<bool> is_free(graph.tensors.size());
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (TensorId& id : node.inputs) {
      if (merges(node.op) && !graph.tensors[id].is_constant() && !(is_free[id] && uses[id] == 1))
        id = graph.add_node(node.name + "_operand", Clamp{}, {id});
    }
    is_free[node.output] = merges(node.op) || (!keeps_encoding(node.op) && !has_fixed_range(node.op));
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

std::vector<TensorId> width_leaders(const Graph& graph) {
  std::vector<TensorId> leaders(graph.tensors.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](TensorId id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];  // which keeps the paths short
    return id;
  };
  for (const Node& node : graph.nodes) {
    if (!keeps_encoding(node.op) && !has_fixed_range(node.op) && !is<Curved>(node.op)) continue;
    for (const TensorId id : node.inputs) {
      if (graph.tensors[id].is_constant()) continue;
      const TensorId first = leader_of(id);
      const TensorId second = leader_of(node.output);
      leaders[std::max(first, second)] = std::min(first, second);
    }
  }
  for (TensorId& leader : leaders) leader = leader_of(leader);
  return leaders;
}

std::vector<float> useful_reach(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<float> reach(graph.tensors.size(), Limits().high);
  for (const Node& node : graph.nodes) {
    if (is<Sigmoid, Tanh>(node.op) && uses[node.inputs[0]] == 1) reach[node.inputs[0]] = is<Tanh>(node.op) ? 3 : 6;
  }
  return reach;
}

void choose_encoding(Tensor& tensor, const Observed& range, Type type) {
  // Sixteen bits can spare one for values beyond those that calibration met, and thirty-two can spare four.
  const bool wide = type != Type::kInt8;
  const float steps = type == Type::kInt32 ? 0x1p27F : INT16_MAX / 2.0F;
  float scale = wide ? std::max(-range.low, range.high) / steps : (range.clipped_high - range.clipped_low) / 255;
  if (!(scale > 1e-30F)) scale = wide ? finest_step(type) : 0x1p-8F;
  tensor.type = type;
  tensor.scales = {scale};
  tensor.zero_point =
      wide ? 0 : std::min(INT8_MIN - static_cast<int>(std::lround(range.clipped_low / scale)), INT8_MAX);
}

Graph convert_to_integers(const Graph& graph, const std::vector<Observed>& observed, const std::vector<bool>& wide,
                          Type wide_type, const std::optional<Tensor>& input) {
  std::vector<bool> is_wide;
  for (const TensorId leader : width_leaders(graph)) is_wide.push_back(wide[leader]);
  return Converter(graph, observed, is_wide, wide_type).convert(input);
}

Graph convert_to_shifts(const Graph& graph, const std::vector<Observed>& observed, const std::optional<Tensor>& input) {
  const std::vector<bool> wide(graph.tensors.size(), true);
  return Converter(graph, observed, wide, Type::kInt16, true).convert(input);
}

Graph convert_to_floats(Graph graph, Type type, const std::optional<Tensor>& input) {
  for (Tensor& tensor : graph.tensors) {
    if (is_float(tensor.type) && !tensor.is_constant()) tensor.type = type;
  }
  for (Node& node : graph.nodes) {
    for (TensorId& id : node.inputs) {
      const Tensor& own = graph.tensors[id];
      if (is_float(own.type) && own.type != type && !keeps_real_constants(node.op))
        id = graph.add_tensor({type, own.shape, {}, 0, from_doubles(type, to_doubles(own.type, own.data))});
    }
  }
  if (input) {
    const TensorId integers = graph.add_tensor(*input);
    graph.nodes.insert(graph.nodes.begin(),
                       {"real_input", Convert{}, {integers}, std::exchange(graph.inputs[0], integers)});
  }
  passes::remove_unused(graph);
  return graph;
}

}  // namespace smidge
