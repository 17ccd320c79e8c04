// The body of a TensorFlow Lite loop: what its variables are for, and one pass through it.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "import/tflite_node.h"

namespace smidge::importing {

// A variable in which each pass replaces one row, and which the body does not otherwise read. The converter writes
// that as one DYNAMIC_UPDATE_SLICE, or by joining the rows before, the new row and the rows after.
struct LoopList {
  size_t variable;
  int row;                     // the tensor that is written
  std::vector<size_t> writer;  // the positions of the update, or of the two slices and the joining
};

// What each of the loop's variables is for.
struct LoopPlan {
  std::vector<size_t> counters;
  std::vector<size_t> states;
  std::vector<LoopList> lists;
  std::vector<size_t> fixed;  // those that the body hands on as they are
};

LoopPlan plan_loop(const TfliteNode& node);

std::vector<int> operands_of(const TfliteReader& body, size_t position);

// Reads the body into some builder.
class LoopPass {
 public:
  LoopPass(const TfliteNode& node, const LoopPlan& plan, Builder& builder, const std::string& name);

  // It may make an operator's result itself, and then returns true.
  using Replacer = std::function<bool(TfliteReader& body, size_t position)>;

  // Moves the variables on, but for the lists.
  void run(std::vector<Value>& variables, const Replacer& replace = {});

  // Where the last pass wrote in a list of this shape, and what.
  std::pair<int, Value> written(const LoopList& list, const Shape& shape);

 private:
  const LoopPlan& plan_;
  Builder& builder_;
  TfliteReader body_;
};

}  // namespace smidge::importing
