#include "compile/compile.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "compile/directions.h"
#include "compile/meter.h"
#include "compile/retuning.h"
#include "compile/stream.h"

namespace smidge {
namespace {

// A compiler needs about 60 bytes of memory for each byte of a table.
void check_constant_bytes(const Graph& graph) {
  constexpr int64_t kMostBytes = int64_t{32} << 20;
  int64_t bytes = 0;
  for (const Tensor& tensor : graph.tensors) bytes += std::ssize(tensor.data);
  if (bytes > kMostBytes) {
    fail(
        "the model's weights take {}, and the limit for firmware is {}. Use a smaller model, or --calibrate a float "
        "one",
        format_bytes(bytes), format_bytes(kMostBytes));
  }
}

}  // namespace

void check_firmware_name(const std::string& name) {
  const auto is_word_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || name.size() > 64 || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_word_letter)) {
    fail("the name '{}' must be a letter followed by up to 63 letters, digits and underscores", name);
  }
}

std::string port_name(const std::string& kind, size_t index) {
  return index == 0 ? kind : fmt::format("{}_{}", kind, index);
}

Firmware compile(const Model& model, const CompileSettings& settings) {
  const std::string& name = settings.name;
  check_firmware_name(name);
  const Graph graph = simplify(model.graph, settings.observe);
  check_constant_bytes(graph);
  Source source(name);
  const Retuning retuning(graph, model.signal, settings.target);
  const std::string memory = "state->memory.bytes";
  Schedule schedule =
      retuning.schedule(graph, memory, fmt::format("{} + {}", memory, retuning.bytes()), std::nullopt, source);

  const std::string state = name + "_state* state";
  const std::string unused = "  static_cast<void>(state);\n";
  source.define("void", "reset", state, unused + retuning.forget(memory));
  retuning.define("", state, memory, source);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    source.define(fmt::format("{}_{}_t*", name, port_name("input", i)), port_name("input", i), state,
                  fmt::format("  return {};\n", schedule.addresses[graph.inputs[i]]));
  }
  source.define("void", "run", state, schedule.calls.empty() ? unused : schedule.calls);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    source.define(fmt::format("const {}_{}_t*", name, port_name("output", i)), port_name("output", i), "const " + state,
                  fmt::format("{}  return {};\n", graph.tensors[graph.outputs[i]].is_constant() ? unused : "",
                              schedule.addresses[graph.outputs[i]]));
  }

  Firmware firmware{.name = name,
                    .board = settings.target.board,
                    .layers = std::move(schedule.layers),
                    .state_bytes = retuning.bytes() + schedule.bytes,
                    .retuning_declarations = retuning.declarations(model.signal.has_value())};
  if (model.signal) firmware.stream_bytes = write_stream(graph, *model.signal, settings.target, source);
  write_directions(model, source);
  if (const std::optional<MeterPlan> meter = plan_meter(model)) write_meter(*meter, source);
  firmware.files = source.files();
  firmware.files[name + ".h"] = write_header(model, firmware);
  return firmware;
}

}  // namespace smidge
