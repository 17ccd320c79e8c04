// A node of a float graph as training sees it: a forward and a backward pass over a batch.
#pragma once

#include <memory>
#include <vector>

#include "base/random.h"
#include "graph/graph.h"
#include "train/floats.h"

namespace smidge::training {

// A tensor for a whole batch, or a parameter. `gradients` is null where nothing before it can learn.
struct Port {
  float* values = nullptr;
  float* gradients = nullptr;
  size_t size = 0;  // for one example

  [[nodiscard]] size_t count(int batch) const { return size * batch; }
};

struct Wiring {
  const Graph& graph;
  const Node& node;
  std::vector<Port> operands;  // weights are transposed, to [inputs of a filter, filters]
  Port result;
  Range range;  // the node's limits, with those of a ReLU after it
  int largest_batch;
  Random& random;
};

class Layer {
 public:
  explicit Layer(const Wiring& wiring) : x_(wiring.operands[0]), y_(wiring.result), range_(wiring.range) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  // The result is held to the wiring's range.
  virtual void forward(int batch, bool learning) = 0;

  // Overwrites the gradients of the operands. The network has already zeroed those that the range cut off.
  virtual void backward(int batch) = 0;

 protected:
  void clamp_result(int batch) const;

  const ArrayMath& math_ = fastest_array_math();
  Port x_;
  Port y_;
  Range range_;
};

constexpr Range kUnlimited = {Limits().low, Limits().high};
inline bool is_limited(Range range) { return range.low != kUnlimited.low || range.high != kUnlimited.high; }

inline void Layer::clamp_result(int batch) const {
  if (is_limited(range_)) math_.clamp(y_.count(batch), y_.values, range_, y_.values);
}

// Each returns null for a node of another kind.
std::unique_ptr<Layer> make_window_layer(const Wiring& wiring);
std::unique_ptr<Layer> make_pointwise_layer(const Wiring& wiring);
std::unique_ptr<Layer> make_recurrent_layer(const Wiring& wiring);

}  // namespace smidge::training
