#include "device/probes.h"

#include <fmt/format.h>

#include "compile/compile.h"
#include "graph/executor.h"

namespace smidge {
namespace {

// The state starts out full of rubbish, between guard bytes, so that a stray read or write shows.
constexpr std::string_view kProbeStart = R"(#include "{name}.h"
template <class State>
struct Guarded {{
  unsigned char before[32];
  State state;
  unsigned char after[32];

  void spoil() {{
    for (unsigned i = 0; i < sizeof *this; ++i) reinterpret_cast<volatile unsigned char*>(this)[i] = 0xa5;
  }}
  bool is_intact() const {{
    for (unsigned i = 0; i < sizeof before; ++i) {{
      if (before[i] != 0xa5 || after[i] != 0xa5) return false;
    }}
    return true;
  }}
}};
static void copy(const void* from, void* to, unsigned bytes) {{
  for (unsigned i = 0; i < bytes; ++i) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
}}
Guarded<{name}_state> whole;
unsigned char probe_input[{input_bytes}];
unsigned char probe_output[{output_bytes}];
extern "C" void probe_load() {{
  whole.spoil();
  {name}_reset(&whole.state);
{loads}}}
extern "C" void probe_run() {{ {name}_run(&whole.state); }}
extern "C" bool probe_store() {{
{stores}  return whole.is_intact();
}}
)";

constexpr std::string_view kProbeStream = R"(Guarded<{name}_{type}> streamed;
{name}_input_t probe_sample[{channels}];
extern "C" void probe_reset() {{
  streamed.spoil();
  {name}_{reset}(&streamed.state);
}}
extern "C" bool probe_push() {{ return {name}_{push}(&streamed.state, probe_sample); }}
extern "C" bool probe_store_decision() {{
  copy({name}_{output}(&streamed.state), probe_output, sizeof probe_output);
  return streamed.is_intact();
}}
)";

}  // namespace

std::string probe_source(const Model& model, const std::string& name, const StreamNames& stream) {
  using fmt::literals::operator""_a;
  const Graph& graph = model.graph;
  const auto copies = [&](const std::string& kind, const std::vector<TensorId>& ids, std::string_view statement) {
    std::string code;
    int offset = 0;
    for (size_t i = 0; i < ids.size(); offset += graph.tensors[ids[i++]].bytes()) {
      code += fmt::format(fmt::runtime(statement), fmt::format("{}_{}(&whole.state)", name, port_name(kind, i)), offset,
                          graph.tensors[ids[i]].bytes());
    }
    return code;
  };
  return fmt::format(fmt::runtime(std::string(kProbeStart).append(model.signal ? kProbeStream : "")), "name"_a = name,
                     "input_bytes"_a = bytes_of(graph, graph.inputs),
                     "output_bytes"_a = stream.output_bytes > 0 ? stream.output_bytes : bytes_of(graph, graph.outputs),
                     "type"_a = stream.type, "reset"_a = stream.reset, "push"_a = stream.push,
                     "output"_a = stream.output,
                     "loads"_a = copies("input", graph.inputs, "  copy(probe_input + {1}, {0}, {2});\n"),
                     "stores"_a = copies("output", graph.outputs, "  copy({0}, probe_output + {1}, {2});\n"),
                     "channels"_a = graph.input().channels());
}

}  // namespace smidge
