// The checked-in tables that are made from the code. Modelled cycles repeat exactly, so any change in cost shows.
#include <fmt/format.h>

#include "base/text.h"
#include "device/profile.h"
#include "graph/encoding.h"
#include "import/import.h"
#include "project/calibrate.h"
#include "project/inference.h"
#include "support/models.h"

namespace smidge {
namespace {

// A float model is made integer first, on its own cases.
std::string cost_table(const std::vector<Path>& files) {
  std::string table = "model\tcore\tmultiplies\tcycles\tram_bytes\tflash_bytes\n";
  for (const Path& file : files) {
    Model model = load_model(file);
    Bytes cases = cases_beside(file, model.graph);
    if (is_float(model.graph.input().type)) {
      model.graph = calibrate_model(model.graph, {array_beside(file, "in", 0)}, Precision::kAutomatic).graph;
      const std::vector<float> real = Tensor().decode(cases);
      cases.resize(real.size() * size_of(model.graph.input().type));
      model.graph.input().encode(real, cases);
    }
    int64_t multiplies = 0;
    for (const Node& node : model.graph.nodes) multiplies += multiplies_in(model.graph, node);
    for (const char* core : {"m4", "m0plus"}) {
      const FormCost cost = profile(model, compile(model, {{bare_core(core)}}), cases).whole;
      table += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", file.stem().string(), core, multiplies, cost.cycles,
                           cost.ram_bytes(), cost.flash_bytes);
    }
  }
  return table;
}

// Another compiler version gives slightly other figures.
bool has_usual_compiler() { return succeed({"arm-none-eabi-g++", "-dumpversion"}).starts_with("12.2."); }

TEST(Tables, CostsOfOddShapedModels) {
  if (!has_usual_compiler()) GTEST_SKIP() << "the table is for arm-none-eabi-g++ 12.2";
  std::vector<Path> files = models_in(own_models());
  std::erase_if(files, [](const Path& file) {
    return !file.stem().string().starts_with("odd_") || file.stem().string().find("_int") == std::string::npos;
  });
  expect_checked_in("bench/costs_odd.tsv", cost_table(files));
}

TEST(RealDataModels, CostWhatTheTableSays) {
  SKIP_WITHOUT_SHARED();
  if (!has_usual_compiler()) GTEST_SKIP() << "the table is for arm-none-eabi-g++ 12.2";
  std::vector<Path> files;
  for (const char* name :
       {"public/kws_ref_model", "public/pretrainedResnet_quant", "public/vww_96_int8", "public/ad01_int8",
        "public/str_ww_ref_model", "public/micro_speech_quantized", "public/hello_world_int8", "anuran_cnn_int8",
        "doa_cnn_int8", "ocean_ann_int8", "ocean_dnn_int8", "air_mlp_int8", "pump_gru_loop_f32", "pump_lstm_fused_int8",
        "public/trained_lstm_int8"}) {
    files.push_back(shared("models") / (std::string(name) + ".tflite"));
  }
  expect_checked_in("bench/costs_benchmarks.tsv", cost_table(files));
}

// Which kernel the compiler picks is read from the source that it writes for a typical layer.
std::string support_of(const Operator& op, Type type, const char* core) {
  Graph graph;
  const bool real = is_float(type);
  const auto encoded = [&](Tensor tensor, float scale) {
    if (!is_float(tensor.type)) tensor.scales = {scale};
    return tensor;
  };
  const auto constant = [&](Type own, const Shape& shape) {
    return graph.add_tensor(
        encoded({own, shape, {}, 0, from_doubles(own, std::vector<double>(element_count(shape), 3))}, 0.01F));
  };
  std::vector<TensorId> operands = {
      graph.add_input(encoded({type, is<Detail, Recurrent>(op) ? Shape{8, 4} : Shape{4, 4, 8}}, 0.02F))};
  if (is<Dense, Conv>(op)) {
    operands.push_back(
        constant(real ? type : Type::kInt8, is<Dense>(op) ? Shape{8, 8} : Shape{8, 1, 1, 8 / as<Conv>(op)->groups}));
    operands.push_back(constant(real ? type : Type::kInt32, {8}));
  }
  if (is<Scale, Detail, BatchNorm>(op)) operands.resize(is<BatchNorm>(op) ? 5 : 3, constant(Type::kFloat32, {8}));
  if (is<Recurrent>(op)) {
    const int width = 4 * (is<Gru>(op) ? Gru::kGates : Lstm::kGates);
    for (int part = 0; part < 2; ++part)
      operands.insert(operands.end(), {constant(Type::kFloat32, {width, 4}), constant(Type::kFloat32, {width})});
  }
  if (is<Broadcasting, Concat>(op)) operands.push_back(graph.add_input(graph.input()));
  Tensor& result = graph.tensors[graph.outputs.emplace_back(graph.add_node("layer", op, operands))];
  if (is<Convert>(op)) result = encoded({real ? Type::kInt8 : Type::kFloat32, result.shape}, 0.1F);
  if (has_fixed_range(op) && !real) result.encode_like(fixed_encoding(op, type));
  const std::string source = compile({graph}, {{bare_core(core)}}).files.at("model.cpp");
  const auto has = [&](const char* word) { return source.find(word) != std::string::npos; };
  if (has("__asm__")) return "assembly";
  if (has("_packed(") || has("_estimated(") || has("_tiles(") || has("::gru(") || has("::lstm(")) return "tuned C++";
  if (has("look_up") || has("softmax_int") || has("_int16(") != has("leaky_relu_int16(")) return "table";
  return has("_step_") ? "reference" : "no code";
}

std::vector<std::pair<std::string, Operator>> one_of_each() {
  std::vector<std::pair<std::string, Operator>> all;
  for (const Operator& op : all_operators()) all.emplace_back(name_of(op), op);
  all.insert(all.begin() + 2, {"conv (depthwise)", Conv{{}, 8}});
  for (auto& [name, op] : all) {
    if (is<Reshape>(op)) op = Reshape{{128}};
    if (is<Rearrange>(op)) op = Rearrange{{8, 16}, {1, 8}};
    if (is<Pad>(op)) op = Pad{{1, 0, 0}, {0, 0, 0}};
  }
  return all;
}

TEST(Tables, Operators) {
  std::string page =
      "# Operators\n\n<!-- Made from the code by tests/tables_test.cpp. -->\n\n"
      "Every operator has one plain reference in `runtime/`, which is compiled with its layer's shape as constants. A "
      "tuned\n"
      "kernel gives the same bytes. The table shows what a typical layer gets; m33 and m7 get what m4 does.\n\n"
      "| Operator | m4 int8 | m4 int16 | m4 float32 | m0plus int8 | m0plus int16 | m0plus float32 "
      "|\n|---|---|---|---|---|---|---|\n";
  for (const auto& [name, op] : one_of_each()) {
    if (is<SignalOperator>(op)) continue;
    page += "| " + name + " |";
    for (const char* core : {"m4", "m0plus"}) {
      for (const Type type : {Type::kInt8, Type::kInt16, Type::kFloat32})
        page += " " + support_of(op, type, core) + " |";
    }
    page += "\n";
  }
  page += fmt::format(
      "\nThe operators on sampled signals are in [features.md](features.md).\n\nThe importers read these; "
      "[importing.md](importing.md) gives the conditions.\n\n## TensorFlow "
      "Lite\n\n{}\n\n## ONNX\n\n{}\n",
      fmt::join(tflite_operators(), ", "), fmt::join(onnx_operators(), ", "));
  expect_checked_in("docs/operators.md", page);
}

}  // namespace
}  // namespace smidge
