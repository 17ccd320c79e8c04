#include "compile/retuning.h"

#include <xxhash.h>

#include <algorithm>
#include <numbers>

#include "base/error.h"
#include "graph/encoding.h"
#include "graph/lower/bind.h"
#include "learn/last_layer.h"
#include "learn/storage.h"

namespace smidge {
namespace {

// Raise it whenever what a LastLayer keeps comes to mean something else.
constexpr uint64_t kRetuningFormatVersion = 1;

// Only a softmax or a change of shape or type may follow it.
size_t last_layer_of(const Graph& graph) {
  const auto last = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(),
                                 [](const Node& node) { return !is<Softmax, Reshape, Convert>(node.op); });
  if (graph.outputs.size() > 1 || last == graph.nodes.rend() || !is<Dense, Conv>(last->op) ||
      graph.result(*last).count() != graph.result(*last).channels() || graph.result(*last).count() < 2) {
    fail("only a classifier can be tunable, and it must end in a dense layer with a logit for each class");
  }
  return graph.nodes.rend() - last - 1;
}

}  // namespace

std::string storage_declarations(uint32_t slot_bytes) {
  return R"(/* The board's memory that outlasts a power cut: slots 0 and 1, each of {NAME}_SLOT_BYTES. Each function returns false
 * if it fails. A save writes each byte once, from offset 0 up, so flash can erase the slot at a write to offset 0. */
typedef struct {{
  bool (*read)(void* context, uint32_t slot, uint32_t offset, void* to, uint32_t count);
  bool (*write)(void* context, uint32_t slot, uint32_t offset, const void* from, uint32_t count);
  void* context;
}} {name}_storage;
#define {NAME}_SLOT_BYTES )" +
         std::to_string(slot_bytes) + "\n\n";
}

Retuning::Retuning(const Graph& graph, const std::optional<Signal>& signal, const Target& target) : target_(target) {
  if (!target.tunable) return;
  if (signal && signal->task != Task::kClassification)
    fail("only a classifier can be tunable, and this model's task is {}", name_of(signal->task));
  const Node& layer = graph.nodes[last_layer_of(graph)];
  const Tensor& features = graph.operand(layer, 0);
  const Tensor& logits = graph.result(layer);
  if (size_of(features.type) > 2 || size_of(logits.type) > 2)
    fail("layer {} is {}, and a tunable one must be int8 or int16; change the precision, or use --calibrate",
         layer.name, name_of(logits.type));
  features_ = features.count();
  classes_ = logits.count();
  constexpr int64_t kMostWeights = 1 << 20;
  if (int64_t{features_ + classes_} * classes_ > kMostWeights)
    fail("layer {} is too large to be tunable; give it fewer inputs than {}", layer.name, features_);
  const double octaves = logits.scale() * std::numbers::log2e * 65536;
  scales_ = lowering::describe(learn::LastLayerScales{
      features.zero_point, logits.zero_point,
      to_multiplier(logits.type == Type::kInt8 ? octaves / 128 : octaves, nn::kLargestLongShift - 1),
      to_multiplier(1 / octaves, nn::kLargestLongShift - 1)});
  // What was learnt suits no other model. The seed is the format's version.
  const std::string model = serialize_model({graph});
  version_ = static_cast<uint32_t>(XXH3_64bits_withSeed(model.data(), model.size(), kRetuningFormatVersion));
}

int64_t Retuning::bytes() const {
  return target_.tunable ? round_up(learn::last_layer_bytes(features_, classes_), 8) : 0;
}

std::string Retuning::layer_at(const std::string& at) const {
  return fmt::format("at<smidge::learn::LastLayer<{}, {}>>({}, 0)", features_, classes_, at);
}

