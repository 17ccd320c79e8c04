// Using a finished model: opening it, running it on the host or the emulator, and scoring it.
#pragma once

#include <memory>
#include <optional>

#include "data/dataset.h"
#include "device/device.h"
#include "device/image.h"
#include "train/metrics.h"

namespace smidge {

class SlidingGraph;

bool is_model_file(const Path& path);
Model load_model(const Path& path);

class Runner {
 public:
  // On the host, or with a target on the emulator.
  Runner(const Model& model, const std::optional<Target>& emulated);
  Runner(const Model& model, const SerialPlace& board);

  // Cases lie one after another, in the model's own types; so do the results.
  Bytes run(std::span<const std::byte> cases);

  // The real outputs for each window in turn.
  std::vector<float> predict(std::span<const Example> windows);

  // For windows that start `hop` samples apart. The runner must outlive it.
  std::unique_ptr<SlidingGraph> sliding(int hop);

  // The emulator or a board serves only one thread at a time.
  [[nodiscard]] bool is_on_device() const { return device_ != nullptr; }

 private:
  Graph graph_;
  std::unique_ptr<Image> image_;
  std::unique_ptr<Device> device_;
};

// The model's signal. Fails, with what to do instead, if it was not built from recordings.
const Signal& signal_of(const Model& model);

// The model's settings for reading, less the patterns of names that nothing in `data` follows.
ReadSettings reading_for(const Signal& signal, const Path& data);

// On every labelled window under `path`. Anything left out is mentioned in `notes`.
Scores evaluate(const Model& model, Runner& runner, const Path& path, std::vector<std::string>& notes);

// Each folder gives way to the recordings below it, or to those that a model's settings would pick.
std::vector<Path> expand_folders(const std::vector<Path>& paths, const Signal* signal = nullptr);

// Whether an array of this shape is one case of the input, or several along its first axis.
bool holds_cases_of(const Tensor& input, const Shape& shape);

struct CaseFiles {
  Bytes cases;
  bool were_real = false;  // floats were given for an integer input, and have been encoded
};

// Interleaves one array for each input. Integers for an integer input must be of its own type.
CaseFiles read_cases(const Graph& graph, const std::vector<Path>& files);

// One output of all the results, with the cases along the first axis.
Array output_array(const Graph& graph, std::span<const std::byte> results, size_t output);

}  // namespace smidge
