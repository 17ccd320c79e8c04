// Whole random models must give the host's bytes on each core, with each compiler, at each optimisation. Most of the
// time of one small build goes on starting programs, so many models share a translation unit and an emulator.
#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "device/device.h"
#include "support/graphs.h"
#include "support/testing.h"

namespace smidge {
namespace {

constexpr int kStreamDecisions = 3;

// Each form of each model gets spoilt memory, and ends its results with a byte that is 1 if it stayed within it.
constexpr std::string_view kBatchProbe = R"(
unsigned char probe_input[{input_bytes}], probe_output[{output_bytes}];
alignas(8) unsigned char memory[32 + {state_bytes} + 32], sample[256];
static unsigned char *input, *output, *state_end;
#define HELPER static __attribute__((noinline))
HELPER void copy(const void* from, void* to, int bytes) {{
  for (int i = 0; i < bytes; ++i) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
}}
HELPER void* start(int bytes) {{
  for (int i = 0; i < bytes + 64; ++i) static_cast<volatile unsigned char*>(memory)[i] = 0xa5;
  state_end = memory + 32 + bytes;
  return memory + 32;
}}
HELPER void take(void* to, int bytes) {{ copy(input, to, bytes), input += bytes; }}
HELPER void give(const void* from, int bytes) {{ copy(from, output, bytes), output += bytes; }}
HELPER void end() {{
  bool is_intact = true;
  for (int i = 0; i < 32; ++i) is_intact &= memory[i] == 0xa5 && state_end[i] == 0xa5;
  *output++ = is_intact;
}}
extern "C" void probe_load() {{ input = probe_input, output = probe_output; }}
extern "C" bool probe_store() {{ return true; }}
extern "C" void probe_run() {{
{runs}}}
)";

// The samples are those of the case that was just taken, over and over.
constexpr std::string_view kStreamRun = R"({{
  auto* stream = static_cast<{0}_stream*>(start(sizeof({0}_stream)));
  {0}_stream_reset(stream);
  for (int i = 0; i < {1} + {2}; ++i) {{
    copy(input - ({1} - i % {1}) * {3}, sample, {3});
    if ({0}_push(stream, static_cast<{0}_input_t*>(static_cast<void*>(sample)))) give({0}_stream_output(stream), {4});
  }}
  end();
}}
)";

int number_in_environment(const char* name, int otherwise) {
  const char* setting = std::getenv(name);
  return setting != nullptr ? std::stoi(setting) : otherwise;
}

struct Drawn {
  explicit Drawn(int number) : seed(number), name(fmt::format("seed{}", seed)), model(random_model(seed)) {
    const Bytes all = hard_cases(model.graph);
    const auto size = static_cast<ptrdiff_t>(bytes_of(model.graph, model.graph.inputs));
    for (auto first = all.begin(); first != all.end(); first += size)
      expected.push_back(on_host(cases.emplace_back(first, first + size)));
  }

  // From the reference kernels, on the graph as it was before any pass.
  [[nodiscard]] Bytes on_host(Bytes input) const {
    Executor reference(model.graph, Executor::Using::kReferenceKernels);
    const Graph simple = simplify(model.graph);
    Bytes results;
    const auto run = [&] {
      Bytes result(bytes_of(model.graph, model.graph.outputs));
      reference.run_case(input, result);
      EXPECT_TRUE(run_cases(simple, input) == result) << name << " on the host\n" << to_string(model.graph);
      results.insert(results.end(), result.begin(), result.end());
    };
    run();
    results.push_back(std::byte{1});
    if (!model.signal) return results;
    for (int i = 0; i < kStreamDecisions; ++i) {
      run();
      std::rotate(input.begin(), input.begin() + std::ssize(input) / model.window() * model.signal->hop, input.end());
    }
    results.push_back(std::byte{1});
    return results;
  }

  [[nodiscard]] std::string probe() const {
    const Graph& graph = model.graph;
    std::string code = fmt::format(
        "{{\n  auto* state = static_cast<{0}_state*>(start(sizeof({0}_state)));\n  {0}_reset(state);\n", name);
    const auto move = [&](const char* helper, const std::string& kind, const std::vector<TensorId>& ids) {
      for (size_t i = 0; i < ids.size(); ++i)
        code +=
            fmt::format("  {}({}_{}(state), {});\n", helper, name, port_name(kind, i), graph.tensors[ids[i]].bytes());
    };
    move("take", "input", graph.inputs);
    code += fmt::format("  {}_run(state);\n", name);
    move("give", "output", graph.outputs);
    code += "  end();\n}\n";
    if (!model.signal) return code;
    return code + fmt::format(kStreamRun, name, model.window(), (kStreamDecisions - 1) * model.signal->hop,
                              graph.input().bytes() / model.window(), graph.output().bytes());
  }

  int seed;
  std::string name;
  Model model;
  std::vector<Bytes> cases;
  std::vector<Bytes> expected;  // by case
};

