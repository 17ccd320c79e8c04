// Reads a TensorFlow Lite file's tensors, and hands its operators to their rules.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/words.h"
#include "graph/flat.h"
#include "graph/shapes.h"
#include "import/half.h"
#include "import/import.h"
#include "import/tflite_node.h"

namespace smidge {
namespace importing {
namespace {

// In the order of their codes.
constexpr std::string_view kOperatorNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN "
    "GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM "
    "STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM "
    "CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN "
    "TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN "
    "FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE "
    "MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG "
    "QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND "
    "SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO "
    "RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE "
    "VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM "
    "MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
    "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

constexpr int kHalfType = 1;
constexpr int kBoolType = 6;

Type type_of(int code) {
  const std::map<int, Type> types = {{0, Type::kFloat32}, {kHalfType, Type::kFloat32}, {2, Type::kInt32},
                                     {3, Type::kUint8},   {4, Type::kInt64},           {7, Type::kInt16},
                                     {9, Type::kInt8},    {kBoolType, Type::kUint8}};
  if (!types.contains(code)) fail("its type, number {} in TensorFlow Lite, is not supported", code);
  return types.at(code);
}

template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index, const char* what) {
  if (list == nullptr || index < 0 || index >= list->size())
    fail("the file is inconsistent: it has no {} {}", what, index);
  return *list->Get(static_cast<uint32_t>(index));
}

std::string text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string(text->c_str(), std::min<size_t>(text->size(), 200)) : "";
}

Graph read_model(TfliteFile file) {
  Builder builder;
  TfliteReader reader(file, 0, builder);
  refuse_missing(reader.missing());
  for (const int index : reader.inputs())
    reader.define(index,
                  within("input " + reader.name_of(index), [&] { return builder.input(reader.declared(index)); }));
  for (size_t i = 0; i < reader.count(); ++i) {
    if (reader.is_needed(i)) reader.read(i);
  }
  builder.begin("output");
  for (const int index : reader.outputs()) builder.output(reader.value(index));
  return finished(builder.finish());
}

}  // namespace

void TfliteFile::spend(int64_t effort) {
  constexpr int64_t kMostEffort = 4'000'000;
  spent += 1 + effort;
  if (spent > kMostEffort) fail("the model's loops run too long to be read; export it for a shorter sequence");
}

TfliteReader::TfliteReader(TfliteFile& file, int subgraph, Builder& builder, std::string prefix)
    : file_(file),
      graph_(entry(file.model.subgraphs(), subgraph, "subgraph")),
      builder_(builder),
      prefix_(std::move(prefix)) {
  if (count() > kMostNodes) fail("the model has {} operators; the limit is {}", count(), with_commas(kMostNodes));
  if (is_in_loop()) return;
  for (const int index : outputs()) read_.insert(index);
  for (size_t i = count(); i-- > 0;) {
    if (!is_needed(i)) continue;
    for (const int index : indices(op(i).inputs())) read_.insert(index);
  }
}

std::vector<Missing> TfliteReader::missing() const {
  std::vector<Missing> all;
  for (size_t i = 0; i < count(); ++i) {
    file_.spend(0);
    if (!is_needed(i)) continue;
    const std::string kind = kind_of(op(i));
    // A loop itself reads the operator that fills its lists.
    if (!tflite_rules().contains(kind) && !(is_in_loop() && kind == "DYNAMIC_UPDATE_SLICE"))
      all.push_back({kind, title_of(op(i), i)});
    const tflite::Looping* loop = op(i).options_as_While();
    if (loop == nullptr || is_in_loop()) continue;
    for (const int subgraph : {loop->condition(), loop->body()}) {
      for (const Missing& inner : TfliteReader(file_, subgraph, builder_, "loop").missing())
        all.push_back({inner.op, fmt::format("{} of the loop in node {}", inner.node, i)});
    }
  }
  return all;
}

bool TfliteReader::is_needed(size_t position) const {
  return is_in_loop() ||
         std::ranges::any_of(indices(op(position).outputs()), [&](int index) { return is_read(index); });
}

