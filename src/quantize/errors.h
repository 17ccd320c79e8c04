// What rounding costs, against the float graph on sample inputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "quantize/calibration.h"

namespace smidge {

// Signal-to-noise ratios of a layer's output against the float graph's, in dB.
struct LayerError {
  std::string name;
  Type type;
  double own_snr;    // when it is given exact inputs
  double total_snr;  // with the errors of all the layers before it
};

// The two graphs must have the same nodes.
std::vector<LayerError> measure_errors(const Graph& real, const Graph& integer, const Cases& cases);

// Of the worst output, in dB.
double output_snr(const Graph& real, const Graph& integer, const Cases& cases);

// The noise at the outputs, in dB, when these tensors alone are rounded to int8.
double harm_of_rounding(const Graph& graph, Executor& executor, std::span<const TensorId> rounded,
                        const std::vector<Observed>& observed, const Cases& cases);

}  // namespace smidge
