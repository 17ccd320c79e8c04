// 3x3 convolutions with a quarter of the multiplies, by Winograd's F(4x4, 3x3) as in Lavin and Gray, "Fast Algorithms
// for Convolutional Neural Networks". A square of 6x6 inputs is transformed, each of its 36 places goes through a dense
// layer of its own, and the results are transformed into 4x4 outputs.
//
// For int8 it is exact. Both transforms of the factors fit 16 bits, and the sums, which may wrap, come out 576 times
// too large. That is 9 times 64: the 9 has an inverse modulo 2^32, and the 64 is a shift.
#pragma once

#include "graph/host_math.h"

namespace smidge::host {

constexpr int kSquareOutputs = 4;  // along a side
constexpr int kSquareInputs = 6;
constexpr int kSquarePlaces = kSquareInputs * kSquareInputs;
constexpr int kSquaresAtOnce = 12;

// The paper's G times 24, but for a 4 in its last row, which is left to the transform of the sums.
constexpr int kWeightTransform[kSquareInputs][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                                    {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
constexpr int kSquareGain = 24 * 24;
constexpr int32_t kLargestSquareSum = INT32_MAX / 64;

struct Squares {
  // Its pixels are the squares, and its offsets their places. Its weights are those of each place in turn.
  Layer layer;
  int rows;  // of the output
  int columns;
  const int* offsets;  // of the groups in one place
  int groups;
  std::byte* scratch;  // aligned for any vector
};

constexpr size_t whole_vector_bytes(size_t words) { return (words + kHostLanes - 1) / kHostLanes * kHostLanes * 4; }
constexpr size_t square_scratch_bytes(int groups, int channels) {
  return (whole_vector_bytes(groups) + whole_vector_bytes(channels)) * kSquarePlaces * kSquaresAtOnce;
}

struct WinogradMath {
  void (*halves)(const Squares& squares, const Finishing& finishing);
  // The weights have been divided by kSquareGain.
  void (*floats)(const Squares& squares, const float* bias, nn::Bounds bounds);
};

SMIDGE_DISPATCH(WinogradMath, winograd_math)

}  // namespace smidge::host
