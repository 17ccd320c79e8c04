#include "project/calibrate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "data/npy.h"
#include "passes/passes.h"
#include "project/inference.h"

namespace smidge {
namespace {

// The model's input may be [time, channels] or, from ONNX, [channels, time], with any axes of size 1.
Bytes windows_from(const Tensor& input, const Recording& recording) {
  Shape shape = input.shape;
  std::erase(shape, 1);
  shape.resize(std::max<size_t>(shape.size(), 2), 1);
  const int channels = recording.channels;
  const bool is_flat = shape[1] == 1 && shape[0] % channels == 0;
  if (shape.size() > 2 || (!is_flat && shape[1] != channels && shape[0] != channels)) {
    fail("{} has {} channels, which does not suit an input of {}; give cases in a .npy file", recording.path.string(),
         channels, to_string(input.shape));
  }
  const bool channels_first = !is_flat && shape[1] != channels;
  const size_t count = input.count();
  std::vector<float> windows(recording.samples.size() / count * count);
  for (size_t i = 0; i < windows.size(); ++i) {
    const size_t within_window = i % count;
    windows[i] =
        recording
            .samples[i - within_window +
                     (channels_first ? within_window % shape[1] * channels + within_window / shape[1] : within_window)];
  }
  return to_bytes(windows);
}

Bytes gather_cases(const Graph& graph, const std::vector<Path>& data) {
  if (graph.inputs.size() > 1) return read_cases(graph, data).cases;
  Bytes cases;
  for (const Path& file : expand_folders(data)) {
    const bool is_cases = ending_of(file) == ".npy" && holds_cases_of(graph.input(), npy_shape(file));
    const Bytes more = is_cases ? read_cases(graph, {file}).cases : windows_from(graph.input(), read_recording(file));
    cases.insert(cases.end(), more.begin(), more.end());
  }
  if (cases.empty()) fail("no recording is as long as the model's input, {}", to_string(graph.input().shape));
  return cases;
}

}  // namespace

Quantized calibrate_model(const Graph& graph, const std::vector<Path>& data, Precision precision) {
  const auto is_quantized = [](const Tensor& tensor) {
    return !tensor.is_constant() && (size_of(tensor.type) <= 2 || tensor.type == Type::kFloat64);
  };
  if (std::ranges::any_of(graph.tensors, is_quantized) ||
      std::ranges::any_of(graph.inputs, [&](TensorId id) { return !is_float(graph.tensors[id].type); })) {
    fail("--calibrate and --precision are for float32 models, and this one already has layers of another type");
  }
  if (is_float(precision)) return quantize(graph, {}, {.precision = precision});
  const Bytes bytes = gather_cases(graph, data);
  const std::span<const float> values = view_as<float>(bytes);
  const size_t size = bytes_of(graph, graph.inputs) / sizeof(float);
  Cases cases;
  for (size_t at = 0; at < values.size(); at += size) cases.push_back(values.subspan(at, size));
  const Cases judged = thin_out(cases, 64);
  const Graph real = simplify(graph);
  const auto shortfall = [&](const Graph& integer) {
    return std::pow(10, (kCalibratedSnr - output_snr(real, integer, judged)) / 20);
  };
  return quantize(real, thin_out(cases, 1024), {.precision = precision, .shortfall = shortfall});
}

}  // namespace smidge
