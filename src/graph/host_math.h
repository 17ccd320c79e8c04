// The inner loops of the host's tuned kernels, built once for each instruction set.
// Inputs and tables may be read up to kHostLanes values past their ends; outputs are written exactly.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/simd.h"
#include "nn/arithmetic.h"

namespace smidge::host {

constexpr int kHostLanes = 16;

// nn::rescale and nn::encode for each channel, as arrays. A sum is shifted left, multiplied, and shifted right.
struct Finishing {
  const int32_t* bias;
  const int32_t* left;
  const int32_t* mantissa;
  const int32_t* right;
  nn::Encoding encoding;
  bool rounds_once;  // the mantissa then has 15 bits, in its top half
  bool is_plain;     // int8 outputs, a shift to the right, a ReLU, and sums that fit 32 bits without their bias
  int output_size;   // bytes
};

// Output pixel p, channel c is the sum over g of dot(input + starts[p] + offsets[g], weights[g][c]), where a dot
// product takes 32 bits of each. Offsets are in bytes. Weights come in blocks of kHostLanes channels: [block][g][lane].
struct Layer {
  const std::byte* input;
  const int* starts;
  int pixels;
  const int* offsets;
  int groups;
  const int32_t* weights;
  int channels;
  std::byte* output;
};

struct HostMath {
  // Whether `multiply_bytes` has an instruction of its own. Without one it takes only a single pixel, or is null.
  bool has_byte_products;
  // Four unsigned bytes of input by four signed ones of weights.
  void (*multiply_bytes)(const Layer& layer, const Finishing& finishing);
  // Two int16 values by two.
  void (*multiply_halves)(const Layer& layer, const Finishing& finishing);
  void (*multiply_floats)(const Layer& layer, const float* bias, nn::Bounds bounds);
  // Each lane has its own input: an int16 value, or a float, at its channel's place. Its weight fills the word.
  void (*depthwise_halves)(const Layer& layer, const Finishing& finishing);
  void (*depthwise_floats)(const Layer& layer, const float* bias, nn::Bounds bounds);

  void (*to_unsigned)(size_t count, const int8_t* from, uint8_t* to);
  void (*to_halves)(size_t count, const int8_t* from, int16_t* to);
  // Rounds each value times `gain`, a power of two, with halves away from zero.
  void (*round_to_halves)(size_t count, const float* from, float gain, int16_t* to);
  void (*fill_halves)(size_t count, int16_t value, int16_t* to);
  void (*add_bytes)(size_t count, const int8_t* a, const int8_t* b, const nn::Addition& addition,
                    nn::AdditionEstimate estimate, int8_t* output);
  void (*add_floats)(size_t count, const float* a, const float* b, nn::Bounds bounds, float* output);
  // These have no weights.
  void (*max_floats)(const Layer& layer, nn::Bounds bounds);
  void (*max_bytes)(const Layer& layer, int8_t lowest, int8_t highest);
  void (*sum_bytes)(const Layer& layer, int32_t* sums);
};

SMIDGE_DISPATCH(HostMath, host_math)

}  // namespace smidge::host
