// A TensorFlow Lite model as it is read: the file, one subgraph, and one operator as its rule sees it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "import/import.h"
#include "import/operands.h"
#include "tflite_generated.h"

namespace smidge::importing {

struct TfliteFile {
  const tflite::Model& model;
  std::span<const uint8_t> bytes;
  int64_t spent = 0;

  // Loops make a small file take any time to read, so the effort is counted, roughly in operands, and limited.
  void spend(int64_t effort);
};

// Reads the operators of one subgraph into a builder. Tensors are named by their indices in that subgraph.
class TfliteReader {
 public:
  // Only the subgraphs of a loop have a prefix, which goes before the names of their nodes.
  TfliteReader(TfliteFile& file, int subgraph, Builder& builder, std::string prefix = "");

  static std::vector<int> indices(const flatbuffers::Vector<int32_t>* list);
  [[nodiscard]] TfliteFile& file() const { return file_; }
  [[nodiscard]] bool is_in_loop() const { return !prefix_.empty(); }
  [[nodiscard]] std::vector<int> inputs() const { return indices(graph_.inputs()); }
  [[nodiscard]] std::vector<int> outputs() const { return indices(graph_.outputs()); }
  [[nodiscard]] size_t count() const { return graph_.operators() != nullptr ? graph_.operators()->size() : 0; }
  [[nodiscard]] const tflite::Operator& op(size_t position) const { return *graph_.operators()->Get(position); }
  [[nodiscard]] std::string kind_of(const tflite::Operator& op) const;
  [[nodiscard]] std::string name_of(int index) const;
  [[nodiscard]] Tensor declared(int index) const;
  // Whether an output depends on a tensor, outside loops, or on an operator. Keras leaves operators that only count
  // dropout's seeds.
  [[nodiscard]] bool is_read(int index) const { return read_.contains(index); }
  [[nodiscard]] bool is_needed(size_t position) const;
  // The operators that have no rule, with those in its loops.
  [[nodiscard]] std::vector<Missing> missing() const;

  // Forgets all but the constants, and gives the inputs these values.
  void start(const std::vector<Value>& values);
  void read(size_t position);
  void define(int index, Value made);
  Value value(int index);

 private:
  [[nodiscard]] std::string title_of(const tflite::Operator& op, size_t position) const;
  Value read_constant(int index);
  Value read_state(int index);
  void read_operator(const tflite::Operator& op, size_t position);

  TfliteFile& file_;
  const tflite::Subgraph& graph_;
  Builder& builder_;
  std::string prefix_;
  std::map<int, Value> constants_;
  std::map<int, Value> values_;
  std::set<int> states_;
  std::set<int> read_;
};

struct TfliteNode : Operands {
  const tflite::Operator& op;
  const TfliteReader& reader;
  std::vector<Tensor> results;  // as the file declares them
};

// A rule may leave an output that nothing reads as an empty Value.
using TfliteRule = std::vector<Value> (*)(const TfliteNode&);

// By the operator's name in the schema.
const std::map<std::string, TfliteRule>& tflite_rules();

std::vector<Value> tflite_lstm(const TfliteNode& node);
std::vector<Value> tflite_while(const TfliteNode& node);

// The limits that stand for a fused activation.
Limits limits_for(int activation);

template <class Options>
const Options& required(const Options* options) {
  if (options == nullptr) fail("its options are missing");
  return *options;
}

}  // namespace smidge::importing
