// The model's public header, which is both C and C++.
#include <fmt/format.h>

#include <cctype>
#include <set>

#include "compile/compile.h"
#include "compile/directions.h"
#include "compile/listening.h"
#include "compile/meter.h"
#include "graph/encoding.h"

namespace smidge {
namespace {

// Upper case, with one underscore for each run of anything but ASCII letters and digits.
std::string macro_case(std::string_view text) {
  std::string word;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      word += static_cast<char>(std::toupper(letter));
    } else if (!word.ends_with('_')) {
      word += '_';
    }
  }
  return word;
}

class HeaderWriter {
 public:
  HeaderWriter(const Model& model, const Firmware& firmware)
      : model_(model), firmware_(firmware), macro_(macro_prefix(firmware.name)) {}

  std::string write() {
    text_ = generated_notice();
    add("/* For {}. Build the .cpp file beside this one as C++17, with GCC or Clang. */\n", firmware_.board.core.name);
    add("#ifndef SMIDGE_{NAME}_H\n#define SMIDGE_{NAME}_H\n\n#include <stdbool.h>\n#include <stdint.h>\n\n");
    add("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n");
    write_ports("input", model_.graph.inputs);
    write_ports("output", model_.graph.outputs);
    if (model_.signal) write_signal(*model_.signal);
    write_whole_form();
    if (model_.signal) write_streaming_form(*model_.signal);
    add(direction_declarations(model_));
    add(firmware_.retuning_declarations);
    add(meter_declarations(model_));
    add("#ifdef __cplusplus\n}}\n#endif\n\n#endif\n");
    return text_;
  }

 private:
  // {name} and {NAME} stand for the model's name.
  template <class... Args>
  void add(std::string_view format, const Args&... args) {
    text_ += fmt::format(fmt::runtime(format), args..., fmt::arg("name", firmware_.name), fmt::arg("NAME", macro_));
  }

  void write_ports(const std::string& kind, const std::vector<TensorId>& ids) {
    for (size_t i = 0; i < ids.size(); ++i) {
      const Tensor& tensor = model_.graph.tensors[ids[i]];
      const std::string port = port_name(kind, i);
      add("/* Shape {}. The real value is SCALE * (stored - ZERO_POINT). */\n", to_string(tensor.shape));
      add("typedef {} {name}_{}_t;\n", c_name_of(tensor.type), port);
      add("#define {NAME}_{0}_COUNT {1}\n#define {NAME}_{0}_SCALE {2}\n#define {NAME}_{0}_ZERO_POINT ({3})\n\n",
          macro_case(port), tensor.count(), c_float(tensor.scale()), tensor.zero_point);
    }
  }

  void write_signal(const Signal& signal) {
    const Tensor& input = model_.graph.input();
    add("/* A sample is one value for each channel, in {}:\n",
        signal.channels.empty() ? "the order of the recordings' columns" : "this order");
    for (size_t i = 0; i < signal.channels.size(); ++i) add(" *   {} {}\n", i, c_string(signal.channels[i]));
    const std::string units = signal.units.empty() ? "the recordings' own units" : c_string(signal.units);
    add(input.scale() == 1 ? " * Pass each value as it is, in {}.\n"
                           : " * Take each value in {}, divide it by {NAME}_INPUT_SCALE, and round it.\n",
        units);
    add(" */\n#define {NAME}_CHANNEL_COUNT {}\n", input.channels());
    add("#define {NAME}_SAMPLE_RATE_HZ {}{}\n", signal.rate,
        signal.rate == 0 ? " /* not stated: sample as the recordings were */" : "");
    add("#define {NAME}_WINDOW {} /* samples behind each decision */\n", model_.window());
    add("#define {NAME}_HOP {} /* samples between decisions */\n\n", signal.hop);
    if (is_quantity(signal.task)) return;
    if (signal.task == Task::kAnomaly) {
      add("/* The output is a score. One above the threshold, whose real value is 1, is an anomaly. */\n"
          "#define {NAME}_THRESHOLD {}\n",
          encoding_of(model_.graph.output(), {1, 1}).low);
    } else if (signal.task == Task::kMultilabel) {
      add("/* The output holds a logit for each label. A label is present if its logit is above 0. */\n");
    } else {
      add("/* The output holds a logit for each class. */\n");
    }
    add("#define {NAME}_CLASS_COUNT {}\nenum {{\n", signal.labels.size());
    std::set<std::string> taken;
    for (size_t i = 0; i < signal.labels.size(); ++i) {
      std::string word = macro_case("LABEL_" + signal.labels[i]);
      while (!taken.insert(word).second) word = macro_case(fmt::format("{}_{}", word, i));
      add("  {NAME}_{} = {}{} /* {} */\n", word, i, i + 1 < signal.labels.size() ? "," : "",
          c_string(signal.labels[i]));
    }
    add("}};\nconst char* {name}_class_label(int index);\n\n");
  }

  void write_memory(const std::string& type, int64_t bytes) {
    add("typedef struct {{\n  union {{\n    uint{}_t alignment;\n    unsigned char bytes[{}];\n  }} memory;\n}} "
        "{name}_{};\n\n",
        8 * alignment_of(model_.graph), bytes, type);
  }

  void write_whole_form() {
    add("/* All the RAM that {name}_run needs, but for a little stack. The caller owns it. */\n");
    write_memory("state", firmware_.state_bytes);
    add("/* Inputs and outputs share memory: fill every input before each run, and read the outputs before filling "
        "again. */\n");
    add("void {name}_reset({name}_state* state);\n");
    for (size_t i = 0; i < model_.graph.inputs.size(); ++i)
      add("{name}_{0}_t* {name}_{0}({name}_state* state);\n", port_name("input", i));
    add("void {name}_run({name}_state* state);\n");
    for (size_t i = 0; i < model_.graph.outputs.size(); ++i) {
      add("const {name}_{0}_t* {name}_{0}(const {name}_state* state);\n", port_name("output", i));
    }
    add("\n");
  }

  void write_streaming_form(const Signal& signal) {
    add("/* The same model, a sample at a time. It needs no {name}_state. */\n");
    write_memory("stream", firmware_.stream_bytes);
    add("/* Call this first, and again after any gap in the samples. */\nvoid {name}_stream_reset({name}_stream* "
        "stream);\n");
    add("/* True at each new decision: after {NAME}_WINDOW samples, and then after every {NAME}_HOP. */\n");
    add("bool {name}_push({name}_stream* stream, const {name}_input_t* sample);\n");
    add(listening_declarations(model_.graph, signal));
    add("/* These describe the latest decision. */\n");
    add("const {name}_output_t* {name}_stream_output(const {name}_stream* stream);\n");
    if (!is_quantity(signal.task)) {
      add("int {name}_class(const {name}_stream* stream); /* -1 before the first */\n");
      add("int {name}_confidence(const {name}_stream* stream); /* percent */\n");
      add("const char* {name}_label(const {name}_stream* stream);\n");
    }
    if (signal.task == Task::kMultilabel) {
      add("/* Any number of labels may be present. The three above give the strongest, or -1 and \"none\". */\n");
      add("bool {name}_present(const {name}_stream* stream, int index);\n");
    }
    add("\n");
  }

  const Model& model_;
  const Firmware& firmware_;
  std::string macro_;
  std::string text_;
};

}  // namespace

std::string macro_prefix(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

std::string write_header(const Model& model, const Firmware& firmware) { return HeaderWriter(model, firmware).write(); }

}  // namespace smidge
