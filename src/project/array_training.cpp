#include "project/array_training.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/bearing.h"
#include "base/random.h"

namespace smidge {
namespace {

using Mounting = std::pair<std::string, size_t>;

Mounting mounting_of(const Segment& segment) { return {segment.group, segment.group.empty() ? segment.recording : 0}; }

double middle_angle(std::vector<double> angles) {
  std::complex<double> sum;
  for (const double angle : angles) sum += unit_vector(angle);
  const double mean = degrees_of(sum.real(), sum.imag());
  for (double& angle : angles) angle = degrees_between(mean, angle);
  std::ranges::sort(angles);
  return mean + angles[angles.size() / 2];
}

// How far each group's labels, or each recording's, lie from the beamformer's angles.
std::map<Mounting, double> label_errors(const AntennaArray& array, const Dataset& dataset, const Split& split) {
  const BearingFinder finder(array, dataset.channels() / 2);
  std::map<Mounting, std::vector<double>> differences;
  for (const Segments* side : {&split.train, &split.validation}) {
    for (const Segment& segment : *side) {
      const std::span samples(dataset.samples_at(segment, segment.begin), segment.length() * dataset.channels());
      differences[mounting_of(segment)].push_back(segment.target - finder.find(BearingMethod::kBeamformer, samples));
    }
  }
  std::map<Mounting, double> errors;
  for (const auto& [mounting, own] : differences) errors[mounting] = middle_angle(own);
  return errors;
}

}  // namespace

ArrayTraining array_training(const AntennaArray& array, const Dataset& dataset, const Split& split, double resolution) {
  const int antennas = dataset.channels() / 2;
  std::map<Mounting, double> errors;
  if (array.realign) errors = label_errors(array, dataset, split);
  ArrayTraining all{{.task = dataset.task, .recordings = {{.channels = 2 * antennas}}, .labels = dataset.labels}};
  all.dataset.rate = dataset.rate;
  Recording& copies = all.dataset.recordings[0];
  Random random(1);
  const auto add = [&](Segment segment, int copy, Segments& to) {
    // Renumbering the antennas of a circle turns it, with all the noise and echoes of the real recording.
    const int turn = array.is_a_line(antennas) ? 0 : copy % antennas;
    const double heard_at = segment.target - errors[mounting_of(segment)] + 360.0 * turn / antennas;
    const double angle = copy > 0 ? array.heading + random.uniform(0, array.span(antennas)) : heard_at;
    segment.target = static_cast<float>(wrap_degrees(angle));
    if (resolution > 0) {
      const auto label = std::ranges::find(dataset.labels, sector_label(angle, resolution));
      if (label == dataset.labels.end()) return;
      segment.label = static_cast<int>(label - dataset.labels.begin());
    }

    std::vector<std::complex<double>> shifts = array.steering(antennas, angle);
    std::ranges::transform(shifts, array.steering(antennas, heard_at), shifts.begin(), std::divides());
    for (size_t position = segment.begin; position < segment.end; ++position) {
      for (int k = 0; k < antennas; ++k) {
        const float* sample = dataset.samples_at(segment, position) + 2 * ptrdiff_t{(k + antennas - turn) % antennas};
        const std::complex<float> moved(shifts[k] * std::complex<double>(sample[0], sample[1]));
        copies.samples.insert(copies.samples.end(), {moved.real(), moved.imag()});
      }
    }
    segment.recording = 0;
    segment.begin = copies.length() - segment.length();
    segment.end = copies.length();
    to.push_back(std::move(segment));
  };
  constexpr int kCopies = 8;
  for (int copy = 0; copy < (array.resteer ? kCopies : 1); ++copy) {
    for (const Segment& segment : split.train) add(segment, copy, all.split.train);
    for (const Segment& segment : split.validation) add(segment, copy, all.split.validation);
  }
  return all;
}

}  // namespace smidge
