// Coefficients of filters. Frequencies are in cycles a sample, between 0 and 1/2.
#pragma once

#include <cstdint>
#include <vector>

namespace smidge {

enum class Passing : uint8_t { kLow, kHigh };

// Sections of b0, b1, b2, a1, a2, by the bilinear transform. The gain at the corner is -3 dB.
std::vector<double> butterworth(Passing passing, double corner, int order);

// One section. Its width at -3 dB is the frequency divided by `quality`.
std::vector<double> notch(double frequency, double quality);

// A sinc under a Hamming window, with a gain of 1/2 at the corner. A high-pass needs an odd count.
std::vector<double> windowed_sinc(Passing passing, double corner, int taps);

}  // namespace smidge
