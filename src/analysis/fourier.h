// Transforms of real signals in double precision, for measuring sound. Lengths are powers of two, from 4.
#pragma once

#include <span>

namespace smidge {

// Of the frame times the taper, from 0 to half the rate.
void fourier_amplitudes(std::span<const float> frame, std::span<const double> taper, std::span<double> amplitudes);

// The size of the analytic signal, with the block taken as periodic.
void hilbert_envelope(std::span<const float> block, std::span<double> envelope);

// sum(v ln v), to which a 0 adds nothing.
double sum_of_weighted_logs(std::span<const double> values);

}  // namespace smidge
