// One rule for each operator but the curves, which share that of curves.h. A rule checks types, derives the integer
// constants, and names the runtime function.
#pragma once

#include "graph/encoding.h"
#include "graph/lower/bind.h"
#include "nn/recurrent.h"

namespace smidge::lowering {

struct Layer {
  const Graph& graph;
  const Node& node;
  const Tensor& input;
  const Tensor& output;

  // Whether it computes in floats. Fails if only some of its tensors are of that type.
  [[nodiscard]] bool is_float() const;
  void expect_same_encoding() const;
};

// It goes before the others, for a layer that computes int32 values and has a kernel of its own for them.
std::optional<Kernel> long_rule(const Layer& layer);

Kernel rule(const Layer& layer, const Dense& op);
Kernel rule(const Layer& layer, const Conv& op);
Kernel rule(const Layer& layer, const MaxPool& op);
Kernel rule(const Layer& layer, const AveragePool& op);
Kernel rule(const Layer& layer, const Mean& op);
Kernel rule(const Layer& layer, const RootMeanSquare& op);
Kernel rule(const Layer& layer, const Argmax& op);

Kernel rule(const Layer& layer, const BatchNorm& op);
Kernel rule(const Layer& layer, const Scale& op);
Kernel rule(const Layer& layer, const Detail& op);
Kernel rule(const Layer& layer, const Add& op);
Kernel rule(const Layer& layer, const Subtract& op);
Kernel rule(const Layer& layer, const Multiply& op);
Kernel rule(const Layer& layer, const Prelu& op);

Kernel rule(const Layer& layer, const Clamp& op);
Kernel rule(const Layer& layer, const LeakyRelu& op);
Kernel rule(const Layer& layer, const HardSwish& op);
Kernel rule(const Layer& layer, const Sigmoid& op);
Kernel rule(const Layer& layer, const Tanh& op);
Kernel rule(const Layer& layer, const Softmax& op);

Kernel rule(const Layer& layer, const Dropout& op);
Kernel rule(const Layer& layer, const Reshape& op);
Kernel rule(const Layer& layer, const Rearrange& op);
Kernel rule(const Layer& layer, const Pad& op);
Kernel rule(const Layer& layer, const Concat& op);
Kernel rule(const Layer& layer, const Convert& op);

nn::RecurrentShape recurrent_shape_of(const Layer& layer);
Kernel rule(const Layer& layer, const Gru& op);
Kernel rule(const Layer& layer, const Lstm& op);

Kernel rule(const Layer& layer, const Fir& op);
Kernel rule(const Layer& layer, const Biquads& op);
Kernel rule(const Layer& layer, const MovingMeans& op);
Kernel rule(const Layer& layer, const MeanBank& op);
Kernel rule(const Layer& layer, const Levels& op);
Kernel rule(const Layer& layer, const Ratios& op);
Kernel rule(const Layer& layer, const Covariance& op);
Kernel rule(const Layer& layer, const Fourier& op);
Kernel rule(const Layer& layer, const LogBands& op);
Kernel rule(const Layer& layer, const CosineTransform& op);

}  // namespace smidge::lowering
