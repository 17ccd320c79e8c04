#include "compile/row_chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "compile/row_history.h"
#include "compile/schedule.h"
#include "graph/encoding.h"
#include "graph/streaming.h"

namespace smidge {

struct RowLink {
  Graph row;  // of this node alone
  Variant variant;
  History history;
  Slide slide;
  std::string padding;  // a value of the padding rows

  [[nodiscard]] int history_bytes() const { return round_up(row.input().bytes(), alignment_of(row)); }
};

namespace {

using RowLinks = std::vector<std::shared_ptr<const RowLink>>;

// The node with the padding of its first axis taken off; those rows are pushed into its history instead.
Node without_row_padding(Node node) {
  if (Windowed* op = as<Windowed>(node.op)) op->y.pad_before = op->y.pad_after = 0;
  return node;
}

std::string padding_of(const Tensor& input, const Node& node) {
  if (is_float(input.type)) return c_float(is<MaxPool>(node.op) ? Limits().low : 0);
  return std::to_string(is<MaxPool>(node.op) ? encoding_of(input).low : input.zero_point);
}

std::shared_ptr<const RowLink> make_link(const Graph& graph, const Node& padded, const Target& target) {
  const Node node = without_row_padding(padded);
  const History history = history_of(graph, node).value_or(History{});
  const auto link =
      std::make_shared<RowLink>(RowLink{.row = one_row_of(graph, {{&node, 1}, history}), .history = history});
  link->variant = std::ranges::min(variants_of(link->row, link->row.nodes[0], target), {}, &Variant::cycles);
  if (const Windowed* op = as<Windowed>(padded.op)) link->slide = op->y;
  link->padding = padding_of(link->row.input(), node);
  return link;
}

// push_N takes in the row that was just put in history N, and carries on down the chain whenever that fills it.
std::string emit(const RowLinks& links, int input_rows, int work_offset, Source& source) {
  source.include("nn/stream.h");
  std::vector<RowHistory> histories;
  std::string code;
  int offset = 0;
  for (const std::shared_ptr<const RowLink>& link : links) {
    const Tensor& input = link->row.input();
    const std::string filled = fmt::format("filled_{}", histories.size());
    histories.emplace_back(input, link->history, address_in("scratch", input.type, offset), filled);
    offset += link->history_bytes();
    code += fmt::format("int32_t {} = 0;\n  ", filled);
  }
  for (size_t i = links.size(); i-- > 0;) {
    const RowLink& link = *links[i];
    const bool is_last = i + 1 == links.size();
    code += fmt::format(
        "const auto push_{} = [&]() __attribute__((noinline)) {{\n    if (!{}) return;\n    {}({}, {}{});\n    {}    "
        "{}\n  }};\n  ",
        i, histories[i].accept(), write_step("row", link.row, link.row.nodes[0], link.variant, source),
        histories[i].values(), is_last ? "result" : histories[i + 1].next_row(),
        link.variant.scratch > 0 ? fmt::format(", scratch + {}", work_offset) : "", histories[i].slide(),
        is_last ? fmt::format("result += {};", link.row.output().count()) : fmt::format("push_{}();", i + 1));
  }
  const auto push_padding = [&](size_t i, int rows) {
    if (rows == 0) return;
    code += fmt::format("for (int32_t row = 0; row < {}; ++row, push_{}()) smidge::nn::fill<{}>({}, {}, {});\n  ", rows,
                        i, c_name_of(links[i]->row.input().type), histories[i].row_size(), links[i]->padding,
                        histories[i].next_row());
  };
  // Padding before a later link must be in place before any row reaches it.
  for (size_t i = links.size(); i-- > 0;) push_padding(i, links[i]->slide.pad_before);
  code += fmt::format(
      "for (int32_t row = 0; row < {0}; ++row, push_0()) smidge::nn::copy_row<{1}>(operand0 + row * {1}, {2});\n  ",
      input_rows, histories[0].row_size(), histories[0].next_row());
  for (size_t i = 0; i < links.size(); ++i) push_padding(i, links[i]->slide.pad_after);
  return code;
}

// An output row is written once the input rows that it needs have all been copied.
int lead_of(const RowLinks& links, const Tensor& input, const Tensor& output) {
  const int64_t input_row = input.bytes() / input.shape[0];
  const int64_t output_row = output.bytes() / output.shape[0];
  int64_t lead = 0;
  for (int64_t row = 0; row < output.shape[0]; ++row) {
    int64_t copied = row + 1;
    for (auto link = links.rbegin(); link != links.rend(); ++link) {
      copied = std::clamp<int64_t>(
          (copied - 1) * (*link)->history.step + (*link)->history.rows - (*link)->slide.pad_before, 0, kMostElements);
      if (copied == 0) break;
    }
    lead = std::max(lead, (row + 1) * output_row - std::min<int64_t>(copied, input.shape[0]) * input_row);
  }
  return static_cast<int>(lead);
}

}  // namespace

bool runs_by_rows(const Graph& graph, const Node& node) {
  const Windowed* op = as<Windowed>(node.op);
  // An average leaves its padding out, which no value of a padding row can stand for.
  const bool pads_rows = op != nullptr && std::max(op->y.pad_before, op->y.pad_after) > 0;
  if (pads_rows && (is<AveragePool>(node.op) || std::max(op->y.pad_before, op->y.pad_after) >= op->y.extent()))
    return false;
  return !is<Reshape, Concat>(node.op) && !has_state(node.op) &&
         history_of(graph, without_row_padding(node)).has_value();
}

Variant RowChains::variant_of(std::span<const Node> chain) {
  RowLinks links;
  Variant whole;
  int work_bytes = 0;
  for (const Node& node : chain) {
    std::shared_ptr<const RowLink>& link = links_[&node];
    if (!link) link = make_link(graph_, node, target_);
    links.push_back(link);
    whole.scratch += link->history_bytes();
    work_bytes = std::max(work_bytes, link->variant.scratch);
    whole.cycles += graph_.result(node).shape[0] * link->variant.cycles;
  }
  const Tensor& input = graph_.operand(chain.front(), 0);
  whole.leads = {lead_of(links, input, graph_.result(chain.back()))};
  whole.emit = [links, rows = input.shape[0], work_offset = whole.scratch](Source& source) {
    return emit(links, rows, work_offset, source);
  };
  whole.scratch += work_bytes;
  return whole;
}

}  // namespace smidge
