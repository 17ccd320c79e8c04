// Reads an ONNX file's tensors and attributes, and hands its nodes to their rules.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/words.h"
#include "graph/shapes.h"
#include "import/half.h"
#include "import/import.h"
#include "import/onnx_node.h"
#include "import/onnx_size.h"

namespace smidge {
namespace importing {
namespace {

using Proto = onnx::TensorProto;

int narrowed(double value) {
  return std::isnan(value) ? 0 : static_cast<int>(std::clamp<double>(value, -kToTheEnd, kToTheEnd));
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

class Reader {
 public:
  Reader(const onnx::ModelProto& model, const ExternalReader& read_external)
      : graph_(model.graph()), read_external_(read_external) {
    for (const onnx::OperatorSetIdProto& set : model.opset_import()) {
      if (is_standard(set.domain())) opset_ = narrowed(static_cast<double>(set.version()));
    }
    if (opset_ < 7)
      fail("it uses version {} of the ONNX operators, or is cut short; export it with version 7 or later", opset_);
  }

  Graph read() {
    std::vector<Missing> missing;
    for (int i = 0; i < graph_.node_size(); ++i) {
      if (!onnx_rules().contains(kind_of(i))) missing.push_back({kind_of(i), title_of(i)});
    }
    refuse_missing(missing);
    find_needed();
    for (const Proto& tensor : graph_.initializer())
      define(tensor.name(), within(tensor.name(), [&] { return constant(tensor); }));
    for (const onnx::ValueInfoProto& input : graph_.input()) {
      if (!values_.contains(input.name()))
        define(input.name(), within("input " + input.name(), [&] { return builder_.input(declared(input)); }));
    }
    for (int i = 0; i < graph_.node_size(); ++i)
      within(fmt::format("{} in {}", kind_of(i), title_of(i)), [&] { read_node(i); });
    builder_.begin("output");
    for (const onnx::ValueInfoProto& output : graph_.output()) {
      Value result = value(output.name());
      const Tensor stored = builder_.tensor(result);
      if (output.type().tensor_type().elem_type() == Proto::UINT8 && stored.type == Type::kInt8) {
        result = builder_.convert(result, {Type::kUint8, {}, stored.scales, stored.zero_point + 128});
      }
      builder_.output(result);
    }
    Graph graph = finished(builder_.finish());
    fuse_quantization(graph);
    return finished(std::move(graph));
  }

 private:
  void find_needed() {
    for (const onnx::ValueInfoProto& output : graph_.output()) needed_.insert(output.name());
    for (int i = graph_.node_size(); i-- > 0;) {
      const onnx::NodeProto& node = graph_.node(i);
      if (std::ranges::any_of(node.output(), [&](const std::string& name) { return needed_.contains(name); }))
        needed_.insert(node.input().begin(), node.input().end());
      needed_.erase("");
    }
  }

  [[nodiscard]] std::string kind_of(int index) const {
    const onnx::NodeProto& node = graph_.node(index);
    return is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
  }

  [[nodiscard]] std::string name_of(int index) const {
    const onnx::NodeProto& node = graph_.node(index);
    return node.name().empty() ? fmt::format("{}_{}", lower_case(node.op_type()), index) : node.name();
  }

  [[nodiscard]] std::string title_of(int index) const {
    const onnx::NodeProto& node = graph_.node(index);
    return fmt::format("node {} ({})", index,
                       node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name());
  }

  static Tensor declared(const onnx::ValueInfoProto& input) {
    const onnx::TypeProto::Tensor& type = input.type().tensor_type();
    if (!type.has_shape() || type.elem_type() == Proto::FLOAT16 || type.elem_type() == Proto::DOUBLE)
      fail("it needs a stated shape, and float32 or integer values");
    Tensor tensor{onnx_type(type.elem_type())};
    for (const onnx::TensorShapeProto::Dimension& size : type.shape().dim()) {
      const bool is_stated = size.dim_value() > 0;
      if (!is_stated && !tensor.shape.empty()) {
        fail("its axis {} ('{}') has no fixed size; only the batch may be symbolic", tensor.shape.size(),
             size.dim_param());
      }
      tensor.shape.push_back(is_stated ? narrowed(static_cast<double>(size.dim_value())) : 1);
    }
    return tensor;
  }

  [[nodiscard]] Bytes external_bytes(const Proto& tensor) const {
    std::map<std::string, std::string> place;
    for (const onnx::StringStringEntryProto& entry : tensor.external_data()) place[entry.key()] = entry.value();
    if (!read_external_) fail("its values are in another file, {}", place["location"]);
    const std::string_view file = read_external_(place["location"]);
    const double offset = parse_number(place["offset"]).value_or(0);
    const double length = parse_number(place["length"]).value_or(static_cast<double>(file.size()) - offset);
    if (!(offset >= 0 && length >= 0 && offset + length <= static_cast<double>(file.size())))
      fail("{} is cut short", place["location"]);
    return to_bytes(file.substr(static_cast<size_t>(offset), static_cast<size_t>(length)));
  }

  Value constant(const Proto& tensor) {
    const Type type = onnx_type(tensor.data_type());
    Shape shape;
    for (const int64_t size : tensor.dims()) shape.push_back(narrowed(static_cast<double>(size)));
    const Bytes bytes =
        tensor.data_location() == Proto::EXTERNAL ? external_bytes(tensor) : to_bytes(tensor.raw_data());
    std::vector<double> values;
    if (tensor.data_type() == Proto::FLOAT16) {
      const std::vector<uint16_t> listed(tensor.int32_data().begin(), tensor.int32_data().end());
      values = to_doubles(type, widen_halves(bytes.empty() ? to_bytes(listed) : bytes));
    } else {
      values = to_doubles(tensor.data_type() == Proto::DOUBLE ? Type::kFloat64 : type, bytes);
      values.insert(values.end(), tensor.float_data().begin(), tensor.float_data().end());
      values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
      values.insert(values.end(), tensor.int32_data().begin(), tensor.int32_data().end());
      values.insert(values.end(), tensor.int64_data().begin(), tensor.int64_data().end());
    }
    // Exporters write "no limit" as an infinity.
    if (values.size() == 1) values[0] = std::clamp(values[0], lowest_of(Type::kFloat32), highest_of(Type::kFloat32));
    return builder_.constant(type, shape, values);
  }

  OnnxAttribute attribute(const onnx::AttributeProto& stored) {
    OnnxAttribute result{.text = stored.s(), .texts = {stored.strings().begin(), stored.strings().end()}};
    if (stored.has_t()) result.tensor = constant(stored.t());
    if (stored.has_f() || stored.type() == onnx::AttributeProto::FLOAT) result.numbers.push_back(stored.f());
    if (stored.has_i() || stored.type() == onnx::AttributeProto::INT)
      result.numbers.push_back(static_cast<double>(stored.i()));
    result.numbers.insert(result.numbers.end(), stored.floats().begin(), stored.floats().end());
    result.numbers.insert(result.numbers.end(), stored.ints().begin(), stored.ints().end());
    return result;
  }

  [[nodiscard]] const Value& value(const std::string& name) const {
    if (!values_.contains(name)) fail("'{}' is used before anything makes it; is the graph a cycle?", name);
    return values_.at(name);
  }

  void define(const std::string& name, Value made) {
    if (!values_.emplace(name, std::move(made)).second) fail("'{}' is made twice", name);
  }

  void read_node(int index) {
    const onnx::NodeProto& stored = graph_.node(index);
    if (stored.output_size() == 0) fail("it has no output");
    builder_.begin(name_of(index));
    OnnxNode node{{builder_}, opset_, static_cast<size_t>(stored.output_size())};
    for (const std::string& name : stored.output()) node.is_read.push_back(needed_.contains(name));
    for (const std::string& name : stored.input())
      node.operands.push_back(name.empty() ? std::nullopt : std::optional(value(name)));
    for (const onnx::AttributeProto& entry : stored.attribute()) node.attributes[entry.name()] = attribute(entry);
    const std::vector<Value> made = onnx_rules().at(kind_of(index))(node);
    // Further outputs, such as a dropout's mask, fail only if something reads them.
    for (size_t i = 0; i < std::min(made.size(), node.output_count); ++i) {
      if (const std::string& name = stored.output(static_cast<int>(i)); !name.empty()) define(name, made[i]);
    }
  }

  const onnx::GraphProto& graph_;
  const ExternalReader& read_external_;
  int opset_ = 0;
  Builder builder_;
  std::map<std::string, Value> values_;
  std::set<std::string> needed_;  // the values that some output depends on
};

}  // namespace

Type onnx_type(int code) {
  const std::map<int, Type> types = {
      {Proto::FLOAT, Type::kFloat32}, {Proto::FLOAT16, Type::kFloat32}, {Proto::DOUBLE, Type::kFloat32},
      {Proto::INT8, Type::kInt8},     {Proto::UINT8, Type::kUint8},     {Proto::BOOL, Type::kUint8},
      {Proto::INT16, Type::kInt16},   {Proto::INT32, Type::kInt32},     {Proto::INT64, Type::kInt64}};
  if (!types.contains(code)) fail("its type, number {} in ONNX, is not supported", code);
  return types.at(code);
}

double OnnxNode::number(const std::string& name, double otherwise) const {
  if (!has(name)) return otherwise;
  const std::vector<double>& numbers = attributes.at(name).numbers;
  if (numbers.size() != 1 || std::isnan(numbers[0])) fail("its attribute {} must be one number", name);
  return std::clamp(numbers[0], lowest_of(Type::kFloat32), highest_of(Type::kFloat32));
}

int OnnxNode::integer(const std::string& name, int otherwise) const { return narrowed(number(name, otherwise)); }

std::string OnnxNode::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? attributes.at(name).text : otherwise;
}

std::vector<int> OnnxNode::list(const std::string& name, std::vector<int> otherwise) const {
  if (!has(name)) return otherwise;
  std::vector<int> values;
  for (const double value : attributes.at(name).numbers) values.push_back(narrowed(value));
  return values;
}

std::vector<int> OnnxNode::list_or_operand(const std::string& name, size_t index) const {
  return optional(index) ? integers(index) : list(name);
}

}  // namespace importing

Graph import_onnx(std::string_view bytes, const ExternalReader& read_external) {
  importing::check_onnx_size(bytes);
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph()) {
    fail("this is not an ONNX model, or it is damaged or cut short");
  }
  return importing::Reader(model, read_external).read();
}

std::vector<std::string> onnx_operators() { return keys_of(importing::onnx_rules()); }

}  // namespace smidge
