// Runs a graph on every window of a long signal. Rows that overlapping windows share, such as spectral frames and the
// outputs of convolutions, are computed once. The results equal those of separate runs, bit for bit.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "graph/executor.h"

namespace smidge {

// The graph, cut into parts that each slide along the rows of the part before. Threads may share one.
class SlidingGraph {
 public:
  using CaseRunner = std::function<Bytes(std::span<const std::byte> cases)>;

  // The graph has one input, whose first axis is time. Windows start `hop` rows apart.
  SlidingGraph(const Graph& graph, int hop);
  // Whole windows go to `elsewhere`, such as a device.
  SlidingGraph(const Tensor& input, int hop, CaseRunner elsewhere);
  SlidingGraph(const SlidingGraph&) = delete;
  SlidingGraph& operator=(const SlidingGraph&) = delete;

  [[nodiscard]] size_t shared_stages() const { return parts_.size() - 1; }

  // Where one signal has got to: for each part, the input rows that it still needs.
  using Position = std::vector<Bytes>;

  // Takes the next samples, which must end where a window does. Returns the results of the windows that they complete.
  Bytes advance(Position& position, std::span<const std::byte> samples) const;

 private:
  // An output needs `reach` bytes of input, and the next one starts `step` bytes later. One run gives `batch` outputs.
  struct Part {
    size_t reach = 0;
    size_t step = 0;
    size_t batch = 1;
    size_t output_bytes = 0;
    const Graph* graph = nullptr;
    std::optional<Executor> executor;
  };

  void add_part(Graph graph, int reach, int step, int batch);
  [[nodiscard]] Bytes run(const Part& part, std::span<const std::byte> rows, size_t outputs) const;

  std::deque<Graph> graphs_;  // executors point at them
  std::vector<Part> parts_;
  CaseRunner elsewhere_;
};

}  // namespace smidge
