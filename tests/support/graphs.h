// Seeded random graphs and data.
#pragma once

#include "base/random.h"
#include "device/profile.h"
#include "quantize/quantize.h"

namespace smidge {

std::vector<float> normal_values(size_t count, Random& random, double deviation = 1);

// An untrained float network of these layers, for standard normal inputs.
Graph float_network(const std::vector<std::string>& layers, int window, int channels, int outputs = 3,
                    uint64_t seed = 1);

// Calibrated on standard normal inputs.
Quantized quantize_on_noise(const Graph& graph, const QuantizeSettings& settings);

// A model that takes int16 samples, as if it had been built from recordings.
Model signal_model(const std::vector<std::string>& layers, int window, int channels, int hop,
                   const std::vector<std::string>& labels = {"a", "b", "c"});

// Adds layers side by side, each with its own input and output, so that one cross-compilation checks many.
class RandomLayers {
 public:
  explicit RandomLayers(uint64_t seed) : random_(seed) {}

  // Shapes, zero points, limits and scales are all drawn, often at their extremes.
  void add_convolution(Type type, bool depthwise = false);
  void add_dense(Type type);
  void add_pooling(Type type);
  void add_sum(Type type);
  void add_function(Type type);

  // int8 throughout, with a ReLU, and weights like trained ones.
  void add_typical_convolution(const Shape& input, int filters, int kernel, bool depthwise = false);

  [[nodiscard]] Model model() const { return {graph_}; }

 protected:
  Tensor activation(Type type, Shape shape);
  Slide slide(int input, bool is_pooling);
  Limits limits(const Tensor& output);
  Tensor& add_weighted(const Operator& op, TensorId input, const Shape& weight_shape, bool extreme);
  Tensor& finish(const Operator& op, const std::vector<TensorId>& operands);
  int pick(const std::vector<int>& choices) { return choices[random_.below(choices.size())]; }

  Graph graph_;
  Random random_;
};

// An integer model of a few layers, with branches and odd shapes, in which each layer's output varies over the hard
// cases. Every operator can occur. A quarter take a stream, and a fifth are the quantizer's work.
Model random_model(uint64_t seed);

// Five cases. Two of an integer graph's are near the ends of the range, which gives the largest sums.
Bytes hard_cases(const Graph& graph);

// Cross compilers to which a warning is an error.
inline std::vector<std::string> strict_gcc() { return {"arm-none-eabi-g++", "-Wall", "-Wextra", "-Werror"}; }
inline std::vector<std::string> strict_clang() {
  return {"clang++", "--target=arm-none-eabi", "-ffreestanding", "-Wall", "-Wextra", "-Werror"};
}

// Compiles, cross-compiles and runs on random inputs. Throws if the emulator and the host differ.
Profile verify(const Model& model, const std::string& core, Goal goal = Goal::kBalanced,
               const Toolchain& toolchain = {});

}  // namespace smidge
