#include "graph/host_winograd.h"
#include "graph/simd/ends.h"
#include "graph/simd/tiles.h"

namespace smidge::host::SMIDGE_ISA {
namespace {

constexpr uint32_t kInverseOfNine = 0x38e38e39;

// The paper's B transposed, along a row or a column.
template <class Get, class Put>
void transform_inputs(Get get, Put put) {
  const auto even = get(4) - get(2);
  const auto odd = 2 * (get(3) - get(1));
  const auto steep_even = get(4) - 4 * get(2);
  const auto steep_odd = get(3) - 4 * get(1);
  const auto first = 4 * (get(0) - get(2)) + even;
  const auto last = get(5) - get(3) - 2 * odd;
  put(0, first);
  put(1, steep_even + steep_odd);
  put(2, steep_even - steep_odd);
  put(3, even + odd);
  put(4, even - odd);
  put(5, last);
}

// Its A transposed.
template <class Get, class Put>
void transform_sums(Get get, Put put) {
  const auto near_sum = get(1) + get(2);
  const auto near_difference = get(1) - get(2);
  const auto far_sum = get(3) + get(4);
  const auto far_difference = 2 * (get(3) - get(4));
  const auto last = near_difference + 4 * (far_difference + get(5));
  put(0, get(0) + near_sum + far_sum);
  put(1, near_difference + far_difference);
  put(2, near_sum + 4 * far_sum);
  put(3, last);
}

template <class Vector>
struct RawSums {
  using Sum = Vector;
  struct Settings {};

  RawSums() = default;
  RawSums(Settings /*settings*/, int /*first*/) {}
  void store(Sum sum, std::byte* output, size_t index, int /*count*/) const {
    std::memcpy(output + 4 * index, &sum, sizeof sum);
  }
};

// Each place gets `bytes`, and they lie `spacing` apart.
template <class Values>
[[gnu::flatten]] void transform_square(const std::byte* input, const int* places, ptrdiff_t bytes, std::byte* to,
                                       ptrdiff_t spacing) {
  const ptrdiff_t pixel = places[1];
  const ptrdiff_t row = places[kSquareInputs];
  for (const std::byte* end = input + bytes; input < end; input += sizeof(Values), to += sizeof(Values)) {
    Values half_done[kSquareInputs][kSquareInputs];
    for (int x = 0; x < kSquareInputs; ++x) {
      transform_inputs([&](int y) { return load<Values>(input + y * row + x * pixel); },
                       [&](int y, Values values) { half_done[y][x] = values; });
    }
    for (int y = 0; y < kSquareInputs; ++y) {
      transform_inputs(
          [&](int x) { return half_done[y][x]; },
          [&](int x, Values values) { std::memcpy(to + (y * kSquareInputs + x) * spacing, &values, sizeof values); });
    }
  }
}

Floats without_gain(Floats sums) { return sums; }
Ints without_gain(Words sums) { return Ints(sums * kInverseOfNine) >> 6; }

template <class End, class Sums>
[[gnu::flatten]] void finish_square(const Squares& squares, int square, const typename End::Settings& settings,
                                    const std::byte* sums, ptrdiff_t spacing) {
  const int across = (squares.columns + kSquareOutputs - 1) / kSquareOutputs;
  const int top = square / across * kSquareOutputs;
  const int left = square % across * kSquareOutputs;
  const int rows = squares.rows - top;
  const int columns = squares.columns - left;
  const size_t channels = squares.layer.channels;
  const size_t row_size = squares.columns * channels;
  std::byte* const output = squares.layer.output;
  for (size_t first = 0; first < channels; first += kWidest, sums += sizeof(Sums)) {
    Sums half_done[kSquareOutputs][kSquareInputs];
    for (int x = 0; x < kSquareInputs; ++x) {
      transform_sums([&](int y) { return load<Sums>(sums + (y * kSquareInputs + x) * spacing); },
                     [&](int y, Sums values) { half_done[y][x] = values; });
    }
    const End end(settings, static_cast<int>(first));
    for (int y = 0; y < kSquareOutputs && y < rows; ++y) {
      const size_t start = (top + y) * row_size + left * channels + first;
      transform_sums([&](int x) { return half_done[y][x]; },
                     [&](int x, Sums values) {
                       if (x < columns)
                         end.store(without_gain(values), output, start + x * channels,
                                   static_cast<int>(channels - first));
                     });
    }
  }
}

template <class End, class Values, class Sums, class Add>
void convolve_squares(const Squares& squares, const typename End::Settings& settings, Add add) {
  const Layer& layer = squares.layer;
  const auto input_bytes = static_cast<ptrdiff_t>(whole_vector_bytes(squares.groups));
  const auto sum_bytes = static_cast<ptrdiff_t>(whole_vector_bytes(layer.channels));
  // Both are [place, square, channel].
  std::byte* const inputs = squares.scratch;
  std::byte* const sums = inputs + input_bytes * kSquaresAtOnce * kSquarePlaces;
  int starts[kSquaresAtOnce];
  for (int i = 0; i < kSquaresAtOnce; ++i) starts[i] = static_cast<int>(i * input_bytes);
  for (int first = 0; first < layer.pixels; first += kSquaresAtOnce) {
    const int count = layer.pixels - first < kSquaresAtOnce ? layer.pixels - first : kSquaresAtOnce;
    for (int i = 0; i < count; ++i) {
      transform_square<Values>(layer.input + layer.starts[first + i], layer.offsets, ptrdiff_t{4} * squares.groups,
                               inputs + starts[i], input_bytes * kSquaresAtOnce);
    }
    for (ptrdiff_t place = 0; place < kSquarePlaces; ++place) {
      multiply<RawSums<typename End::Sum>>(
          {inputs + place * kSquaresAtOnce * input_bytes, starts, count, squares.offsets, squares.groups,
           layer.weights + place * squares.groups * sum_bytes / 4, static_cast<int>(sum_bytes / 4),
           sums + place * kSquaresAtOnce * sum_bytes},
          {}, add);
    }
    for (int i = 0; i < count; ++i)
      finish_square<End, Sums>(squares, first + i, settings, sums + i * sum_bytes, sum_bytes * kSquaresAtOnce);
  }
}

void convolve_halves(const Squares& squares, const Finishing& finishing) {
  with_end(finishing, [&]<class End>(std::type_identity<End>) {
    convolve_squares<End, HalfPairs, Words>(squares, finishing, AddHalves());
  });
}

void convolve_floats(const Squares& squares, const float* bias, nn::Bounds bounds) {
  convolve_squares<FloatEnd, Floats, Floats>(squares, {bias, bounds}, AddFloats());
}

}  // namespace

const WinogradMath& winograd_math() {
  static constexpr WinogradMath kMath = {convolve_halves, convolve_floats};
  return kMath;
}

}  // namespace smidge::host::SMIDGE_ISA
