// A float graph with one input and one output, laid out for training on batches.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "train/layer.h"

namespace smidge::training {

class Network {
 public:
  // `random` drives dropout, and must outlive the network.
  Network(Graph graph, int largest_batch, Random& random);

  [[nodiscard]] const Port& input() const { return ports_[graph_.inputs[0]]; }
  [[nodiscard]] const Port& output() const { return ports_[graph_.outputs[0]]; }

  // From now on each result is rounded and clipped as in this graph, which has the same tensors in integers.
  void round_like(const Graph& integer);

  void forward(int batch, bool learning);

  // From the output's gradients, which it may overwrite, to those of all the parameters.
  void backward(int batch);

  // Every constant of the graph, in one array. Those that do not learn have no gradient and no decay.
  [[nodiscard]] const Floats& parameters() const { return parameters_; }
  [[nodiscard]] const Floats& gradients() const { return gradients_; }
  [[nodiscard]] const Floats& decayed() const { return decayed_; }

  // The graph with the parameters as they now are.
  [[nodiscard]] Graph to_graph() const;

 private:
  struct Stage {
    std::unique_ptr<Layer> layer;
    TensorId id;
    Port result;
    Range cut_off;                       // gradients are zeroed where the result sits on these limits
    std::vector<float*> more_gradients;  // from the result's second and later readers
    float step = 0;                      // to which the result is rounded, within the cut-off
  };

  void place_parameters();
  void connect(int largest_batch, Random& random);
  float* allocate(size_t count) { return buffers_.emplace_back(count).data(); }

  Graph graph_;
  std::vector<Port> ports_;         // by tensor
  std::vector<int> filter_counts_;  // by tensor; 0 unless it holds weights
  std::deque<Floats> buffers_;
  std::vector<Stage> stages_;
  Floats parameters_;
  Floats gradients_;
  Floats decayed_;
};

}  // namespace smidge::training
