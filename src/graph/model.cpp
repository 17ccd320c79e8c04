#include "graph/model.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "graph/flat.h"
#include "model_generated.h"

namespace smidge {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

struct Header {
  std::array<char, 4> magic = {'S', 'M', 'D', 'G'};
  uint32_t version = kModelFormatVersion;
  uint64_t checksum = 0;  // XXH3 of the body
};

Offset<stored::Tensor> store(FlatBufferBuilder& builder, const Tensor& tensor) {
  const std::span<const uint8_t> bytes = tensor.values<uint8_t>();
  const std::vector<uint8_t> data(bytes.begin(), bytes.end());
  return stored::CreateTensorDirect(builder, static_cast<uint8_t>(tensor.type), &tensor.shape, &tensor.scales,
                                    tensor.zero_point, &data);
}

Offset<stored::Node> store(FlatBufferBuilder& builder, const Node& node) {
  std::vector<Offset<stored::Setting>> settings;
  for (const Setting& setting : settings_of(node.op)) {
    settings.push_back(stored::CreateSettingDirect(builder, setting.name.c_str(), &setting.values));
  }
  return stored::CreateNodeDirect(builder, node.name.c_str(), name_of(node.op).c_str(), &settings, &node.inputs,
                                  node.output);
}

Offset<stored::Signal> store(FlatBufferBuilder& builder, const Signal& signal) {
  const auto channels = builder.CreateVectorOfStrings(signal.channels);
  const auto units = builder.CreateString(signal.units);
  const auto labels = builder.CreateVectorOfStrings(signal.labels);
  const auto reading = builder.CreateString(signal.reading);
  const auto band_edges = builder.CreateVector(signal.band_edges);
  return stored::CreateSignal(builder, static_cast<uint8_t>(signal.task), signal.rate, signal.hop, channels, units,
                              labels, reading, band_edges, signal.fit_span);
}

// Copies out of a verified file. Many entries may point at the same bytes, so it counts what it copies:
// an honest file never yields more than its own size.
class Loader {
 public:
  explicit Loader(size_t file_size) : allowance_(file_size) {}

  Model model(const stored::Model& from) {
    Model model{{.inputs = vector(from.inputs()), .outputs = vector(from.outputs())}};
    for (const stored::Tensor* entry : *from.tensors()) model.graph.tensors.push_back(tensor(*entry));
    for (const stored::Node* entry : *from.nodes()) model.graph.nodes.push_back(node(*entry));
    if (from.signal() != nullptr) model.signal = signal(*from.signal());
    return model;
  }

 private:
  template <class T>
  std::vector<T> vector(const flatbuffers::Vector<T>* from) {
    const size_t bytes = from->size() * sizeof(T);
    if (bytes > allowance_) fail("the file is damaged: its entries overlap");
    allowance_ -= bytes;
    return copy_of(from);
  }

  std::string text(const flatbuffers::String* from) {
    const std::vector<char> letters = vector(from);
    return {letters.begin(), letters.end()};
  }

  Tensor tensor(const stored::Tensor& from) {
    if (from.type() > static_cast<uint8_t>(Type::kFloat64)) fail("a tensor has the unknown type {}", from.type());
    return {static_cast<Type>(from.type()), vector(from.shape()), vector(from.scales()), from.zero_point(),
            to_bytes(vector(from.data()))};
  }

  Node node(const stored::Node& from) {
    std::vector<Setting> settings;
    for (const stored::Setting* entry : *from.settings())
      settings.push_back({text(entry->name()), vector(entry->values())});
    return {text(from.name()), make_operator(text(from.op()), settings), vector(from.inputs()), from.output()};
  }

  Signal signal(const stored::Signal& from) {
    if (from.task() > static_cast<uint8_t>(kLastTask)) fail("the task is unknown; a newer Smidge may have it");
    Signal signal{
        .task = static_cast<Task>(from.task()), .rate = from.rate(), .hop = from.hop(), .units = text(from.units())};
    for (const flatbuffers::String* entry : *from.channels()) signal.channels.push_back(text(entry));
    for (const flatbuffers::String* entry : *from.labels()) signal.labels.push_back(text(entry));
    if (from.reading() != nullptr) signal.reading = text(from.reading());
    if (from.band_edges() != nullptr) signal.band_edges = vector(from.band_edges());
    signal.fit_span = from.fit_span();
    return signal;
  }

  size_t allowance_;
};

// Each holds a period of 8 samples or more, and no longer than a fit.
void check_bands(const Graph& graph, const Signal& signal) {
  const std::vector<double>& edges = signal.band_edges;
  if (edges.empty()) return;
  const auto is_sound = [&](double edge) {
    return edge * signal.fit_span >= 0.99 * signal.rate && 8 * edge <= signal.rate;
  };
  if (signal.task != Task::kClassification || edges.size() != 2 * signal.labels.size() || signal.rate == 0 ||
      graph.input().channels() != 1 || signal.fit_span < 8 || signal.fit_span > 8192 ||
      !std::ranges::all_of(edges, is_sound) || !std::ranges::is_sorted(edges))
    fail("the model's bands do not match its rate, channels or labels");
}

void check_signal(const Graph& graph, const Signal& signal) {
  const Shape& shape = graph.input().shape;
  const int outputs = output_count(signal.task, signal.labels.size());
  const bool consistent = graph.inputs.size() == 1 && graph.outputs.size() == 1 && shape.size() == 2 &&
                          !graph.output().is_constant() && graph.output().count() == outputs && signal.hop >= 1 &&
                          signal.hop <= shape[0] && signal.rate >= 0 && std::isfinite(signal.rate) &&
                          (signal.channels.empty() || std::ssize(signal.channels) == shape[1]);
  const bool has_answers = signal.task != Task::kAnomaly || signal.labels.size() == 2;
  if (!consistent || !has_answers) fail("the model's window, channels or labels do not match its graph");
  check_bands(graph, signal);
}

}  // namespace

std::string serialize_model(const Model& model) {
  FlatBufferBuilder builder;
  std::vector<Offset<stored::Tensor>> tensors;
  std::vector<Offset<stored::Node>> nodes;
  for (const Tensor& tensor : model.graph.tensors) tensors.push_back(store(builder, tensor));
  for (const Node& node : model.graph.nodes) nodes.push_back(store(builder, node));
  const Offset<stored::Signal> signal = model.signal ? store(builder, *model.signal) : 0;
  builder.Finish(
      stored::CreateModelDirect(builder, &tensors, &nodes, &model.graph.inputs, &model.graph.outputs, signal));
  const Header header{.checksum = XXH3_64bits(builder.GetBufferPointer(), builder.GetSize())};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  return bytes.append(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
}

Model parse_model(std::string_view bytes) {
  Header header{.magic = {}};
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (header.magic != Header().magic) fail("this is not a Smidge model, or its start is damaged");
  if (header.version != kModelFormatVersion) {
    fail("the file has format version {}, and this Smidge reads {}: it is newer, or damaged", header.version,
         kModelFormatVersion);
  }
  const std::vector<uint8_t> body(bytes.begin() + sizeof header, bytes.end());  // aligned, whatever `bytes` is
  flatbuffers::Verifier verifier(body.data(), body.size());
  if (XXH3_64bits(body.data(), body.size()) != header.checksum || !stored::VerifyModelBuffer(verifier)) {
    fail("the file is damaged or cut short; restore it from a copy, or build it again");
  }
  Model model = Loader(body.size()).model(*stored::GetModel(body.data()));
  check_graph(model.graph);
  if (model.signal) check_signal(model.graph, *model.signal);
  return model;
}

}  // namespace smidge
