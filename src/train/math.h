// The inner loops of training, built once for each instruction set. Arrays are [rows, channels] unless stated.
// Any array may be read up to kSlack floats past its end.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/simd.h"

namespace smidge::training {

constexpr size_t kSlack = 16;

struct Range {
  float low;
  float high;
};

// c[c_rows[i] + j] = sum over k of a[a_rows[i] + a_columns[k]] * b[k * b_stride + j]. With offsets in place of
// strides, one routine serves dense layers, convolutions without im2col, and the gradients of both.
struct Product {
  const float* a;
  const int* a_rows;
  const int* a_columns;
  const float* b;
  int b_stride;
  float* c;
  const int* c_rows;
  int rows;
  int depth;
  int columns;
  const float* bias = nullptr;  // if given, it is added and the result is held to `range`
  Range range{};
  bool accumulate = false;  // adds to c
  bool resumes = false;     // the same, and quicker, where the rows of c do not overlap
};

// For each output pixel, where its window starts in the padded input, and the offset of each tap from there.
struct Patches {
  const int* starts;
  int pixels;
  const int* taps;
  int tap_count;
  int channels;
};

struct AdamStep {
  float rate;
  float decay;              // the share of each decayed weight that this step takes away
  float first_correction;   // 1 / (1 - beta1^t)
  float second_correction;  // 1 / (1 - beta2^t)
  float gradient_scale;
};
constexpr float kAdamBeta1 = 0.9F;
constexpr float kAdamBeta2 = 0.999F;

struct ProductMath {
  void (*multiply)(const Product& product);
};

struct ArrayMath {
  // From [rows, channels] to [channels, rows].
  void (*transpose)(int rows, int channels, const float* x, float* y);
  void (*add_into)(size_t count, const float* x, float* sum);
  void (*multiply)(size_t count, const float* a, const float* b, float* y);
  void (*clamp)(size_t count, const float* x, Range range, float* y);
  // Zeroes the gradient wherever the output sits on a limit.
  void (*clamp_backward)(size_t count, const float* y, Range range, float* dy);
  void (*sigmoid)(size_t count, const float* x, float* y);
  void (*sigmoid_backward)(size_t count, const float* y, const float* dy, float* dx);
  void (*tanh)(size_t count, const float* x, float* y);
  void (*tanh_backward)(size_t count, const float* y, const float* dy, float* dx);
  void (*softmax)(int rows, int channels, const float* x, float beta, float* y);

  void (*sum_rows)(int rows, int channels, const float* x, float* sums);
  // sums = the sum over rows of a * (b - b_centre), with a_centre, if given, taken from a.
  void (*sum_products)(int rows, int channels, const float* a, const float* a_centre, const float* b,
                       const float* b_centre, float* sums);
  // y = x * gain + offset, plus z * z_gain if z is given, held to the range.
  void (*affine)(int rows, int channels, const float* x, const float* gain, const float* offset, const float* z,
                 const float* z_gain, Range range, float* y);

  // `winners` gets the tap of each largest value, as its offset.
  void (*max_pool)(const Patches& patches, const float* x, float* y, int32_t* winners);
  // It adds to dx if the windows `overlap`. Otherwise it overwrites the places that they cover.
  void (*max_pool_backward)(const Patches& patches, const int32_t* winners, const float* dy, bool overlap, float* dx);
  // weights [taps, channels]. The backward pass adds to dx and dweights; either may be null.
  void (*depthwise)(const Patches& patches, const float* x, const float* weights, float* y);
  void (*depthwise_backward)(const Patches& patches, const float* x, const float* weights, const float* dy, float* dx,
                             float* dweights);

  float (*sum_of_squares)(size_t count, const float* x);
  // `decayed` is 1 for the parameters that decay and 0 for the rest.
  void (*adam)(size_t count, const AdamStep& step, const float* gradients, const float* decayed, float* first,
               float* second, float* parameters);
};

SMIDGE_DISPATCH(ProductMath, product_math)
SMIDGE_DISPATCH(ArrayMath, array_math)

}  // namespace smidge::training
