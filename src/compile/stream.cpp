#include "compile/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "compile/listening.h"
#include "compile/retuning.h"
#include "compile/row_history.h"
#include "compile/schedule.h"
#include "graph/encoding.h"
#include "graph/streaming.h"
#include "nn/stream.h"

namespace smidge {
namespace {

constexpr const char* kMemory = "stream->memory.bytes";

size_t count_shared(std::span<const Stage> stages) {
  return std::ranges::find_if(stages, [](const Stage& stage) { return stage.history.restarts; }) - stages.begin();
}

int lane_count(const Graph& graph, const Signal& signal) { return divide_up(graph.input().shape[0], signal.hop); }

// Hands out the places in a block of the stream's state, and collects the statements that reset them.
class Block {
 public:
  Block(std::string start, int alignment) : start_(std::move(start)), alignment_(alignment) {}

  std::string reserve(Type type, int64_t bytes) {
    return address_in(start_, type, std::exchange(bytes_, bytes_ + round_up<int64_t>(bytes, alignment_)));
  }

  std::string counter(int first_value) {
    std::string value = "*" + reserve(Type::kInt32, 4);
    reset_ += fmt::format("  {} = {};\n", value, first_value);
    return value;
  }

  std::string state(int bytes) {
    std::string address = reserve(Type::kUint8, bytes);
    reset_ += fmt::format("  smidge::nn::clear_words({}, {});\n", divide_up(bytes, 4), address);
    return address;
  }

  RowHistory rows(const Tensor& tensor, const History& history) {
    std::string values = reserve(tensor.type, int64_t{tensor.bytes()} / tensor.shape[0] * history.rows);
    return {tensor, history, std::move(values), counter(0)};
  }

  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] const std::string& reset() const { return reset_; }

 private:
  std::string start_;
  int alignment_;
  int64_t bytes_ = 0;
  std::string reset_;
};

// The stages up to the first that restarts with each window are shared by all windows. The rest have a lane, a block of
// their own, for each window that can be under way at once.
class StreamWriter {
 public:
  StreamWriter(const Graph& graph, const Signal& signal, const Target& target, std::span<const Stage> stages,
               Source& source)
      : graph_(graph), signal_(signal), target_(target), source_(source), stages_(stages) {}

  int64_t write() {
    source_.include("nn/stream.h");
    const int window = graph_.input().shape[0];
    const std::string countdown = shared_.counter(window);
    decided_ = shared_.counter(0);
    output_ = shared_.reserve(graph_.output().type, graph_.output().bytes());
    const size_t shared_count = count_shared(stages_);
    int hop = signal_.hop;
    for (const Stage& stage : stages_.first(shared_count)) hop /= stage.history.step;
    const bool has_lanes = shared_count < stages_.size();

    const std::vector<RowHistory> rows = histories(shared_, 0, shared_count, has_lanes ? History{} : cut_history(hop));
    std::string push = fmt::format("  smidge::nn::copy({}, sample, {});\n{}", graph_.input().channels(),
                                   rows[0].next_row(), gate_.hear("sample", "1"));
    std::string advance = advance_code(shared_, stages_.first(shared_count), rows);
    std::string decide;
    std::string reset;
    if (has_lanes) {
      const Lanes lanes = write_lanes(shared_count, hop, rows.back());
      advance += lanes.advance;
      decide = lanes.decide;
      reset = lanes.reset;
    } else {
      decide = retuning_.skip_decision(retuned_) + gate_.decide(decide_code(rows.back()), signal_, output_) + "  " +
               rows.back().slide();
    }
    // The last rows may be complete a few samples early, so decisions go by the count of samples.
    push = fmt::format(
        "  [[maybe_unused]] uint8_t* const work = {0};\n{1}  do {{\n{2}  }} while (false);\n"
        "  if (--{3} != 0) return false;\n  {3} = {4};\n  {5} = 1;\n{6}  return true;\n",
        address_in(kMemory, Type::kUint8, shared_.bytes()), push, advance, countdown, signal_.hop, decided_, decide);
    const std::string& name = source_.name();
    reset = shared_.reset() + gate_.reset() + reset;
    source_.define("void", "stream_reset", name + "_stream* stream", retuning_.forget(retuned_) + reset);
    if (target_.tunable) {
      source_.define("void", "stream_resume", name + "_stream* stream", retuning_.skip_decision(retuned_) + reset);
      retuning_.define("stream_", name + "_stream* stream", retuned_, source_);
    }
    source_.define("bool", "push", fmt::format("{0}_stream* stream, const {0}_input_t* sample", name), push);
    define_block_push(rows[0], countdown, gate_, source_);
    gate_.define_setter(source_);
    write_answers();
    return shared_.bytes() + work_bytes_;
  }

