#include "quantize/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace smidge {
namespace {

constexpr int kBins = 1024;

// Zeros are left out: they are exact in any range, and would hide the few values that matter in a sparse tensor.
class Histogram {
 public:
  explicit Histogram(const Observed& range) : low_(range.low), high_(range.high), width_((high_ - low_) / kBins) {}

  void add(std::span<const float> values) {
    if (width_ == 0) return;
    counts_.resize(kBins);
    const double bins_per_unit = 1 / width_;
    for (const float value : values) {
      counts_[std::min(static_cast<int>((value - low_) * bins_per_unit), kBins - 1)] += value != 0 ? 1 : 0;
    }
  }

  void choose_clipping(Observed& observed) const {
    std::vector<int> filled;  // a small tensor leaves most bins empty
    for (int bin = 0; bin < std::ssize(counts_); ++bin) {
      if (counts_[bin] > 0) filled.push_back(bin);
    }
    double low = low_;
    double high = high_;
    for (int round = 0; round < 2 && !counts_.empty(); ++round) {
      high = best_end(high_, [&](double end) { return error(filled, low, end); });
      low = best_end(low_, [&](double end) { return error(filled, end, high); });
    }
    observed.clipped_low = static_cast<float>(low);
    observed.clipped_high = static_cast<float>(high);
  }

 private:
  template <class ErrorAt>
  static double best_end(double extreme, ErrorAt error_at) {
    const auto end_at = [&](int step) { return extreme * std::pow(0.93, step); };
    std::array<double, 24> errors{};
    for (int step = 0; step < std::ssize(errors); ++step) errors[step] = error_at(end_at(step));
    return end_at(static_cast<int>(std::ranges::min_element(errors) - errors.begin()));
  }

  // Rounding errors tend to cancel in later sums and clipping errors do not, so clipping counts several times over.
  [[nodiscard]] double error(const std::vector<int>& bins, double low, double high) const {
    constexpr double kClippingWeight = 4;
    const double rounding = std::pow((high - low) / 255, 2) / 12;
    double total = 0;
    for (const int bin : bins) {
      const double beyond = std::max({low - (low_ + bin * width_), low_ + (bin + 1) * width_ - high, 0.0});
      total += static_cast<double>(counts_[bin]) * (rounding + kClippingWeight * beyond * beyond);
    }
    return total;
  }

  double low_;
  double high_;
  double width_;
  std::vector<int64_t> counts_;
};

void note_range(std::span<const float> values, double cases, Observed& observed) {
  const size_t channels = observed.channel_means.size();
  const double share = static_cast<double>(channels) / static_cast<double>(values.size()) / cases;
  for (size_t row = 0; row < values.size(); row += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = values[row + channel];
      observed.low = std::min(observed.low, value);
      observed.high = std::max(observed.high, value);
      observed.channel_means[channel] += share * value;
      observed.channel_peaks[channel] = std::max(observed.channel_peaks[channel], std::abs(value));
    }
  }
}

}  // namespace

Cases thin_out(const Cases& cases, size_t count) {
  Cases few(std::min(count, cases.size()));
  for (size_t i = 0; i < few.size(); ++i) few[i] = cases[i * cases.size() / few.size()];
  return few;
}

void load_case(const Graph& graph, std::span<const float> values, Executor& executor) {
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    input.encode(values.first(input.count()), executor.values(id));
    values = values.subspan(input.count());
  }
}

std::vector<Observed> calibrate(const Graph& graph, const Cases& cases) {
  Executor executor(graph);
  const auto for_each_result = [&](const std::function<void(size_t, std::span<const float>)>& visit) {
    for (const std::span<const float> values : cases) {
      load_case(graph, values, executor);
      executor.run();
      for (int id = 0; id < std::ssize(graph.tensors); ++id) {
        if (graph.tensors[id].type == Type::kFloat32 && !graph.tensors[id].is_constant()) {
          visit(id, view_as<float>(executor.values(id)));
        }
      }
    }
  };
  std::vector<Observed> observed(graph.tensors.size());
  for (size_t id = 0; id < observed.size(); ++id) {
    if (graph.tensors[id].is_constant()) continue;
    observed[id].channel_means.resize(graph.tensors[id].channels());
    observed[id].channel_peaks.resize(graph.tensors[id].channels());
  }
  for_each_result([&](size_t id, std::span<const float> values) {
    note_range(values, static_cast<double>(cases.size()), observed[id]);
  });

  const std::vector<int> producers = graph.producers();
  for (size_t id = 0; id < observed.size(); ++id) {
    const bool finite =
        std::ranges::all_of(observed[id].channel_means, [](double mean) { return std::isfinite(mean); });
    if (!finite || std::max(-observed[id].low, observed[id].high) > 1e37) {
      fail("{} holds values that are not finite; check the calibration data",
           producers[id] < 0 ? "an input" : "the output of layer " + graph.nodes[producers[id]].name);
    }
  }
  std::vector<Histogram> histograms(observed.begin(), observed.end());
  for_each_result([&](size_t id, std::span<const float> values) { histograms[id].add(values); });
  for (size_t id = 0; id < observed.size(); ++id) {
    Observed& range = observed[id];
    histograms[id].choose_clipping(range);
    // The fewer values were seen, the likelier that later ones lie beyond them all.
    const auto headroom = static_cast<float>(
        1 + std::min(4 / std::sqrt(static_cast<double>(cases.size()) * graph.tensors[id].count()), 0.5));
    for (float* end : {&range.low, &range.high, &range.clipped_low, &range.clipped_high}) *end *= headroom;
  }
  return observed;
}

}  // namespace smidge
