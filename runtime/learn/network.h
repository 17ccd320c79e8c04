// Backpropagation through one hidden layer, for a label that comes late.
//
// A neuron is a row of weights: one in Q26 for each input, its bias in Q18, and its weight in the output in Q26. What
// the neurons did for an input is kept until its label comes. So one pass over the weights both learns from an old
// input and answers a new one, and each weight is loaded once.
#pragma once

#include "learn/scaling.h"
#include "learn/table.h"

namespace smidge::learn {

constexpr int32_t kMostInputs = 64;
constexpr int32_t kMostNeurons = 64;

struct Network {
  int32_t inputs;
  int32_t neurons;
  Table table;
  int32_t (*tuned)(int32_t*, int32_t*, int32_t, const Scaler<int32_t>*);  // learn_and_answer for this shape, or null

  [[nodiscard]] constexpr int32_t row() const { return inputs + 2; }
  [[nodiscard]] constexpr int32_t weights() const { return neurons * row(); }
  [[nodiscard]] constexpr int32_t swept() const {
    const int32_t steps = inputs <= 32 && neurons <= 32 ? 160 : 64;
    return (weights() + steps - 1) / steps;
  }
};

// Holds the next few weights to +-4, and biases to +-1024. No step moves one by more than 1/8, so none passes +-12
// before its next turn, or
// +-24 in a small net. So no sum overflows, with no test in the inner loop.
template <class Word>
SMIDGE_INLINE void sweep(const Network& network, Word* weights, Word& cursor) {
  const auto first = static_cast<int32_t>(cursor);
  const int32_t count = network.swept();
  const int32_t last = network.weights() - count;
  for (int32_t i = 0; i < count; ++i) weights[first + i] = saturated<29>(weights[first + i]);
  cursor = first == last ? 0 : (first + count < last ? first + count : last);
}

// Updates the output's weights by `step`, the error times the rate in Q18. Each neuron's activation becomes its own
// step.
template <class Word>
SMIDGE_INLINE void pass_error_back(const Network& network, Word* weights, Word* neurons, Word step) {
  Word* outgoing = weights + network.inputs + 1;
  for (int32_t j = 0; j < network.neurons; ++j, outgoing += network.row()) {
    const Word activation = neurons[j];
    const Word weight = *outgoing;
    *outgoing = weight + ((step * level_of(activation)) >> 7);
    neurons[j] = saturated<13>(rounded((((weight >> 16) * slope_of(activation)) >> 16) * step, 8));
  }
}

// Updates each neuron's weights by its step and the old inputs. Its step becomes its sum, in Q18, for the new inputs.
template <class Word>
SMIDGE_INLINE void update_and_sum(const Network& network, Word* weights, Word* neurons, const Word* old_inputs,
                                  const Scaler<Word>* inputs) {
  for (const Word* end = neurons + network.neurons; neurons != end; ++neurons, weights += network.row()) {
    const Word step = *neurons;
    Word sum = weights[network.inputs] + step;
    weights[network.inputs] = sum;
#pragma GCC unroll 8
    for (int32_t i = 0; i < network.inputs; ++i) {
      weights[i] = weights[i] + step * old_inputs[i];
      sum = sum + (weights[i] >> 16) * inputs[i].value;
    }
    *neurons = sum;
  }
}

// Each neuron's sum becomes its activation. Returns the output, less its bias, in Q21.
template <class Word>
SMIDGE_INLINE Word activate(const Network& network, const Word* weights, Word* neurons) {
  const Word* outgoing = weights + network.inputs + 1;
  Word output = 0;
  for (int32_t j = 0; j < network.neurons; ++j, outgoing += network.row()) {
    const Word activation = activation_of(network.table, neurons[j]);
    neurons[j] = activation;
    output = output + (((*outgoing >> 16) * level_of(activation)) >> 4);
  }
  return output;
}

// Learns from the inputs and the activations that are `kept`, then keeps those of the new inputs in their place.
template <class Word>
SMIDGE_INLINE Word learn_and_answer(const Network& network, Word* weights, Word* kept, Word step,
                                    const Scaler<Word>* inputs) {
#ifdef __ARM_FEATURE_DSP
  if (network.tuned != nullptr) return network.tuned(weights, kept, step, inputs);
#endif
  Word* neurons = kept + network.inputs;
  pass_error_back(network, weights, neurons, step);
  update_and_sum(network, weights, neurons, kept, inputs);
#pragma GCC unroll 8
  for (int32_t i = 0; i < network.inputs; ++i) kept[i] = inputs[i].value;
  return activate(network, weights, neurons);
}

// The same on every device. The outgoing weights alternate in sign, so that the first answers are near 0.
template <class Word>
SMIDGE_INLINE void start_weights(const Network& network, Word* weights, uint32_t& seed) {
  for (int32_t j = 0; j < network.neurons; ++j) {
    for (int32_t i = 0; i <= network.inputs; ++i) {
      seed = seed * 1664525 + 1013904223;
      *weights++ = static_cast<int32_t>(seed) >> (i < network.inputs ? 8 : 13);
    }
    *weights++ = j % 2 == 0 ? 1 << 24 : -(1 << 24);
  }
}

}  // namespace smidge::learn