// Many entries may share one list, so long ones are refused before they are copied.
std::vector<int> TfliteReader::indices(const flatbuffers::Vector<int32_t>* list) {
  if (list != nullptr && list->size() > 4096)
    fail("the file is inconsistent: a list of tensors or sizes has {} entries", list->size());
  return copy_of(list);
}

std::string TfliteReader::kind_of(const tflite::Operator& op) const {
  static const std::vector<std::string> names = split(kOperatorNames, " ");
  const tflite::OperatorCode& kind = entry(file_.model.codes(), op.code_index(), "operator code");
  const int code = std::max<int>(kind.small_code(), kind.code());
  if (code < 0 || code >= std::ssize(names)) return fmt::format("operator number {}", code);
  return names[code] == "CUSTOM" ? "CUSTOM " + text_of(kind.custom_name()) : names[code];
}

// The converter joins the names of all that it fused with semicolons.
std::string TfliteReader::name_of(int index) const {
  const std::string name = text_of(entry(graph_.tensors(), index, "tensor").name());
  return name.empty() ? fmt::format("tensor_{}", index) : name.substr(0, name.find(';'));
}

std::string TfliteReader::title_of(const tflite::Operator& op, size_t position) const {
  const bool has_output = op.outputs() != nullptr && op.outputs()->size() > 0;
  return fmt::format("node {} ({})", position, has_output ? name_of(op.outputs()->Get(0)) : "with no output");
}

// Its type, shape and encoding, without any values.
Tensor TfliteReader::declared(int index) const {
  const tflite::Tensor& stored = entry(graph_.tensors(), index, "tensor");
  Tensor tensor{type_of(stored.type()), indices(stored.shape())};
  if (stored.sparsity() != nullptr) fail("sparse tensors are not supported");
  const tflite::Quantization* quantization = stored.quantization();
  if (quantization == nullptr || size_of(tensor.type) > 2) return tensor;  // a bias's scale follows from the others
  tensor.scales = copy_of(quantization->scale());
  const std::vector<int64_t> zeros = copy_of(quantization->zero_point());
  if (quantization->details_kind() != 0 ||
      (!zeros.empty() &&
       (std::ranges::count(zeros, zeros[0]) != std::ssize(zeros) || std::abs(static_cast<double>(zeros[0])) > 255))) {
    fail("the quantization of {} is not supported", name_of(index));
  }
  if (!zeros.empty()) tensor.zero_point = static_cast<int>(zeros[0]);
  return tensor;
}

Value TfliteReader::read_constant(int index) {
  const tflite::Tensor& stored = entry(graph_.tensors(), index, "tensor");
  const tflite::Buffer& buffer = entry(file_.model.buffers(), stored.buffer(), "buffer");
  if (stored.is_variable()) fail("variables are not supported");
  Tensor tensor = declared(index);
  if (buffer.offset() > 1) {
    if (buffer.offset() > file_.bytes.size() || buffer.size() > file_.bytes.size() - buffer.offset())
      fail("the file is cut short");
    tensor.data = to_bytes(file_.bytes.subspan(buffer.offset(), buffer.size()));
  } else {
    tensor.data = to_bytes(copy_of(buffer.data()));
  }
  if (stored.type() == kHalfType) tensor.data = widen_halves(tensor.data);
  if (tensor.data.empty() && tensor.shape != Shape{0})
    fail("{} is used before anything makes it; is the graph a cycle?", name_of(index));
  file_.spend(std::ssize(tensor.data) / 4096);
  // Scales by channel stand beside the value, since their axis may yet be moved.
  std::vector<float> steps;
  if (tensor.scales.size() > 1) {
    const int axis = stored.quantization()->axis();
    if (tensor.shape.empty() || (axis != 0 && axis + 1 != std::ssize(tensor.shape)))
      fail("{} has scales along axis {}", name_of(index), axis);
    steps.swap(tensor.scales);
  }
  Value constant = builder_.constant(std::move(tensor));
  constant.steps = std::move(steps);
  return constant;
}

