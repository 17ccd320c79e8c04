#include "quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "passes/passes.h"
#include "quantize/convert.h"
#include "quantize/equalize.h"
#include "quantize/unrolling.h"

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

// The noise at the outputs when these tensors alone are rounded to int8.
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

class Quantizer {
 public:
  Quantizer(const Graph& graph, std::vector<Observed> observed, const Cases& cases, const QuantizeSettings& settings)
      : graph_(graph),
        cases_(cases),
        settings_(settings),
        observed_(std::move(observed)),
        always_wide_(graph.tensors.size()),
        members_(graph.tensors.size()) {
    const std::vector<TensorId> leaders = width_leaders(graph);
    for (const TensorId id : graph.outputs) always_wide_[leaders[id]] = settings.wide_outputs;
    for (int id = 0; id < std::ssize(leaders); ++id) {
      if (!graph.tensors[id].is_constant() && is_float(graph.tensors[id].type)) members_[leaders[id]].push_back(id);
      const bool fixed = always_wide_[id] || (settings.input && id == graph.inputs[0]);
      if (leaders[id] == id && !fixed && !members_[id].empty()) candidates_.push_back(id);
    }
  }

  Graph choose() {
    if (settings_.precision >= Precision::kInt16) return widening(candidates_.size());
    Graph narrowest = widening(0);
    if (settings_.precision == Precision::kInt8) return narrowest;
    const double narrowest_shortfall = settings_.shortfall(narrowest);
    if (narrowest_shortfall <= 1) return narrowest;
    // What even int16 leaves comes from the weights or from chance, and is not worth paying for.
    const double widest_shortfall = settings_.shortfall(widening(candidates_.size()));
    const double acceptable = widest_shortfall <= 1 ? 1 : widest_shortfall * 1.2;
    if (narrowest_shortfall <= acceptable) return narrowest;
    sort_by_harm();
    size_t too_few = 0;
    size_t enough = candidates_.size();
    while (too_few + 1 < enough) {
      const size_t middle = (too_few + enough) / 2;
      (settings_.shortfall(widening(middle)) <= acceptable ? enough : too_few) = middle;
    }
    return widening(enough);
  }

 private:
  [[nodiscard]] Graph widening(size_t count) const {
    std::vector<bool> wide = always_wide_;
    for (size_t i = 0; i < count; ++i) wide[candidates_[i]] = true;
    return convert_to_integers(graph_, observed_, wide,
                               settings_.precision == Precision::kInt32 ? Type::kInt32 : Type::kInt16, settings_.input);
  }

  // Each trial runs the whole graph, so in a large one neighbouring tensors share a trial, and its harm.
  void sort_by_harm() {
    constexpr size_t kMostTrials = 256;
    const Cases few = thin_out(cases_, std::clamp<size_t>(1024 / candidates_.size(), 2, 64));
    std::vector<TensorId> tensors;
    for (const TensorId id : candidates_) tensors.insert(tensors.end(), members_[id].begin(), members_[id].end());
    const size_t trials = std::min(tensors.size(), kMostTrials);
    const Executor prepared(graph_);
    std::vector<double> shares(graph_.tensors.size());
    in_parallel(trials, [&](size_t begin, size_t end) {
      Executor executor = prepared;
      for (size_t trial = begin; trial < end; ++trial) {
        const auto start_of = [&](size_t index) { return tensors.data() + index * tensors.size() / trials; };
        const std::span<const TensorId> rounded(start_of(trial), start_of(trial + 1));
        const double noise = std::pow(10, harm_of_rounding(graph_, executor, rounded, observed_, few) / 10);
        for (const TensorId id : rounded) shares[id] = noise / static_cast<double>(rounded.size());
      }
    });
    std::vector<double> harm(graph_.tensors.size());
    for (const TensorId id : candidates_) {
      for (const TensorId member : members_[id]) harm[id] += shares[member];
    }
    std::ranges::stable_sort(candidates_, std::greater(), [&](TensorId id) { return harm[id]; });
  }

  const Graph& graph_;
  const Cases& cases_;
  const QuantizeSettings& settings_;
  std::vector<Observed> observed_;
  std::vector<bool> always_wide_;
  std::vector<std::vector<TensorId>> members_;  // by leader: the activations that share its width
  std::vector<TensorId> candidates_;            // the activations that may have either width
};

}  // namespace

const char* name_of(Precision precision) {
  switch (precision) {
    case Precision::kInt8: return "int8";
    case Precision::kInt16: return "int16";
    case Precision::kInt32: return "int32";
    case Precision::kFloat32: return "float32";
    case Precision::kFloat64: return "float64";
    case Precision::kAutomatic: break;
  }
  return "auto";
}

const LayerError& Quantized::worst_layer() const { return *std::ranges::min_element(errors, {}, &LayerError::own_snr); }

Quantized quantize(const Graph& graph, const Cases& cases, const QuantizeSettings& settings) {
  if (is_float(settings.precision)) {
    const Type type = settings.precision == Precision::kFloat64 ? Type::kFloat64 : Type::kFloat32;
    return {convert_to_floats(simplify(graph), type, settings.input)};
  }
  Graph real = isolate_merged_operands(simplify(graph));
  const bool allows_int16 = settings.precision == Precision::kAutomatic || settings.precision == Precision::kInt16;
  const std::optional<Graph> folded = settings.for_unrolling && allows_int16 && settings.input
                                          ? fold_for_unrolling(real, *settings.input)
                                          : std::nullopt;
  if (folded) real = *folded;
  std::vector<Observed> observed = calibrate(real, cases);
  if (equalize_channels(real, observed)) observed = calibrate(real, cases);
  Quantized quantized{folded ? convert_to_shifts(real, observed, settings.input)
                             : Quantizer(real, std::move(observed), cases, settings).choose()};
  quantized.errors = measure_errors(real, quantized.graph, thin_out(cases, 128));
  passes::remove_unused(quantized.graph);
  return quantized;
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

Tensor sample_encoding(const std::vector<ChannelSummary>& channels, int window) {
  double largest = 0;
  double quietest = std::numeric_limits<double>::max();
  bool counts = true;
  for (const ChannelSummary& channel : channels) {
    largest = std::max<double>({largest, -channel.low, channel.high});
    if (channel.high > channel.low) quietest = std::min(quietest, channel.deviation);
    counts = counts && channel.whole_numbers;
  }
  Tensor input{Type::kInt16, {window, static_cast<int>(channels.size())}, {1}};
  if (counts && largest <= 0x1p30) {
    if (std::ranges::any_of(channels,
                            [](const ChannelSummary& one) { return one.low < INT16_MIN || one.high > INT16_MAX; })) {
      input.type = Type::kInt32;
    }
    return input;
  }
  // There is room for at least half as much again as the largest sample.
  double step = std::exp2(std::ceil(std::log2(std::max(1.5 * largest, 1e-20) / INT16_MAX)));
  constexpr double kFewestStepsInDeviation = 64;
  if (quietest < kFewestStepsInDeviation * step) {
    input.type = Type::kInt32;
    step /= 1 << 14;
  }
  input.scales = {static_cast<float>(step)};
  return input;
}

}  // namespace smidge