class ModelBatch {
 public:
  ModelBatch(const std::vector<Drawn>& models, const std::string& core)
      : models_(models), firmware_{.name = "batch", .board = bare_core(core)} {
    using fmt::literals::operator""_a;
    std::string runs;
    size_t input_bytes = 0;
    size_t output_bytes = 0;
    int64_t state_bytes = 0;
    for (const Drawn& drawn : models) {
      Firmware own = compile(drawn.model, {{firmware_.board, static_cast<Goal>(drawn.seed % 4)}, drawn.name});
      firmware_.files.merge(own.files);
      firmware_.files["batch.cpp"] += fmt::format("#include \"{}.cpp\"\n", drawn.name);
      probe_ += fmt::format("#include \"{}.h\"\n", drawn.name);
      runs += drawn.probe();
      input_bytes += drawn.cases[0].size();
      output_bytes += drawn.expected[0].size();
      state_bytes = std::max({state_bytes, own.state_bytes, own.stream_bytes});
    }
    probe_ += fmt::format(kBatchProbe, "input_bytes"_a = input_bytes, "output_bytes"_a = output_bytes,
                          "state_bytes"_a = round_up<int64_t>(state_bytes, 8), "runs"_a = runs);
  }

  void check(const Toolchain& toolchain) const {
    const Image image(firmware_, probe_, toolchain);
    Device device(image.elf(), firmware_.board);
    std::set<const Drawn*> wrong;
    for (size_t i = 0; i < models_[0].cases.size(); ++i) {
      Bytes inputs;
      for (const Drawn& drawn : models_) inputs.insert(inputs.end(), drawn.cases[i].begin(), drawn.cases[i].end());
      const Bytes outputs = device.run(inputs).outputs;
      auto next = outputs.begin();
      for (const Drawn& drawn : models_) {
        if (!std::equal(drawn.expected[i].begin(), drawn.expected[i].end(), next)) wrong.insert(&drawn);
        next += std::ssize(drawn.expected[i]);
      }
    }
    for (const Drawn* drawn : wrong)
      ADD_FAILURE() << drawn->name << " differs on " << firmware_.board.core.name << "\n"
                    << to_string(drawn->model.graph);
  }

 private:
  const std::vector<Drawn>& models_;
  Firmware firmware_;
  std::string probe_;
};

class RandomModelsBuiltBy : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(RandomModelsBuiltBy, GiveTheHostsBytesOnEachCore) {
  const auto& [compiler, optimization] = GetParam();
  const Toolchain toolchain{compiler == "gcc" ? strict_gcc() : strict_clang(), "-" + optimization};
  constexpr int kBatchSize = 40;
  const int first = number_in_environment("SMIDGE_FIRST_GRAPH", 0);
  const int end = first + number_in_environment("SMIDGE_GRAPHS", 2);
  for (int seed = first; seed < end;) {
    std::vector<Drawn> models;
    while (seed < end && models.size() < kBatchSize) models.emplace_back(seed++);
    for (const char* core : {"m0plus", "m4"}) {
      EXPECT_EQ(error_of([&] { ModelBatch(models, core).check(toolchain); }), "no error")
          << "seeds " << models[0].seed << " to " << seed - 1 << " on " << core;
    }
    fmt::print(stderr, "Ran seeds {} to {}\n", first, seed - 1);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, RandomModelsBuiltBy,
                         testing::Combine(testing::Values("gcc", "clang"), testing::Values("O0", "Os", "O2")),
                         [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

// Clang's stores of an int32 result once overtook its loads of the int16 input that they overwrote.
TEST(RandomModels, OverlapNoTensorsThatACompilerTakesToBeApart) {
  Graph graph;
  const TensorId narrow = graph.add_input({Type::kInt16, {32, 2}, {0x1p-15F}});
  graph.outputs = {graph.add_node("widen", Convert{}, {narrow})};
  graph.tensors.back().encode_like({Type::kInt32, {}, {4.6e-9F}});
  EXPECT_EQ(verify({graph}, "m0plus", Goal::kRam, {strict_clang(), "-O2"}).whole.state_bytes, 64 * (2 + 4));
}

// A new operator that takes more than one operand needs a `draw` in support/random_model.cpp.
TEST(RandomModels, HoldEveryOperatorAndSurviveTheirFile) {
  std::set<std::string> missing;
  for (const Operator& op : all_operators()) missing.insert(name_of(op));
  for (int seed = 0; seed < 400 || (seed < 1000 && !missing.empty()); ++seed) {
    const Model model = random_model(seed);
    for (const Node& node : model.graph.nodes) missing.erase(name_of(node.op));
    const Bytes cases = hard_cases(model.graph);
    ASSERT_TRUE(run_cases(parse_model(serialize_model(model)).graph, cases) == run_cases(model.graph, cases))
        << "seed " << seed << "\n"
        << to_string(model.graph);
  }
  EXPECT_THAT(missing, testing::IsEmpty());
}

}  // namespace
}  // namespace smidge
