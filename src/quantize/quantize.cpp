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
    if (settings.input && size_of(settings.input->type) > 1) always_wide_[leaders[graph.inputs[0]]] = true;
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
