#include "fleet/listener.h"

#include <algorithm>
#include <cmath>

#include "compile/stream.h"
#include "data/angles.h"
#include "graph/encoding.h"
#include "nn/stream.h"
#include "project/season.h"

namespace smidge::fleet {

Listener::Listener(NodeModel model, const Hardware& hardware, Reporter reporter)
    : model_(std::move(model)),
      hears_all_labels_(hardware.is_linux()),
      reporter_(std::move(reporter)),
      is_reported_(labels_to_report(model_.signal, {})),
      open_(is_reported_.size()) {}

void Listener::resume_at(double time) {
  finish();
  waiting_.clear();
  start_ = time;
  passed_ = 0;
}

void Listener::add(std::span<const float> samples) {
  const Graph& graph = model_.model.graph;
  const size_t count = graph.input().count();
  waiting_.insert(waiting_.end(), samples.begin(), samples.end());
  size_t used = 0;
  for (; used + count <= waiting_.size(); used += static_cast<size_t>(model_.signal.hop) * graph.input().channels()) {
    graph.input().encode(std::span(waiting_).subspan(used, count), executor_.values(graph.inputs[0]));
    executor_.run();
    decide(start_ + static_cast<double>(passed_) / model_.signal.rate);
    passed_ += model_.signal.hop;
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(used));
}

void Listener::finish() {
  for (link::OpenDetection& open : open_) open.close(reporter_.detection);
}

// In percent for each label, as the firmware works them out, and 0 for one that was not found.
std::vector<uint32_t> Listener::confidences(std::span<const std::byte> output) const {
  const Tensor& tensor = model_.model.graph.output();
  const Task task = model_.signal.task;
  const std::vector<double> stored = to_doubles(tensor.type, output);
  std::vector<int32_t> logits(stored.begin(), stored.end());
  if (task == Task::kAnomaly) logits.insert(logits.begin(), encoding_of(tensor, {1, 1}).low);
  const auto percent_of = [&](const std::vector<int32_t>& among) -> uint32_t {
    const auto count = static_cast<int32_t>(among.size());
    const nn::Multiplier octaves = octaves_per_step(tensor, task);
    const std::vector<int16_t> narrow(among.begin(), among.end());
    return std::max(1, tensor.type == Type::kInt32 ? nn::confidence_percent(among.data(), count, octaves)
                                                   : nn::confidence_percent(narrow.data(), count, octaves));
  };
  const size_t best = std::ranges::max_element(logits) - logits.begin();
  std::vector<uint32_t> percents(logits.size());
  if (task != Task::kMultilabel) percents[best] = percent_of(logits);
  for (size_t i = 0; task == Task::kMultilabel && i < logits.size(); ++i) {
    if (logits[i] > 0 && (hears_all_labels_ || i == best)) percents[i] = percent_of({0, logits[i]});
  }
  return percents;
}

void Listener::decide(double start) {
  const Graph& graph = model_.model.graph;
  const std::span<const std::byte> output = executor_.values(graph.outputs[0]);
  const auto first = static_cast<uint32_t>(start);
  const auto last = static_cast<uint32_t>(std::ceil(start + model_.model.window() / model_.signal.rate));
  if (is_quantity(model_.signal.task)) {
    const std::vector<float> real = graph.output().decode(output);
    const double value = model_.signal.task == Task::kAngle ? degrees_of(real[0], real[1]) : real[0];
    const auto thousandths = static_cast<int32_t>(std::clamp<double>(std::round(1000 * value), INT32_MIN, INT32_MAX));
    // The server keeps one reading a second.
    if (last == last_reading_ || !gate_.passes(thousandths)) return;
    last_reading_ = last;
    return reporter_.reading({.time = last, .count = 1, .thousandths = {thousandths}});
  }
  const std::vector<uint32_t> percents = confidences(output);
  for (uint32_t label = 0; label < open_.size(); ++label) {
    if (is_reported_[label]) open_[label].hear(first, last, label, percents[label], reporter_.detection);
  }
}

}  // namespace smidge::fleet