// Only a fused LSTM may have variables. They are its state, which starts each run as zeros.
Value TfliteReader::read_state(int index) {
  if (!states_.insert(index).second) fail("its state {} is shared with another layer", name_of(index));
  if (values_.contains(index)) return values_[index];
  const Tensor state = declared(index);
  return builder_.expand(builder_.constant({state.type,
                                            {},
                                            state.scales,
                                            state.zero_point,
                                            from_doubles(state.type, std::vector<double>(1, state.zero_point))}),
                         state.shape);
}

Value TfliteReader::value(int index) {
  if (values_.contains(index)) return values_[index];
  if (!constants_.contains(index)) constants_[index] = read_constant(index);
  return constants_[index];
}

void TfliteReader::define(int index, Value made) {
  if (constants_.contains(index) || !values_.emplace(index, std::move(made)).second)
    fail("{} is made twice", name_of(index));
}

void TfliteReader::start(const std::vector<Value>& values) {
  values_.clear();
  const std::vector<int> indices = inputs();
  if (indices.size() != values.size())
    fail("a subgraph takes {} values, and is given {}", indices.size(), values.size());
  for (size_t i = 0; i < values.size(); ++i) define(indices[i], values[i]);
}

void TfliteReader::read(size_t position) {
  within(fmt::format("{} in {}", kind_of(op(position)), title_of(op(position), position)),
         [&] { read_operator(op(position), position); });
}

void TfliteReader::read_operator(const tflite::Operator& op, size_t position) {
  const std::vector<int> outputs = indices(op.outputs());
  if (outputs.empty()) fail("it has no output");
  const std::string kind = kind_of(op);
  const auto stored = [&](int index) -> const tflite::Tensor& { return entry(graph_.tensors(), index, "tensor"); };
  if (!tflite_rules().contains(kind)) fail("it is supported only where it fills a list, one row at each step");
  if (kind == "CAST" && stored(outputs[0]).type() == kBoolType) fail("a cast to bool is not supported");
  TfliteNode node{{builder_}, op, *this};
  for (const int index : indices(op.inputs())) {
    if (index == -1) {
      node.operands.emplace_back();
    } else {
      const bool is_state = kind == "UNIDIRECTIONAL_SEQUENCE_LSTM" && stored(index).is_variable();
      node.operands.emplace_back(is_state ? read_state(index) : value(index));
    }
  }
  for (const int index : outputs) node.results.push_back(declared(index));
  file_.spend(std::ssize(node.operands) + std::ssize(outputs));
  builder_.begin(fmt::format("{}{}_{}", prefix_, lower_case(kind), position), node.results[0]);
  const std::vector<Value> made = tflite_rules().at(kind)(node);
  if (made.size() != outputs.size()) fail("it has {} outputs, and makes {}", outputs.size(), made.size());
  for (size_t i = 0; i < made.size(); ++i) {
    if (made[i].id < 0) continue;  // nothing reads it
    // Shapes that depend on a symbolic batch size are often declared as ones, and worked out only when run.
    const Tensor& expected = node.results[i];
    if (expected.shape.size() == made[i].shape.size() &&
        !std::ranges::equal(expected.shape, made[i].shape,
                            [](int stated, int size) { return stated == size || stated == 1; })) {
      fail("it makes {}, and the file says {}", to_string(made[i].shape), to_string(expected.shape));
    }
    // An operator that only moves values leaves them in its input's encoding.
    define(outputs[i], expected.scales.size() == 1 ? builder_.convert(made[i], expected) : made[i]);
  }
}

}  // namespace importing

Graph import_tflite(std::string_view bytes) {
  const std::vector<uint8_t> file(bytes.begin(), bytes.end());  // aligned, whatever `bytes` is
  flatbuffers::Verifier verifier(file.data(), file.size());
  if (!tflite::VerifyModelBuffer(verifier)) fail("this is not a TensorFlow Lite model, or it is damaged or cut short");
  const tflite::Model& model = *tflite::GetModel(file.data());
  if (model.version() != 3)
    fail("it has version {} of the TensorFlow Lite format, and Smidge reads version 3", model.version());
  return importing::read_model({model, file});
}

std::vector<std::string> tflite_operators() { return keys_of(importing::tflite_rules()); }

}  // namespace smidge
