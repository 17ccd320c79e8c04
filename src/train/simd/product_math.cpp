// The matrix product. At these sizes, the packing that Eigen's own product starts with costs more than it saves.
#include "base/lanes.h"
#include "train/math.h"

namespace smidge::training::SMIDGE_ISA {
namespace {

using simd::SMIDGE_ISA::for_each_block;
using simd::SMIDGE_ISA::in_register;
using simd::SMIDGE_ISA::kWidest;
using simd::SMIDGE_ISA::Lanes;

// Keeps kRows by kVectors vectors of the result in registers.
template <class L, int kRows, int kVectors>
void multiply_tile(const Product& product, int row, int column) {
  using Floats = typename L::Floats;
  Floats sums[kRows][kVectors] = {};
  const float* a[kRows];
  for (int i = 0; i < kRows; ++i) a[i] = in_register(product.a + product.a_rows[row + i]);
  float* const c = product.c + column;
  const int* const c_rows = product.c_rows + row;
  if (product.resumes) {
#pragma GCC unroll 9
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = L::load(c + c_rows[i] + j * L::kCount);
    }
  }
  const float* b = product.b + column;
  const int* a_columns = product.a_columns;
  const ptrdiff_t b_stride = product.b_stride;
  const int* const end = a_columns + product.depth;
  do {
    Floats factors[kVectors];
    for (int j = 0; j < kVectors; ++j) factors[j] = L::load(b + j * L::kCount);
    const ptrdiff_t offset = *a_columns;
#pragma GCC unroll 9
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] += a[i][offset] * factors[j];
    }
    b += b_stride;
  } while (++a_columns != end);

  const int left = product.columns - column;
  const auto store_all = [&](auto finish) {
#pragma GCC unroll 9
    for (int i = 0; i < kRows; ++i) {
      float* to = c + c_rows[i];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j, to += L::kCount) {
        L::store(to, finish(sums[i][j], to, j), j + 1 < kVectors ? L::kCount : left - j * L::kCount);
      }
    }
  };
  if (product.bias != nullptr) {
    const Range range = product.range;
    Floats bias[kVectors];
    for (int j = 0; j < kVectors; ++j) bias[j] = L::load(product.bias + column + j * L::kCount);
    store_all([&](Floats sum, const float* /*to*/, int j) { return L::clamp(sum + bias[j], range.low, range.high); });
  } else if (product.accumulate) {
    store_all([](Floats sum, const float* to, int /*j*/) { return sum + L::load(to); });
  } else {
    store_all([](Floats sum, const float* /*to*/, int /*j*/) { return sum; });
  }
}

template <class L, int kRows, int kVectors>
void multiply_columns(const Product& product, int row, int column) {
  // A last tile of two rows would wait for its own sums, so eight rows are two tiles of four.
  const int end = product.rows - (kRows == 6 && product.rows % 6 == 2 ? 8 : 0);
  for (; row + kRows <= end; row += kRows) multiply_tile<L, kRows, kVectors>(product, row, column);
  if constexpr (kRows > 1) multiply_columns<L, (kRows > 4 ? 4 : kRows / 2), kVectors>(product, row, column);
}

void multiply(const Product& product) {
  using Widest = Lanes<kWidest>;
  constexpr int kMostVectors = kWidest == 16 ? 4 : 2;  // AVX-512 has twice the registers
  for (int column = 0; column < product.columns; column += kMostVectors * kWidest) {
    const int left = product.columns - column;
    if (left <= kWidest) {
      for_each_block(left, [&]<class L>(L, int, int) {
        // The weights of a 3x3 kernel would leave one row over, which alone takes as long as eight.
        product.rows % 9 == 0 ? multiply_columns<L, 9, 1>(product, 0, column)
                              : multiply_columns<L, 8, 1>(product, 0, column);
      });
    } else if (left <= 2 * kWidest) {
      multiply_columns<Widest, (kWidest == 16 ? 8 : 6), 2>(product, 0, column);
    } else if (left <= 3 * kWidest) {
      return multiply_columns<Widest, (kWidest == 16 ? 8 : 4), 3>(product, 0, column);  // that is all the rest
    } else {
      multiply_columns<Widest, 6, kMostVectors>(product, 0, column);
    }
  }
}

}  // namespace

const ProductMath& product_math() {
  static constexpr ProductMath kMath = {multiply};
  return kMath;
}

}  // namespace smidge::training::SMIDGE_ISA