Schedule Retuning::schedule(const Graph& part, const std::string& at, const std::string& memory,
                            const std::optional<std::string>& kept_input, Source& source) const {
  if (!target_.tunable) return make_schedule(part, target_, memory, kept_input, source);
  const auto after = static_cast<ptrdiff_t>(last_layer_of(part)) + 1;
  const TensorId features = part.nodes[after - 1].inputs[0];
  const TensorId logits = part.nodes[after - 1].output;
  Graph body = part;
  body.nodes.erase(body.nodes.begin() + after, body.nodes.end());
  body.outputs = {logits, features};
  Schedule whole = make_schedule(body, target_, memory, kept_input, source);
  whole.calls += fmt::format("  {}->apply({}, {}, {});\n", layer_at(at), source.constant(scales_),
                             whole.addresses[features], whole.addresses[logits]);
  Graph tail = part;
  tail.nodes.erase(tail.nodes.begin(), tail.nodes.begin() + after);
  tail.inputs = {logits};
  const Schedule rest =
      make_schedule(tail, target_, address_in(memory, Type::kUint8, whole.bytes), whole.addresses[logits], source);
  whole.calls += rest.calls;
  whole.bytes += rest.bytes;
  whole.layers.insert(whole.layers.end(), rest.layers.begin(), rest.layers.end());
  whole.addresses[part.outputs[0]] = rest.addresses[part.outputs[0]];
  return whole;
}

std::string Retuning::forget(const std::string& at) const {
  return target_.tunable ? fmt::format("  smidge::nn::clear_words({}, {});\n", bytes() / 4, at) : "";
}

std::string Retuning::skip_decision(const std::string& at) const {
  return target_.tunable ? fmt::format("  {}->skip_decision();\n", layer_at(at)) : "";
}

void Retuning::define(const std::string& prefix, const std::string& parameter, const std::string& at,
                      Source& source) const {
  if (!target_.tunable) return;
  source.include("learn/last_layer.h");
  source.include("learn/storage.h");
  source.define("bool", prefix + "learn", parameter + ", int label",
                fmt::format("  static_assert(sizeof *{0} <= {1});\n  return {0}->learn({2}, label);\n", layer_at(at),
                            bytes(), source.constant(scales_)));
  const std::string with_storage = fmt::format("{}, const {}_storage* storage", parameter, source.name());
  const std::string arguments = fmt::format("{{storage->read, storage->write, storage->context}}, {}u, {}, {}",
                                            version_, at, learn::last_layer_kept_bytes(features_, classes_));
  source.define("bool", prefix + "save", "const " + with_storage,
                fmt::format("  return smidge::learn::save({});\n", arguments));
  source.define(
      "bool", prefix + "restore", with_storage,
      fmt::format("  using smidge::learn::Restored;\n  const Restored restored = smidge::learn::restore({});\n"
                  "  if (restored == Restored::kSpoilt) {{\n  {}  }}\n  return restored == Restored::kWhole;\n",
                  arguments, forget(at)));
}

std::string Retuning::declarations(bool with_stream) const {
  if (!target_.tunable) return "";
  const uint32_t slot = learn::slot_bytes(learn::last_layer_kept_bytes(features_, classes_));
  std::string text =
      storage_declarations(slot) +
      R"(/* Retunes the last layer: after a run, give the class that it should have chosen. It returns false, and learns nothing,
 * if that is no class or the run has been learnt already. {name}_reset must come first, and forgets all that was learnt. */
bool {name}_learn({name}_state* state, int label);
/* A power cut during a save leaves the save before it. Restoring returns false if this very model has none. */
bool {name}_save(const {name}_state* state, const {name}_storage* storage);
bool {name}_restore({name}_state* state, const {name}_storage* storage);

)";
  if (with_stream) {
    text += R"(/* The same for the latest decision of a stream. Either form restores what the other saved.
 * {name}_stream_reset forgets what was learnt, so after a gap in the samples call {name}_stream_resume in its place. */
bool {name}_stream_learn({name}_stream* stream, int label);
bool {name}_stream_save(const {name}_stream* stream, const {name}_storage* storage);
bool {name}_stream_restore({name}_stream* stream, const {name}_storage* storage);
void {name}_stream_resume({name}_stream* stream);

)";
  }
  return text;
}

}  // namespace smidge
