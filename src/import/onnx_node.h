// One node of an ONNX model, as its rule sees it. Only onnx.cpp includes the slow Protocol Buffers headers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/operands.h"

namespace smidge::importing {

struct OnnxAttribute {
  std::vector<double> numbers;
  std::string text;
  std::vector<std::string> texts;
  std::optional<Value> tensor;
};

struct OnnxNode : Operands {
  int opset;
  size_t output_count;
  std::vector<bool> is_read;  // by output
  std::map<std::string, OnnxAttribute> attributes;

  [[nodiscard]] bool has(const std::string& name) const { return attributes.contains(name); }
  [[nodiscard]] double number(const std::string& name, double otherwise) const;
  [[nodiscard]] int integer(const std::string& name, int otherwise) const;
  [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise) const;
  [[nodiscard]] std::vector<int> list(const std::string& name, std::vector<int> otherwise = {}) const;
  // Later versions of many operators take as an operand what was an attribute.
  [[nodiscard]] std::vector<int> list_or_operand(const std::string& name, size_t index) const;
};

using OnnxRule = std::vector<Value> (*)(const OnnxNode&);

const std::map<std::string, OnnxRule>& onnx_rules();

// From TensorProto.DataType. Every float type is read as float32.
Type onnx_type(int code);

// The rules for layers with weights or windows, and for quantization.
std::vector<Value> onnx_conv(const OnnxNode& node);
std::vector<Value> onnx_max_pool(const OnnxNode& node);
std::vector<Value> onnx_average_pool(const OnnxNode& node);
std::vector<Value> onnx_gemm(const OnnxNode& node);
std::vector<Value> onnx_matmul(const OnnxNode& node);
std::vector<Value> onnx_batch_norm(const OnnxNode& node);
std::vector<Value> onnx_rnn(const OnnxNode& node);
std::vector<Value> onnx_gru(const OnnxNode& node);
std::vector<Value> onnx_lstm(const OnnxNode& node);
std::vector<Value> onnx_quantize(const OnnxNode& node);
std::vector<Value> onnx_dequantize(const OnnxNode& node);

}  // namespace smidge::importing
