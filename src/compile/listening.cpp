#include "compile/listening.h"

#include <algorithm>
#include <cmath>

namespace smidge {

bool has_gate(const Graph& graph, const Signal& signal) {
  return is_for_sound(graph) && graph.input().type == Type::kInt16 && graph.input().channels() == 1 &&
         (signal.task == Task::kMultilabel || std::ranges::count(signal.labels, kNoneLabel) > 0) &&
         std::ranges::none_of(graph.nodes, [](const Node& node) { return is<Recurrent, Biquads>(node.op); });
}

GateWriter::GateWriter(const Graph& graph, const std::string& address)
    : graph_(graph),
      gate_(address.empty() ? "" : fmt::format("smidge::nn::Gate<{}>({})", graph.input().shape[0], address)) {}

std::string GateWriter::reset() const { return gate_.empty() ? "" : fmt::format("  {}.reset();\n", gate_); }

std::string GateWriter::hear(const std::string& samples, const std::string& count) const {
  if (gate_.empty()) return "";
  return fmt::format("  {}.hear({}, {});\n", gate_, count, samples);
}

std::string GateWriter::if_open(const std::string& code) const {
  if (gate_.empty()) return code;
  return fmt::format("  if ({}.is_open()) {{\n{}  }}\n", gate_, code);
}

std::string GateWriter::decide(const std::string& code, const Signal& signal, const std::string& output) const {
  if (gate_.empty()) return code;
  constexpr double kAbsent = -16;
  const Tensor& logits = graph_.output();
  std::string quiet =
      fmt::format("  smidge::nn::fill({}, static_cast<{}>({:.0f}), {});\n", logits.count(), c_name_of(logits.type),
                  std::max(kAbsent / logits.scale(), lowest_of(logits.type)), output);
  if (const auto none = std::ranges::find(signal.labels, kNoneLabel); none != signal.labels.end())
    quiet += fmt::format("  ({})[{}] = 0;\n", output, none - signal.labels.begin());
  return fmt::format("{}  else {{\n{}  }}\n", if_open(code), quiet);
}

void GateWriter::define_setter(Source& source) const {
  if (gate_.empty()) return;
  source.define("void", "stream_gate", source.name() + "_stream* stream, int32_t level",
                fmt::format("  {}.set(level);\n", gate_));
}

// Samples that complete neither a history nor a hop are only stored. The next one takes the usual way.
void define_block_push(const RowHistory& samples, const std::string& countdown, const GateWriter& gate,
                       Source& source) {
  source.define("int32_t", "push_many",
                fmt::format("{0}_stream* stream, const {0}_input_t* samples, int32_t count", source.name()),
                fmt::format(R"(  int32_t decisions = 0;
  while (count > 0) {{
  const int32_t most = (count < {0} ? count : {0}) - 1;
  const int32_t stored = {1};
{2}  {0} -= stored;
  decisions += {3}_push(stream, samples + stored * {4});
  samples += (stored + 1) * {4};
  count -= stored + 1;
  }}
  return decisions;
)",
                            countdown, samples.store("most", "samples"), gate.hear("samples", "stored"), source.name(),
                            samples.row_size()));
}

std::string listening_declarations(const Graph& graph, const Signal& signal) {
  std::string text =
      "/* The same for `count` samples in a row, and quicker. It returns how many decisions they gave. Only the last "
      "is\n"
      " * kept, so pass no more than {NAME}_HOP at once. */\n"
      "int32_t {name}_push_many({name}_stream* stream, const {name}_input_t* samples, int32_t count);\n";
  if (has_gate(graph, signal)) {
    text +=
        "/* Once the samples have moved by no more than `level` for a whole window, the layers rest and each decision "
        "is\n"
        " * none, until they move by more. A reset, or a negative level, turns this off. */\n"
        "void {name}_stream_gate({name}_stream* stream, int32_t level);\n";
  }
  return text;
}

}  // namespace smidge
