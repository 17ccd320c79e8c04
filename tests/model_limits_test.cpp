// Past each limit of docs/model-file.md, the real program must refuse under a cap on memory and time.
#include "graph/model.h"
#include "support/caps.h"

namespace smidge {
namespace {

class ModelLimits : public InFolder {
 protected:
  // A row of like layers. It is put together by hand, since a graph's own functions would refuse it.
  Path put_layers(size_t count, const Operator& op, const Tensor& input, const Tensor& output) {
    Graph graph{.tensors = {input}, .inputs = {0}, .outputs = {static_cast<int>(count)}};
    graph.tensors.resize(count + 1, output);
    for (int id = 0; id < static_cast<int>(count); ++id) graph.nodes.push_back({"big", op, {id}, id + 1});
    return put("model.smidge", serialize_model({graph}));
  }
  Path put_clamps(size_t count, const Shape& shape) {
    return put_layers(count, Clamp{}, {.shape = shape}, {.shape = shape});
  }

  std::string compiling(const Path& model) {
    return refusal_under_caps({"compile", model, "--core", "m4", "-o", at("out")});
  }
};

// One field of a protocol buffer.
std::string onnx_field(int number, const std::string& content) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  size_t length = content.size();
  for (; length > 127; length >>= 7) bytes += static_cast<char>(length | 128);
  return bytes + static_cast<char>(length) + content;
}

std::string doubled(std::string text, int times) {
  while (times-- > 0) text += text;
  return text;
}

TEST_F(ModelLimits, AFileThatIsTooLargeIsNotRead) {
  for (const char* name : {"huge.smidge", "huge.tflite", "huge.onnx"}) {
    std::filesystem::resize_file(put(name, ""), uint64_t{10} << 30);
    EXPECT_THAT(compiling(at(name)), AllOf(HasSubstr(name), HasSubstr("the limit is 256.0 MB")));
  }
}

TEST_F(ModelLimits, TooManyNodesAxesValuesOrClassesAreRefused) {
  EXPECT_THAT(compiling(put_clamps(kMostNodes + 1, {4})), HasSubstr("20,001 nodes; the limit is 20,000"));
  EXPECT_THAT(compiling(put_clamps(1, Shape(9, 1))), HasSubstr("9 axes; the limit is 8"));
  EXPECT_THAT(compiling(put_clamps(1, {8192, 8193})), HasSubstr("1 to 67,108,864 values"));
  EXPECT_THAT(compiling(put_layers(1, Softmax{}, {Type::kInt8, {4096}, {1}}, {Type::kInt8, {4096}, {0x1p-8F}, -128})),
              AllOf(HasSubstr("layer big"), HasSubstr("the limit is 4,095")));
}

TEST_F(ModelLimits, TooMuchWorkOrMemoryIsRefusedBeforeAnyIsSpent) {
  EXPECT_THAT(compiling(put_clamps(257, {8192, 8192})),
              AllOf(HasSubstr("layer big"), HasSubstr("17,179,869,184 operations")));
  EXPECT_THAT(compiling(put_clamps(4, {8192, 8192})), HasSubstr("tensors take 1.2 GB; the limit is 1.0 GB"));
}

TEST_F(ModelLimits, TooManyWeightsForFirmwareAreRefusedBeforeItIsWritten) {
  Graph graph;
  const auto zeros = [&](const Shape& shape) {
    return graph.add_tensor({.shape = shape, .data = Bytes(4 * element_count(shape))});
  };
  graph.outputs = {
      graph.add_node("big", Dense{}, {graph.add_input({.shape = {4096}}), zeros({2048, 4096}), zeros({2048})})};
  EXPECT_THAT(compiling(put("model.smidge", serialize_model({graph}))), HasSubstr("the limit for firmware is 32.0 MB"));
}

// Each of these entries takes two bytes in the file, and a hundred or more once it is parsed.
TEST_F(ModelLimits, AnOnnxFileIsCountedBeforeItIsParsed) {
  const auto with_graph = [&](const std::string& graph) { return compiling(put("model.onnx", onnx_field(7, graph))); };
  EXPECT_THAT(with_graph(doubled(onnx_field(1, ""), 24)), HasSubstr("too many nodes; the limit is 20,000"));
  EXPECT_THAT(with_graph(doubled(onnx_field(5, ""), 24)), HasSubstr("more than 2,000,000 entries"));
  std::string graph;
  for (int depth = 0; depth < 12; ++depth) graph = onnx_field(1, onnx_field(5, onnx_field(6, graph)));
  EXPECT_THAT(with_graph(graph), HasSubstr("nested more than 32 deep"));
}

}  // namespace
}  // namespace smidge
