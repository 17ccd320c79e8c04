#include "import/tflite_loop_body.h"

#include <algorithm>

namespace smidge::importing {
namespace {

std::optional<LoopList> list_in(const TfliteReader& body, size_t variable) {
  const int before = body.inputs()[variable];
  const int after = body.outputs()[variable];
  std::vector<size_t> readers;
  std::map<int, size_t> producers;
  std::map<int, int> uses;
  for (size_t i = 0; i < body.count(); ++i) {
    for (const int index : operands_of(body, i)) {
      body.file().spend(0);
      ++uses[index];
      if (index == before) readers.push_back(i);
    }
    for (const int index : TfliteReader::indices(body.op(i).outputs())) producers[index] = i;
  }
  for (const int index : body.outputs()) ++uses[index];
  if (!producers.contains(after) || uses[after] != 1 || uses[before] != std::ssize(readers)) return std::nullopt;
  const size_t last = producers[after];
  const std::vector<int> operands = operands_of(body, last);
  const auto is_on_list = [&](size_t position, const char* kind) {
    const std::vector<int> own = operands_of(body, position);
    return body.kind_of(body.op(position)) == kind && own.size() == 3 && own[0] == before;
  };
  if (readers.size() == 1 && is_on_list(last, "DYNAMIC_UPDATE_SLICE")) return LoopList{variable, operands[1], {last}};
  const tflite::Joining* joining = body.op(last).options_as_Concatenation();
  const auto is_slice = [&](int index) {
    return producers.contains(index) && uses[index] == 1 && is_on_list(producers[index], "SLICE");
  };
  if (readers.size() != 2 || body.kind_of(body.op(last)) != "CONCATENATION" || joining == nullptr ||
      joining->axis() != 0 || joining->activation() != 0 || operands.size() != 3 || !is_slice(operands[0]) ||
      !is_slice(operands[2])) {
    return std::nullopt;
  }
  return LoopList{variable, operands[1], {producers[operands[0]], producers[operands[2]], last}};
}

}  // namespace

std::vector<int> operands_of(const TfliteReader& body, size_t position) {
  return TfliteReader::indices(body.op(position).inputs());
}

LoopPlan plan_loop(const TfliteNode& node) {
  if (node.reader.is_in_loop()) fail("a loop inside a loop is not supported");
  LoopPlan plan;
  const TfliteReader body(node.reader.file(), required(node.op.options_as_While()).body(), node.builder,
                          node.builder.name());
  if (body.inputs().size() != node.operands.size() || body.outputs().size() != node.operands.size() ||
      node.results.size() != node.operands.size())
    fail("its body does not take and give its {} variables", node.operands.size());
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Type type = node.builder.tensor(node[i]).type;
    if (body.inputs()[i] == body.outputs()[i]) {
      plan.fixed.push_back(i);
    } else if (type == Type::kInt32 || type == Type::kInt64) {
      plan.counters.push_back(i);
    } else if (std::optional<LoopList> list = list_in(body, i)) {
      plan.lists.push_back(std::move(*list));
    } else {
      plan.states.push_back(i);
    }
  }
  return plan;
}

LoopPass::LoopPass(const TfliteNode& node, const LoopPlan& plan, Builder& builder, const std::string& name)
    : plan_(plan),
      builder_(builder),
      body_(node.reader.file(), node.op.options_as_While()->body(), builder, name + "/") {}

void LoopPass::run(std::vector<Value>& variables, const Replacer& replace) {
  body_.start(variables);
  for (size_t i = 0; i < body_.count(); ++i) {
    const auto writes = [&](const LoopList& list) { return std::ranges::count(list.writer, i) > 0; };
    if (std::ranges::none_of(plan_.lists, writes) && !(replace && replace(body_, i))) body_.read(i);
  }
  const std::vector<int> outputs = body_.outputs();
  for (const size_t i : plan_.counters) variables[i] = body_.value(outputs[i]);
  for (const size_t i : plan_.states) variables[i] = body_.value(outputs[i]);
}

std::pair<int, Value> LoopPass::written(const LoopList& list, const Shape& shape) {
  const auto setting = [&](size_t step, size_t operand) {
    return builder_.integers(body_.value(operands_of(body_, list.writer[step])[operand]));
  };
  const auto with_first = [&](int first, int others) {
    std::vector<int> sizes(shape.size(), others);
    sizes[0] = first;
    return sizes;
  };
  const std::vector<int> place = setting(0, 2);
  const int row = place.empty() ? -1 : place[0];
  const Value value = body_.value(list.row);
  const bool is_one_row =
      !shape.empty() && row >= 0 && row < shape[0] && value.rank() == std::ssize(shape) && value.shape[0] == 1 &&
      std::equal(shape.begin() + 1, shape.end(), value.shape.begin() + 1) &&
      (list.writer.size() == 1 ? place == with_first(row, 0)
                               : setting(0, 1) == with_first(0, 0) && place == with_first(row, -1) &&
                                     setting(1, 1) == with_first(row + 1, 0) && setting(1, 2) == with_first(-1, -1));
  if (!is_one_row) fail("each step must replace one whole row of its list {}", to_string(shape));
  return {row, value};
}

}  // namespace smidge::importing
