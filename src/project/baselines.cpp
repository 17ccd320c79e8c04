#include "project/baselines.h"

#include <algorithm>

#include "analysis/bearing.h"
#include "base/parallel.h"
#include "project/fundamental_labels.h"

namespace smidge {
namespace {

// What a model that finds this angle would put out. If no class holds it, the nearest one stands for it.
class AngleAsOutputs {
 public:
  AngleAsOutputs(const Dataset& dataset, double resolution) : middles_(dataset.labels.size()) {
    for (const Segment& segment : dataset.segments) {
      if (resolution == 0) break;
      const double start = std::floor(wrap_degrees(segment.target) / resolution) * resolution;
      middles_[segment.label] = start + resolution / 2;
    }
  }

  [[nodiscard]] size_t count() const { return middles_.empty() ? 2 : middles_.size(); }

  void write(double angle, float* outputs) const {
    for (const double middle : middles_) *outputs++ = static_cast<float>(-std::abs(degrees_between(middle, angle)));
    if (!middles_.empty()) return;
    outputs[0] = static_cast<float>(unit_vector(angle).real());
    outputs[1] = static_cast<float>(unit_vector(angle).imag());
  }

 private:
  std::vector<double> middles_;  // of the classes
};

std::vector<Baseline> bearing_baselines(const AntennaArray& array, double resolution, const Dataset& dataset,
                                        std::span<const Example> windows, int window) {
  const AngleAsOutputs as_outputs(dataset, resolution);
  const auto scores_of = [&](BearingMethod method, const AntennaArray& assumed) {
    const BearingFinder finder(assumed, dataset.channels() / 2);
    const size_t values = static_cast<size_t>(window) * dataset.channels();
    std::vector<float> outputs(windows.size() * as_outputs.count());
    in_parallel(windows.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i)
        as_outputs.write(finder.find(method, {windows[i].samples, values}), &outputs[i * as_outputs.count()]);
    });
    return score(dataset.task, outputs, windows);
  };
  AntennaArray as_drawn = array;
  as_drawn.response.clear();
  std::vector<Baseline> baselines = {{"beamformer", "the beamformer", scores_of(BearingMethod::kBeamformer, as_drawn)},
                                     {"music", "MUSIC", scores_of(BearingMethod::kMusic, as_drawn)}};
  if (!array.response.empty())
    baselines.push_back(
        {"calibrated_music", "MUSIC given the true calibration", scores_of(BearingMethod::kMusic, array)});
  return baselines;
}

}  // namespace

std::vector<Baseline> classical_baselines(const Project& project, const Dataset& dataset,
                                          std::span<const Example> windows, int window) {
  if (project.array) return bearing_baselines(*project.array, project.reading.resolution, dataset, windows, window);
  if (const FundamentalSettings& bands = project.reading.fundamental; !bands.edges.empty()) {
    return {{"fft", "the peak of a zero-padded FFT",
             score(dataset.task, bands_by_fourier_peak(bands, dataset, windows, window), windows)}};
  }
  return {};
}

}  // namespace smidge
