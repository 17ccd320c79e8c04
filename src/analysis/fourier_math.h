// The loops behind fourier.h, which are built for each instruction set.
#pragma once

#include <cstddef>

#include "base/simd.h"

namespace smidge::fourier {

// A real signal of 2 * `size` samples goes through a complex transform of `size` pairs, whose bins come in bit-reversed
// order. Turn p is exp(-i pi r), where r is p with its bits mirrored about the binary point. That one table serves
// every stage of every size.
struct Workspace {
  size_t size;
  double* real;
  double* imaginary;  // with a spare value before it
  const double* cosines;
  const double* sines;
};

struct Math {
  // Gives `size` amplitudes in bit-reversed order, and then the one at half the rate.
  void (*amplitudes)(const float* frame, const double* taper, const Workspace& work, double* amplitudes);
  void (*envelope)(const float* block, const Workspace& work, double* envelope);
  double (*weighted_logs)(size_t count, const double* values);
};

SMIDGE_DISPATCH(Math, math)

}  // namespace smidge::fourier