 private:
  // What stage `index` reads, or past the last one, what the deciding layers do.
  [[nodiscard]] TensorId input_of(size_t index) const {
    return index == 0 ? graph_.inputs[0] : stages_[index - 1].nodes.back().output;
  }
  [[nodiscard]] History cut_history(int hop) const { return {graph_.tensors[input_of(stages_.size())].shape[0], hop}; }

  // One before each of the stages from `first` to before `end`, and one after them.
  std::vector<RowHistory> histories(Block& block, size_t first, size_t end, const History& last) const {
    std::vector<RowHistory> rows;
    for (size_t i = first; i <= end; ++i)
      rows.push_back(block.rows(graph_.tensors[input_of(i)], i < end ? stages_[i].history : last));
    return rows;
  }

  // The streamed layers' scratch and the deciding layers' tensors are never in use together, so all lie at `work`.
  std::string run_code(const Graph& part, const Schedule& schedule, const std::string& output) {
    work_bytes_ = std::max(work_bytes_, schedule.bytes);
    return fmt::format("{}  smidge::nn::copy({}, {}, {});\n", schedule.calls, part.output().count(),
                       schedule.addresses[part.outputs[0]], output);
  }

  std::string row_code(Block& block, const Stage& stage, const std::string& input, const std::string& output) {
    const Graph row = one_row_of(graph_, stage);
    if (row.nodes.size() > 1) return run_code(row, make_schedule(row, target_, "work", input, source_), output);
    const std::vector<Variant> variants = variants_of(row, row.nodes[0], target_);
    const Variant& variant = *std::ranges::min_element(variants, {}, &Variant::cycles);
    work_bytes_ = std::max<int64_t>(work_bytes_, variant.scratch);
    // A concatenation of a tensor with itself reads it twice.
    const std::vector<std::string> operands(std::ranges::count(row.nodes[0].inputs, row.inputs[0]), input);
    return fmt::format("    {}({}, {}{}{});\n", write_step("row", row, row.nodes[0], variant, source_),
                       fmt::join(operands, ", "), output, variant.scratch > 0 ? ", work" : "",
                       variant.state > 0 ? ", " + block.state(variant.state) : "");
  }

  // A row goes as far down the stages as full histories carry it, and breaks out where it stops.
  std::string advance_code(Block& block, std::span<const Stage> stages, const std::vector<RowHistory>& rows) {
    std::string code;
    for (size_t i = 0; i < stages.size(); ++i) {
      code += fmt::format("    if (!{}) break;\n{}    {}", rows[i].accept(),
                          gate_.if_open(row_code(block, stages[i], rows[i].values(), rows[i + 1].next_row())),
                          rows[i].slide());
      if (stages[i].history.delay > 0)
        code += fmt::format("    if (smidge::nn::count_down({})) break;\n", block.counter(stages[i].history.delay));
    }
    return code + fmt::format("    {};\n", rows.back().accept());
  }

  std::string decide_code(const RowHistory& cut) {
    Graph rest = graph_;
    const ptrdiff_t streamed = stages_.empty() ? 0 : &stages_.back().nodes.back() + 1 - graph_.nodes.data();
    rest.nodes.erase(rest.nodes.begin(), rest.nodes.begin() + streamed);
    rest.inputs = {input_of(stages_.size())};
    return run_code(rest, retuning_.schedule(rest, retuned_, "work", cut.values(), source_), output_);
  }

  struct Lanes {
    std::string advance;
    std::string decide;
    std::string reset;
  };

  // A lane's position counts the rows since its window began, and is negative before that.
  Lanes write_lanes(size_t first, int hop, const RowHistory& arrived) {
    const int count = lane_count(graph_, signal_);
    Block lane("lane", alignment_of(graph_));
    const std::string position = "*" + lane.reserve(Type::kInt32, 4);
    const std::vector<RowHistory> rows = histories(lane, first, stages_.size(), cut_history(1));
    const std::string advance = advance_code(lane, stages_.subspan(first), rows);
    const std::string lanes = shared_.reserve(Type::kUint8, count * lane.bytes());
    const std::string oldest = shared_.counter(0);
    const auto lane_at = [&](const std::string& index) {
      return fmt::format("  uint8_t* const lane = {} + {} * {};\n", lanes, index, lane.bytes());
    };
    const std::string each =
        fmt::format("  for (int32_t index = 0; index < {}; ++index) {{\n{}", count, lane_at("index"));
    return {fmt::format("{}    if (static_cast<uint32_t>(({})++) >= {}) continue;\n    smidge::nn::copy({}, {}, {});\n"
                        "    do {{\n{}    }} while (false);\n  }}\n",
                        each, position, graph_.tensors[input_of(first)].shape[0], arrived.row_size(), arrived.values(),
                        rows[0].next_row(), advance),
            fmt::format("{0}{1}{2}  {3} -= {4};\n  {5} = {5} + 1 < {6} ? {5} + 1 : 0;\n", lane_at(oldest),
                        decide_code(rows.back()), lane.reset(), position, count * hop, oldest, count),
            fmt::format("{}{}  {} = -index * {};\n  }}\n", each, lane.reset(), position, hop)};
  }

  void write_answers() {
    const std::string& name = source_.name();
    const std::string parameter = fmt::format("const {}_stream* stream", name);
    source_.define(fmt::format("const {}_output_t*", name), "stream_output", parameter,
                   fmt::format("  return {};\n", output_));
    if (is_quantity(signal_.task)) return;
    const size_t classes = signal_.labels.size();
    std::string logits = fmt::format("  const auto* logits = {};\n", output_);

    if (signal_.task == Task::kAnomaly) {
      logits = fmt::format("  const {}_output_t logits[] = {{{}, *{}}};\n", name,
                           encoding_of(graph_.output(), {1, 1}).low, output_);
    }
    const bool is_multilabel = signal_.task == Task::kMultilabel;
    std::string best = fmt::format("smidge::nn::index_of_largest({}, {})", is_multilabel ? output_ : "logits", classes);
    if (is_multilabel) {
      // The strongest label stands against its threshold, as one of two classes.
      logits = fmt::format("  const {}_output_t logits[] = {{0, ({})[{}]}};\n", name, output_, best);
      best = fmt::format("(logits[1] > 0 ? {} : -1)", best);
      source_.define(
          "bool", "present", parameter + ", int index",
          fmt::format("  return {} && index >= 0 && index < {} && ({})[index] > 0;\n", decided_, classes, output_));
    }
    source_.define("int", "class", parameter, fmt::format("{}  return {} ? {} : -1;\n", logits, decided_, best));
    const nn::Multiplier octaves = octaves_per_step(graph_.output(), signal_.task);
    source_.define("int", "confidence", parameter,
                   fmt::format("{}  return {} ? smidge::nn::confidence_percent(logits, {}, {{{}, {}}}) : 0;\n", logits,
                               decided_, is_multilabel ? 2 : classes, octaves.mantissa, octaves.shift));
    std::vector<std::string> literals(classes);
    std::ranges::transform(signal_.labels, literals.begin(), c_string);
    source_.define("const char*", "class_label", "int index",
                   fmt::format("  static const char* const labels[] = {{{}}};\n  return index >= 0 && index < {} ? "
                               "labels[index] : \"\";\n",
                               fmt::join(literals, ", "), classes));
    const std::string if_none =
        is_multilabel ? fmt::format("  if ({} && {}_class(stream) < 0) return \"{}\";\n", decided_, name, kNoneLabel)
                      : "";
    source_.define("const char*", "label", parameter,
                   fmt::format("{1}  return {0}_class_label({0}_class(stream));\n", name, if_none));
  }

  const Graph& graph_;
  const Signal& signal_;
  const Target& target_;
  Source& source_;
  std::span<const Stage> stages_;
  Block shared_{kMemory, alignment_of(graph_)};
  Retuning retuning_{graph_, signal_, target_};
  std::string retuned_ = shared_.reserve(Type::kUint8, retuning_.bytes());
  GateWriter gate_{graph_, has_gate(graph_, signal_) ? shared_.reserve(Type::kInt32, nn::kGateBytes) : ""};
  std::string decided_;
  std::string output_;
  int64_t work_bytes_ = 0;
};

}  // namespace

nn::Multiplier octaves_per_step(const Tensor& output, Task task) {
  const double step = output.scale() * (task == Task::kAnomaly ? kAnomalyLogitGain : 1);
  return to_multiplier(std::min(step * std::numbers::log2e, 32.0));
}

int64_t write_stream(const Graph& graph, const Signal& signal, const Target& target, Source& source) {
  const std::vector<Stage> all = streamed_stages(graph, signal.hop);
  const auto write = [&](size_t count, Source& to) {
    return round_up<int64_t>(StreamWriter(graph, signal, target, std::span(all).first(count), to).write(), 4);
  };
  const auto bytes_with = [&](size_t count) {
    Source trial(source.name());
    return write(count, trial);
  };
  // Lanes that are many, or that each hold a window of results, may need more memory than the rows that they all read.
  const size_t shared = count_shared(all);
  const bool buffers = shared < all.size() &&
                       (lane_count(graph, signal) > 4 || graph.result(all.back().nodes.back()).shape[0] > 1) &&
                       bytes_with(shared) < bytes_with(all.size());
  return write(buffers ? shared : all.size(), source);
}

}  // namespace smidge
